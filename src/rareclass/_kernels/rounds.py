"""Removal in rounds: keep only the leaders current, then lower all rows at once, on threads.

Potentials only fall, so a leader above the others' old potentials is the highest of all. With a
wide kernel they all fall fast, and counting on that keeps the rounds long.
"""

from collections.abc import Iterator

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import Workers
from rareclass._kernels.greedy import Removed, level_of
from rareclass._kernels.points import Points
from rareclass._kernels.radial import Gaussian, Radial
from rareclass._kernels.search import build_index
from rareclass._kernels.slots import Greedy, Slots
from rareclass._kernels.sums import SEARCH_SLOWDOWN, all_pair_sums, steps_per_pair
from rareclass._kernels.tiles import pack

_LEADERS = 256  # at the least
# What a round costs beyond its arithmetic: a fixed part, and as much as this many removals.
_ROUND_STEPS, _ROUND_PASSES = 1e7, 4
_DEAD_SHARE = 1 / 16  # at which removed rows are packed away


class Rounds:
    """`slots` holds the rows that are left, and some that have lost their last copy."""

    def __init__(self, slots: Slots, points: Points, radial: Gaussian, workers: Workers) -> None:
        self.slots, self._points, self._radial, self._workers = slots, points, radial, workers
        self._level = np.inf
        #: The rows and the kernel by which a round lowers all potentials.
        self._lowering: tuple[Floats, Radial] = points.values, radial

    def remove(self, n_remove: int) -> Iterator[Removed]:
        self.slots.falls = _least_terms(self._points, self.slots, self._radial)
        self._tiles = pack(self._lowering[0], self.slots.rows)
        steps, n_leaders, n_dead = steps_per_pair(self._points), _LEADERS, 0
        while n_remove and (played := self._play(n_leaders, n_remove)):
            chosen, removed = played
            n_remove -= len(removed.slots)
            n_dead += self._lower(chosen, removed)
            yield removed
            if n_dead > _DEAD_SHARE * len(self.slots.rows):
                self._pack_away_dead()
                n_dead = 0
            # More leaders make longer rounds but dearer removals. At best, both cost alike.
            spent = len(removed.slots) * n_leaders * steps * SEARCH_SLOWDOWN
            overhead = _ROUND_STEPS + _ROUND_PASSES * len(self.slots.rows) * steps
            n_leaders = int(n_leaders * min((overhead / spent) ** 0.25, 2))
            n_leaders = max(_LEADERS, min(n_leaders, len(self.slots.rows)))

    def _play(self, n_leaders: int, most: int) -> tuple[Integers, Removed] | None:
        """The slots that lead, and the removals among them. A subclass may give up."""
        if (highest := self.slots.potential.max()) < self._level:
            self._level = level_of.py_func(highest)  # type: ignore[attr-defined]
        chosen, floor = choose_leaders(self.slots, n_leaders, self._level)
        leaders = self.slots.take(chosen)
        leading = self._points.take(leaders.rows)
        greedy = Greedy(leaders, leading, build_index(leading), self._radial)
        removed, self._level = greedy.remove(most, self._level, floor)
        removed.tied[:] |= floor == np.inf
        return chosen, removed

    def _lower(self, chosen: Integers, removed: Removed) -> int:
        """Take the removed rows from all potentials. Return how many slots are left empty."""
        slots, (values, radial) = self.slots, self._lowering
        counts = np.bincount(removed.slots, minlength=len(chosen))
        if len(felt := np.flatnonzero(counts * ~slots.copies.lonely[chosen])):
            sources = pack(values, slots.rows[chosen[felt]]), counts[felt].astype(float)
            sums = all_pair_sums(
                self._tiles, *sources, self._points.n_numeric, radial, self._workers
            )
            slots.potential -= sums[: len(slots.rows)]
        slots.copies.next[chosen] += counts
        dead = chosen[slots.copies.next[chosen] == slots.copies.end[chosen]]
        slots.potential[dead] = -np.inf
        return len(dead)

    def _pack_away_dead(self) -> None:
        self.slots = self.slots.living()
        self._tiles = pack(self._lowering[0], self.slots.rows, reuse=self._tiles)


def _least_terms(points: Points, slots: Slots, radial: Gaussian) -> Floats:
    """For each slot, a lower bound on its term at any other, by the triangle inequality."""
    gaps = points.values[slots.rows]
    gaps -= gaps[slots.potential.argmax()].copy()
    gaps[:, points.n_numeric :] = gaps[:, points.n_numeric :] != 0
    with np.errstate(over="ignore"):
        radii = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        return np.exp2(radial.rate * (radii + radii.max()) ** 2)


def choose_leaders(slots: Slots, count: int, level: float) -> tuple[Integers, float]:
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
