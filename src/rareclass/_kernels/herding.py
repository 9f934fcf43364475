"""Kernel herding: pick, one at a time, the row that the picks so far stand for least well."""

from typing import Any

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.progress import progress
from rareclass._core.threads import Workers, spans
from rareclass._kernels.compiling import compiled
from rareclass._kernels.lanes import LANES, at_most, first_lane, largest, load, multiply_add, store
from rareclass._kernels.pairs import Measured, pair_distances, weigh_in_place
from rareclass._kernels.points import Points
from rareclass._kernels.radial import ThreeScales, gaussian
from rareclass._kernels.search import Index, Queries, Scratch, build_index, queries, scratch_for
from rareclass._kernels.spatial_order import spatial_order
from rareclass._kernels.sums import SEARCH_SLOWDOWN, Sources, steps_per_pair
from rareclass._kernels.tiles import padded

_TIE = 1e-12
_NARROW_SHARES, _DETAILED_QUOTA = (0.2, 0.3), 128
_MEDIAN_ROWS = 128
_PROJECTIONS = 24
_BLOCK_PICKS = 1024  # at most; more herd a little better, at a cost that grows with the square
_SUBSET_BLOCK_PICKS = 48  # an ensemble averages over subsets, so each may be rougher
_THREADED_STEPS = 2e8  # below this, blocks spend their time in Python, and threads only contend
_CANDIDATES_A_PICK = 8
_REFERENCES_A_PICK = 64  # sampling these adds 1/64 to a random sample's squared error
_LEAST_ROWS = 4096  # of candidates and references
_WIDE, _MEASURED_ROWS = 24, 2048  # where it pays to keep a block's distances, which take 34 MB


def typical_distance(points: Points) -> float:
    """The root of the median nonzero squared distance, or 1. The rows must be in random order."""
    sample = points.part(0, _MEDIAN_ROWS)
    if len(np.unique(sample.first_copies())) < _MEDIAN_ROWS // 8 < len(points) // 8:
        sample = points.take(np.unique(points.first_copies())[:_MEDIAN_ROWS])
    squared = pair_distances(sample, build_index(sample), Workers(1))[:, : len(sample)]
    apart = squared[np.tri(len(sample), k=-1, dtype=bool) & (squared > 0)]
    return float(np.sqrt(np.median(apart))) if len(apart) else 1.0


def herding_kernel(points: Points, quota: int, bandwidth: float) -> ThreeScales:
    """The wide part matches means and variances, and the narrow parts spread the rows.

    A few rows cannot resolve fine detail, so the narrow parts grow with the quota.
    """
    widest = gaussian(np.sqrt(bandwidth) * typical_distance(points))
    detail = min(1.0, quota / _DETAILED_QUOTA) ** 2
    return ThreeScales(widest, widest.cutoff, *(share * detail for share in _NARROW_SHARES))


