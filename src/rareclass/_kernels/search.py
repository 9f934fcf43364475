"""Indexes that find the tiles within a cut-off of one row, and measure distances to them.

Both number their nodes as a heap with LANES children a node. Node 0 is the root, node k has the
children `k * LANES + 1 + lane`, and tile t is node `first_tile + t`. `find` lists the nodes near a
row in `scratch.nodes`, parents first. `distances` then answers for any tile in that list.
"""

from typing import Any, NamedTuple

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.compiling import compiled, inline_method, inlined
from rareclass._kernels.lanes import (
    LANES,
    Lanes,
    aligned_empty,
    at_most,
    first_lane,
    full,
    greater,
    largest,
    lesser,
    load,
    multiply_add,
    store,
)
from rareclass._kernels.points import Points
from rareclass._kernels.rows import Compressed, compressed
from rareclass._kernels.tiles import pack, padded, row_distances, tile_count


class Scratch(NamedTuple):
    """One thread's working space."""

    nodes: Integers
    squared: Floats


@inlined
def append_children(nodes: Integers, count: int, parent: int, lanes: int) -> int:
    while lanes:
        nodes[count] = parent * LANES + 1 + first_lane(lanes)
        count += 1
        lanes &= lanes - 1
    return count


class BoxTree(NamedTuple):
    """Dense rows under a tree of bounding boxes. It prunes well if they are in spatial order."""

    first_tile: int
    n_tiles: int
    n_numeric: int
    tiles: Floats  # (n_tiles, width, LANES)
    low: Floats  # (n_parents, width, LANES): the corners of each child's box
    high: Floats
    children: Integers  # (n_parents,): a bit for each child that exists

    def near_children(self, parent: int, rows: Floats, row: int, cutoff: float) -> int:
        """A bit for each child whose box is within `cutoff` of the row."""
        width = self.tiles.shape[1]
        squared = full(0.0)
        for feature in range(width):
            at, value = parent * width + feature, rows[row, feature]
            gap = lesser(greater(load(self.low, at), value), load(self.high, at)) - value
            if feature < self.n_numeric:
                squared = multiply_add(gap, gap, squared)
            else:
                squared = squared + lesser(gap * gap, 1.0)
        return at_most(squared, cutoff) & self.children[parent]

    def find(self, rows: Floats, row: int, cutoff: float, scratch: Scratch) -> int:
        scratch.nodes[0] = 0
        position, count = 0, 1
        while position < count and scratch.nodes[position] < self.first_tile:
            parent = scratch.nodes[position]
            near = self.near_children(parent, rows, row, cutoff)
            count = append_children(scratch.nodes, count, parent, near)
            position += 1
        return count

    def distances(
        self, rows: Floats, row: int, tile: int, cutoff: float, scratch: Scratch
    ) -> Lanes:
        return row_distances(self.tiles, tile, rows, row, self.n_numeric, cutoff)


# A distance from dot products has lost too many digits when the norms are this much larger.
_CANCELLATION = 64.0


class InvertedIndex(NamedTuple):
    """Sparse rows, also held by column. A search measures the distance to all of them."""

    first_tile: int
    n_tiles: int
    rows: Compressed
    columns: Compressed
    norms: Floats  # squared; NaN in spare lanes, which fails every comparison

    def find(self, rows: Compressed, row: int, cutoff: float, scratch: Scratch) -> int:
        squared, columns = scratch.squared, self.columns
        for tile in range(self.n_tiles):
            store(squared, tile, full(0.0))
        norm = 0.0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column, value = rows.indices[entry], rows.data[entry]
            norm += value * value
            for other in range(columns.starts[column], columns.starts[column + 1]):
                squared[columns.indices[other]] += value * columns.data[other]

        for count in range(self.first_tile):
            scratch.nodes[count] = count
        count = self.first_tile
        for tile in range(self.n_tiles):
            norms = load(self.norms, tile) + norm
            estimate = multiply_add(load(squared, tile), -2.0, norms)
            store(squared, tile, lesser(estimate, np.inf))
            doubtful = at_most(estimate * _CANCELLATION, norms)
            while doubtful:
                other = tile * LANES + first_lane(doubtful)
                squared[other] = rows.distance(row, self.rows, other)
                doubtful &= doubtful - 1
            if at_most(load(squared, tile), cutoff):
                scratch.nodes[count] = self.first_tile + tile
                count += 1
        return count

    def distances(
        self, rows: Compressed, row: int, tile: int, cutoff: float, scratch: Scratch
    ) -> Lanes:
        return load(scratch.squared, tile)


Index = BoxTree | InvertedIndex
Queries = Any  # what `queries` returns: an array for a BoxTree, Compressed for an InvertedIndex

inline_method(BoxTree.near_children)
inline_method(BoxTree.find)
inline_method(BoxTree.distances)


def queries(points: Points) -> Queries:
    return compressed(points.values) if points.is_sparse else points.values


def scratch_for(index: Any) -> Scratch:
    n_measured = index.n_tiles * LANES if isinstance(index, InvertedIndex) else 0
    nodes = np.empty(index.first_tile + index.n_tiles, dtype=np.int64)
    return Scratch(nodes, aligned_empty(n_measured))


def build_index(points: Points, order: Integers | None = None) -> Index:
    """Dense rows may be stored in another `order`."""
    n_tiles = tile_count(len(points))
    first_tile, capacity = 1, LANES
    while capacity < n_tiles:
        first_tile, capacity = first_tile + capacity, capacity * LANES
    if points.is_sparse:
        matrix = points.values
        norms = padded(matrix.power(2).sum(axis=1), np.nan)
        return InvertedIndex(
            first_tile, n_tiles, queries(points), compressed(matrix.tocsc()), norms
        )

    tiles = pack(points.values, order)
    n_parents = (first_tile + n_tiles - 2) // LANES + 1
    low, high = (aligned_empty(n_parents, points.width, LANES) for _ in range(2))
    children = np.zeros(n_parents, dtype=np.int64)
    tree = BoxTree(first_tile, n_tiles, points.n_numeric, tiles, low, high, children)
    _fit_boxes(tree)
    return tree


@compiled
def _fit_boxes(tree: BoxTree) -> None:
    width = tree.tiles.shape[1]
    for node in range(tree.first_tile + tree.n_tiles - 1, 0, -1):
        if node >= tree.first_tile:
            lows, highs, at = tree.tiles, tree.tiles, node - tree.first_tile
        elif node < len(tree.children) and tree.children[node]:
            lows, highs, at = tree.low, tree.high, node
        else:
            continue
        parent, lane = divmod(node - 1, LANES)
        for feature in range(width):
            low = -largest(0.0 - load(lows, at * width + feature))
            high = largest(load(highs, at * width + feature))
            if not tree.children[parent]:  # spare lanes repeat the last child
                store(tree.low, parent * width + feature, full(low))
                store(tree.high, parent * width + feature, full(high))
            tree.low[parent, feature, lane], tree.high[parent, feature, lane] = low, high
        tree.children[parent] |= 1 << lane
