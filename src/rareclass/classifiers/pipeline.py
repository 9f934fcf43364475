"""The one pipeline: encode, sample and fit, then calibrate and decide on held-out rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.estimators import parameters_named, seeded
from rareclass._core.labels import within_folds
from rareclass._core.progress import progress
from rareclass.classifiers.learner import Learner
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.calibration import Calibration, calibrate, raw_scores
from rareclass.evaluation.folds import Fold
from rareclass.evaluation.thresholds import Goal, decide
from rareclass.samplers.counts import with_enough_neighbours

_LEVELLING_STEPS = 3


@dataclass(frozen=True)
class CalibratedModel:
    """It takes the output of its learner's encoding, and its classes are 0, 1, ..."""

    #: For each fold that is kept, the classifiers of its samples. Or else the one final model.
    by_fold: list[list[Any]]
    calibration: Calibration
    prior: Floats
    positive: int
    threshold: float | None
    held_out: Floats  # each training row's probabilities, or NaN if no fold tested it

    @property
    def classes_(self) -> Integers:
        return np.arange(len(self.prior))

    def predict_proba(self, X: Any) -> Floats:
        return np.mean([self.calibration(_mean_scores(each, X)) for each in self.by_fold], axis=0)

    def predict(self, X: Any) -> Integers:
        return decide(self.predict_proba(X), self.prior, self.positive, self.threshold)


@dataclass(frozen=True)
class Pipeline:
    learner: Learner
    sampler: Any = None
    n_draws: int = 1
    seed: int = 0
    #: Cross-validation stops early once this many rows of each class have been scored.
    enough_held_out: int | None = None

    def fit(
        self, rows: Rows, folds: list[Fold], goal: Goal, positive: int, final: Any = None
    ) -> CalibratedModel:
        """`final` is the classifier fitted on all of `rows`, if the caller has that already."""
        rng, by_fold, scores = np.random.default_rng(self.seed), [], []
        tested, n_fitted = np.empty(0, np.int64), np.zeros(len(rows))
        with progress("Fitting", len(folds) + 1) as advance, within_folds():
            for fit, test in folds[::-1]:  # with time, the latest tell most about the final model
                models = [self.learner.fit(each) for each in self._samples(rows.take(fit), rng)]
                scores.append(_mean_scores(models, rows.take(test).features(self.learner.encoding)))
                tested = np.append(tested, test)
                if len(models) > 1:
                    by_fold.append(models)
                    n_fitted[fit] += 1
                elif rows.labels.take(tested).counts.min() >= (self.enough_held_out or np.inf):
                    break
                advance(1)
            # One undersample is mostly luck, so the folds' many are kept if they cover all rows.
            everyone, is_one_small_sample = rows.design.counted(np.arange(len(rows))), False
            if not n_fitted[everyone].all():
                counted = rows if len(everyone) == len(rows) else rows.take(everyone)
                samples = [] if final is not None else list(self._samples(counted, rng))
                by_fold = [[self.learner.fit(each) for each in samples] or [final]]
                is_one_small_sample = len(samples) == 1 and 2 * len(samples[0]) < len(counted)
        held_out, pooled = rows.take(tested), np.concatenate(scores)
        codes, weights = held_out.labels.codes, held_out.design.weights
        calibration = calibrate(pooled, codes, weights)
        shares = np.full((len(rows), len(rows.labels.classes)), np.nan)
        shares[tested] = calibration(pooled)
        threshold = goal.choose(calibration(pooled), codes, positive, weights)
        if is_one_small_sample and pooled.ndim == 1:
            calibration = self._levelled(calibration, by_fold[0], held_out, pooled)
        totals = np.bincount(rows.labels.codes, rows.design.weights)
        return CalibratedModel(
            by_fold, calibration, totals / totals.sum(), positive, threshold, shares
        )

    def _levelled(
        self, calibration: Calibration, final: list[Any], held_out: Rows, scores: Floats
    ) -> Calibration:
        """One undersample's scores run high or low by luck. The common rows, most of which it has
        never seen, show by how much."""
        rarest = held_out.labels.positive()
        is_common = held_out.labels.codes != rarest
        X = held_out.take(np.flatnonzero(is_common)).features(self.learner.encoding)
        own, wanted = _mean_scores(final, X), calibration(scores[is_common])[:, rarest].mean()
        for _ in range(_LEVELLING_STEPS):
            step = np.log(wanted / calibration(own)[:, rarest].mean())
            calibration = replace(
                calibration, offsets=calibration.offsets + step * (2 * rarest - 1)
            )
        return calibration

    def _samples(self, rows: Rows, rng: np.random.Generator) -> Iterator[Rows]:
        """Together they have no more rows than were given, unless there is only one."""
        if self.sampler is None:
            yield rows
            return
        sampler, rarest = seeded(self.sampler, int(rng.integers(2**31))), rows.labels.positive()
        try:
            first = rows.resampled(with_enough_neighbours(sampler, int(rows.labels.counts[rarest])))
        except ValueError as error:
            error.add_note(f"In this fold, {rows.labels.describe(rarest)}.")
            raise
        yield first
        if names := parameters_named(sampler, "random_state"):
            for _ in range(1, min(self.n_draws, len(rows) // len(first))):
                sampler.set_params(**dict.fromkeys(names, int(rng.integers(2**31))))
                yield rows.resampled(sampler)


def _mean_scores(models: list[Any], X: Any) -> Floats:
    """The models' mean probabilities or, with two classes, the log odds of that mean."""
    scores = [raw_scores(model, X, len(model.classes_)) for model in models]
    if len(models) == 1 or scores[0].ndim > 1:
        return np.mean(scores, axis=0)
    odds = np.exp(np.clip(scores, -700, 700))
    against = 1 / (1 + odds)
    return np.log((odds * against).sum(axis=0)) - np.log(against.sum(axis=0))
