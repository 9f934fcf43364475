import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import SHAPES
from scipy import sparse

from rareclass._kernels.splitting import best_tree
from rareclass.classifiers.extra_trees import as_tree_input


def impurity(y, goes_left):
    return sum(len(side) * side.var() for side in (y[goes_left], y[~goes_left]))


def check(tree, node, X, y):
    splits = [column <= value for column in X.T for value in np.unique(column)[:-1]]
    feature, threshold, left, outcome = tree.nodes[node]
    assert (left == node) == (not splits or y.var() == 0)
    if left == node:
        np.testing.assert_allclose(tree.shares[outcome], [1 - y.mean(), y.mean()])
    else:
        goes_left = X[:, feature] <= threshold
        assert impurity(y, goes_left) == pytest.approx(min(impurity(y, each) for each in splits))
        check(tree, left, X[goes_left], y[goes_left])
        check(tree, left + 1, X[~goes_left], y[~goes_left])


@given(st.sampled_from(sorted(SHAPES)), st.integers(1, 30), st.floats(0, 1), st.integers(0, 99))
def test_each_split_is_the_best_and_the_same_for_sparse_rows(shape, n_rows, zeros, seed):
    rng = np.random.default_rng(seed)
    X, y = as_tree_input(SHAPES[shape](rng, n_rows)[:, :6]), rng.random(n_rows) < 0.4
    X[rng.random(X.shape) < zeros] = 0
    tree = best_tree(X, y)
    check(tree, 0, X, y)
    for one, other in zip(tree, best_tree(sparse.csr_matrix(X), y), strict=True):
        np.testing.assert_array_equal(one, other)
