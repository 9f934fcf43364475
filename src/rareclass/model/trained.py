"""A model with figures that come true: one fit for each way in which new rows may differ."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from rareclass._core.arrays import Floats, Integers
from rareclass._core.checks import require
from rareclass._core.containers import index_of
from rareclass._core.labels import Labels
from rareclass.evaluation.copies import copy_groups
from rareclass.evaluation.drift import Finding, check_rows
from rareclass.evaluation.expectation import FIGURES, Expectation, expect
from rareclass.evaluation.folds import Design
from rareclass.evaluation.importance import shuffle_importance
from rareclass.evaluation.intervals import Estimate
from rareclass.evaluation.suspects import Suspect, could_be_time
from rareclass.features.reading import read_new_rows, record_columns
from rareclass.model.classifier import RareClassifier
from rareclass.model.dask_frames import by_partition
from rareclass.model.novelty import Novelty, hashed
from rareclass.model.plain import from_plain, to_plain
from rareclass.model.saving import explaining_damage, read_models, read_schema, write_models
from rareclass.model.shifts import LEAST_FALL, Shifts, find_shifts
from rareclass.schema import CODED, MEASURED, Role, TypedTable
from rareclass.tables.atomic import PathLike

_PROMISE = "rareclass.promise"
_READ = (*MEASURED, *CODED, Role.TEXT)


@dataclass(frozen=True)
class Promise:
    """What one fit is for, and what to expect of it."""

    expected: Expectation
    novelty: Novelty | None  # None for the rows that no other fit is for
    rows: str  # those that it is for, as part of a sentence
    drifting: list[str]  # columns of time along which the rate of the positive class moves


@dataclass(frozen=True, eq=False)
class Fit:
    model: Any
    promise: Promise


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """All that a model makes of some rows, which were typed and scored once."""

    typed: TypedTable
    #: Each fit that some rows call for, with their positions and their typed table.
    parts: list[tuple[Fit, Integers, TypedTable]]
    probabilities: Floats
    codes: Integers  # of the predicted classes

    @property
    def expected(self) -> dict[str, Estimate]:
        return _expected(self.parts)


def _expected(parts: Iterable[tuple[Fit, Integers, TypedTable]]) -> dict[str, Estimate]:
    return max(parts, key=lambda part: len(part[1]))[0].promise.expected.estimates


class TrainedModel(ClassifierMixin, BaseEstimator):
    """What `rareclass train` saves, and `rareclass.load` gives back for it.

    If splitting the training rows by people or by time changed the result, it holds a model, a
    threshold and figures for each split. Each new row goes to the one that it calls for.

    Attributes
    ----------
    classes_, class_prior_, positive_, importances_, left_out_, metadata_, schema_
        As for `RareClassifier`.
    threshold_ : float or None
        That of the figures that `train` leads with.
    fits_ : list
        Each has a `model` and its `promise`. The most cautious comes first.
    """

    reads_free_text = True  # if its models do

    @classmethod
    def of(cls, fits: Sequence[Fit], importances: dict[Hashable, float]) -> TrainedModel:
        self, usual = cls(), fits[-1].model
        self.fits_, self.threshold_ = list(fits), fits[0].model.threshold_
        self.importances_, self.metadata_ = importances, getattr(usual, "metadata_", {})
        self.classes_, self.class_prior_ = usual.classes_, usual.class_prior_
        self.positive_ = usual.positive_
        self.left_out_ = usual.schema_.left_out(_READ if usual.reads_free_text else _READ[:-1])
        record_columns(self, usual.schema_)
        return self

    @classmethod
    def around(cls, model: RareClassifier | TrainedModel) -> TrainedModel:
        """A model that was fitted in Python makes no promise. A trained one stays as it is."""
        if isinstance(model, TrainedModel):
            return model
        silent = Promise(Expectation([], 0, 0), None, "", [])
        return cls.of([Fit(model, silent)], model.importances_)

    def fit(self, X: Any, y: Any) -> None:
        raise TypeError("A trained model is final. To fit again, use RareClassifier.")

    def parts(
        self, X: Any, usual: TypedTable | None = None
    ) -> Iterator[tuple[Fit, Integers, TypedTable]]:
        """Each fit that some rows call for, with their positions and their typed table.

        `usual` is `X` typed by `schema_`, if the caller has that already.
        """
        usual = usual or read_new_rows(self, X)
        is_left = np.ones(len(usual), bool)
        for each in self.fits_:
            novelty = each.promise.novelty
            rows = np.flatnonzero(is_left & (novelty.holds(X, len(usual)) if novelty else True))
            if len(rows):
                table, is_left[rows] = read_new_rows(each.model, X) if novelty else usual, False
                yield each, rows, table if len(rows) == len(table) else table.take(rows)

    def scored(self, X: Any) -> ScoredRows:
        typed = read_new_rows(self, X)
        parts, shares, codes = list(self.parts(X, typed)), [], []
        for fit, rows, table in parts:
            shares.append((rows, own := fit.model.predict_proba(table)))
            codes.append((rows, fit.model.decide_positions(own)))
        return ScoredRows(typed, parts, in_order(shares), in_order(codes))

    @by_partition
    def predict_proba(self, X: Any) -> Floats:
        """Probabilities at the true class rates, in the order of `classes_`."""
        return in_order(
            [(rows, fit.model.predict_proba(table)) for fit, rows, table in self.parts(X)]
        )

    @by_partition
    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, by the threshold of the fit that it calls for."""
        return in_order([(rows, fit.model.predict(table)) for fit, rows, table in self.parts(X)])

    @by_partition
    def explain(self, X: Any, label: Any = None) -> pd.DataFrame:
        """As for `RareClassifier`, by the fit that each row calls for."""
        parts = [(rows, fit.model.explain(table, label)) for fit, rows, table in self.parts(X)]
        values = in_order([(rows, frame.to_numpy()) for rows, frame in parts])
        return pd.DataFrame(values, index_of(X), parts[0][1].columns)

    def expected_for(self, X: Any) -> dict[str, Estimate]:
        """What was promised for most of these rows, by metric."""
        return _expected(self.parts(X))

    def check(self, X: Any) -> list[Finding]:
        """As for `RareClassifier`. New people and later dates are no findings."""
        return check_rows(self.schema_, read_new_rows(self, X), self.importances_, self.may_be_new)

    def save(self, path: PathLike, metadata: dict[str, Any] | None = None) -> None:
        """As for `RareClassifier`."""
        kept, saved = self.metadata_ if metadata is None else metadata, []
        for each in self.fits_:
            saved.append(
                each.model.to_saved(kept | {_PROMISE: to_plain(each.promise, Promise, {})})
            )
        write_models(path, saved)

    @property
    def people(self) -> list[Hashable]:
        """The column that was found to name people, whose values must not be shown."""
        novelties = [each.promise.novelty for each in self.fits_]
        return [each.column for each in novelties if each and each.split == "groups"]

    @property
    def may_be_new(self) -> list[Hashable]:
        return [each.promise.novelty.column for each in self.fits_ if each.promise.novelty]


