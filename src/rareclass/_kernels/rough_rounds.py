"""Rounds in which single precision draws up the shortlist, and double precision decides.

All potentials are summed and lowered in single precision, and each carries a bound on its error.
Where the lead of the highest row is within those bounds, the rivals' potentials are summed anew in
double precision. So the order is the one that double precision alone would give.
"""

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import Workers, spans
from rareclass._kernels.greedy import TIE, Removed
from rareclass._kernels.lanes import LANES
from rareclass._kernels.points import Points
from rareclass._kernels.radial import ROUGHLY_NEGLIGIBLE, Gaussian, rough
from rareclass._kernels.rounds import Rounds, choose_leaders
from rareclass._kernels.search import build_index
from rareclass._kernels.slots import Greedy, Slots
from rareclass._kernels.sums import Sources, all_pair_sums, steps_per_pair
from rareclass._kernels.tiles import pack

_ROUNDING = 2.0**-24  # of one operation on singles
_MOST_ROWS = 300_000  # More rows lie so close in potential that most leads are in doubt.
_TRIAL_ROWS, _LEAST_FELT = 32, 0.01
_FARTHEST, _WIDEST = 1e4, 1e12  # coordinates in spreads, and squared spreads, that singles can hold
# Giving up costs as much as summing half of the rows anew. Beyond one for each removal, this share
# of them may be.
_PATIENCE = 1 / 4


def suits_singles(sources: Sources, counts: Floats, minority: Points, radial: Gaussian) -> bool:
    """Not if most rows feel no other, as their potentials then tie."""
    points = sources.points
    if len(points) > _MOST_ROWS or not 1 / _WIDEST < -radial.rate < _WIDEST:
        return False
    numbers = [each.values[:, : points.n_numeric] for each in (points, minority)]
    reach = max(float(abs(each - numbers[0][0]).max(initial=0)) for each in numbers)
    if reach * np.sqrt(-radial.rate) > _FARTHEST:
        return False
    trial = np.linspace(0, len(points) - 1, _TRIAL_ROWS).astype(int)
    felt = sources.sums_at(points.take(trial), counts) - counts[trial]
    return bool(np.median(felt) > _LEAST_FELT)


class RoughRounds(Rounds):
    """It fills in the potentials of `slots`, and gives up once most leads are in doubt."""

    def __init__(
        self,
        slots: Slots,
        points: Points,
        minority: tuple[Points, Floats],
        radial: Gaussian,
        workers: Workers,
    ) -> None:
        """`minority` holds the distinct rows of the other classes, and their counts."""
        super().__init__(slots, points, radial, workers)
        centre = np.median(points.values[:: len(points) // 1000 + 1], axis=0)
        centre[points.n_numeric :] = 0
        values, opposing = (
            (each.values - centre).astype(np.float32) for each in (points, minority[0])
        )
        self._lowering = values, rough(radial)
        tiles, counts, summing = (
            pack(values),
            slots.counts,
            (points.n_numeric, rough(radial), workers),
        )
        own = all_pair_sums(tiles, tiles, counts, *summing)[: len(points)]
        opposed = all_pair_sums(tiles, pack(opposing), minority[1], *summing)[: len(points)]
        slots.potential = own + counts - opposed
        self._opposing = pack(minority[0].values), -minority[1]
        self._exact_tiles, self._credit = pack(points.values), _PATIENCE * len(points)
        self._bound_errors(
            values[:, : points.n_numeric], own, opposed, counts.sum() + minority[1].sum()
        )

    def _bound_errors(self, numbers: Floats, own: Floats, opposed: Floats, n_rows: float) -> None:
        """A row's error is within `_relative` times its potential, plus `_fixed`.

        A term's error comes from the rounding of the coordinates, of the squares' sum and of the
        exponential. The bound is several standard deviations of one term's, and takes no credit
        for the averaging over many. A removal takes away the very term that was added, with its
        error, but the rounding of the sums stays.
        """
        reach = abs(numbers).max(axis=1, initial=0).astype(float) * np.sqrt(-self._radial.rate)
        self._relative = _ROUNDING * (4 + np.sqrt(self._points.width) + 3 * reach)
        summed = own + opposed
        staying = _ROUNDING * np.minimum(8 * summed, 3 * summed + 30 * np.sqrt(summed))
        self._fixed = self._relative * (2 * opposed - 1) + staying + n_rows * ROUGHLY_NEGLIGIBLE

    def _play(self, n_leaders: int, most: int) -> tuple[Integers, Removed] | None:
        slots = self.slots
        margin = 2 * float((self._relative * slots.potential + self._fixed).max())
        chosen, floor = choose_leaders(slots, n_leaders, np.inf)
        while n_leaders < len(slots.rows) and slots.potential.max() - floor < 4 * margin:
            chosen, floor = choose_leaders(slots, n_leaders := 2 * n_leaders, np.inf)
        leading = self._points.take(slots.rows[chosen])
        index, potential = build_index(leading), slots.potential[chosen]
        is_exact, tie = np.zeros(len(chosen), bool), TIE * max(1, abs(potential).max())
        while True:
            leaders = slots.take(chosen)
            leaders.potential = potential
            greedy = Greedy(leaders, leading, index, self._radial, margin)
            removed, _ = greedy.remove(most, np.inf, floor + margin)
            doubtful = np.flatnonzero(greedy.doubts.slots & ~is_exact)
            self._credit -= len(doubtful)
            if self._credit < 0:
                return None
            errors = self._exact_at(leading, doubtful) - potential[doubtful]
            if not len(removed.slots) or abs(errors).max(initial=0) > margin / 2:
                return None
            # Errors that are smaller than every lead in doubt cannot have changed the order.
            if (
                not len(doubtful)
                or greedy.doubts.closest[0] > np.ptp(np.append(errors, 0)) + 2 * tie
            ):
                self._credit = min(self._credit + len(removed.slots), _PATIENCE * len(slots.rows))
                return chosen, removed
            potential[doubtful] += errors
            is_exact[doubtful] = True

    def _exact_at(self, leading: Points, rows: Integers) -> Floats:
        """The potentials at the start of this round. Threads share out the sources."""
        if not len(rows):
            return np.zeros(0)
        tiles, summing = pack(leading.values, rows), (leading.n_numeric, self._radial, Workers(1))
        steps = 4 * LANES * len(tiles) * LANES * steps_per_pair(leading)
        tasks = [
            (sources[start:stop], weights[start * LANES : stop * LANES])
            for sources, weights in ((self._exact_tiles, self.slots.counts), self._opposing)
            for start, stop in spans(len(sources), steps)
        ]
        sums = self._workers.map(
            lambda task: all_pair_sums(tiles, task[0], task[1], *summing), tasks
        )
        return sum(sums, np.zeros(len(tiles) * LANES))[: len(rows)]

    def _pack_away_dead(self) -> None:
        is_living = self.slots.potential > -np.inf
        self._relative, self._fixed = self._relative[is_living], self._fixed[is_living]
        super()._pack_away_dead()
        self._exact_tiles = pack(self._points.values, self.slots.rows, reuse=self._exact_tiles)
