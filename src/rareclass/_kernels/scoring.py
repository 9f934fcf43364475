"""Put numbers in bins, and add up the leaves that binned rows reach in many trees."""

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.compiling import compiled, inlined

#: A row goes to `left + 1` if `(bin - shift) % 256 > threshold`, and else to `left`. A shift of 1
#: sends gaps, which are in bin 0, to the right. A leaf is its own `left`, and no row leaves it.
NODE = np.dtype([("feature", "u2"), ("threshold", "u1"), ("shift", "u1"), ("left", "u4")])
N_BINS = 256
BATCH = 1024
_LEVELS = 4


@compiled
def find_bins(values: Floats, edges: Floats, gap_bins: np.ndarray, bins: np.ndarray) -> None:
    """`values` and `bins` are (n_features, n_rows). `edges` is (n_features, N_BINS), padded with
    infinity. A value's bin is 1 more than the number of edges below it."""
    for feature in range(len(values)):
        own, found = edges[feature], bins[feature]
        for row in range(len(found)):
            value, below = values[feature, row], np.uint64(0)
            for step in (128, 64, 32, 16, 8, 4, 2, 1):  # a binary search without branches
                below += np.uint64(step) * np.uint64(own[below + np.uint64(step - 1)] < value)
            found[row] = below + np.uint64(1) if value == value else gap_bins[feature]


@compiled
def add_leaves(
    nodes: np.ndarray,
    values: Floats,
    starts: Integers,
    bins: np.ndarray,
    small_scratch: np.ndarray,
    scratch: np.ndarray,
    sums: Floats,
) -> None:
    """Tree t is `nodes[starts[t]:starts[t + 1]]`, with parents before their children.

    `bins` is (n_features, n_rows). The scratch arrays are uint8 (BATCH,) and uint32 (3, BATCH).
    """
    for first in range(0, len(sums), BATCH):
        batch = sums[first : first + BATCH]
        for tree in range(len(starts) - 1):
            start, stop = starts[tree], starts[tree + 1]
            if stop - start <= N_BINS and len(batch) >= 32:
                _sweep(nodes[start:stop], bins, first, small_scratch[: len(batch)])
                _add(values[start:stop], small_scratch, batch)
            else:
                _descend(nodes[start:stop], bins, first, len(batch), scratch)
                _add(values[start:stop], scratch[2], batch)


@inlined
def _add(values: Floats, leaves: np.ndarray, sums: Floats) -> None:
    for i in range(len(sums)):
        sums[i] += values[leaves[i]]


@inlined
def _sweep(nodes: np.ndarray, bins: np.ndarray, first: int, places: np.ndarray) -> None:
    """For small trees. Every row meets every split, but as bytes, so the loop is vectorised."""
    for i in range(len(places)):
        places[i] = 0
    for at in range(len(nodes)):
        node = nodes[at]
        if node.left != at:
            column = bins[node.feature, first : first + len(places)]
            here, left, right = np.uint8(at), np.uint8(node.left), np.uint8(node.left + 1)
            shift, threshold = node.shift, node.threshold
            for i in range(len(places)):
                child = right if np.uint8(column[i] - shift) > threshold else left
                places[i] = child if places[i] == here else places[i]


@inlined
def _descend(
    nodes: np.ndarray, bins: np.ndarray, first: int, n_rows: int, scratch: np.ndarray
) -> None:
    """For large trees. The rows go down level by level, so no step waits for the last."""
    places, moving, leaves = scratch[0], scratch[1], scratch[2]
    for i in range(n_rows):
        places[i], moving[i] = 0, i
    n_moving, offset = n_rows, np.uint64(first)
    while n_moving:
        for _ in range(_LEVELS):
            for i in range(n_moving):
                node = nodes[places[i]]
                shifted = np.uint8(bins[node.feature, offset + moving[i]] - node.shift)
                places[i] = node.left + (shifted > node.threshold)
        n_left = 0
        for i in range(n_moving):  # rows that have reached a leaf drop out
            place, row, at = places[i], moving[i], np.uint64(n_left)
            places[at], moving[at], leaves[row] = place, row, place
            n_left += nodes[place].left != place
        n_moving = n_left


@compiled
def add_paths(
    nodes: np.ndarray, values: Floats, starts: Integers, bins: np.ndarray, credits: Floats
) -> None:
    """Credit each step down each tree to the feature that decided it (Saabas's attribution).

    `bins` and `credits` are (n_rows, n_features).
    """
    for first in range(0, len(bins), BATCH):
        for tree in range(len(starts) - 1):
            start = starts[tree]
            for row in range(first, min(first + BATCH, len(bins))):
                at = start
                while start + nodes[at].left != at:
                    node = nodes[at]
                    goes_right = np.uint8(bins[row, node.feature] - node.shift) > node.threshold
                    child = start + node.left + goes_right
                    credits[row, node.feature] += values[child] - values[at]
                    at = child
