"""Trees on matrices that are already checked, without scikit-learn's overhead for each call."""

from functools import partial
from itertools import cycle
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.descent import mean_shares
from rareclass._kernels.growing import grown_tree
from rareclass._kernels.sparse_trees import SparseRows, grown_sparse_tree, mean_shares_by_column

_MOST_TRIES = 24  # unless the usual number is more
_ENTRIES_A_DESCENT = 150  # of sparse columns, which take as long to read as a row takes down a tree


def as_tree_input(matrix: Any) -> Any:
    if sparse.issparse(matrix):
        return sparse.csc_matrix(matrix, dtype=np.float32)
    if matrix.dtype == np.float32:
        return matrix
    return np.clip(matrix, -1e37, 1e37, out=np.empty(matrix.shape, np.float32))


class LeanExtraTrees(ClassifierMixin, BaseEstimator):
    """The ensemble's default member: extra trees, for float64 matrices and classes 0, 1, ...

    The nodes of each tree in turn try one of `efforts` times the usual number of splits, which is
    the root of the number of features. A split of the share `shrinkage` of all rows counts half.
    """

    def __init__(
        self,
        n_trees: int = 10,
        random_state: Any = None,
        efforts: tuple[float, ...] = (1,),
        shrinkage: float = 0.0,
    ) -> None:
        self.n_trees = n_trees
        self.random_state = random_state
        self.efforts = efforts
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Integers) -> Self:
        matrix, rng = as_tree_input(X), check_random_state(self.random_state)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if sparse.issparse(matrix):
            grow = partial(grown_sparse_tree, SparseRows.of(matrix.tocsr(), codes))
        else:
            order = np.argsort(codes, kind="stable")
            grow = partial(grown_tree, np.ascontiguousarray(matrix[order].T), codes[order])
        usual, self.trees_ = matrix.shape[1] ** 0.5, []
        keys = rng.randint(2**64, size=self.n_trees, dtype=np.uint64)
        for key, effort in zip(keys, cycle(self.efforts)):
            n_tries = int(np.clip(effort * usual, 1, max(usual, _MOST_TRIES)))
            tree, n_nodes = grow(len(self.classes_), key, n_tries)
            self.trees_.append(tree.finished(n_nodes, self.shrinkage * len(codes)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        matrix = as_tree_input(X)
        if sparse.issparse(matrix):
            splits = np.concatenate([each.split_features for each in self.trees_])
            n_read = np.diff(matrix.indptr)[splits].sum()
            if n_read < _ENTRIES_A_DESCENT * matrix.shape[0] * len(self.trees_):
                return mean_shares_by_column(self.trees_, matrix)
        return mean_shares(self.trees_, matrix)

    def predict(self, X: Any) -> Integers:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
