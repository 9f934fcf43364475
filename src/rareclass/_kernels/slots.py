"""The majority rows that are still in play, and the compiled loop that removes them."""

from dataclasses import dataclass

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import MOST_STEPS
from rareclass._kernels.greedy import Copies, Doubts, Removed, remove_highest
from rareclass._kernels.lanes import LANES
from rareclass._kernels.points import Points
from rareclass._kernels.radial import Gaussian
from rareclass._kernels.search import Index, queries, scratch_for
from rareclass._kernels.sums import SEARCH_SLOWDOWN, steps_per_pair
from rareclass._kernels.tiles import padded


@dataclass
class Slots:
    """Distinct majority rows that are still in play."""

    rows: Integers  # positions among all distinct rows
    potential: Floats
    copies: Copies
    falls: Floats  # the least that removing the row takes from every other

    @property
    def counts(self) -> Floats:
        """The copies that each slot has left."""
        return (self.copies.end - self.copies.next).astype(float)

    def living(self) -> Slots:
        return self.take(np.flatnonzero(self.potential > -np.inf))

    def take(self, slots: Integers) -> Slots:
        ranks, *by_slot = self.copies
        copies = Copies(ranks, *(array[slots] for array in by_slot))
        return Slots(self.rows[slots], self.potential[slots], copies, self.falls[slots])


class Greedy:
    """The compiled loop, with the arrays that it works in. `points` has a row for each slot.

    It uses up the copies of `slots`, but leaves their potentials as they are.
    """

    def __init__(
        self, slots: Slots, points: Points, index: Index, radial: Gaussian, margin: float = 0.0
    ) -> None:
        parents = np.full(index.first_tile * LANES, -np.inf)
        peaks = padded(np.concatenate([parents, slots.potential]), -np.inf)
        self.state = (index, queries(points), radial, peaks, slots.copies)
        budget = int(MOST_STEPS / (LANES * steps_per_pair(points) * SEARCH_SLOWDOWN))
        self.space = (slots.falls, budget, scratch_for(index), np.empty(len(points), np.int64))
        self.doubts = Doubts(margin, np.zeros(len(points), bool), np.full(1, np.inf))

    def remove(self, most: int, level: float, floor: float) -> tuple[Removed, float]:
        removed = Removed(np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, bool))
        count, level = remove_highest(*self.state, level, floor, *self.space, self.doubts, removed)
        return Removed(*(array[:count].copy() for array in removed)), level
