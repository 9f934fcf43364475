"""From the scores of a model fitted on resampled rows to probabilities at the true class rates."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax, xlogy
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from rareclass._core.arrays import Floats, Integers

_SMOOTHING = 0.01  # trees give scores of exactly 0
_LEAST_SLOPE = 0.05  # above 0, so that calibration never reverses a ranking
_CERTAIN = 1e-15
# Log odds suit a linear model as they are. Forests and naive Bayes need their extremes drawn in.
_SOFTENINGS = (0.0, 0.003, 0.05, 1.0)
_FAINT = 1e-3
_MOST_ROWS = 4000  # of a class: plenty for a few parameters


def class_scores(model: Any, X: Any, n_classes: int) -> Floats:
    """A column for each class, summing to 1, from the best that the model offers."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), dtype=np.float64)
    if not hasattr(model, "decision_function"):
        return np.eye(n_classes)[np.searchsorted(model.classes_, model.predict(X))]
    margins = np.asarray(model.decision_function(X), dtype=np.float64)
    if getattr(model, "decision_function_shape", None) == "ovo" and n_classes > 2:
        raise ValueError('Scores for pairs of classes are of no use here. Choose "ovr".')
    return expit(np.outer(margins, [-1, 1])) if margins.ndim == 1 else softmax(margins, axis=1)


def log_odds(model: Any, X: Any) -> Floats:
    """Of the second of two classes. Unlike probabilities, they tell the surest rows apart."""
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X), dtype=np.float64)
    return logit(class_scores(model, X, 2)[:, 1].clip(_CERTAIN, 1 - _CERTAIN))


def calibration(
    scores: Floats, codes: Integers, weights: Floats | None
) -> "Recalibration | _Curve":
    """The map to probabilities that suits these held-out `log_odds`, or `class_scores`."""
    counts = np.bincount(codes)
    if weights is not None:  # the priors take weights for numbers of rows, and would swamp shares
        weights = weights / min(1, (np.bincount(codes, weights) / counts).min())
    if counts.max() > _MOST_ROWS:
        scores, codes, weights = _thinned(scores, codes, weights)
    if scores.ndim == 1:
        return _Curve(scores, codes == 1, weights)
    # Sigmoids of one class against the rest lose the true rates when made to sum to 1.
    totals = np.bincount(codes, weights)
    return Recalibration(1.0, np.log(totals)).refitted(scores, codes, totals, weights)


def _thinned(
    scores: Floats, codes: Integers, weights: Floats | None
) -> tuple[Floats, Integers, Floats]:
    """In each class, the middle row of each run of like scores, with the run's whole weight."""
    kept, totals = [], []
    for code in range(codes.max() + 1):
        rows = np.flatnonzero(codes == code)
        rows = rows[(scores[rows] if scores.ndim == 1 else scores[rows, code]).argsort()]
        edges = np.unique(np.linspace(0, len(rows), _MOST_ROWS + 1).astype(np.int64))
        kept.append(rows[(edges[:-1] + edges[1:]) // 2])
        own = np.ones(len(rows)) if weights is None else weights[rows]
        totals.append(np.add.reduceat(own, edges[:-1]))
    rows = np.concatenate(kept)
    return scores[rows], codes[rows], np.concatenate(totals)


@dataclass(frozen=True)
class Recalibration:
    """softmax(slope * log(score) + offsets): Platt scaling, for any number of classes."""

    slope: float
    offsets: Floats

    def __call__(self, scores: Floats) -> Floats:
        return softmax(self.slope * _logs(scores) + self.offsets, axis=1)

    def refitted(
        self, scores: Floats, codes: Integers, counts: Any, weights: Any = None
    ) -> "Recalibration":
        """Fit to held-out `scores`, weighted so that each class has its true count.

        The offsets are free, so the mean probability matches the true rate. The slope is drawn
        toward this one's, which matters when there are only a few rare rows.
        """
        logs, truth = _logs(scores), np.asfortranarray(np.eye(len(counts))[codes])
        if weights is None:
            weights = (counts / np.bincount(codes))[codes]
        weights, unit = weights[:, None], counts.min()

        def loss(parameters: Floats) -> tuple[float, Floats]:
            fitted = log_softmax(parameters[0] * logs + parameters[1:], axis=1)
            drift = parameters[0] - self.slope
            errors = weights * (np.exp(fitted) - truth)
            gradient = np.append((errors * logs).sum() + drift, errors.sum(axis=0))
            return (drift**2 / 2 - (weights * truth * fitted).sum()) / unit, gradient / unit

        bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * len(counts)
        best = minimize(loss, np.append(self.slope, self.offsets), jac=True, bounds=bounds).x
        return Recalibration(best[0], best[1:])


def _logs(scores: Floats) -> Floats:
    """By columns, since NumPy is slow to sum along short rows."""
    return np.log(np.asfortranarray(scores) + _SMOOTHING)


class _Curve:
    """Platt's sigmoid, for two classes. It never reverses a ranking."""

    @config_context(enable_metadata_routing=False)
    def __init__(self, margins: Floats, is_member: np.ndarray, weights: Floats | None) -> None:
        self._rate = np.average(is_member, weights=weights)
        self._sigmoid: Any = None
        least_loss, everyone = np.inf, np.arange(len(margins))
        for softening in _SOFTENINGS:
            sigmoid = CalibratedClassifierCV(
                _Softened(softening), cv=[(everyone, everyone)], ensemble=True
            ).fit(margins[:, None], is_member, sample_weight=weights)
            shares = sigmoid.predict_proba(margins[:, None])[:, 1]
            losses = -xlogy(is_member, shares) - xlogy(~is_member, 1 - shares)
            loss = np.average(losses, weights=weights)
            if loss < least_loss and shares[margins.argmax()] > shares[margins.argmin()]:
                self._sigmoid, least_loss = sigmoid, loss

    def __call__(self, margins: Floats) -> Floats:
        if self._sigmoid is None:  # the margins told nothing: keep their order, and no more
            shares = expit(logit(self._rate) + _FAINT * np.arcsinh(margins))
            return np.column_stack([1 - shares, shares])
        return self._sigmoid.predict_proba(margins[:, None])


class _Softened(ClassifierMixin, BaseEstimator):
    """Hands scikit-learn's calibration a column of margins that is already computed."""

    def __init__(self, softening: float) -> None:
        self.softening = softening

    def fit(self, X: Floats, y: Any, sample_weight: Any = None) -> Self:
        self.classes_ = np.array([False, True])
        return self

    def decision_function(self, X: Floats) -> Floats:
        margins = X[:, 0]
        if not self.softening:
            return margins
        return np.log((expit(margins) + self.softening) / (expit(-margins) + self.softening))
