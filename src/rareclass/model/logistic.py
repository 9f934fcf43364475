"""Logistic regression, with its penalty chosen on held-out rows."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from rareclass.model.task import Sample

Design = tuple[Any, Sample]  # a matrix, and the sample that its rows are
_TOLERANCE = 1e-2  # on the mean gradient, relative to the rate of the rarer class


def fit_logistic(design: Design, inverse_penalty: float, start: Any = None) -> Any:
    matrix, sample = design
    rate = np.average(sample.labels, weights=sample.weights)
    model = deepcopy(start) or LogisticRegression(solver="newton-cg", warm_start=True)
    model.set_params(C=inverse_penalty, tol=_TOLERANCE * min(rate, 1 - rate))
    return model.fit(matrix, sample.labels, sample.weights)


def tune_logistic(
    folds: list[tuple[Design, Design]], path: Sequence[float]
) -> tuple[float, list[Any]]:
    """Weaken the penalty while the held-out loss falls. Return it, with each fold's model."""
    least_loss, best, models = np.inf, path[0], [None] * len(folds)
    for inverse_penalty in path:
        trials: list[Any] = []
        loss = 0.0
        for (training, (matrix, check)), start in zip(folds, models, strict=True):
            trials.append(fit_logistic(training, inverse_penalty, start))
            loss += check.loss(matrix @ trials[-1].coef_[0] + trials[-1].intercept_[0])
        if loss > least_loss:
            break
        least_loss, best, models = loss, inverse_penalty, trials
    return best, models
