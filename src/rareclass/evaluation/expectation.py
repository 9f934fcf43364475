"""What to expect of a model on new rows, from its out-of-fold probabilities."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rareclass._core.arrays import Floats, Integers, Mask
from rareclass.evaluation.folds import Design
from rareclass.evaluation.intervals import Estimate, Scored
from rareclass.evaluation.thresholds import Goal, UnreachableError, decide

FIGURES = ("recall", "precision", "roc_auc", "average_precision", "brier")
# Each held-out row also trains the other folds' models, and helps to choose their settings.
_INFLATION = 2.0
# The final model's scores also lie a little higher or lower than the folds', against one threshold.
_THRESHOLD_INFLATION = 2.5
_FUTURE_INFLATION = 2.0  # the next periods vary too, as the tested ones do
_PARTS = 5
_ENOUGH_TO_TRUST_THRESHOLD = 2000  # rare rows
_PERIODS, _LEAST_PERIODS = 12, 5


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Expectation:
    """For the positive class against the rest."""

    figures: list[Figure]
    rate: float  # of the positive class
    flag_rate: float

    @property
    def estimates(self) -> dict[str, Estimate]:
        return {each.name: Estimate(each.value, each.low, each.high) for each in self.figures}

    @property
    def roc_auc(self) -> float:
        return self.estimates["roc_auc"].value

    @property
    def beats_chance(self) -> bool:
        return self.estimates["roc_auc"].low > 0.5


def expect(
    probabilities: Floats,
    codes: Integers,
    design: Design,
    goal: Goal,
    positive: int,
    threshold: float | None,
) -> Expectation:
    """Rows that no fold tested have NaN for their `probabilities`, and are left out."""
    totals = np.bincount(codes, design.weights).astype(np.float64)
    rows = np.flatnonzero(~np.isnan(probabilities[:, 0]))
    probabilities, codes, design = probabilities[rows], codes[rows], design.take(rows)
    is_positive, scores = codes == positive, probabilities[:, positive]
    weights = np.ones(len(rows)) if design.weights is None else design.weights
    is_flagged = decide(probabilities, totals, positive, threshold) == positive
    if threshold is not None and is_positive.sum() < _ENOUGH_TO_TRUST_THRESHOLD:
        is_flagged = _flagged_by_others(probabilities, codes, design, goal, positive, is_flagged)
    beyond = 1 if design.time is None else _FUTURE_INFLATION
    scored = Scored(is_positive, scores, weights, _units(design, is_positive), beyond * _INFLATION)
    decided = replace(scored, inflation=beyond * _THRESHOLD_INFLATION)
    brier = scored.mean((scores - is_positive) ** 2)
    estimates = {
        "recall": decided.share(is_flagged, among=is_positive),
        "precision": decided.share(is_positive, among=is_flagged),
        "roc_auc": scored.roc_auc(),
        "average_precision": scored.average_precision(),
        "brier": brier._replace(low=max(0.0, brier.low)),
    }
    figures = [Figure(name, *np.nan_to_num(each).tolist()) for name, each in estimates.items()]
    shares = (float(np.average(each, weights=weights)) for each in (is_positive, is_flagged))
    return Expectation(figures, *shares)


def _flagged_by_others(
    probabilities: Floats, codes: Integers, design: Design, goal: Goal, positive: int, flags: Mask
) -> Mask:
    """A threshold flatters the rows that chose it, so each part is judged by the others' choice."""
    flags, parts = flags.copy(), np.empty(len(codes), np.int64)
    parts[np.argsort(codes, kind="stable")] = np.arange(len(codes)) % _PARTS
    if design.groups is not None:
        _, firsts, groups = np.unique(design.groups, return_index=True, return_inverse=True)
        parts = parts[firsts][groups]
    for part in range(_PARTS):
        others, own = np.flatnonzero(parts != part), parts == part
        if len(np.unique(codes[others])) == 2:
            with suppress(UnreachableError):
                weights = design.take(others).weights
                threshold = goal.choose(probabilities[others], codes[others], positive, weights)
                flags[own] = probabilities[own, positive] >= threshold
    return flags


def _units(design: Design, is_positive: Mask) -> Integers | None:
    """The sets of rows that succeed or fail together: periods if there are enough, or groups."""
    if design.time is not None:
        rare_times = np.sort(design.time[is_positive])
        ends = np.unique(rare_times[len(rare_times) * np.arange(1, _PERIODS) // _PERIODS])
        if len(ends) >= _LEAST_PERIODS:
            return np.searchsorted(ends, design.time)
    return design.groups
