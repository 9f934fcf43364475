"""Put numbers in bins, and add up the leaves that binned rows reach in many trees."""

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.compiling import compiled, inlined

#: A row goes to `left + 1` if `(bin - shift) % 256 > threshold`, and else to `left`. A shift of 1
#: sends gaps, which are in bin 0, to the right. A leaf is its own `left`, and no row leaves it.
NODE = np.dtype([("feature", "u2"), ("threshold", "u1"), ("shift", "u1"), ("left", "u4")])
N_BINS = 256
BATCH = 1024
#: A search goes step by step. This many rows search side by side, so that none has to wait.
ABREAST = 8


@compiled
def find_bins(values: Floats, edges: Floats, gap_bins: np.ndarray, bins: np.ndarray) -> None:
    """`values` and `bins` are (n_features, n_rows), with a multiple of ABREAST rows. `edges` is
    (n_features, N_BINS), padded with infinity. A bin is 1 more than the number of edges below."""
    for feature in range(len(values)):
        own, found = edges[feature], bins[feature]
        for row in range(0, len(found), ABREAST):
            x = values[feature, row:]
            a = b = c = d = e = f = g = h = np.uint64(0)
            for step in (128, 64, 32, 16, 8, 4, 2, 1):  # a binary search without branches
                a, b = _past(own, a, step, x[0]), _past(own, b, step, x[1])
                c, d = _past(own, c, step, x[2]), _past(own, d, step, x[3])
                e, f = _past(own, e, step, x[4]), _past(own, f, step, x[5])
                g, h = _past(own, g, step, x[6]), _past(own, h, step, x[7])
            for i, below in enumerate((a, b, c, d, e, f, g, h)):
                found[row + i] = below + np.uint64(1) if x[i] == x[i] else gap_bins[feature]


@inlined
def _past(edges: Floats, below: np.uint64, step: int, value: float) -> np.uint64:
    return below + np.uint64(step) * np.uint64(edges[below + np.uint64(step - 1)] < value)


@compiled
def add_small_trees(
    nodes: np.ndarray,
    values: Floats,
    starts: Integers,
    bins: np.ndarray,
    places: np.ndarray,
    sums: Floats,
) -> None:
    """Tree t is `nodes[starts[t]:starts[t + 1]]`: up to N_BINS nodes, with parents first.

    `bins` is (n_features, n_rows), and `places` is BATCH bytes to work in.
    """
    for first in range(0, len(sums), BATCH):
        batch = sums[first : first + BATCH]
        for tree in range(len(starts) - 1):
            start, stop = starts[tree], starts[tree + 1]
            _sweep(nodes[start:stop], bins, first, places[: len(batch)])
            leaves = values[start:stop]
            for i in range(len(batch)):
                batch[i] += leaves[places[i]]


@inlined
def _sweep(nodes: np.ndarray, bins: np.ndarray, first: int, places: np.ndarray) -> None:
    """Every row meets every split, but as bytes, so the loop is vectorised."""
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


@compiled
def add_large_trees(
    nodes: np.ndarray, values: Floats, starts: Integers, tiles: np.ndarray, sums: Floats
) -> None:
    """The same for trees of any size. `tiles` is (n_rows / ABREAST, n_features * ABREAST)."""
    for tree in range(len(starts) - 1):
        own, leaves = nodes[starts[tree] :], values[starts[tree] :]
        for tile in range(len(tiles)):
            x = tiles[tile]
            a = b = c = d = e = f = g = h = np.uint64(0)
            while True:
                before = a + b + c + d + e + f + g + h
                a, b = _child(own, a, x, 0), _child(own, b, x, 1)
                c, d = _child(own, c, x, 2), _child(own, d, x, 3)
                e, f = _child(own, e, x, 4), _child(own, f, x, 5)
                g, h = _child(own, g, x, 6), _child(own, h, x, 7)
                if a + b + c + d + e + f + g + h == before:  # all have reached a leaf
                    break
            for i, place in enumerate((a, b, c, d, e, f, g, h)):
                sums[tile * ABREAST + i] += leaves[place]


@inlined
def _child(nodes: np.ndarray, place: np.uint64, tile: np.ndarray, row: int) -> np.uint64:
    node = nodes[place]
    found = tile[np.uint64(node.feature) * np.uint64(ABREAST) + np.uint64(row)]
    return np.uint64(node.left) + np.uint64(np.uint8(found - node.shift) > node.threshold)


def in_whole_tiles(columns: np.ndarray) -> np.ndarray:
    """Of shape (n_features, n_rows), in C order, and padded to a multiple of ABREAST rows."""
    n_spare = -columns.shape[1] % ABREAST
    if not n_spare:
        return np.ascontiguousarray(columns)
    padded = np.zeros((len(columns), columns.shape[1] + n_spare), columns.dtype)
    padded[:, :-n_spare] = columns
    return padded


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
