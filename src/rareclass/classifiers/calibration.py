"""From a classifier's margins on held-out rows to probabilities at the true class rates."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, xlogy
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from rareclass._kernels.lanes import Floats, Integers

# Log odds suit a linear model as they are. Forests and naive Bayes need their extremes drawn in.
_SOFTENINGS = (0.0, 0.003, 0.05, 1.0)
_FAINT = 1e-3


class Calibration:
    """Platt's sigmoid for each class against the rest. It never reverses a ranking."""

    def __init__(self, margins: Floats, codes: Integers, weights: Floats | None) -> None:
        n_classes = margins.shape[1]
        fitted = [1] if n_classes == 2 else range(n_classes)
        self._curves = {at: _Curve(margins[:, at], codes == at, weights) for at in fitted}

    def __call__(self, margins: Floats) -> Floats:
        shares = np.column_stack([curve(margins[:, at]) for at, curve in self._curves.items()])
        if len(self._curves) == 1:
            return np.hstack([1 - shares, shares])
        shares += np.finfo(np.float64).tiny
        return shares / shares.sum(axis=1, keepdims=True)


class _Curve:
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
            return expit(logit(self._rate) + _FAINT * np.arcsinh(margins))
        return self._sigmoid.predict_proba(margins[:, None])[:, 1]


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
