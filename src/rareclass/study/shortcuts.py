"""Stand-ins for four of scikit-learn's classifiers, which predict what those would.

Tuning fits thousands of small models, and scikit-learn spends most of each fit on checks. Only
tuning uses these: every reported score comes from the classifier itself.
"""

from copy import deepcopy
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn import config_context
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from rareclass._core.arrays import Floats
from rareclass._core.threads import Workers
from rareclass._kernels.descent import mean_shares
from rareclass._kernels.neighbours import least_distances
from rareclass._kernels.points import Points
from rareclass._kernels.radial import gaussian
from rareclass._kernels.sums import Sources
from rareclass.classifiers.extra_trees import as_tree_input, grow
from rareclass.classifiers.rows import Rows

_MOST_ROWS = 20_000  # beyond this, the checks cost nothing beside the work
_MOST_KERNEL_ROWS = 3000
_TIE = 1e-9


def quickly_fitted(model: Any, rows: Rows) -> Any:
    """`model` fitted on `rows`, or a stand-in for it. Its parameters must be valid."""
    kind, X = _STAND_INS.get(type(model)), rows.X
    is_plain = isinstance(X, np.ndarray) and X.dtype == np.float64 and rows.weights is None
    if not (kind and is_plain and len(X) <= _MOST_ROWS and kind.suits(model, rows)):
        return rows.fit(clone(model))
    with config_context(skip_parameter_validation=True):
        return kind(model, np.ascontiguousarray(X), rows.y)


class _ByShares:
    classes_: np.ndarray

    def predict_proba(self, X: Floats) -> Floats:
        raise NotImplementedError

    def predict(self, X: Floats) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class _Bayes(_ByShares):
    @staticmethod
    def suits(model: Any, rows: Rows) -> bool:
        return model.priors is None and model.var_smoothing > 0 and np.ptp(rows.X) > 0

    def __init__(self, model: Any, X: Floats, y: np.ndarray) -> None:
        self.classes_, least = np.unique(y), model.var_smoothing * X.var(axis=0).max()
        members = (X[y == label] for label in self.classes_)
        self._classes = [(len(own) / len(X), own.mean(0), own.var(0) + least) for own in members]

    def predict_proba(self, X: Floats) -> Floats:
        logs = self._logs(X)
        return np.exp(logs - logsumexp(logs, axis=1, keepdims=True))

    def predict(self, X: Floats) -> np.ndarray:
        return self.classes_[self._logs(X).argmax(axis=1)]

    def _logs(self, X: Floats) -> Floats:
        logs = []
        for rate, mean, spread in self._classes:  # in scikit-learn's order, to round alike
            density = -0.5 * np.log(2 * np.pi * spread).sum()
            logs.append(np.log(rate) + (density - 0.5 * ((X - mean) ** 2 / spread).sum(axis=1)))
        return np.column_stack(logs)


class _Neighbours(_ByShares):
    @staticmethod
    def suits(model: Any, rows: Rows) -> bool:
        usual = (model.weights, model.metric, model.p, model.metric_params)
        return usual == ("uniform", "minkowski", 2, None) and model.n_neighbors < len(rows.y)

    def __init__(self, model: Any, X: Floats, y: np.ndarray) -> None:
        self.classes_, self._model, self._X, self._y = np.unique(y), model, X, y

    def predict_proba(self, X: Floats) -> Floats:
        k, X = self._model.n_neighbors, np.ascontiguousarray(X)
        squared = [least_distances(self._X[self._y == label], X, k) for label in self.classes_]
        last = np.sort(np.hstack(squared), axis=1)[:, [k - 1]]
        nearer, within = (
            np.column_stack([(each <= last + margin).sum(axis=1) for each in squared])
            for margin in (-_TIE * (1 + last), _TIE * (1 + last))
        )
        is_level = within > nearer
        shares = (nearer + is_level * (k - nearer.sum(axis=1, keepdims=True))) / k
        # Where classes tie for the last places, only scikit-learn knows which rows it would take.
        if (tied := is_level.sum(axis=1) > 1).any():
            shares[tied] = clone(self._model).fit(self._X, self._y).predict_proba(X[tied])
        return shares


class _Tree(_ByShares):
    @staticmethod
    def suits(model: Any, rows: Rows) -> bool:
        return True

    def __init__(self, model: Any, X: Floats, y: np.ndarray) -> None:
        self.classes_, self._tree = np.unique(y), grow(deepcopy(model), as_tree_input(X), y)

    def predict_proba(self, X: Floats) -> Floats:
        return mean_shares([self._tree], as_tree_input(X))


class _Machine:
    """scikit-learn's solver, on a kernel matrix that is quicker to make in one piece."""

    @staticmethod
    def suits(model: Any, rows: Rows) -> bool:
        is_usual = (model.kernel, model.gamma) == ("rbf", "scale") and model.probability is not True
        is_small = len(rows.y) <= _MOST_KERNEL_ROWS and np.ptp(rows.X, axis=0).max() > 0
        return is_usual and is_small and len(np.unique(rows.y)) == 2

    def __init__(self, model: Any, X: Floats, y: np.ndarray) -> None:
        self._model, self._X, self._y = model, X, y
        self._spread = np.sqrt(X.shape[1] * X.var())
        rows = (X - X.mean(axis=0)) / self._spread
        norms, ones = (rows**2).sum(axis=1, keepdims=True), np.ones((len(X), 1))
        kernel = np.hstack([2 * rows, -norms, -ones]) @ np.hstack([rows, ones, norms]).T
        np.fill_diagonal(np.exp(kernel, out=kernel), 1)
        solver = deepcopy(model)
        solver.kernel = "precomputed"
        with config_context(assume_finite=True):
            self._solved = solver.fit(kernel, y)
        self.classes_ = solver.classes_

    def decision_function(self, X: Floats) -> Floats:
        solved, width = self._solved, X.shape[1]
        vectors = Points(self._X[solved.support_], width)
        sources = Sources(vectors, gaussian(self._spread), Workers(1), searchable=False)
        sums = sources.sums_at(Points(np.ascontiguousarray(X), width), solved.dual_coef_[0])
        return sums + solved.intercept_[0]

    def predict(self, X: Floats) -> np.ndarray:
        values = self.decision_function(X)
        if np.abs(values).min() < _TIE:  # rounding would decide
            return clone(self._model).fit(self._X, self._y).predict(X)
        return self.classes_[(values > 0).astype(np.int64)]


_STAND_INS: dict[type, Any] = {
    GaussianNB: _Bayes,
    KNeighborsClassifier: _Neighbours,
    DecisionTreeClassifier: _Tree,
    SVC: _Machine,
}
