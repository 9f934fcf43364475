"""Trees on binned rows, as plain arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rareclass._core.arrays import Bytes, Floats, Integers
from rareclass._core.checks import require
from rareclass._kernels.scoring import (
    ABREAST,
    BATCH,
    N_BINS,
    NODE,
    add_large_trees,
    add_paths,
    add_small_trees,
    in_whole_tiles,
)

MOST_FEATURES = 2**16
_WORTH_A_SWEEP = 32  # rows


@dataclass(frozen=True, eq=False)
class Trees:
    """An entry for each node. Tree t has those from `starts[t]` up to `starts[t + 1]`."""

    starts: Integers
    features: Integers
    thresholds: Bytes  # rows in higher bins go right
    gaps_go_right: Bytes
    lefts: Integers  # within the tree, with the right child next. A leaf points to itself
    values: Floats  # the mean output of the training rows that reached the node

    def __post_init__(self) -> None:
        """The kernel checks no index, so nothing may get past this that leads outside a tree."""
        arrays = (self.features, self.thresholds, self.gaps_go_right, self.lefts, self.values)
        n_nodes = len(self.values)
        require(all(each.shape == (n_nodes,) for each in arrays), "the arrays of nodes")
        require(self.starts.ndim == 1 and len(self.starts) > 1, "the starts of trees")
        is_inside = self.starts.min() == 0 and self.starts.max() == n_nodes
        require(is_inside and (np.diff(self.starts) > 0).all(), "the starts of trees")
        own, sizes = self._places, np.diff(self.starts)
        leads_down = (own < self.lefts) & (self.lefts < sizes.repeat(sizes) - 1)
        require((leads_down | (self.lefts == own)).all(), "the children of nodes")
        require(self.features.min() >= 0 and self.features.max() < MOST_FEATURES, "the features")

    @property
    def _places(self) -> Integers:
        return np.arange(len(self.values)) - self.starts[:-1].repeat(np.diff(self.starts))

    @cached_property
    def _nodes(self) -> np.ndarray:
        nodes = np.empty(len(self.values), NODE)
        nodes["feature"], nodes["left"] = self.features, self.lefts
        nodes["shift"] = self.gaps_go_right > 0
        shifted = np.maximum(self.thresholds, nodes["shift"]) - nodes["shift"]
        nodes["threshold"] = np.where(self.lefts == self._places, N_BINS - 1, shifted)
        return nodes

    @cached_property
    def _width(self) -> int:
        return int(self.features.max()) + 1

    @cached_property
    def _are_small(self) -> bool:
        return bool(np.diff(self.starts).max() <= N_BINS)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def total(self, bins: Bytes) -> Floats:
        """For each row of `bins`, of shape (n_features, n_rows), the sum of its leaves."""
        require(self._width <= len(bins), "the features of the trees")
        trees, n_rows = (self._nodes, self.values, self.starts), bins.shape[1]
        if n_rows >= _WORTH_A_SWEEP and self._are_small:
            sums, places = np.zeros(n_rows), np.empty(BATCH, np.uint8)
            add_small_trees(*trees, np.ascontiguousarray(bins), places, sums)
            return sums
        tiles = in_whole_tiles(bins).reshape(len(bins), -1, ABREAST).swapaxes(0, 1)
        sums = np.zeros(len(tiles) * ABREAST)
        add_large_trees(*trees, np.ascontiguousarray(tiles).reshape(-1, len(bins) * ABREAST), sums)
        return sums[:n_rows]

    def credits(self, bins: Bytes) -> tuple[float, Floats]:
        """The sum of the roots, and what each feature adds to it, of shape (n_rows, n_features)."""
        require(self._width <= len(bins), "the features of the trees")
        credits = np.zeros(bins.shape[::-1])
        add_paths(self._nodes, self.values, self.starts, np.ascontiguousarray(bins.T), credits)
        return float(self.values[self.starts[:-1]].sum()), credits