def _split_quota(
    points: Points, quota: int, most: int, workers: Workers
) -> list[tuple[Integers, int]]:
    """Blocks of rows, each with its share of `quota`, up to about `most`.

    Blocks are compact in space. Within a block the rows keep their random order.
    """
    n_rows = len(points)
    size = -(-n_rows // max(1, -(-quota // most)))
    order = np.arange(n_rows) if size == n_rows else spatial_order(_narrowed(points), size, workers)
    edges = np.append(np.arange(0, n_rows, size), n_rows)
    quotas = np.diff(edges * quota // n_rows).tolist()
    return [(np.sort(order[a:b]), n) for a, b, n in zip(edges[:-1], edges[1:], quotas, strict=True)]


def _narrowed(points: Points) -> Points:
    """Wide points as a few random projections, which are alike for dense and sparse."""
    if points.n_numeric <= _PROJECTIONS and not points.is_sparse:
        return points
    directions = np.random.default_rng(0).normal(size=(points.n_numeric, _PROJECTIONS))
    numbers = points.values[:, : points.n_numeric] @ (directions / np.sqrt(_PROJECTIONS))
    if not points.is_sparse:
        numbers = np.hstack([numbers, points.values[:, points.n_numeric :]])
    return Points(np.ascontiguousarray(numbers), _PROJECTIONS)


def herded_rows(points: Points, quota: int, bandwidth: float, workers: Workers) -> Integers:
    """The positions of `quota` rows that stand for all. The rows must be in random order."""
    radial, picks = herding_kernel(points, quota, bandwidth), []
    with progress("Herding", quota) as advance:
        for rows, share in _split_quota(points, quota, _BLOCK_PICKS, workers):
            herd = Herd(points.take(rows), share, radial, workers)
            picks.append(rows[herd.pick(herd.mean)])
            advance(share)
    return np.concatenate(picks)


def herded_subsets(
    points: Points, quota: int, count: int, bandwidth: float, rng: Any, workers: Workers
) -> Integers:
    """`count` such subsets, one a row. No row is used again while its block has a less used one."""
    radial = herding_kernel(points, quota, bandwidth)
    blocks = _split_quota(points, quota, _SUBSET_BLOCK_PICKS, workers)
    steps = len(points) * _SUBSET_BLOCK_PICKS * count * steps_per_pair(points)
    by_block = len(blocks) > 1 and steps > _THREADED_STEPS
    outer, inner = (workers, Workers(1)) if by_block else (Workers(1), workers)

    def herd_block(task: tuple[tuple[Integers, int], int]) -> Integers:
        (rows, share), seed = task
        herd = Herd(points.take(rows), share, radial, inner, count)
        uses, subsets = np.zeros(len(herd.mean)), []
        for jitter in np.random.default_rng(seed).random((count, len(uses))):
            # Scores lie within 1 of 0, so uses come first. Jitter varies the later passes.
            subsets.append(herd.pick(herd.mean - 2 * uses + 1e-3 * jitter))
            uses[subsets[-1]] += 1
        return rows[np.array(subsets)]

    seeds = rng.randint(2**31 - 1, size=len(blocks)).tolist()
    return np.hstack(outer.run("Herding", herd_block, list(zip(blocks, seeds, strict=True))))


class Herd:
    """The candidates of one block, ready to be picked from any number of times.

    The candidates, and the references that stand for the block, are its first rows. Both grow
    with the picks and not with the block, which keeps herding linear.
    """

    def __init__(
        self, block: Points, quota: int, radial: ThreeScales, workers: Workers, n_subsets: int = 1
    ) -> None:
        def first(count: int) -> Points:
            return block.part(0, max(_LEAST_ROWS, count))

        self.quota, self.radial = quota, radial
        self.candidates = first(quota * (_CANDIDATES_A_PICK + n_subsets - 1))
        references = first(max(quota * _REFERENCES_A_PICK, len(self.candidates)))
        shares, split = np.full(len(references), 1 / len(references)), len(self.candidates)
        sources = Sources(self.candidates, radial, workers, searchable=False)
        self._index: Any = sources.index
        if block.width >= _WIDE and split <= _MEASURED_ROWS:
            self._rows: Any = pair_distances(self.candidates, self._index, workers)
            self._index, weights = Measured(self._index.n_tiles), self._rows.copy()
            weigh_in_place(weights, radial)
            self.mean = np.einsum("ij,j->i", weights[:, :split], shares[:split])
        else:
            self._rows = queries(self.candidates)
            self.mean = sources.sums_among(shares[:split]) + shares[:split]
        if split < len(references):
            rest = references.part(split, len(references))
            sources = Sources(rest, radial, workers, searchable=False)
            self.mean += sources.sums_at(self.candidates, shares[split:])

    def pick(self, goal: Floats) -> Integers:
        """Positions whose mean kernel follows `goal`."""
        picks = np.empty(self.quota, dtype=np.int64)
        state = (padded(goal, -np.inf), padded(np.zeros(len(goal))), scratch_for(self._index))
        steps = len(goal) * steps_per_pair(self.candidates) * SEARCH_SLOWDOWN
        for span in spans(len(picks), steps):  # in order: the pauses let Ctrl-C through
            _pick(self._index, self._rows, self.radial, *state, *span, picks)
        return picks


@compiled
def _pick(
    index: Index | Measured,
    rows: Queries,
    radial: ThreeScales,
    goal: Floats,
    reached: Floats,
    scratch: Scratch,
    start: int,
    stop: int,
    picks: Integers,
) -> None:
    for turn in range(start, stop):
        best = -np.inf
        for tile in range(index.n_tiles):
            scores = multiply_add(load(reached, tile), -1 / (turn + 1), load(goal, tile))
            if at_most(best + _TIE, scores) and largest(scores) > best:
                best = largest(scores)
                picks[turn] = tile * LANES + first_lane(at_most(best - _TIE, scores))
        row = picks[turn]
        goal[row] = -np.inf
        for position in range(index.find(rows, row, radial.cutoff, scratch)):
            tile = scratch.nodes[position] - index.first_tile
            if tile >= 0:
                terms = radial.weigh(index.distances(rows, row, tile, radial.cutoff, scratch))
                store(reached, tile, load(reached, tile) + terms)
