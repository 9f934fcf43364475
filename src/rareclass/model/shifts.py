"""Find out, with a quick model, whether splitting by people or by time changes the result."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import chi2

from rareclass._core.arrays import Floats, Integers, Mask
from rareclass._core.labels import Labels
from rareclass.classifiers.encoding import Encoding, Source
from rareclass.classifiers.extra_trees import LeanExtraTrees
from rareclass.classifiers.learner import Learner
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.folds import Design, Fold, make_folds
from rareclass.evaluation.intervals import Scored
from rareclass.evaluation.suspects import Suspect, find_suspects
from rareclass.features.needs import Needs
from rareclass.schema import TypedTable

_MOST_RARE, _LEAST_COMMON, _COMMON_PER_RARE = 4000, 2000, 2
_TREES = 30
_CLEARLY = 2.0  # standard errors
LEAST_FALL = {"roc_auc": 0.01, "average_precision": 0.02}
_DRIFT_LEVEL = 0.01
_MOST_PERIODS = 6


@dataclass(frozen=True)
class Shift:
    """A split that gives a clearly lower score than a random one."""

    suspect: Suspect
    design: Design
    usual: float  # the quick model's ROC AUC on random folds
    cautious: float  # and on folds that respect the column


@dataclass(frozen=True)
class Shifts:
    found: list[Shift]  # at most one of each kind, the greatest fall first
    drifting: list[str]  # periods along which the rate of the rare class moves


def find_shifts(
    tables: Sequence[TypedTable], labels: Labels, positive: int, design: Design, seed: int
) -> Shifts:
    """The first of `tables` holds the features. The others hold columns that are left out."""
    is_rare = labels.codes == positive
    suspects = find_suspects(tables, is_rare)
    if not suspects:
        return Shifts([], [])
    probe, found = _Probe(tables[0], is_rare, design, seed), []
    for suspect in suspects:
        with suppress(ValueError):  # the rare rows are not spread over enough groups or periods
            is_settled = any(shift.suspect.kind == suspect.kind for shift in found)
            found += [] if is_settled else probe.shift(suspect)
    found.sort(key=lambda shift: shift.cautious - shift.usual)
    times = [each for each in suspects if each.kind == "time"]
    return Shifts(
        found,
        [each.name for each in times if _rate_moves(each.codes, is_rare, design)],
    )


class _Probe:
    """Extra trees remember single rows, so they gain from a leak at least as much as any model."""

    def __init__(self, table: TypedTable, is_rare: Mask, design: Design, seed: int) -> None:
        rng, self._design, self._seed = np.random.default_rng(seed), design, seed
        rare, common = (
            design.counted(rng.permutation(np.flatnonzero(each))) for each in (is_rare, ~is_rare)
        )
        rare = rare[:_MOST_RARE]
        common = common[: max(_LEAST_COMMON, _COMMON_PER_RARE * len(rare))]
        self._kept = np.sort(np.append(rare, common))
        codes = is_rare[self._kept].astype(np.int64)
        source = Source(table.take(self._kept))
        self._rows = Rows(source, Labels(np.arange(2), codes, np.bincount(codes)), Design())
        trees = LeanExtraTrees(_TREES, seed)
        self._learner = Learner(trees, Encoding.fit(source, Needs("trees")))
        self._usual: Floats | None = None

    def shift(self, suspect: Suspect) -> list[Shift]:
        """Both splits fit on half of the rows or more, and are judged on the same ones."""
        if suspect.kind == "time":
            design = replace(self._design, time=suspect.codes)
        else:
            design = self._design.linked(suspect.codes)
        if self._usual is None:
            self._usual = self._held_out(self._design)
        cautious = self._held_out(design)
        rows = np.flatnonzero(~np.isnan(cautious))
        groups = design.take(self._kept[rows]).groups
        usual, strict = (
            Scored(self._rows.labels.codes[rows] == 1, scores[rows], np.ones(len(rows)), groups)
            for scores in (self._usual, cautious)
        )
        for metric, least in LEAST_FALL.items():
            (high, own), (low, other) = (
                getattr(each, f"{metric}_influence")() for each in (usual, strict)
            )
            if high - low > max(least, _CLEARLY * usual.error(own - other)):
                return [Shift(suspect, design, usual.roc_auc().value, strict.roc_auc().value)]
        return []

    def _held_out(self, design: Design) -> Floats:
        design = replace(design.take(self._kept), weights=None)
        folds: list[Fold] = make_folds(self._rows.labels, design, 2, 1, self._seed)
        scores = np.full(len(self._kept), np.nan)
        for fit, test in folds:
            model = self._learner.fit(self._rows.take(fit))
            X = self._rows.take(test).features(self._learner.encoding)
            scores[test] = model.predict_proba(X)[:, 1]
        return scores


def _rate_moves(time: Integers, is_rare: Mask, design: Design) -> bool:
    """A chi-squared test that the rare class has one rate in all of a few periods."""
    periods = np.unique(np.sort(time)[len(time) * np.arange(1, _MOST_PERIODS) // _MOST_PERIODS])
    periods = np.unique(np.searchsorted(periods, time, "right"), return_inverse=True)[1]
    weights = np.ones(len(time)) if design.weights is None else design.weights
    residuals = weights * (is_rare - np.average(is_rare, weights=weights))
    units = np.arange(len(time)) if design.groups is None else design.groups
    within = np.unique(periods * (units.max() + 1) + units, return_inverse=True)[1]
    variance = (
        np.sum(np.bincount(within, residuals) ** 2) * np.bincount(periods, weights) / weights.sum()
    )
    statistic = np.sum(np.bincount(periods, residuals) ** 2 / np.maximum(variance, 1e-300))
    return periods.max() > 0 and chi2.sf(statistic, periods.max()) < _DRIFT_LEVEL
