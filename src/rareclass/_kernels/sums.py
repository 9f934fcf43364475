"""Weighted sums of a radial function over a set of source rows."""

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.progress import progress
from rareclass._core.threads import Workers, spans
from rareclass._kernels.compiling import compiled
from rareclass._kernels.lanes import (
    LANES,
    add_to,
    at_most,
    dot,
    first_lane,
    full,
    lane_count,
    load,
    multiply_add,
    total,
    zero_lane,
    zeros_like,
)
from rareclass._kernels.near import rows_within
from rareclass._kernels.points import Points
from rareclass._kernels.radial import NEGLIGIBLE, Radial
from rareclass._kernels.search import (
    BoxTree,
    Index,
    Queries,
    Scratch,
    build_index,
    queries,
    scratch_for,
)
from rareclass._kernels.spatial_order import spatial_order
from rareclass._kernels.tiles import (
    block_distances,
    four_rows,
    fours_up_to,
    new_block,
    pack,
    padded,
)

RADIAL_STEPS = 14  # the cost of one weight, in features
SEARCH_SLOWDOWN = 2  # of one row against a tile, compared with four rows against it
_SEARCHED_SHARE = 0.3  # a search that visits more of the tiles than this loses to all pairs
_TRIAL_ROWS = 64
_WORTH_A_LOOK = 20_000  # rows, for a first search that only finds which have neighbours
STRIP_BYTES = 160_000  # points held in the second-level cache while sources stream past


