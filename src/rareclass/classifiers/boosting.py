"""scikit-learn's histogram boosting, for the output of a `TableEncoder`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from rareclass._kernels.lanes import Floats

_HEIGHT = np.sqrt(0.5) * (1 + 1e-9)  # of a category's indicator
_MOST_LEVELS = 250  # the trees take 255


class BundledBoosting(HistGradientBoostingClassifier):
    """Turns each run of indicators back into one column of categories, which is five times as
    quick on a table of them. A row between two categories, as SMOTE makes, takes the nearer."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._bundles = _find_bundles(X) if isinstance(X, np.ndarray) else []
        return super().fit(self._bundled(X), y, sample_weight)

    def decision_function(self, X: Any) -> Floats:
        return super().decision_function(self._bundled(X))

    def predict_proba(self, X: Any) -> Floats:
        return super().predict_proba(self._bundled(X))

    def predict(self, X: Any) -> np.ndarray:
        return super().predict(self._bundled(X))

    def _bundled(self, X: Any) -> Any:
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
