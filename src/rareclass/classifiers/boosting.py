"""scikit-learn's histogram boosting, for the output of a `TableEncoder`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils.class_weight import compute_sample_weight

from rareclass._core.arrays import Floats

_HEIGHT = np.sqrt(0.5) * (1 + 1e-9)  # of a category's indicator
_MOST_LEVELS = 250  # the trees take 255
_MOST_SORTED_ROWS = 223_000  # of more, scikit-learn bins a sample, which is quick


def _on_bundles(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return wraps(method)(lambda self, X: method(self, self._bundled(X)))


class BundledBoosting(HistGradientBoostingClassifier):
    """Turns each run of indicators back into one column of categories, which is five times as
    quick on a table of them. A row between two categories, as SMOTE makes, takes the nearer."""

    decision_function = _on_bundles(HistGradientBoostingClassifier.decision_function)
    predict = _on_bundles(HistGradientBoostingClassifier.predict)
    predict_proba = _on_bundles(HistGradientBoostingClassifier.predict_proba)
    staged_decision_function = _on_bundles(HistGradientBoostingClassifier.staged_decision_function)
    staged_predict = _on_bundles(HistGradientBoostingClassifier.staged_predict)
    staged_predict_proba = _on_bundles(HistGradientBoostingClassifier.staged_predict_proba)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        is_plain = isinstance(X, np.ndarray)
        self._bundles = _find_bundles(X) if is_plain else []
        self._edges = self._weighted_edges(X, y, sample_weight) if is_plain else {}
        return super().fit(self._bundled(X), y, sample_weight)

    def _weighted_edges(self, X: Floats, y: Any, weights: Any) -> dict[int, Floats]:
        """Bins of equal weight, from one sort of a column. scikit-learn 1.9 sorts it once for each
        bin, which takes several times as long as growing the trees."""
        if (weights is None and self.class_weight is None) or len(X) > _MOST_SORTED_ROWS:
            return {}
        weights = compute_sample_weight(self.class_weight, y) * (1 if weights is None else weights)
        shares, bundled = np.arange(1, self.max_bins) / self.max_bins, np.r_[0:0, *self._bundles]
        return {
            at: np.quantile(X[:, at], shares, method="inverted_cdf", weights=weights)
            for at in np.delete(np.arange(X.shape[1]), bundled).tolist()
            if len(np.unique(X[:, at])) > self.max_bins
        }

    def _bundled(self, X: Any) -> Any:
        """Bins in place of the numbers that have edges, and categories in place of the runs."""
        if self._edges:
            X = np.array(X, dtype=np.float64, order="F")
            for at, edges in self._edges.items():
                X[:, at] = np.searchsorted(edges, X[:, at])
        if not self._bundles:
            return X
        frame = pd.DataFrame(np.delete(X, np.r_[tuple(self._bundles)], axis=1)).add_prefix("x")
        for run in self._bundles:
            codes = np.where(X[:, run].any(axis=1), X[:, run].argmax(axis=1) + 1, 0)
            frame[f"c{run.start}"] = pd.Categorical.from_codes(codes, range(_MOST_LEVELS + 1))
        return frame


def _find_bundles(X: Floats) -> list[slice]:
    """Runs of columns of which no row has more than one. A standardised number is never in one."""
    runs: list[slice] = []
    total = np.zeros(len(X))
    for at in np.flatnonzero((X.min(axis=0) >= 0) & (X.max(axis=0) <= _HEIGHT)).tolist():
        total += X[:, at]
        has_room = runs and runs[-1].stop == at and at - runs[-1].start < _MOST_LEVELS
        if has_room and total.max() <= _HEIGHT:
            runs[-1] = slice(runs[-1].start, at + 1)
        else:
            runs.append(slice(at, at + 1))
            total = X[:, at].copy()
    return [run for run in runs if run.stop - run.start > 1]
