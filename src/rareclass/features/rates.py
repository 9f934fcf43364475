"""Target encoding, for categories with more levels than a classifier can split on."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from rareclass._core.arrays import Floats, Integers

_FOLDS = 5
_PRIOR_ROWS = 10


class LevelRates(BaseEstimator):
    """Replaces each column of codes with the log of how much its level raises the rarest class.

    With more than two classes, and if `may_add`, further columns do the same for the others.
    It stands in for scikit-learn's `TargetEncoder`, which takes no sample weights.
    """

    def __init__(self, columns: list[int], may_add: bool = True) -> None:
        self.columns = columns
        self.may_add = may_add

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.fit_transform(X, y, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """A training row's rates come from other folds, so they never hold its own label."""
        labels = pd.factorize(np.asarray(y), sort=True)[0]
        weights = np.ones(len(labels)) if sample_weight is None else sample_weight
        by_size = np.argsort(np.bincount(labels), kind="stable")
        classes = by_size[: len(by_size) - 1 if self.may_add else 1]
        folds = np.random.default_rng(0).permutation(len(labels)) % _FOLDS
        self.rates_, replaced = [], []
        for codes in self._codes(X):
            shape = (_FOLDS, codes.max() + 2, len(by_size))  # the last level is for unseen ones
            cells = np.ravel_multi_index((folds, codes, labels), shape)
            counts = np.bincount(cells, weights / weights.mean(), np.prod(shape)).reshape(shape)
            self.rates_.append(_log_lifts(counts.sum(axis=0))[:, classes])
            replaced.append(_log_lifts(counts.sum(axis=0) - counts)[folds, codes][:, classes])
        return self._with(X, replaced)

    def transform(self, X: Any) -> Any:
        pairs = zip(self.rates_, self._codes(X), strict=True)
        return self._with(X, [rates.take(codes, axis=0, mode="clip") for rates, codes in pairs])

    def _codes(self, X: Any) -> Integers:
        cells = X.iloc if isinstance(X, pd.DataFrame) else X
        return np.asarray(cells[:, self.columns], dtype=np.int64).T

    def _with(self, X: Any, rates: list[Floats]) -> Any:
        further = np.hstack([each[:, 1:] for each in rates])
        if not isinstance(X, pd.DataFrame):
            X = np.hstack([X, further], dtype=X.dtype)
            X[:, self.columns] = np.transpose([each[:, 0] for each in rates])
            return X
        X = X.assign(**{f"rate_{at}": column for at, column in enumerate(further.T)})
        for at, each in zip(self.columns, rates, strict=True):
            X.isetitem(at, each[:, 0])
        return X


def _log_lifts(counts: Floats) -> Floats:
    """From counts of shape (..., n_levels, n_classes). An empty level gets exactly 0."""
    totals = counts.sum(axis=-2, keepdims=True) + 1e-9
    prior = totals / totals.sum(axis=-1, keepdims=True)
    expected = (counts.sum(axis=-1, keepdims=True) + _PRIOR_ROWS) * prior
    return np.log((counts + _PRIOR_ROWS * prior) / expected)
