"""From a model's scores to probabilities at the true class rates."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, logit, softmax
from sklearn import config_context
from sklearn.linear_model import LogisticRegression

from rareclass._core.arrays import Floats, Integers

_CERTAIN = 1e-15
#: Trees give probabilities of exactly 0, which this much added makes fit for a logarithm.
TREE_SOFTENING = 0.01
# Log odds suit a linear model as they are. Forests and naive Bayes need their extremes drawn in.
_SOFTENINGS = (0.0, 0.003, 0.05, 1.0)
_FAINT = 1e-3
_MANY_CLASSES, _LEAST_KEPT, _KEPT_PER_RAREST = 5, 1000, 10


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


def raw_scores(model: Any, X: Any, n_classes: int) -> Floats:
    """`class_scores` or, with two classes, the second one's log odds.

    Unlike probabilities, log odds tell the surest rows apart.
    """
    if n_classes > 2:
        return class_scores(model, X, n_classes)
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X), dtype=np.float64)
    return logit(class_scores(model, X, 2)[:, 1].clip(_CERTAIN, 1 - _CERTAIN))


@dataclass(frozen=True)
class Calibration:
    """A logistic regression on `raw_scores`: a sigmoid for two classes, and a softmax for more."""

    softening: float
    slopes: Floats  # (n_classes, n_classes), or (1, 1) for two classes
    offsets: Floats

    def __call__(self, scores: Floats) -> Floats:
        margins = _softened(scores, self.softening) @ self.slopes.T + self.offsets
        return expit(margins * [-1, 1]) if scores.ndim == 1 else softmax(margins, axis=1)

    @classmethod
    def from_rates(cls, factors: Floats) -> Calibration:
        """For a model that saw one row in so many of each class, and has no held-out scores."""
        offsets = np.log(factors if len(factors) > 2 else factors[1:] / factors[0])
        return cls(TREE_SOFTENING, np.eye(len(offsets)), offsets)


def calibrate(
    scores: Floats,
    codes: Integers,
    weights: Floats | None,
    softenings: Sequence[float] = _SOFTENINGS,
) -> Calibration:
    """The map that suits these held-out scores. With two classes it never reverses a ranking."""
    weights = np.ones(len(codes)) if weights is None else weights
    # The penalty takes weights for numbers of rows, and would swamp weights that are shares.
    weights = weights / min(1, (np.bincount(codes, weights) / np.bincount(codes)).min())
    if codes.max() + 1 >= _MANY_CLASSES:
        rows, factors = _thinned(codes)
        scores, codes, weights = scores[rows], codes[rows], weights[rows] * factors
    if scores.ndim > 1:
        return _fitted(scores, codes, weights, TREE_SOFTENING)

    def loss(each: Calibration) -> float:
        margins = _softened(scores, each.softening)[:, 0] * each.slopes[0, 0] + each.offsets[0]
        return -weights @ log_expit(np.where(codes, margins, -margins))

    tried = [_fitted(scores, codes, weights, softening) for softening in softenings]
    if rising := [each for each in tried if each.slopes[0, 0] > 0]:
        return min(rising, key=loss)
    # The scores told nothing, so keep their order and no more.
    offset = logit(np.average(codes, weights=weights))
    return Calibration(0.0, np.array([[_FAINT / (1 + scores.std())]]), np.array([offset]))


def _thinned(codes: Integers) -> tuple[Integers, Floats]:
    """Rows to fit on, and how many each stands for. With many classes the fit is slow, and a large
    class adds little beyond its first rows."""
    counts = np.bincount(codes)
    most = max(_LEAST_KEPT, _KEPT_PER_RAREST * int(counts.min()))
    kept = np.minimum(counts, most)
    by_class = (np.flatnonzero(codes == code) for code in range(len(counts)))
    spread = [
        own[np.arange(n) * len(own) // max(n, 1)] for own, n in zip(by_class, kept, strict=True)
    ]
    rows = np.sort(np.concatenate(spread))
    return rows, counts[codes[rows]] / kept[codes[rows]]


@config_context(enable_metadata_routing=False)
def _fitted(scores: Floats, codes: Integers, weights: Floats, softening: float) -> Calibration:
    logs = _softened(scores, softening)
    centre = np.average(logs, axis=0, weights=weights)
    spread = np.sqrt(np.average((logs - centre) ** 2, axis=0, weights=weights))
    # On this scale the default penalty matters only where there are few rare rows.
    scale = np.where((spread > 0) & (scores.ndim == 1), spread, 1)
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8)
    with warnings.catch_warnings(action="ignore"):  # of a fall back to another solver
        model.fit((logs - centre) / scale, codes, weights)
    slopes = model.coef_ / scale
    return Calibration(softening, slopes, model.intercept_ - slopes @ centre)


def _softened(scores: Floats, softening: float) -> Floats:
    if scores.ndim > 1:
        return np.log(scores + softening)
    if softening:
        shares = expit(scores)
        scores = np.log((shares + softening) / (1 - shares + softening))
    return scores[:, None]
