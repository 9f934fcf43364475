"""The nearest other rows to some of a set's own rows."""

import numpy as np

from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.lanes import LANES, Floats, Integers, Lanes, at_most, first_lane, store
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
from rareclass._kernels.sums import SEARCH_SLOWDOWN, steps_per_pair
from rareclass._kernels.tiles import pack, row_distances
from rareclass._threads import Workers, spans

_JUST_UNDER = 1 - 1e-12  # a row that only ties with the farthest so far does not displace it
_BATCH = 32  # rows that share each stretch of tiles while it is in cache


def nearest_others(points: Points, rows: Integers, count: int, workers: Workers) -> Integers:
    """For each of `rows`, the positions of its `count` nearest others, nearest first."""
    n_rows = len(points)
    order = np.arange(n_rows) if points.is_sparse else spatial_order(points, LANES, workers)
    ordered = points.take(order)
    index, stored = build_index(ordered), queries(ordered)
    place = np.empty(n_rows, dtype=np.int64)
    place[order] = np.arange(n_rows)
    slots, back = np.unique(place[rows], return_inverse=True)
    found, squared = np.zeros((len(slots), count), np.int64), np.full((len(slots), count), np.inf)
    search = _search_sparse if points.is_sparse else _search_dense

    def run(span: tuple[int, int]) -> None:
        part = slice(*span)
        arrays = (scratch_for(index), np.empty(LANES), found[part], squared[part])
        search(index, stored, n_rows, slots[part], *arrays)  # type: ignore[arg-type]

    tasks = spans(len(slots), n_rows * steps_per_pair(points) * SEARCH_SLOWDOWN, _BATCH)
    workers.run("Finding neighbours", run, tasks)
    return order[found[back]]


def least_distances(rows: Floats, queries: Floats, count: int) -> Floats:
    """For each query, its `count` least squared distances to a few rows, padded with infinity."""
    found, squared = (
        np.zeros((len(queries), count), np.int64),
        np.full((len(queries), count), np.inf),
    )
    _scan(pack(rows), len(rows), queries, np.empty(LANES), found, squared)
    return squared


@compiled
def _scan(
    tiles: Floats, n_rows: int, queries: Floats, buffer: Floats, found: Integers, squared: Floats
) -> None:
    for query in range(len(queries)):
        for tile in range(len(tiles)):
            bound = squared[query, -1]
            distances = row_distances(tiles, tile, queries, query, tiles.shape[1], bound)
            _offer(distances, tile, n_rows, n_rows, buffer, found, squared, query)


@compiled
def _search_dense(
    tree: BoxTree,
    rows: Floats,
    n_rows: int,
    slots: Integers,
    scratch: Scratch,
    buffer: Floats,
    found: Integers,
    squared: Floats,
) -> None:
    """Each row searches its own cell first, and then prunes the others by what it has found."""
    first_parent = (tree.first_tile - 1) // LANES
    for turn in range(first_parent - 1, len(tree.children)):
        for query in range(len(slots)):
            slot = slots[query]
            home = first_parent + slot // LANES // LANES
            if turn == home or squared[query, -1] == 0:
                continue
            parent = home if turn < first_parent else turn
            near = tree.near_children(parent, rows, slot, squared[query, -1])
            while near:
                tile = (parent - first_parent) * LANES + first_lane(near)
                near &= near - 1
                bound = squared[query, -1]
                distances = row_distances(tree.tiles, tile, rows, slot, tree.n_numeric, bound)
                _offer(distances, tile, slot, n_rows, buffer, found, squared, query)


@compiled
def _search_sparse(
    index: InvertedIndex,
    rows: Compressed,
    n_rows: int,
    slots: Integers,
    scratch: Scratch,
    buffer: Floats,
    found: Integers,
    squared: Floats,
) -> None:
    for query in range(len(slots)):
        slot = slots[query]
        index.find(rows, slot, np.inf, scratch)
        for tile in range(index.n_tiles):
            distances = index.distances(rows, slot, tile, np.inf, scratch)
            _offer(distances, tile, slot, n_rows, buffer, found, squared, query)


@inlined
def _offer(
    distances: Lanes,
    tile: int,
    own: int,
    n_rows: int,
    buffer: Floats,
    found: Integers,
    squared: Floats,
    query: int,
) -> None:
    """Insert the tile's rows that beat the query's farthest neighbour so far."""
    closer = at_most(distances, squared[query, -1] * _JUST_UNDER)
    if closer:
        store(buffer, 0, distances)
    while closer:
        lane = first_lane(closer)
        closer &= closer - 1
        other, distance, at = tile * LANES + lane, buffer[lane], squared.shape[1] - 1
        if other == own or other >= n_rows or distance >= squared[query, at]:
            continue
        while at and squared[query, at - 1] > distance:
            found[query, at], squared[query, at] = found[query, at - 1], squared[query, at - 1]
            at -= 1
        found[query, at], squared[query, at] = other, distance
