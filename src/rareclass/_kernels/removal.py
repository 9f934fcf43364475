"""The order in which Radial-Based Undersampling removes rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rareclass._kernels.greedy import Copies, Removed, level_of, remove_highest
from rareclass._kernels.lanes import LANES, Floats, Integers
from rareclass._kernels.points import Points
from rareclass._kernels.radial import NEGLIGIBLE, Gaussian, gaussian
from rareclass._kernels.search import Index, build_index, queries, scratch_for
from rareclass._kernels.sums import SEARCH_SLOWDOWN, Sources, all_pair_sums, steps_per_pair
from rareclass._kernels.tiles import pack, padded
from rareclass._progress import progress
from rareclass._threads import MOST_STEPS, Workers

_LEADERS = 1024
_GOOD_ROUND = 192  # removals; fewer do not repay a round's passes over all rows
_DEAD_SHARE = 1 / 24  # at which removed rows are packed away


@dataclass
class _Slots:
    """Distinct majority rows that are still in play."""

    points: Points
    potential: Floats
    copies: Copies

    def take(self, slots: Integers) -> "_Slots":
        ranks, *by_slot = self.copies
        copies = Copies(ranks, *(array[slots] for array in by_slot))
        return _Slots(self.points.take(slots), self.potential[slots], copies)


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
    slots = _Slots(sources.points, potential, copies)
    if len(counts) <= 2 * _LEADERS or sources.suits_search(sources.searched_share(slots.points)):
        batches = _remove_directly(slots, sources.index, radial, n_remove)
    else:
        batches = _remove_in_rounds(slots, radial, n_remove, workers)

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
    """The compiled loop, with the arrays that it works in."""

    def __init__(self, slots: _Slots, index: Index, radial: Gaussian) -> None:
        parents = np.full(index.first_tile * LANES, -np.inf)
        peaks = padded(np.concatenate([parents, slots.potential]), -np.inf)
        self.state = (index, queries(slots.points), radial, peaks, slots.copies)
        budget = int(MOST_STEPS / (LANES * steps_per_pair(slots.points) * SEARCH_SLOWDOWN))
        self.space = (budget, scratch_for(index), np.empty(len(slots.points), dtype=np.int64))

    def remove(self, most: int, level: float, floor: float) -> tuple[Removed, float]:
        removed = Removed(np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, bool))
        count, level = remove_highest(*self.state, level, floor, *self.space, removed)
        return Removed(*(array[:count].copy() for array in removed)), level


def _remove_directly(
    slots: _Slots, index: Index, radial: Gaussian, n_remove: int
) -> Iterator[Removed]:
    """Keep every potential current. Right for few rows, or where each removal touches few."""
    greedy, level = _Greedy(slots, index, radial), np.inf
    while n_remove:
        removed, level = greedy.remove(n_remove, level, -np.inf)
        n_remove -= len(removed.slots)
        yield removed


def _remove_in_rounds(
    slots: _Slots, radial: Gaussian, n_remove: int, workers: Workers
) -> Iterator[Removed]:
    """Keep only the leaders current, and then lower all rows by the whole round, on threads.

    Potentials only fall, so a leader above the others' old potentials is the highest of all.
    """
    tiles, level, n_leaders, n_dead = pack(slots.points.values), np.inf, _LEADERS, 0
    while n_remove:
        if (highest := slots.potential.max()) < level:
            level = level_of.py_func(highest)  # type: ignore[attr-defined]
        chosen, floor = _choose_leaders(slots, n_leaders, level)
        leaders = slots.take(chosen)
        greedy = _Greedy(leaders, build_index(leaders.points), radial)
        removed, level = greedy.remove(n_remove, level, floor)
        removed.tied[:] |= floor == np.inf
        n_remove -= len(removed.slots)
        yield removed

        counts = np.bincount(removed.slots, minlength=len(chosen)).astype(float)
        felt = np.flatnonzero(counts * ~leaders.copies.lonely)
        if len(felt):
            sources, n_numeric = pack(leaders.points.values[felt]), leaders.points.n_numeric
            sums = all_pair_sums(tiles, sources, counts[felt], n_numeric, radial, workers)
            slots.potential -= sums[: len(slots.points)]
        slots.copies.next[chosen] = leaders.copies.next
        dead = chosen[leaders.copies.next == leaders.copies.end]
        slots.potential[dead] = -np.inf
        n_dead += len(dead)
        if n_dead > _DEAD_SHARE * len(slots.points):
            slots, n_dead = slots.take(np.flatnonzero(slots.potential > -np.inf)), 0
            tiles = pack(slots.points.values)

        if len(removed.slots) < _GOOD_ROUND:
            n_leaders = min(n_leaders * 3 // 2, len(slots.points))
        elif len(removed.slots) > 2 * _GOOD_ROUND:
            n_leaders = max(n_leaders * 3 // 4, _LEADERS)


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
