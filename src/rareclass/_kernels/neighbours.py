"""The nearest other rows to some of a set's own rows."""

from typing import NamedTuple

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import Workers, spans
from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.lanes import LANES, at_most, first_lane, load, store
from rareclass._kernels.points import Points
from rareclass._kernels.rows import Compressed
from rareclass._kernels.search import (
    BoxTree,
    InvertedIndex,
    Scratch,
    build_index,
    queries,
    scratch_for,
)
from rareclass._kernels.spatial_order import spatial_order
from rareclass._kernels.sums import steps_per_pair
from rareclass._kernels.tiles import block_distances, fours_up_to, new_block, pack, row_distances

_JUST_UNDER = 1 - 1e-12  # a row that only ties with the farthest so far does not displace it
_PRUNABLE = 16  # features. With more, most tiles are near every query


class _Nearest(NamedTuple):
    """For each query, the best of `n_rows` rows so far, nearest first."""

    n_rows: int
    found: Integers
    squared: Floats


def _nothing_yet(n_rows: int, *shape: int) -> _Nearest:
    return _Nearest(n_rows, np.zeros(shape, np.int64), np.full(shape, np.inf))


def nearest_others(points: Points, rows: Integers, count: int, workers: Workers) -> Integers:
    """For each of `rows`, the positions of its `count` nearest others, nearest first."""
    n_rows = len(points)
    order = np.arange(n_rows) if points.is_sparse else spatial_order(points, LANES, workers)
    index, stored = build_index(points, order), queries(points)
    place = np.empty(n_rows, dtype=np.int64)
    place[order] = np.arange(n_rows)
    slots, back = np.unique(place[rows], return_inverse=True)

    def run(span: tuple[int, int]) -> Integers:
        own = slots[slice(*span)]
        nearest = _nothing_yet(n_rows, len(own), count)
        if isinstance(index, InvertedIndex):
            _search_sparse(index, stored, own, scratch_for(index), nearest)
        else:
            asking, wanted = stored[order[own]], np.zeros(LANES, np.int64)
            _search_dense(index, asking, pack(asking), own, wanted, new_block(index.tiles), nearest)
        return nearest.found

    tasks = spans(len(slots), n_rows * steps_per_pair(points), LANES)
    return order[np.vstack(workers.run("Finding neighbours", run, tasks))[back]]


@compiled
def _search_dense(
    tree: BoxTree,
    rows: Floats,
    packed: Floats,
    slots: Integers,
    wanted: Integers,
    block: Floats,
    nearest: _Nearest,
) -> None:
    """A tile of queries searches its own cell first, and prunes the others by what it has found.

    `wanted` is room for the queries that each tile of a cell is near, a bit each.
    """
    first_parent = (tree.first_tile - 1) // LANES
    tiles, n_numeric, n_cells = tree.tiles, tree.n_numeric, len(tree.children) - first_parent
    in_fours = tiles.shape[1] > _PRUNABLE
    for batch in range(len(packed)):
        first, n_queries = batch * LANES, min(LANES, len(slots) - batch * LANES)
        home = slots[first + n_queries // 2] // LANES // LANES
        for turn in range(2 * n_cells):
            cell, reach = home ^ turn, 0.0  # outward through the k-d tree
            if cell >= n_cells:
                continue
            for lane in range(n_queries):
                bound = nearest.squared[first + lane, -1]
                reach = max(reach, bound)
                if not bound:
                    continue
                near = tree.near_children(first_parent + cell, rows, first + lane, bound)
                while near:
                    wanted[first_lane(near)] |= 1 << lane
                    near &= near - 1
            for child in range(LANES):
                tile, near, wanted[child] = cell * LANES + child, wanted[child], 0
                if in_fours:
                    fours = (near | near >> 1 | near >> 2 | near >> 3) & fours_up_to(LANES, LANES)
                    near &= 0b1111 * block_distances(
                        tiles, tile, packed, batch, fours, n_numeric, reach, block
                    )
                while near:
                    lane, near = first_lane(near), near & (near - 1)
                    query = first + lane
                    if not in_fours:
                        store(
                            block, lane, row_distances(tiles, tile, rows, query, n_numeric, reach)
                        )
                    _offer(nearest, query, slots[query], tile, block, lane)


@compiled
def _search_sparse(
    index: InvertedIndex, rows: Compressed, slots: Integers, scratch: Scratch, nearest: _Nearest
) -> None:
    for query in range(len(slots)):
        index.find(rows, slots[query], np.inf, scratch)
        for tile in range(index.n_tiles):
            _offer(nearest, query, slots[query], tile, scratch.squared, tile)


@inlined
def _offer(nearest: _Nearest, query: int, own: int, tile: int, distances: Floats, run: int) -> None:
    """Insert the tile's rows that beat the query's farthest neighbour so far.

    Their distances are the `run`-th LANES values of `distances`.
    """
    n_rows, found, squared = nearest
    closer = at_most(load(distances, run), squared[query, -1] * _JUST_UNDER)
    while closer:
        lane, closer = first_lane(closer), closer & (closer - 1)
        other, at = tile * LANES + lane, squared.shape[1] - 1
        distance = distances.flat[run * LANES + lane]
        if other == own or other >= n_rows or distance >= squared[query, at]:
            continue
        while at and squared[query, at - 1] > distance:
            found[query, at], squared[query, at] = found[query, at - 1], squared[query, at - 1]
            at -= 1
        found[query, at], squared[query, at] = other, distance
