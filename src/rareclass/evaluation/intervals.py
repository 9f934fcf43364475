"""Metrics of scores on held-out rows, each with a 95% interval.

A metric's variance comes from each row's influence on it, summed within groups, so it allows for
weights and for rows that belong together. For ROC AUC on plain rows this is DeLong's variance.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rareclass._core.arrays import Floats, Integers, Mask

_UPPER = 0.975
# Few rare rows can look steady by luck, so a plain formula counts as much as this many of them.
_PRIOR_ROWS = 10
_RANKS_PER_ROW = 3  # a rare row tells as much about ROC AUC as three do about a proportion


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows with their true class and their score."""

    is_positive: Mask
    scores: Floats
    weights: Floats
    groups: Integers | None = None  # codes of the rows that are not independent of each other
    #: Multiplies each variance. Out-of-fold scores need over 1, as each row also trains models.
    inflation: float = 1.0

    def share(self, is_hit: Mask, among: Mask) -> Estimate:
        """The weighted share of hits among some rows, such as recall among the positive ones."""
        weights = self.weights * among
        if not (total := weights.sum()):
            return Estimate(np.nan, 0.0, 1.0)
        value = weights @ is_hit / total
        return self._bounded(value, weights * (is_hit - value) / total, weights)

    def mean(self, values: Floats) -> Estimate:
        """The weighted mean of a value for each row, such as its squared error."""
        value = float(np.average(values, weights=self.weights))
        error = self.error(self.weights * (values - value) / self.weights.sum())
        margin = error * self._quantile(self._count(self.weights))
        return Estimate(value, value - margin, value + margin)

    def roc_auc(self) -> Estimate:
        rarer = min(self._sides, key=self._count)
        return self._bounded(*self.roc_auc_influence(), rarer, _RANKS_PER_ROW)

    def average_precision(self) -> Estimate:
        return self._bounded(*self.average_precision_influence(), self._sides[0])

    def roc_auc_influence(self) -> tuple[float, Floats]:
        """The value, and how far each row moves it."""
        ranks, hits, alarms = self._ranked
        outranked = 1 - (alarms.cumsum() - alarms / 2) / alarms.sum()
        outranking = (hits.cumsum() - hits / 2) / hits.sum()
        value = float(hits @ outranked / hits.sum())
        own = np.where(
            self.is_positive,
            ((outranked - value) / hits.sum())[ranks],
            ((outranking - value) / alarms.sum())[ranks],
        )
        return value, self.weights * own

    def average_precision_influence(self) -> tuple[float, Floats]:
        ranks, hits, alarms = self._ranked
        flagged = np.maximum((hits + alarms).cumsum(), np.finfo(float).tiny)
        precision = hits.cumsum() / flagged
        value = float(hits @ precision / hits.sum())
        # A row also counts in the precision at every positive row that it outranks.
        gain, loss = ((hits * each / flagged)[::-1].cumsum()[::-1] for each in (1, precision))
        own = np.where(self.is_positive, (precision - value + gain)[ranks], 0) - loss[ranks]
        return value, self.weights * own / hits.sum()

    def error(self, influence: Floats) -> float:
        """The standard error of whatever has this influence from each row."""
        sums = self._by_group(influence)
        return float(np.sqrt(self.inflation * (sums @ sums)))

    @cached_property
    def _sides(self) -> tuple[Floats, Floats]:
        return self.weights * self.is_positive, self.weights * ~self.is_positive

    @cached_property
    def _ranked(self) -> tuple[Integers, Floats, Floats]:
        """Each row's place among the distinct scores, best first, and each class's weight there."""
        ranks = np.unique(-self.scores, return_inverse=True)[1]
        return ranks, np.bincount(ranks, self._sides[0]), np.bincount(ranks, self._sides[1])

    def _by_group(self, values: Floats) -> Floats:
        return values if self.groups is None else np.bincount(self.groups, values)

    def _count(self, weights: Floats) -> float:
        """Kish's effective number of independent units."""
        totals = self._by_group(weights)
        return float(totals.sum() ** 2 / (totals @ totals))

    def _quantile(self, n_units: float) -> float:
        """A few groups tell little about their own spread. Single rows have a known one."""
        return float(stdtrit(np.inf if self.groups is None else max(n_units - 1, 3), _UPPER))

    def _bounded(
        self, value: float, influence: Floats, weights: Floats, worth: int = 1
    ) -> Estimate:
        """Wilson's interval, on the number of independent trials that would give this variance."""
        n_units, spread = self._count(weights), value * (1 - value)
        plain = self.inflation / (worth * weights.sum() ** 2 / (weights @ weights))
        if spread < 1e-12:
            per_trial = self.inflation / (worth * n_units)
        else:
            per_trial = self.error(influence) ** 2 / spread * n_units / max(n_units - 1, 1)
            doubt = _PRIOR_ROWS / (_PRIOR_ROWS + n_units)
            per_trial += doubt * max(0.0, plain - per_trial)
        step = self._quantile(n_units) ** 2 * per_trial
        centre = (value + step / 2) / (1 + step)
        margin = np.sqrt(max(spread, 0) * step + step**2 / 4) / (1 + step)
        return Estimate(float(value), max(0.0, centre - margin), min(1.0, centre + margin))
