"""Every figure of an evaluation, for one set of rows."""

from dataclasses import dataclass, replace

import numpy as np

from rareclass._core.arrays import Floats, Mask
from rareclass.evaluation.intervals import Estimate, Scored
from rareclass.evaluation.metrics import Ranking
from rareclass.evaluation.reliability import (
    UNKNOWN,
    as_log_odds,
    calibration_intercept,
    calibration_slope,
)

FEW_ROWS = 10  # of a class. With fewer, figures are rough
_LEAST_TO_CALIBRATE = 5


@dataclass(frozen=True)
class Performance:
    """A figure that these rows cannot give is NaN, with its interval."""

    n_rows: int
    n_positive: int
    metrics: dict[str, Estimate]

    @property
    def is_rough(self) -> bool:
        return min(self.n_positive, self.n_rows - self.n_positive) < FEW_ROWS


def measure(rows: Scored, is_flagged: Mask, risk: float | None) -> Performance:
    """`risk` is the probability at which acting pays. Other kinds of score have none."""
    n_positive, n_others = rows.n_among(rows.is_positive), rows.n_among(~rows.is_positive)
    n_scarcer = min(n_positive, n_others)
    table, flags = _two_by_two(rows, is_flagged)
    truth, everyone = table.is_positive, np.ones(len(flags), bool)
    found = {
        "roc_auc": rows.roc_auc() if n_scarcer else UNKNOWN,
        "average_precision": rows.average_precision() if n_scarcer else UNKNOWN,
        "rate": table.share(truth, everyone),
        "flag_rate": table.share(flags, everyone),
        "sensitivity": table.share(flags, among=truth),
        "specificity": table.share(~flags, among=~truth),
        "ppv": table.share(truth, among=flags),
        "npv": table.share(~truth, among=~flags),
    }
    n_hits = int(np.count_nonzero(is_flagged & rows.is_positive))
    found["lift"] = _lift(table, flags, found, n_hits) if n_scarcer else UNKNOWN
    if risk is not None:
        benefit = table.mean(np.where(flags, np.where(truth, 1, -risk / (1 - risk)), 0.0))
        brier = rows.mean((rows.scores - rows.is_positive) ** 2)
        if n_scarcer < FEW_ROWS:
            benefit, brier = (_widened(each, found["rate"]) for each in (benefit, brier))
        found["net_benefit"] = benefit._replace(high=min(1.0, benefit.high))
        found["brier"] = Estimate(*np.clip(brier, 0, 1))
        odds = as_log_odds(rows) if n_scarcer >= _LEAST_TO_CALIBRATE else None
        found["calibration_slope"] = calibration_slope(odds) if odds else UNKNOWN
        found["calibration_intercept"] = calibration_intercept(odds) if odds else UNKNOWN
    metrics = {
        name: UNKNOWN if np.isnan(each.value) else Estimate(*map(float, each))
        for name, each in found.items()
    }
    return Performance(n_positive + n_others, n_positive, metrics)


def _two_by_two(rows: Scored, is_flagged: Mask) -> tuple[Scored, Mask]:
    if rows.groups is not None:
        return rows, is_flagged
    table = replace(rows, scores=is_flagged.astype(np.float64)).pooled(is_flagged.astype(np.int64))
    return table, table.scores > 0.5


def _lift(table: Scored, flags: Mask, found: dict[str, Estimate], n_hits: int) -> Estimate:
    """How many times as common the class is among the flagged rows as among all."""
    rate, ppv = found["rate"].value, found["ppv"]
    if n_hits < FEW_ROWS:
        return Estimate(*(each / rate for each in ppv))
    truth, weights = table.is_positive, table.weights
    terms = [(truth & flags, 1), (flags, -1), (truth, -1)]
    influence = 1 / weights.sum() + sum(sign * each / (weights @ each) for each, sign in terms)
    return Estimate(*np.exp(table.around(np.log(ppv.value / rate), weights * influence)))


def _widened(mean: Estimate, rate: Estimate) -> Estimate:
    """A mean that a few cases drive is at least as unsure as their number."""
    low, high = mean.value + rate.low - rate.value, mean.value + rate.high - rate.value
    return Estimate(mean.value, min(mean.low, low), max(mean.high, high))


def net_benefits(rows: Scored, risks: Floats) -> Floats:
    """For each risk: true cases found, less false alarms weighed by its odds, for each row."""
    ranking = Ranking.of(rows.is_positive, rows.scores, rows.weights)
    places = np.searchsorted(-ranking.thresholds, -risks, "right") - 1
    gains = ranking.hits[places] - ranking.false_alarms[places] * risks / (1 - risks)
    return gains / rows.weights.sum()
