import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import SHAPES, blobs
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import brier_score_loss

from rareclass._kernels.descent import mean_shares
from rareclass._kernels.sparse_trees import mean_shares_by_column
from rareclass.classifiers.extra_trees import LeanExtraTrees, as_tree_input


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
@given(st.sampled_from(sorted(SHAPES)), st.integers(1, 150), st.integers(2, 4), st.integers(0, 99))
def test_a_leaf_holds_the_class_shares_of_rows_that_nothing_tells_apart(
    wrap, shape, n, n_classes, seed
):
    rng = np.random.default_rng(seed)
    X, y = SHAPES[shape](rng, n), np.unique(rng.integers(n_classes, size=n), return_inverse=True)[1]
    X = X * (rng.random(X.shape) < 0.5)
    cells = as_tree_input(X)
    is_copy = (cells[:, None] == cells).all(axis=2)
    expected = is_copy @ np.eye(y.max() + 1)[y] / is_copy.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(
        LeanExtraTrees(2, seed).fit(wrap(X), y).predict_proba(wrap(X)), expected
    )


def test_trees_are_as_large_and_as_good_as_scikit_learns():
    (X, y), (new, truth) = blobs((900, 300), width=9), blobs((3000, 1000), width=9, seed=1)
    X[:, 4:], new[:, 4:] = X[:, 4:] - y[:, None], new[:, 4:] - truth[:, None]  # noise
    ours = LeanExtraTrees(60, 0).fit(X, y)
    theirs = ExtraTreesClassifier(60, random_state=0).fit(X, y)
    sizes = [len(each.nodes) for each in ours.trees_], [each.tree_.node_count for each in theirs]
    np.testing.assert_allclose(*np.mean(sizes, axis=1), rtol=0.04)
    errors = [brier_score_loss(truth, each.predict_proba(new)[:, 1]) for each in (ours, theirs)]
    np.testing.assert_allclose(*errors, rtol=0.03)


def test_sparse_rows_give_trees_as_large_and_as_good_as_dense_ones():
    (X, y), (new, truth) = blobs((900, 300), width=9), blobs((3000, 1000), width=9, seed=1)
    X, new = X * (abs(X) > 1), new * (abs(new) > 1)
    models = [LeanExtraTrees(60, 0).fit(each, y) for each in (X, sparse.csr_array(X))]
    sizes = [[len(tree.nodes) for tree in each.trees_] for each in models]
    np.testing.assert_allclose(*np.mean(sizes, axis=1), rtol=0.03)
    errors = [brier_score_loss(truth, each.predict_proba(new)[:, 1]) for each in models]
    np.testing.assert_allclose(*errors, rtol=0.03)


@pytest.mark.parametrize("n_rows", [1, 8, 203])
def test_both_descents_reach_the_leaves_of_a_plain_one(n_rows):
    rng = np.random.default_rng(0)
    X = as_tree_input(rng.normal(size=(300 + n_rows, 40)) * (rng.random((300 + n_rows, 40)) < 0.1))
    trees, new = (
        LeanExtraTrees(3, 0).fit(sparse.csr_array(X[:300]), rng.integers(3, size=300)).trees_,
        X[300:],
    )

    def shares(tree, row, place=0):
        feature, threshold, left, outcome = tree.nodes[place].tolist()
        is_leaf = left == place
        return (
            tree.shares[outcome]
            if is_leaf
            else shares(tree, row, left + int(row[feature] > threshold))
        )

    expected = np.mean([[shares(tree, row) for row in new] for tree in trees], axis=0)
    np.testing.assert_allclose(mean_shares(trees, new), expected)
    np.testing.assert_allclose(mean_shares(trees, sparse.csr_array(new)), expected)
    np.testing.assert_allclose(mean_shares_by_column(trees, sparse.csc_array(new)), expected)


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_shrinkage_halves_a_split_of_that_share_of_the_rows(wrap):
    X, y = wrap(np.repeat([[0.0], [1.0]], [6, 2], axis=0)), np.repeat([0, 1], [6, 2])
    shares = LeanExtraTrees(1, 0, shrinkage=1.0).fit(X, y).predict_proba(X)[:, 1]
    np.testing.assert_allclose(shares, (y + y.mean()) / 2)
