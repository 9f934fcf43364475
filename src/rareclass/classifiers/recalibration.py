"""From the scores of a model fitted on resampled rows to probabilities at the true class rates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from rareclass._kernels.lanes import Floats, Integers

_SMOOTHING = 0.01  # trees give scores of exactly 0
_LEAST_SLOPE = 0.05  # above 0, so that calibration never reverses a ranking


def class_scores(model: Any, X: Any, n_classes: int) -> Floats:
    """Scores that sum to 1, from the best that the model offers. Its classes are 0, 1, ..."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), dtype=np.float64)
    if hasattr(model, "decision_function"):
        margins = model.decision_function(X)
        return expit(np.outer(margins, [-1, 1])) if margins.ndim == 1 else softmax(margins, axis=1)
    return np.eye(n_classes)[model.predict(X)]


@dataclass(frozen=True)
class Recalibration:
    """softmax(slope * log(score) + offsets): Platt scaling, for any number of classes."""

    slope: float
    offsets: Floats

    def __call__(self, scores: Floats) -> Floats:
        return softmax(self.slope * np.log(scores + _SMOOTHING) + self.offsets, axis=1)

    def refitted(
        self, scores: Floats, codes: Integers, counts: Any, weights: Any = None
    ) -> "Recalibration":
        """Fit to held-out `scores`, weighted so that each class has its true count.

        The offsets are free, so the mean probability matches the true rate. The slope is drawn
        toward this one's, which matters when there are only a few rare rows.
        """
        logs, truth = np.log(scores + _SMOOTHING), np.eye(len(counts))[codes]
        if weights is None:
            weights = (counts / np.bincount(codes))[codes]
        weights, unit = weights[:, None], counts.min()

        def loss(parameters: Floats) -> tuple[float, Floats]:
            fitted, drift = (
                log_softmax(parameters[0] * logs + parameters[1:], 1),
                parameters[0] - self.slope,
            )
            errors = weights * (np.exp(fitted) - truth)
            gradient = np.append((errors * logs).sum() + drift, errors.sum(axis=0))
            return (drift**2 / 2 - (weights * truth * fitted).sum()) / unit, gradient / unit

        bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * len(counts)
        best = minimize(loss, np.append(self.slope, self.offsets), jac=True, bounds=bounds).x
        return Recalibration(best[0], best[1:])
