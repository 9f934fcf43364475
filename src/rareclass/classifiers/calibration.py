"""From a classifier's margins on held-out rows to probabilities at the true class rates."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, logit, softmax, xlogy
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from rareclass._kernels.lanes import Floats, Integers
from rareclass.classifiers.recalibration import Recalibration

# Log odds suit a linear model as they are. Forests and naive Bayes need their extremes drawn in.
_SOFTENINGS = (0.0, 0.003, 0.05, 1.0)
_FAINT = 1e-3
_MOST_ROWS = 4000  # of a class: plenty for a few parameters


class Calibration:
    """Platt's sigmoid or, for three or more classes, its softmax. It never reverses a ranking."""

    def __init__(self, margins: Floats, codes: Integers, weights: Floats | None) -> None:
        if np.bincount(codes).max() > _MOST_ROWS:
            margins, codes, weights = _thinned(margins, codes, weights)
        if margins.shape[1] == 2:
            self._curve = _Curve(margins[:, 1], codes == 1, weights)
        else:  # sigmoids of one class against the rest lose the true rates when made to sum to 1
            totals = np.bincount(codes, weights)
            start = Recalibration(1.0, np.log(totals))
            self._softmax = start.refitted(_shares(margins), codes, totals, weights)

    def __call__(self, margins: Floats) -> Floats:
        if margins.shape[1] > 2:
            return self._softmax(_shares(margins))
        shares = self._curve(margins[:, 1])
        return np.column_stack([1 - shares, shares])


def _thinned(
    margins: Floats, codes: Integers, weights: Floats | None
) -> tuple[Floats, Integers, Floats]:
    """In each class, the middle row of each run of like margins, with the run's whole weight."""
    kept, totals = [], []
    for code in range(margins.shape[1]):
        rows = np.flatnonzero(codes == code)
        rows = rows[margins[rows, code].argsort()]
        edges = np.unique(np.linspace(0, len(rows), _MOST_ROWS + 1).astype(np.int64))
        kept.append(rows[(edges[:-1] + edges[1:]) // 2])
        own = np.ones(len(rows)) if weights is None else weights[rows]
        totals.append(np.add.reduceat(own, edges[:-1]))
    rows = np.concatenate(kept)
    return margins[rows], codes[rows], np.concatenate(totals)


def _shares(margins: Floats) -> Floats:
    return softmax(log_expit(margins), axis=1)


class _Curve:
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
