"""The order in which Radial-Based Undersampling removes rows."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.progress import progress
from rareclass._core.threads import Workers
from rareclass._kernels.greedy import Copies, Removed
from rareclass._kernels.points import Points
from rareclass._kernels.radial import NEGLIGIBLE, Gaussian, gaussian
from rareclass._kernels.rough_rounds import RoughRounds, suits_singles
from rareclass._kernels.rounds import Rounds
from rareclass._kernels.slots import Greedy, Slots
from rareclass._kernels.sums import Sources

_FEW_ROWS = 2048  # up to here, one thread does better than rounds


def removal_order(
    majority: Points, minority: Points, gamma: float, n_remove: int, workers: Workers
) -> tuple[Integers, int]:
    """Positions in `majority` in order of removal, and how many of those removals were ties.

    Among tied rows the earlier goes first, so callers shuffle `majority`. The order for a smaller
    `n_remove` is a prefix of the order for a larger one.
    """
    radial = gaussian(gamma)
    first_copy = majority.first_copies()
    sources, counts, distinct = _distinct_sources(majority, first_copy, radial, workers)
    opposing = None
    if len(minority):
        opposing = _distinct_sources(minority, minority.first_copies(), radial, workers)[:2]
    if len(counts) == len(majority):  # Without copies, a slot's rank is its row's position.
        ranks, end = distinct, np.arange(1, len(counts) + 1)
    else:
        ranks, end = (
            np.argsort(first_copy, kind="stable"),
            np.bincount(first_copy).cumsum()[distinct],
        )
    copies = Copies(ranks, end - counts.astype(np.int64), end, np.zeros(len(counts), bool))
    slots = Slots(np.arange(len(counts)), np.zeros(len(counts)), copies, np.zeros(len(counts)))

    order, n_ties = [np.empty(0, dtype=np.int64)], 0
    batches = _removals(slots, sources, opposing, radial, n_remove)
    first = list(islice(batches, 1))  # The sums before it have a progress bar of their own.
    with progress("Removing rows", n_remove) as advance:
        for batch in chain(first, batches):
            order.append(batch.ranks)
            n_ties += int(batch.tied.sum())
            advance(len(batch.ranks))
    return np.concatenate(order), n_ties


def _removals(
    slots: Slots,
    sources: Sources,
    opposing: tuple[Sources, Floats] | None,
    radial: Gaussian,
    n_remove: int,
) -> Iterator[Removed]:
    points, workers = sources.points, sources.workers
    if len(points) <= _FEW_ROWS or sources.suits_search(sources.searched_share(points)):
        # Every potential is kept current, which suits few rows, or removals that each touch few.
        _sum_potentials(slots, sources, opposing)
        greedy, level = Greedy(slots, points, sources.index, radial), np.inf
        while n_remove:
            removed, level = greedy.remove(n_remove, level, -np.inf)
            n_remove -= len(removed.slots)
            yield removed
        return
    if opposing and suits_singles(sources, slots.counts, opposing[0].points, radial):
        rounds = RoughRounds(slots, points, (opposing[0].points, opposing[1]), radial, workers)
        for removed in rounds.remove(n_remove):
            n_remove -= len(removed.slots)
            yield removed
        if not n_remove:
            return
        slots = rounds.slots.living()
        sources = Sources(points.take(slots.rows), radial, workers, searchable=False)
    _sum_potentials(slots, sources, opposing)
    yield from Rounds(slots, points, radial, workers).remove(n_remove)


def _sum_potentials(
    slots: Slots, sources: Sources, opposing: tuple[Sources, Floats] | None
) -> None:
    """In double precision. `sources` has a row for each slot."""
    counts = slots.counts
    others = sources.sums_among(counts) + (counts - 1)
    slots.copies.lonely[:], slots.potential = others < NEGLIGIBLE, others + 1
    if opposing:
        slots.potential -= sources.sums_from(*opposing)


def _distinct_sources(
    points: Points, first_copy: Integers, radial: Gaussian, workers: Workers
) -> tuple[Sources, Floats, Integers]:
    """The distinct rows, and for each its number of copies and its first position."""
    counts = np.bincount(first_copy)
    distinct = np.flatnonzero(counts)
    sources = Sources(
        points.take(distinct) if len(distinct) < len(points) else points, radial, workers
    )
    distinct = distinct[sources.order]
    return sources, counts[distinct].astype(float), distinct
