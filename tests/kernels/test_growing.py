import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from plain import SHAPES, blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import brier_score_loss

from rareclass.classifiers.extra_trees import LeanExtraTrees, as_tree_input


@given(st.sampled_from(sorted(SHAPES)), st.integers(1, 150), st.integers(2, 4), st.integers(0, 99))
def test_a_leaf_holds_the_class_shares_of_rows_that_nothing_tells_apart(shape, n, n_classes, seed):
    rng = np.random.default_rng(seed)
    X, y = SHAPES[shape](rng, n), np.unique(rng.integers(n_classes, size=n), return_inverse=True)[1]
    cells = as_tree_input(X)
    is_copy = (cells[:, None] == cells).all(axis=2)
    expected = is_copy @ np.eye(y.max() + 1)[y] / is_copy.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(LeanExtraTrees(2, seed).fit(X, y).predict_proba(X), expected)


def test_trees_are_as_large_and_as_good_as_scikit_learns():
    (X, y), (new, truth) = blobs((900, 300), width=9), blobs((3000, 1000), width=9, seed=1)
    X[:, 4:], new[:, 4:] = X[:, 4:] - y[:, None], new[:, 4:] - truth[:, None]  # noise
    ours = LeanExtraTrees(60, 0).fit(X, y)
    theirs = ExtraTreesClassifier(60, random_state=0).fit(X, y)
    sizes = [len(each.nodes) for each in ours.trees_], [each.tree_.node_count for each in theirs]
    np.testing.assert_allclose(*np.mean(sizes, axis=1), rtol=0.04)
    errors = [brier_score_loss(truth, each.predict_proba(new)[:, 1]) for each in (ours, theirs)]
    np.testing.assert_allclose(*errors, rtol=0.03)