def load(path: PathLike) -> RareClassifier | TrainedModel:
    """Read a model that `RareClassifier.save` or `rareclass train` wrote.

    Nothing in the file is run as code.

    Raises
    ------
    ModelFileError
        If the file is missing, damaged, foreign, too large, or of a newer format.
    """
    models = [RareClassifier.from_saved(each) for each in read_models(path)]
    if _PROMISE not in models[0].metadata_:
        return models[0]
    with explaining_damage(path):
        fits = [Fit(each, from_plain(each.metadata_.pop(_PROMISE), Promise, {})) for each in models]
        for each in fits:
            require(each.promise.expected.estimates.keys() == set(FIGURES), "the figures")
            require((each.promise.novelty is None) == (each is fits[-1]), "the splits")
            if each.promise.novelty:
                require(
                    len(read_schema(each.promise.novelty.schema).having(*_READ)) == 1, "the splits"
                )
    return TrainedModel.of(fits, models[-1].importances_)


def in_order(parts: Sequence[tuple[Integers, np.ndarray]]) -> np.ndarray:
    """Results for sets of rows, put back in the order of the rows."""
    rows, results = (np.concatenate(each) for each in zip(*parts, strict=True))
    return results if len(parts) == 1 else results[np.argsort(rows)]


def train(
    model: Any, tables: Sequence[TypedTable], labels: Labels, design: Design, rows: str | None
) -> TrainedModel:
    """Fit `model` with copies of a row kept together, and again for each split that matters.

    The first of `tables` holds the features, and the others hold columns that are left out. `rows`
    says what the figures are for, if the user has settled that and no other split is to be tried.
    """
    table, positive = tables[0], labels.positive(model.positive)
    design, shifts = design.linked(copy_groups(table)), Shifts([], [])
    if rows is None:
        shifts = find_shifts(tables, labels, positive, design, model.random_state)
    by_kind = {each.suspect.kind: each.suspect for each in shifts.found}
    people = by_kind.get("groups")
    if people and people.table is table:
        table = hashed(table, people.position)
    if rows is None and "time" not in by_kind:
        table = _without_trend(table)

    def fit(features: TypedTable, split: Design, novelty: Novelty | None) -> Fit:
        y = labels.classes[labels.codes]
        fitted = clone(model).fit(features, y, split.weights, split.groups, split.time)
        given = fitted.oof_probabilities_, labels.codes, split, fitted.goal, positive
        what = novelty.rows if novelty else rows or "rows like these"
        return Fit(
            fitted, Promise(expect(*given, fitted.threshold_), novelty, what, shifts.drifting)
        )

    usual, others = fit(table, design, None), []
    for shift in shifts.found:
        suspect = shift.suspect
        features = _blind_to(suspect, table) if suspect.table is tables[0] else table
        other = fit(features, shift.design, Novelty.of(suspect))
        # The ordinary fit follows the trend in time, and so cannot be trusted past its end.
        if suspect.kind == "time" or _is_lower(other.promise.expected, usual.promise.expected):
            others.append(other)
    others.sort(key=lambda each: each.promise.expected.roc_auc)
    importances = getattr(usual.model, "importances_", None) or shuffle_importance(
        usual.model.predict_proba, table, labels.codes == positive
    )
    return TrainedModel.of([*others, usual], importances)


def _blind_to(suspect: Suspect, table: TypedTable) -> TypedTable:
    """New people and later dates have values that training never saw, so these cannot help."""
    at = suspect.position
    if len(table.schema.having(*_READ)) == 1:
        return table
    if table.schema[at].role is Role.DATE:
        return table.with_column(at, replace(table.schema[at], has_trend=False))
    return table.without([at])


def _without_trend(table: TypedTable) -> TypedTable:
    """Where time changes nothing, what a model learns of the last few days is noise, and it would
    shift every later row alike. With two dates or more, the time between them may still tell."""
    dates = table.schema.having(Role.DATE)
    if len(dates) != 1 or len(table.schema.having(*_READ)) == 1 or not could_be_time(table, *dates):
        return table
    return table.with_column(dates[0], replace(table.schema[dates[0]], has_trend=False))


def _is_lower(one: Expectation, other: Expectation) -> bool:
    """The quick model may gain from a leak that this one does not use."""
    return any(
        one.estimates[name].value < other.estimates[name].value - least
        for name, least in LEAST_FALL.items()
    )
