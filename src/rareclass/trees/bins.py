"""Numbers as bytes. Every member reads these, so a row is binned once."""

from dataclasses import dataclass

import numpy as np

from rareclass._core.arrays import Bytes, Floats
from rareclass._core.checks import require
from rareclass._kernels.scoring import N_BINS, find_bins, in_whole_tiles

GAP = 0
_MOST_EDGES = 250
_SAMPLED_ROWS = 100_000
# Quantiles lie closer together toward both ends, where rare classes are often found.
_EVEN = np.linspace(0, 1, _MOST_EDGES + 2)[1:-1]
_QUANTILES = (_EVEN + np.sin(_EVEN * np.pi / 2) ** 2) / 2


@dataclass(frozen=True, eq=False)
class Bins:
    edges: Floats  # (n_features, N_BINS), padded with infinity
    gap_bins: Bytes  # GAP or, where training had no gaps, the median's bin

    def __post_init__(self) -> None:
        is_sound = self.gap_bins.ndim == 1 and self.edges.shape == (len(self.gap_bins), N_BINS)
        require(is_sound, "the edges of the bins")

    @classmethod
    def learn(cls, values: Floats) -> Bins:
        """From values of shape (n_features, n_rows). An edge lies midway between two values."""
        edges, gap_bins = np.full((len(values), N_BINS), np.inf), np.zeros(len(values), np.uint8)
        n_rows = values.shape[1]
        sampled = np.random.default_rng(0).choice(n_rows, min(n_rows, _SAMPLED_ROWS), False)
        for feature, column in enumerate(values):
            ordered = np.sort(column[sampled])
            ordered = ordered[~np.isnan(ordered)]
            steps = np.flatnonzero(ordered[1:] > ordered[:-1])
            if len(steps) > _MOST_EDGES:
                wanted = steps.searchsorted(_QUANTILES * len(ordered))
                steps = np.unique(steps.take(np.append(wanted, wanted[0] - 1), mode="clip"))
            edges[feature, : len(steps)] = (ordered[steps] + ordered[steps + 1]) / 2
            if not np.isnan(column).any():
                gap_bins[feature] = 1 + steps.searchsorted(len(ordered) // 2)
        return cls(edges, gap_bins)

    def of(self, values: Floats) -> Bytes:
        require(values.ndim == 2 and len(values) == len(self.edges), "the numbers of features")
        padded = in_whole_tiles(values)
        bins = np.empty(padded.shape, np.uint8)
        find_bins(padded, self.edges, self.gap_bins, bins)
        return np.ascontiguousarray(bins[:, : values.shape[1]])
