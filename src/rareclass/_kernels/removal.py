"""The order in which Radial-Based Undersampling removes rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.progress import progress
from rareclass._core.threads import MOST_STEPS, Workers
from rareclass._kernels.greedy import Copies, Removed, level_of, remove_highest
from rareclass._kernels.lanes import LANES
from rareclass._kernels.points import Points
from rareclass._kernels.radial import NEGLIGIBLE, Gaussian, gaussian
from rareclass._kernels.search import Index, build_index, queries, scratch_for
from rareclass._kernels.sums import SEARCH_SLOWDOWN, Sources, all_pair_sums, steps_per_pair
from rareclass._kernels.tiles import pack, padded

_FEW_ROWS = 4096  # up to here, one thread does better than rounds
_LEADERS = 256  # at the least
# What a round costs beyond its arithmetic: a fixed part, and as much as this many removals.
_ROUND_STEPS, _ROUND_PASSES = 2e7, 12
_DEAD_SHARE = 1 / 16  # at which removed rows are packed away


@dataclass
class _Slots:
    """Distinct majority rows that are still in play."""

    rows: Integers  # positions among all distinct rows
    potential: Floats
    copies: Copies
    falls: Floats  # the least that removing the row takes from every other

    def take(self, slots: Integers) -> "_Slots":
        ranks, *by_slot = self.copies
        copies = Copies(ranks, *(array[slots] for array in by_slot))
        return _Slots(self.rows[slots], self.potential[slots], copies, self.falls[slots])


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
    others = sources.sums_among(counts) + (counts - 1)
    potential = others + 1
    if len(minority):
        opposed, weights, _ = _distinct_sources(minority, minority.first_copies(), radial, workers)
        potential -= opposed.sums_at(sources.points, weights)

    end = np.cumsum(np.bincount(first_copy))[distinct]
    ranks = np.argsort(first_copy, kind="stable")
    copies = Copies(ranks, end - counts.astype(np.int64), end, others < NEGLIGIBLE)
    slots = _Slots(np.arange(len(counts)), potential, copies, np.zeros(len(counts)))
    if len(counts) <= _FEW_ROWS or sources.suits_search(sources.searched_share(sources.points)):
        batches = _remove_directly(slots, sources, radial, n_remove)
    else:
        batches = _remove_in_rounds(slots, sources.points, radial, n_remove, workers)

    order, n_ties = [np.empty(0, dtype=np.int64)], 0
    with progress("Removing rows", n_remove) as advance:
        for batch in batches:
            order.append(batch.ranks)
            n_ties += int(batch.tied.sum())
            advance(len(batch.ranks))
    return np.concatenate(order), n_ties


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


class _Greedy:
    """The compiled loop, with the arrays that it works in. `points` has a row for each slot."""

    def __init__(self, slots: _Slots, points: Points, index: Index, radial: Gaussian) -> None:
        parents = np.full(index.first_tile * LANES, -np.inf)
        peaks = padded(np.concatenate([parents, slots.potential]), -np.inf)
        self.state = (index, queries(points), radial, peaks, slots.copies)
        budget = int(MOST_STEPS / (LANES * steps_per_pair(points) * SEARCH_SLOWDOWN))
        self.space = (slots.falls, budget, scratch_for(index), np.empty(len(points), np.int64))

    def remove(self, most: int, level: float, floor: float) -> tuple[Removed, float]:
        removed = Removed(np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, bool))
        count, level = remove_highest(*self.state, level, floor, *self.space, removed)
        return Removed(*(array[:count].copy() for array in removed)), level


def _remove_directly(
    slots: _Slots, sources: Sources, radial: Gaussian, n_remove: int
) -> Iterator[Removed]:
    """Keep every potential current. Right for few rows, or where each removal touches few."""
    greedy, level = _Greedy(slots, sources.points, sources.index, radial), np.inf
    while n_remove:
        removed, level = greedy.remove(n_remove, level, -np.inf)
        n_remove -= len(removed.slots)
        yield removed


def _remove_in_rounds(
    slots: _Slots, points: Points, radial: Gaussian, n_remove: int, workers: Workers
) -> Iterator[Removed]:
    """Keep only the leaders current, and then lower all rows by the whole round, on threads.

    Potentials only fall, so a leader above the others' old potentials is the highest of all.
    With a wide kernel they all fall fast, and counting on that keeps the rounds long.
    """
    slots.falls = _least_terms(points, int(slots.potential.argmax()), radial)
    tiles, steps = pack(points.values), steps_per_pair(points)
    level, n_leaders, n_dead = np.inf, _LEADERS, 0
    while n_remove:
        if (highest := slots.potential.max()) < level:
            level = level_of.py_func(highest)  # type: ignore[attr-defined]
        chosen, floor = _choose_leaders(slots, n_leaders, level)
        leaders = slots.take(chosen)
        leading = points.take(leaders.rows)
        greedy = _Greedy(leaders, leading, build_index(leading), radial)
        removed, level = greedy.remove(n_remove, level, floor)
        removed.tied[:] |= floor == np.inf
        n_remove -= len(removed.slots)
        yield removed

        counts = np.bincount(removed.slots, minlength=len(chosen)).astype(float)
        felt = np.flatnonzero(counts * ~leaders.copies.lonely)
        if len(felt):
            sources = pack(leading.values, felt)
            sums = all_pair_sums(tiles, sources, counts[felt], points.n_numeric, radial, workers)
            slots.potential -= sums[: len(slots.rows)]
        slots.copies.next[chosen] = leaders.copies.next
        dead = chosen[leaders.copies.next == leaders.copies.end]
        slots.potential[dead] = -np.inf
        n_dead += len(dead)
        if n_dead > _DEAD_SHARE * len(slots.rows):
            slots, n_dead = slots.take(np.flatnonzero(slots.potential > -np.inf)), 0
            tiles = pack(points.values, slots.rows, reuse=tiles)

        # More leaders make longer rounds but dearer removals. The best is where both cost alike.
        spent = len(removed.slots) * n_leaders * steps * SEARCH_SLOWDOWN
        overhead = _ROUND_STEPS + _ROUND_PASSES * len(slots.rows) * steps
        n_leaders = int(n_leaders * min((overhead / spent) ** 0.25, 2))
        n_leaders = max(_LEADERS, min(n_leaders, len(slots.rows)))


def _least_terms(points: Points, centre: int, radial: Gaussian) -> Floats:
    """For each row, a lower bound on its term at any other, by the triangle inequality."""
    gaps = points.values - points.values[centre]
    gaps[:, points.n_numeric :] = gaps[:, points.n_numeric :] != 0
    with np.errstate(over="ignore"):
        radii = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        return np.exp2(radial.rate * (radii + radii.max()) ** 2)


def _choose_leaders(slots: _Slots, count: int, level: float) -> tuple[Integers, float]:
    """Slots for one round, and the highest potential outside them (infinite if it is a tie)."""
    potential, copies = slots.potential, slots.copies
    if count >= len(potential):
        return np.flatnonzero(potential > -np.inf), -np.inf
    floor = float(np.partition(potential, -count - 1)[-count - 1])
    if floor < level:
        return np.flatnonzero(potential > floor), floor
    tied = np.flatnonzero(potential >= level)
    first = np.argpartition(copies.ranks[copies.next[tied]], count)[:count]
    return np.sort(tied[first]), np.inf
