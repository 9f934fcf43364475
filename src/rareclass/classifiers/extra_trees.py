"""Trees on matrices that are already checked, without scikit-learn's overhead for each call."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils import check_random_state

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.descent import Tree, mean_shares
from rareclass._kernels.growing import extra_tree


def as_tree_input(matrix: Any) -> Any:
    if sparse.issparse(matrix):
        return sparse.csr_matrix(matrix, dtype=np.float32)
    if matrix.dtype == np.float32:
        return matrix
    return np.clip(matrix, -1e37, 1e37, out=np.empty(matrix.shape, np.float32))


def grow(model: Any, matrix: Any, codes: Integers) -> Tree:
    """Fit a scikit-learn tree on the result of `as_tree_input`, and keep what prediction needs."""
    with config_context(skip_parameter_validation=True):
        fitted = model.fit(matrix, codes, check_input=sparse.issparse(matrix)).tree_
    forks = np.flatnonzero(fitted.children_left >= 0)
    siblings = np.column_stack([fitted.children_left[forks], fitted.children_right[forks]])
    order, tree = np.append(0, siblings), Tree.of_leaves(fitted.node_count, fitted.max_n_classes)
    places, exact = order.argsort()[forks], fitted.threshold[forks]
    rounded = exact.astype(np.float32)
    tree.nodes["threshold"][places] = np.where(
        rounded > exact, np.nextafter(rounded, -np.inf), rounded
    )
    tree.nodes["feature"][places] = fitted.feature[forks]
    tree.nodes["left"][places] = np.arange(1, len(order), 2)
    tree.shares[:] = fitted.value[order, 0]
    return tree.finished(fitted.node_count)


class LeanExtraTrees(ClassifierMixin, BaseEstimator):
    """The ensemble's default member: extra trees, for float64 matrices and classes 0, 1, ..."""

    def __init__(self, n_trees: int = 10, random_state: Any = None) -> None:
        self.n_trees = n_trees
        self.random_state = random_state

    def fit(self, X: Any, y: Integers) -> Self:
        matrix, rng = as_tree_input(X), check_random_state(self.random_state)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if sparse.issparse(matrix):
            model, matrix = ExtraTreeClassifier(random_state=rng), matrix.tocsc()
            self.trees_ = [grow(model, matrix, codes) for _ in range(self.n_trees)]
            return self
        order = np.argsort(codes, kind="stable")
        given = np.ascontiguousarray(matrix[order].T), codes[order], len(self.classes_)
        keys = rng.randint(2**64, size=self.n_trees, dtype=np.uint64)
        self.trees_ = [extra_tree(*given, key) for key in keys]
        return self

    def predict_proba(self, X: Any) -> Floats:
        return mean_shares(self.trees_, as_tree_input(X))

    def predict(self, X: Any) -> Integers:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