class Sources:
    """Rows prepared to be summed over, by a search or by all pairs, whichever is quicker.

    They are stored in the order `order`, and weights and results for them use that order.
    If they are not `searchable`, they keep their order.
    """

    def __init__(self, points: Points, radial: Radial, workers: Workers, searchable: bool = True):
        self.radial, self.workers = radial, workers
        self._prunes = searchable and not points.is_sparse and radial.cutoff < np.inf
        if not self._prunes:
            self.order, self.points = np.arange(len(points)), points
        else:
            self.order = spatial_order(points, LANES, workers)
            self.points = points.take(self.order)
        self.index = build_index(self.points)

    def searched_share(self, points: Points) -> float:
        """The share of the tiles that a search from one of `points` visits."""
        if not self._prunes:
            return 1.0
        trial = points.take(np.arange(0, len(points), len(points) // _TRIAL_ROWS + 1))
        visited = _count_visits(
            self.index, trial.values, self.radial.cutoff, scratch_for(self.index)
        )
        return visited / len(trial) / self.index.n_tiles

    def suits_search(self, share: float) -> bool:
        # A search waits on memory, and more so for each feature that it reads.
        handicap = 1 + min(self.points.width, 16) / 5
        return self.points.is_sparse or share * handicap < _SEARCHED_SHARE

    def sums_at(self, points: Points, weights: Floats) -> Floats:
        """For each point, the sum over sources of weight times radial function."""
        return self._sums(points, weights, own=False)

    def sums_among(self, weights: Floats) -> Floats:
        """The same at the sources themselves, each without its own term."""
        return self._sums(self.points, weights, own=True)

    def sums_from(self, others: Sources, weights: Floats) -> Floats:
        """`others.sums_at` these sources. Far fewer others are the quicker side to search from."""
        share = self.searched_share(others.points)
        if not (4 * len(others.points) < len(self.points) and self._are_mostly_apart(share)):
            return others.sums_at(self.points, weights)
        sums, rows = np.zeros(len(self.points)), self._rows_within(others.points, share)
        if len(rows):
            sums[rows] = others.sums_at(self.points.take(rows), weights)
        return sums

    def _are_mostly_apart(self, share: float) -> bool:
        if not (self._prunes and len(self.points) >= _WORTH_A_LOOK and self.suits_search(share)):
            return False
        trial = np.arange(0, len(self.points), len(self.points) // _TRIAL_ROWS + 1)
        ones = padded(np.ones(len(self.points)))
        felt = self._searched_sums(self.points, trial, ones, True, share)
        return bool(np.mean(felt > NEGLIGIBLE) < 0.25)

    def _rows_within(self, points: Points, share: float) -> Integers:
        assert isinstance(self.index, BoxTree)
        given = points.values, points is self.points, self.radial.cutoff, self._search_steps(share)
        rows = rows_within(self.index, *given, self.workers)
        return rows[rows < len(self.points)]

    def _search_steps(self, share: float) -> float:
        return share * len(self.points) * steps_per_pair(self.points) * SEARCH_SLOWDOWN

    def _sums(self, points: Points, weights: Floats, own: bool) -> Floats:
        share = self.searched_share(points)
        if self.suits_search(share):
            is_sifted, sums = own and self._are_mostly_apart(share), np.zeros(len(points))
            rows = self._rows_within(points, share) if is_sifted else np.arange(len(points))
            sums[rows] = self._searched_sums(points, rows, padded(weights), own, share)
            return sums
        assert isinstance(self.index, BoxTree)
        sources = self.index.tiles
        tiles = sources if own else pack(points.values)
        sums = all_pair_sums(tiles, sources, weights, points.n_numeric, self.radial, self.workers)
        return sums[: len(points)]

    def _searched_sums(
        self, points: Points, rows: Integers, weights: Floats, own: bool, share: float
    ) -> Floats:
        asking, sums = queries(points), np.empty(len(rows))

        def run(span: tuple[int, int]) -> None:
            part, scratch = slice(*span), scratch_for(self.index)
            _search_sums(
                self.index, asking, rows[part], weights, self.radial, own, scratch, sums[part]
            )

        self.workers.run(
            "Summing over neighbours", run, spans(len(rows), self._search_steps(share))
        )
        return sums


def steps_per_pair(points: Points) -> float:
    """The rough cost of one weight, for cutting work into tasks."""
    if not points.is_sparse:
        return points.width + RADIAL_STEPS
    # Each column that two rows share costs a scattered addition.
    filled = np.bincount(points.values.indices) / len(points)
    return 2 * RADIAL_STEPS + 30 * float(filled @ filled)


def all_pair_sums(
    tiles: Floats,
    sources: Floats,
    weights: Floats,
    n_numeric: int,
    radial: Radial,
    workers: Workers,
) -> Floats:
    """Sums at every lane of `tiles`. If `sources is tiles`, a row's own term is left out.

    Tiles of singles take about half the time, with a `RoughGaussian`.
    """
    symmetric = sources is tiles
    (n_tiles, width, lanes), n_sources = tiles.shape, len(weights)
    weights, sums = padded(weights, like=tiles), padded(np.zeros(n_tiles * lanes))
    strip = max(1, STRIP_BYTES // (8 * LANES * (width + 2)))

    def run(span: tuple[int, int]) -> Floats:
        # Each pair is measured once, and the later row's share goes to this task's own array.
        mirrored = np.zeros(len(sums) - span[0] * lanes if symmetric else 0)
        results = (new_block(tiles), sums, mirrored)
        _tile_sums(tiles, *span, strip, sources, n_sources, weights, n_numeric, radial, *results)
        return mirrored

    tasks = spans(n_tiles, len(weights) * LANES * (width + RADIAL_STEPS) / (1 + symmetric))
    sizes = [(stop - start) * (n_tiles - symmetric * start) for start, stop in tasks]
    later = np.zeros(len(sums))
    with progress("Summing over all pairs", sum(sizes)) as advance:
        for size, mirrored in zip(sizes, workers.map(run, tasks), strict=True):
            later[len(later) - len(mirrored) :] += mirrored
            advance(size)
    return sums + later if symmetric else sums


@compiled
def _tile_sums(
    tiles: Floats,
    first: int,
    last: int,
    strip: int,
    sources: Floats,
    n_sources: int,
    weights: Floats,
    n_numeric: int,
    radial: Radial,
    block: Floats,
    sums: Floats,
    mirrored: Floats,
) -> None:
    symmetric, lanes = len(mirrored) > 0, lane_count(tiles)
    for start in range(first, last, strip):
        stop = min(start + strip, last)
        for source in range(start if symmetric else 0, len(sources)):
            for tile in range(start, min(stop, source + 1) if symmetric else stop):
                partial, fours = zeros_like(tiles), fours_up_to(n_sources - source * lanes, lanes)
                near = block_distances(
                    tiles, tile, sources, source, fours, n_numeric, radial.cutoff, block
                )
                while near:
                    lane, near = first_lane(near), near & (near - 1)
                    a, b, c, d = four_rows(block, lane)
                    a, b, c, d = radial.weigh(a), radial.weigh(b), radial.weigh(c), radial.weigh(d)
                    row = source * lanes + lane
                    if symmetric and tile == source:
                        a, b = zero_lane(a, lane + 0.0), zero_lane(b, lane + 1.0)
                        c, d = zero_lane(c, lane + 2.0), zero_lane(d, lane + 3.0)
                    elif symmetric:
                        tile_weights, at = load(weights, tile), row - first * lanes
                        mirrored[at] += dot(a, tile_weights)
                        mirrored[at + 1] += dot(b, tile_weights)
                        mirrored[at + 2] += dot(c, tile_weights)
                        mirrored[at + 3] += dot(d, tile_weights)
                    partial = multiply_add(a, weights[row], partial)
                    partial = multiply_add(b, weights[row + 1], partial)
                    partial = multiply_add(c, weights[row + 2], partial)
                    partial = multiply_add(d, weights[row + 3], partial)
                add_to(sums, tile, partial)


@compiled
def _search_sums(
    index: Index,
    rows: Queries,
    chosen: Integers,
    weights: Floats,
    radial: Radial,
    own: bool,
    scratch: Scratch,
    sums: Floats,
) -> None:
    for place, row in enumerate(chosen):
        partial = full(0.0)
        for position in range(index.find(rows, row, radial.cutoff, scratch)):
            tile = scratch.nodes[position] - index.first_tile
            if tile < 0:
                continue
            squared = index.distances(rows, row, tile, radial.cutoff, scratch)
            if at_most(squared, radial.cutoff):
                terms = radial.weigh(squared)
                if own and tile == row // LANES:
                    terms = zero_lane(terms, float(row % LANES))
                partial = multiply_add(terms, load(weights, tile), partial)
        sums[place] = total(partial)


@compiled
def _count_visits(index: Index, rows: Queries, cutoff: float, scratch: Scratch) -> int:
    visits = 0
    for row in range(len(rows)):
        visits += index.find(rows, row, cutoff, scratch)
    return visits
