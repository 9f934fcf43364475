"""Metrics of scores on held-out rows, each with a 95% interval.

A metric's variance comes from each row's influence on it, summed within groups, so it allows for
weights and for rows that belong together. For ROC AUC on plain rows this is DeLong's variance.
"""

from dataclasses import dataclass, replace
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
    #: How many independent rows each entry stands for, if they were pooled. It has their weight.
    counts: Floats | None = None
    #: How many rows of a table each entry was drawn for, if they are a sample. It has their weight.
    stands_for: Floats | None = None

    def n_among(self, is_counted: Mask) -> int:
        """How many rows of the table these entries are, or stand for."""
        if self.stands_for is None:
            return int(np.count_nonzero(is_counted))
        return round(float(self.stands_for @ is_counted))

    def pooled(self, cells: Integers) -> Scored:
        """One entry for each class in each cell, with its mean score. Groups cannot be pooled."""
        keys = 2 * cells + self.is_positive
        totals = _sums(keys, self.weights)
        kept = np.flatnonzero(totals)
        sums = _sums(keys, self.weights * self.scores)[kept]
        squares, totals = _sums(keys, self.weights**2)[kept], totals[kept]
        return Scored(
            kept % 2 == 1, sums / totals, totals, None, self.inflation, totals**2 / squares
        )

    @cached_property
    def ranked(self) -> Scored:
        """Fewer entries with the same ranking metrics, where the rows are plain.

        The other rows between two positive scores all rank alike, so they can be counted. Sorting
        each class's scores is several times faster than finding the order of all rows.
        """
        if self.groups is not None or self.counts is not None or np.ptp(self.weights):
            return self
        marks, hits = np.unique(self.scores[self.is_positive], return_counts=True)
        others = np.sort(self.scores[~self.is_positive])
        ends = [others.searchsorted(marks), others.searchsorted(marks, "right")]
        cuts = np.append(0, np.append(np.column_stack(ends), len(others)))
        sizes = np.diff(cuts)
        counts = np.append(hits, sizes[sizes > 0]).astype(np.float64)
        return replace(
            self,
            is_positive=np.arange(len(counts)) < len(marks),
            scores=np.append(marks, others[cuts[:-1][sizes > 0]]),
            weights=counts * self.weights[0],
            counts=counts,
        )

    def share(self, is_hit: Mask, among: Mask) -> Estimate:
        """The weighted share of hits among some rows, such as recall among the positive ones."""
        weights = self.weights * among
        if not (total := weights.sum()):
            return Estimate(np.nan, 0.0, 1.0)
        value = float(weights @ is_hit / total)
        return self._bounded(value, weights * (is_hit - value) / total, weights)

    def mean(self, values: Floats) -> Estimate:
        """The weighted mean of a value for each row, such as its squared error."""
        value = float(np.average(values, weights=self.weights))
        return self.around(value, self.weights * (values - value) / self.weights.sum())

    def around(self, value: float, influence: Floats) -> Estimate:
        """The symmetric interval of whatever has this influence from each row."""
        margin = self.error(influence) * self._quantile(self._count(self.weights))
        return Estimate(value, value - margin, value + margin)

    def roc_auc(self) -> Estimate:
        rows = self.ranked
        rarer = min(rows._sides, key=rows._count)
        return rows._bounded(*rows.roc_auc_influence(), rarer, _RANKS_PER_ROW)

    def average_precision(self) -> Estimate:
        rows = self.ranked
        return rows._bounded(*rows.average_precision_influence(), rows._sides[0])

    def roc_auc_influence(self) -> tuple[float, Floats]:
        """The value, and how far each row moves it."""
        ranks, hits, alarms = self._places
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
        ranks, hits, alarms = self._places
        flagged = np.maximum((hits + alarms).cumsum(), np.finfo(float).tiny)
        precision = hits.cumsum() / flagged
        value = float(hits @ precision / hits.sum())
        # A row also counts in the precision at every positive row that it outranks.
        gain, loss = ((hits * each / flagged)[::-1].cumsum()[::-1] for each in (1, precision))
        own = np.where(self.is_positive, (precision - value + gain)[ranks], 0) - loss[ranks]
        return value, self.weights * own / hits.sum()

    def error(self, influence: Floats) -> float:
        """The standard error of whatever has this influence from each row."""
        return float(np.sqrt(self.inflation * self._squares(self._by_group(influence))))

    @cached_property
    def _sides(self) -> tuple[Floats, Floats]:
        return self.weights * self.is_positive, self.weights * ~self.is_positive

    @cached_property
    def _places(self) -> tuple[Integers, Floats, Floats]:
        """Each row's place among the distinct scores, best first, and each class's weight there."""
        ranks = np.unique(-self.scores, return_inverse=True)[1]
        return ranks, _sums(ranks, self._sides[0]), _sums(ranks, self._sides[1])

    def _by_group(self, values: Floats) -> Floats:
        return values if self.groups is None else _sums(self.groups, values)

    def _squares(self, values: Floats) -> float:
        """The sum of squares over the rows, which share a pooled entry's value equally."""
        return float(values @ (values if self.counts is None else values / self.counts))

    def _count(self, weights: Floats) -> float:
        """Kish's effective number of independent units."""
        totals = self._by_group(weights)
        return float(totals.sum() ** 2 / self._squares(totals))

    def _quantile(self, n_units: float) -> float:
        """A few groups tell little about their own spread. Single rows have a known one."""
        return float(stdtrit(np.inf if self.groups is None else max(n_units - 1, 3), _UPPER))

    def _bounded(
        self, value: float, influence: Floats, weights: Floats, worth: int = 1
    ) -> Estimate:
        """Wilson's interval, on the number of independent trials that would give this variance."""
        n_units, spread = self._count(weights), value * (1 - value)
        plain = self.inflation / (worth * weights.sum() ** 2 / self._squares(weights))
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


def _sums(keys: Integers, values: Floats) -> Floats:
    return np.asarray(np.bincount(keys, values), np.float64)
