"""Find out, with a quick model, whether splitting by people or by time changes the result."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rareclass._core.arrays import Floats, Mask
from rareclass._core.labels import Labels
from rareclass.classifiers.encoding import Encoding, Source
from rareclass.classifiers.extra_trees import LeanExtraTrees
from rareclass.classifiers.learner import Learner
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.folds import Design, Fold, make_folds
from rareclass.evaluation.intervals import Scored
from rareclass.evaluation.suspects import Suspect, find_suspects
from rareclass.evaluation.trends import pattern_moves, rate_moves
from rareclass.features.needs import Needs
from rareclass.features.views import fit_view
from rareclass.schema import TypedTable

_MOST_RARE, _LEAST_COMMON, _COMMON_PER_RARE = 4000, 2000, 2
_TREES = 30
_CLEARLY = 2.2  # standard errors
_LARGE_FALL = 0.03  # in ROC AUC; a second split costs a third fit
LEAST_FALL = {"roc_auc": 0.01, "average_precision": 0.02}


@dataclass(frozen=True)
class Shift:
    """A split that gives a clearly lower score than a random one, or that soon will."""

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
    probe = _Probe(tables[0], is_rare, design, seed)
    found: list[Shift] = []
    drifting = [
        each.name
        for each in suspects
        if each.kind == "time" and rate_moves(each.codes, is_rare, design)
    ]
    for suspect in suspects:
        with suppress(ValueError):  # the rare rows are not spread over enough groups or periods
            if not any(shift.suspect.kind == suspect.kind for shift in found):
                found += probe.shift(suspect, suspect.name in drifting)
    found.sort(key=lambda shift: shift.cautious - shift.usual)
    found[1:] = [each for each in found[1:] if each.usual - each.cautious > _LARGE_FALL]
    return Shifts(found, drifting)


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

    def shift(self, suspect: Suspect, is_drifting: bool) -> list[Shift]:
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
        falls = []
        for metric, least in LEAST_FALL.items():
            (high, own), (low, other) = (
                getattr(each, f"{metric}_influence")() for each in (usual, strict)
            )
            falls.append((high - low, least, _CLEARLY * usual.error(own - other)))
        is_moving = suspect.kind == "time" and self._pattern_moves(suspect)
        # Where the rate is known to drift, a fall needs no further proof.
        has_fallen = any(
            fall > max(least, doubt * (not is_drifting)) for fall, least, doubt in falls
        )
        aucs = usual.roc_auc().value, strict.roc_auc().value
        return [Shift(suspect, design, *aucs)] if has_fallen or is_moving else []

    def _pattern_moves(self, suspect: Suspect) -> bool:
        table = self._rows.source.table
        table = table.without([suspect.position] * (suspect.table.schema is table.schema))
        if not (table.numbers.size or table.codes):
            return False
        X, is_rare = fit_view(table, Needs("trees")).transform(table), self._rows.labels.codes == 1
        groups = self._design.take(self._kept).groups
        return pattern_moves(X, suspect.codes[self._kept], is_rare, groups)

    def _held_out(self, design: Design) -> Floats:
        design = replace(design.take(self._kept), weights=None)
        folds: list[Fold] = make_folds(self._rows.labels, design, 2, 1, self._seed)
        scores = np.full(len(self._kept), np.nan)
        for fit, test in folds:
            model = self._learner.fit(self._rows.take(fit))
            X = self._rows.take(test).features(self._learner.encoding)
            scores[test] = model.predict_proba(X)[:, 1]
        return scores
