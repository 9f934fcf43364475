"""The rows that an undersampler keeps of a table that is read in batches."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass.samplers.large.labels import SPAN_ROWS, PackedLabels
from rareclass.samplers.priority import row_uniforms
from rareclass.tables import memory

_MOST_LISTED = 2 * 10**6  # rows


@dataclass(frozen=True)
class Selection:
    """Each class is drawn at random, or else its rows are listed."""

    labels: PackedLabels
    #: The number of rows kept, by class.
    counts: Integers
    seed: int
    #: By class, as `PackedLabels.cutoffs` gives them. A listed class has 0.
    cutoffs: Floats
    #: In ascending order.
    listed: Integers = field(default_factory=lambda: np.arange(0))
    #: By default, a row stands for an equal share of its class.
    listed_weights: Floats | None = None
    #: The reason for each column that played no part.
    left_out: dict[Any, str] = field(default_factory=dict)

    @classmethod
    def at_random(cls, labels: PackedLabels, counts: Integers, seed: int, width: int) -> Selection:
        """Of a table that can be held, the rows that `rus` keeps in `compare` and `classify`."""
        if len(labels) * width > memory.MOST_CELLS:
            if counts.sum() > _MOST_LISTED:
                return cls(labels, counts, seed, labels.cutoffs(counts, seed))
            listed, _ = labels.uniform_sample(counts, seed)
            return cls(labels, counts, seed, np.zeros(len(counts)), listed)
        rng, codes = np.random.RandomState(seed), labels.codes(0, len(labels))
        shrinks = counts < labels.sizes
        drawn = [
            rng.permutation(np.flatnonzero(codes == code))[: counts[code]]
            for code in np.flatnonzero(shrinks)
        ]
        listed = np.sort(np.concatenate([np.arange(0), *drawn]))
        return cls(labels, counts, seed, (~shrinks).astype(float), listed)

    def within(self, start: int, stop: int) -> tuple[Integers, Floats]:
        """The kept rows of this span, counted from `start`, and their weights."""
        firsts = range(start, stop, SPAN_ROWS)
        parts = [self._kept(first, min(first + SPAN_ROWS, stop)) for first in firsts]
        positions, weights = map(np.concatenate, zip(*parts, strict=True))
        return positions - start, weights

    @property
    def sample_indices_(self) -> Integers:
        return self.within(0, len(self.labels))[0]

    @property
    def sample_weight_(self) -> Floats:
        return self.within(0, len(self.labels))[1]

    def _kept(self, start: int, stop: int) -> tuple[Integers, Floats]:
        codes = self.labels.codes(start, stop)
        is_kept = (self.cutoffs == 1).take(codes)
        if (self.cutoffs % 1).any():
            is_kept = row_uniforms(self.seed, np.arange(start, stop)) <= self.cutoffs.take(codes)
        span = slice(*self.listed.searchsorted([start, stop]))
        is_kept[listed := self.listed[span] - start] = True
        rows = np.flatnonzero(is_kept)
        weights = (self.labels.sizes / np.maximum(self.counts, 1)).take(codes[rows])
        if self.listed_weights is not None:
            weights[rows.searchsorted(listed)] = self.listed_weights[span]
        return start + rows, weights
