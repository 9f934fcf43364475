"""Trees on matrices that are already checked, without scikit-learn's overhead for each call."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.descent import mean_shares
from rareclass._kernels.growing import extra_tree
from rareclass._kernels.sparse_trees import SparseRows, mean_shares_by_column, sparse_extra_tree

_ENTRIES_A_DESCENT = 150  # of sparse columns, which take as long to read as a row takes down a tree


def as_tree_input(matrix: Any) -> Any:
    if sparse.issparse(matrix):
        return sparse.csr_matrix(matrix, dtype=np.float32)
    if matrix.dtype == np.float32:
        return matrix
    return np.clip(matrix, -1e37, 1e37, out=np.empty(matrix.shape, np.float32))


class LeanExtraTrees(ClassifierMixin, BaseEstimator):
    """The ensemble's default member: extra trees, for float64 matrices and classes 0, 1, ...

    Each node tries `effort` times as many splits as the root of the number of features.
    """

    def __init__(self, n_trees: int = 10, random_state: Any = None, effort: float = 1.0) -> None:
        self.n_trees = n_trees
        self.random_state = random_state
        self.effort = effort

    def fit(self, X: Any, y: Integers) -> Self:
        matrix, rng = as_tree_input(X), check_random_state(self.random_state)
        self.classes_, codes = np.unique(y, return_inverse=True)
        keys = rng.randint(2**64, size=self.n_trees, dtype=np.uint64)
        n_classes, n_tries = len(self.classes_), max(1, int(self.effort * matrix.shape[1] ** 0.5))
        if sparse.issparse(matrix):
            rows = SparseRows.of(matrix, codes)
            self.trees_ = [sparse_extra_tree(rows, n_classes, n_tries, key) for key in keys]
            return self
        order = np.argsort(codes, kind="stable")
        given = np.ascontiguousarray(matrix[order].T), codes[order], n_classes
        self.trees_ = [extra_tree(*given, key, n_tries) for key in keys]
        return self

    def predict_proba(self, X: Any) -> Floats:
        matrix = as_tree_input(X)
        if sparse.issparse(matrix):
            columns = matrix.tocsc()
            splits = np.concatenate([each.split_features for each in self.trees_])
            n_read = np.diff(columns.indptr)[splits].sum()
            if n_read < _ENTRIES_A_DESCENT * matrix.shape[0] * len(self.trees_):
                return mean_shares_by_column(self.trees_, columns)
        return mean_shares(self.trees_, matrix)

    def predict(self, X: Any) -> Integers:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
