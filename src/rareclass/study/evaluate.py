"""One task: tune on the training rows of a fold, fit on them, and score on the rest."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context

from rareclass._core.labels import within_folds
from rareclass._core.threads import native_pools
from rareclass.classifiers.encoding import Encoding, Source
from rareclass.classifiers.inspecting import needs_of
from rareclass.classifiers.learner import Learner
from rareclass.classifiers.pipeline import CalibratedModel, Pipeline
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.folds import Fold, make_folds
from rareclass.features.needs import Needs
from rareclass.study.data import Prepared
from rareclass.study.plan import (
    Choice,
    Setting,
    Task,
    build_classifier,
    build_sampler,
    goal_of,
)
from rareclass.study.protocols import ENOUGH_HELD_OUT, sign
from rareclass.study.resampling import Resampler
from rareclass.study.scoring import Trial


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
        native_pools().limit(limits=1),
        warnings.catch_warnings(action="ignore"),
        config_context(enable_metadata_routing=False, transform_output=data.transform_output),
        within_folds(),
        _charged_to(failures),
    ):
        return _Evaluation(task, data).run()
    return failures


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
        source = Source(data.table, data.given, task.classifiers[0].wants_table)
        self.train, self.test = (
            Rows(source.take(rows), data.labels.take(rows), data.design.take(rows))
            for rows in data.folds[task.fold]
        )
        self._encodings: dict[Needs, Encoding] = {}
        self.learners = [
            [self._learner(each, setting) for setting in each.settings] for each in task.classifiers
        ]
        self.samplers = [
            build_sampler(task.method, each, task.seed) for each in task.method.settings
        ]

    def _learner(self, classifier: Choice, setting: Setting) -> Learner:
        """Classifiers with the same needs share one encoding of the fold."""
        model = build_classifier(classifier, setting, self.task.seed, self.task.method)
        needs = needs_of(model, self.data.table.shape[1], self.data.params)
        if self.task.protocol.view and needs.view in ("linear", "trees"):
            needs = Needs(self.task.protocol.view)
        if needs not in self._encodings:
            self._encodings[needs] = Encoding.fit(self.train.source, needs, self.data.unused)
        return Learner(model, self._encodings[needs], self.data.params)

    def run(self) -> list[Outcome]:
        fitted, places = self._fit(), range(len(self.learners))
        return [
            self._scored(each, at, fitted.get(at)) for each in self.task.methods for at in places
        ]

    def _fit(self) -> dict[int, Any]:
        """Each classifier that did not fail, by position, at the settings that tuning chose."""
        n_settings = len(self.task.method.settings)
        if tuned := [at for at, models in enumerate(self.learners) if len(models) * n_settings > 1]:
            with _charged_to([self.outcomes[at] for at in tuned]):
                self._tune(tuned)
        resample, fitted = Resampler(self.train, self.samplers), {}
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
                        fitted[at] = self.learners[at][outcome.chosen[0]].fit(rows)
        return fitted

    def _scored(self, method: Choice, at: int, fitted: Any) -> Outcome:
        outcome = replace(self.outcomes[at])
        if not outcome.error:
            with _charged_to([outcome]), _timed([outcome]):
                learner = self.learners[at][outcome.chosen[0]]
                if method.baseline == "threshold":
                    fitted = self._with_threshold(learner, fitted)
                trial = Trial(fitted, learner.encoding, self.test, self.data.focus)
                outcome.scores, outcome.curves = trial.scores(), trial.curves()
        return outcome

    def _with_threshold(self, learner: Learner, fitted: Any) -> CalibratedModel:
        pipeline = Pipeline(learner, seed=self.task.seed, enough_held_out=ENOUGH_HELD_OUT)
        positive = self.data.focus if self.data.focus is not None else self.train.labels.positive()
        goal = goal_of(self.task.criterion)
        return pipeline.fit(self.train, self._inner_folds(), goal, positive, final=fitted)

    def _tune(self, tuned: list[int]) -> None:
        """Choose by the mean over the inner folds. A setting that fails on any of them is out."""
        n_settings, folds = len(self.task.method.settings), self._inner_folds()
        merits = {at: np.zeros((len(self.learners[at]), n_settings)) for at in tuned}
        failures: dict[int, Exception] = {}
        for fit, test in folds:
            resample, held_out = (
                Resampler(self.train.take(fit), self.samplers),
                self.train.take(test),
            )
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
                                    known[key] = self._merit(self.learners[at][own], rows, held_out)
                            merits[at][own, setting] += known[key] / len(folds)
                        except Exception as error:
                            merits[at][own, setting], failures[at] = -np.inf, error
        for at, table in merits.items():
            own, setting = divmod(int(table.round(12).argmax()), n_settings)
            self.outcomes[at].chosen = own, setting
            if not np.isfinite(table).any():
                self.outcomes[at].error = f"Every setting failed. {_reason(failures[at])}"

    def _merit(self, learner: Learner, rows: Rows, held_out: Rows) -> float:
        trial = Trial(learner.fit(rows), learner.encoding, held_out, self.data.focus)
        scores = trial.scores(self.task.criterion)
        merit = sum(sign(name) * score for name, score in scores.items()) / len(scores)
        if np.isnan(merit):
            raise ValueError("The Brier score needs a classifier that gives probabilities.")
        return merit

    def _inner_folds(self) -> list[Fold]:
        return make_folds(
            self.train.labels, self.train.design, *self.task.protocol.inner, self.task.seed
        )


def _digest(rows: Rows) -> bytes | None:
    """Equal for the same choice of existing rows. None where a sampler has made new ones."""
    arrays = [each.tobytes() for each in (rows.positions, rows.design.weights) if each is not None]
    return None if rows.positions is None else hashlib.sha256(b"".join(arrays)).digest()
