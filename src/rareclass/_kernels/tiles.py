"""Rows packed in tiles: LANES rows side by side, one vector a feature."""

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.lanes import (
    LANES,
    Lanes,
    aligned_empty,
    at_most,
    count_mismatch,
    first_lane,
    full,
    lane_count,
    lesser,
    load,
    multiply_add,
    prefetch,
    store,
    zeros_like,
)

# A distance is abandoned once it is past the cut-off, which is tested after this many features.
_STRETCH = 16
_CACHED_FEATURES = 48  # of two tiles, in the first-level cache
_FOURS = sum(1 << lane for lane in range(0, 2 * LANES, 4))


def tile_count(n_rows: int, lanes: int = LANES) -> int:
    return -(-n_rows // lanes)


def pack(rows: Floats, positions: Integers | None = None, reuse: Floats | None = None) -> Floats:
    """The rows at `positions` (or all) as (n_tiles, width, lanes). Spare lanes repeat the last."""
    positions = np.arange(len(rows)) if positions is None else positions
    shape = tile_count(len(positions), lane_count(rows)), rows.shape[1], lane_count(rows)
    tiles = aligned_empty(*shape, dtype=rows.dtype) if reuse is None else reuse[: shape[0]]
    _pack(rows, positions, tiles)
    return tiles


@compiled
def _pack(rows: Floats, positions: Integers, tiles: Floats) -> None:
    last, lanes = len(positions) - 1, lane_count(tiles)
    for tile in range(len(tiles)):
        for lane in range(0, lanes, 4):
            at = tile * lanes + lane
            a, b = rows[positions[min(at, last)]], rows[positions[min(at + 1, last)]]
            c, d = rows[positions[min(at + 2, last)]], rows[positions[min(at + 3, last)]]
            for feature in range(rows.shape[1]):
                cells = tiles[tile, feature, lane:]
                cells[0], cells[1], cells[2], cells[3] = (
                    a[feature],
                    b[feature],
                    c[feature],
                    d[feature],
                )


def padded(values: Floats | np.ndarray, fill: float = 0.0, like: Floats | None = None) -> Floats:
    """One value a lane: `values`, then `fill` in the spare lanes. It may be `like` some tiles."""
    lanes, dtype = (LANES, np.float64) if like is None else (lane_count(like), like.dtype)
    result = aligned_empty(tile_count(len(values), lanes) * lanes, dtype=dtype)
    result[: len(values)] = values
    result[len(values) :] = fill
    return result


@inlined
def _add_square(total: Lanes, difference: Lanes) -> Lanes:
    return multiply_add(difference, difference, total)


# Distances are sums of squared differences. The usual shortcut through dot products cancels for
# near-duplicates and far from the origin, and gains little where additions have their own units.
@inlined
def row_distances(
    tiles: Floats, tile: int, rows: Floats, row: int, n_numeric: int, cutoff: float
) -> Lanes:
    """Squared distances from one row to a tile. If all exceed `cutoff`, they may be partial."""
    width = tiles.shape[1]
    squared = full(0.0)
    for start in range(0, width, _STRETCH):
        stop = min(start + _STRETCH, width)
        for feature in range(start, min(stop, n_numeric)):
            squared = _add_square(squared, load(tiles, tile * width + feature) - rows[row, feature])
        for feature in range(max(start, n_numeric), stop):
            codes = load(tiles, tile * width + feature)
            squared = count_mismatch(squared, codes, rows[row, feature])
        if not at_most(squared, cutoff):
            break
    return squared


@inlined
def fours_up_to(n_rows: int, lanes: int) -> int:
    """A bit at every fourth lane, as far as a tile's first `n_rows` lanes reach."""
    return _FOURS & ((1 << min(n_rows, lanes - 3)) - 1)


@inlined
def block_distances(
    tiles: Floats,
    tile: int,
    sources: Floats,
    source: int,
    fours: int,
    n_numeric: int,
    cutoff: float,
    block: Floats,
) -> int:
    """Fill `block[lane]` with the squared distances from that lane of `source` to a tile.

    Lanes go in fours, which use each load four times and keep the arithmetic units busy. `fours`
    has a bit at the first lane of each that is wanted. Returns those with a pair within `cutoff`.
    """
    width, lanes = tiles.shape[1], lane_count(tiles)
    for first in range(0, width, _CACHED_FEATURES):
        left = fours
        while left:
            lane, left = first_lane(left), left & (left - 1)
            a = b = c = d = zeros_like(tiles)
            if first:
                a, b, c, d = four_rows(block, lane)
            for start in range(first, min(first + _CACHED_FEATURES, width), _STRETCH):
                stop = min(start + _STRETCH, width)
                for feature in range(start, min(stop, n_numeric)):
                    column, at = load(tiles, tile * width + feature), np.uint64(feature)
                    prefetch(sources, (source * width + feature + _CACHED_FEATURES) * lanes + lane)
                    prefetch(tiles, (tile * width + feature + _CACHED_FEATURES) * lanes + lane)
                    a = _add_square(a, column - sources[source, at, np.uint64(lane)])
                    b = _add_square(b, column - sources[source, at, np.uint64(lane + 1)])
                    c = _add_square(c, column - sources[source, at, np.uint64(lane + 2)])
                    d = _add_square(d, column - sources[source, at, np.uint64(lane + 3)])
                for feature in range(max(start, n_numeric), stop):
                    column, at = load(tiles, tile * width + feature), np.uint64(feature)
                    a = count_mismatch(a, column, sources[source, at, np.uint64(lane)])
                    b = count_mismatch(b, column, sources[source, at, np.uint64(lane + 1)])
                    c = count_mismatch(c, column, sources[source, at, np.uint64(lane + 2)])
                    d = count_mismatch(d, column, sources[source, at, np.uint64(lane + 3)])
                if not at_most(lesser(lesser(a, b), lesser(c, d)), cutoff):
                    fours ^= 1 << lane
                    break
            store(block, lane, a)
            store(block, lane + 1, b)
            store(block, lane + 2, c)
            store(block, lane + 3, d)
        if not fours:
            break
    return fours


@inlined
def four_rows(block: Floats, lane: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return load(block, lane), load(block, lane + 1), load(block, lane + 2), load(block, lane + 3)


def new_block(tiles: Floats) -> Floats:
    return aligned_empty(lane_count(tiles), lane_count(tiles), dtype=tiles.dtype)
