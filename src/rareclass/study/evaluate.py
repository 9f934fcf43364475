"""One task: tune on the training rows of a fold, fit on them, and score on the rest."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from rareclass._core.containers import take_rows
from rareclass._core.labels import within_folds
from rareclass.classifiers.resampled import fit_around
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.folds import Fold, make_folds
from rareclass.features.encoder import TableEncoder
from rareclass.study.data import Prepared
from rareclass.study.plan import (
    Choice,
    Setting,
    Task,
    build_classifier,
    build_sampler,
    with_threshold,
)
from rareclass.study.protocols import ENOUGH_HELD_OUT, sign
from rareclass.study.resampling import Resampler
from rareclass.study.scoring import Trial
from rareclass.study.shortcuts import quickly_fitted


@dataclass
class Outcome:
    """The result of one method with one classifier, on one fold."""

    scores: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    chosen: tuple[int, int] = (0, 0)  # positions of the classifier's setting and the method's
    curves: dict[str, list[Any]] = field(default_factory=dict)
    error: str | None = None


Finished = tuple[int, list[Outcome]]  # a task's position, and its outcomes


def evaluate(task: Task, data: Prepared) -> list[Outcome]:
    """A failure is an outcome too. Nothing stands in for what failed."""
    failures = [Outcome() for _ in task.pairs]
    # One thread, because sums round differently on more, and scores must not depend on the pool.
    with (
        _thread_pools().limit(limits=1),
        warnings.catch_warnings(action="ignore"),
        config_context(enable_metadata_routing=False, transform_output="default"),
        within_folds(),
        _charged_to(failures),
    ):
        return _Evaluation(task, data).run()
    return failures


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _reason(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if type(error) is ValueError else f"{type(error).__name__}: {text}".rstrip(": ")


@contextmanager
def _charged_to(outcomes: list[Outcome]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        for outcome in outcomes:
            outcome.error = _reason(error)


@contextmanager
def _timed(outcomes: list[Outcome]) -> Iterator[None]:
    start = perf_counter()
    try:
        yield
    finally:
        for outcome in outcomes:
            outcome.seconds += perf_counter() - start


class _Evaluation:
    def __init__(self, task: Task, data: Prepared) -> None:
        self.task, self.data = task, data
        self.outcomes = [Outcome() for _ in task.classifiers]  # of tuning and fitting
        fit, test = data.folds[task.fold]
        self.labels, self.design = data.labels.take(fit), data.design.take(fit)
        self.categorical, self.classes = None, data.labels.classes
        if self.classes.dtype == object:  # NumPy's own text sorts several times as fast
            self.classes = np.array(self.classes.tolist())
        if task.classifiers[0].wants_table:
            self.categorical = data.categorical
            tables = take_rows(data.table, fit), take_rows(data.table, test)
        else:
            encoder = TableEncoder(categorical=data.code_columns)
            tables = encoder.fit_transform(data.plain[fit]), encoder.transform(data.plain[test])
        self.train, self.test = (
            Rows(X, self.classes[data.labels.codes[rows]], data.design.take(rows))
            for X, rows in zip(tables, (fit, test), strict=True)
        )
        self._checked: set[int] = set()
        self._samplers: dict[tuple[int, int], Any] = {}
        self.models = [
            [build_classifier(each, setting, task.seed, task.method) for setting in each.settings]
            for each in task.classifiers
        ]

    def run(self) -> list[Outcome]:
        fitted, places = self._fit(), range(len(self.models))
        return [
            self._scored(each, at, fitted.get(at)) for each in self.task.methods for at in places
        ]

    def _fit(self) -> dict[int, Any]:
        """Each classifier that did not fail, by position, at the settings that tuning chose."""
        n_settings = len(self.task.method.settings)
        if tuned := [at for at, models in enumerate(self.models) if len(models) * n_settings > 1]:
            with _charged_to([self.outcomes[at] for at in tuned]):
                self._tune(tuned)
        resample, fitted = self._resampler(self.train), {}
        for setting in sorted({each.chosen[1] for each in self.outcomes if not each.error}):
            users = {
                at: each
                for at, each in enumerate(self.outcomes)
                if each.chosen[1] == setting and not each.error
            }
            with _charged_to(list(users.values())):
                with _timed(list(users.values())):
                    rows = resample(setting)
                for at, outcome in users.items():
                    with _charged_to([outcome]), _timed([outcome]):
                        fitted[at] = rows.fit(clone(self.models[at][outcome.chosen[0]]))
        return fitted

    def _scored(self, method: Choice, at: int, fitted: Any) -> Outcome:
        outcome = replace(self.outcomes[at])
        if not outcome.error:
            with _charged_to([outcome]), _timed([outcome]):
                if method.baseline == "threshold":
                    fitted = self._with_threshold(self.models[at][outcome.chosen[0]], fitted)
                trial = self._trial(fitted, self.test)
                outcome.scores, outcome.curves = trial.scores(), trial.curves()
        return outcome

    def _with_threshold(self, model: Any, fitted: Any) -> Any:
        positive = None if self.data.focus is None else self.classes[self.data.focus]
        tuned = with_threshold(model, self.task.criterion, positive, self.task.seed)
        tuned.set_params(cv=self._inner_folds(), enough_held_out=ENOUGH_HELD_OUT)
        return fit_around(tuned, self.train, fitted)

    def _tune(self, tuned: list[int]) -> None:
        """Choose by the mean over the inner folds. A setting that fails on any of them is out."""
        n_settings, folds = len(self.task.method.settings), self._inner_folds()
        merits = {at: np.zeros((len(self.models[at]), n_settings)) for at in tuned}
        failures: dict[int, Exception] = {}
        for fit, test in folds:
            resample, held_out = self._resampler(self.train.take(fit)), self.train.take(test)
            known: dict[Any, float] = {}  # different settings often give the very same rows
            for setting in range(n_settings):
                live = [at for at in tuned if np.isfinite(merits[at][:, setting]).any()]
                try:
                    with _timed([self.outcomes[at] for at in live]):
                        rows = resample(setting) if live else held_out
                except Exception as error:
                    for at in live:
                        merits[at][:, setting], failures[at] = -np.inf, error
                    continue
                content = _digest(rows) or setting
                for at in live:
                    for own in np.flatnonzero(np.isfinite(merits[at][:, setting])).tolist():
                        try:
                            if (key := (content, at, own)) not in known:
                                with _timed([self.outcomes[at]]):
                                    known[key] = self._merit(self.models[at][own], rows, held_out)
                            merits[at][own, setting] += known[key] / len(folds)
                        except Exception as error:
                            merits[at][own, setting], failures[at] = -np.inf, error
        for at, table in merits.items():
            own, setting = divmod(int(table.round(12).argmax()), n_settings)
            self.outcomes[at].chosen = own, setting
            if not np.isfinite(table).any():
                self.outcomes[at].error = f"Every setting failed. {_reason(failures[at])}"

    def _merit(self, model: Any, rows: Rows, held_out: Rows) -> float:
        # The first fit is the classifier's own, which checks its parameters.
        is_checked = id(model) in self._checked
        fitted = quickly_fitted(model, rows) if is_checked else rows.fit(clone(model))
        scores = self._trial(fitted, held_out).scores(self.task.criterion)
        self._checked.add(id(model))
        merit = sum(sign(name) * score for name, score in scores.items()) / len(scores)
        if np.isnan(merit):
            raise ValueError("The Brier score needs a classifier that gives probabilities.")
        return merit

    def _trial(self, fitted: Any, held_out: Rows) -> Trial:
        return Trial(fitted, held_out, self.classes, self.data.focus)

    def _inner_folds(self) -> list[Fold]:
        return make_folds(self.labels, self.design, *self.task.inner, self.task.seed)

    def _resampler(self, rows: Rows) -> Resampler:
        def build(setting: Setting, smallest_class: int) -> Any:
            if (key := (id(setting), smallest_class)) not in self._samplers:
                given = self.task.method, setting, self.task.seed, smallest_class, self.categorical
                self._samplers[key] = build_sampler(*given)
            return deepcopy(self._samplers[key])

        return Resampler(rows, self.task.method.settings, build)


def _digest(rows: Rows) -> bytes | None:
    arrays = [each for each in (rows.X, rows.y, rows.weights) if each is not None]
    if not all(isinstance(each, np.ndarray) and each.dtype != object for each in arrays):
        return None
    digest = hashlib.sha256()
    for each in arrays:
        digest.update(np.ascontiguousarray(each).data)
    return digest.digest()
