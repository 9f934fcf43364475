import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import SHAPES, standardised
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from rareclass.evaluation.folds import Design
from rareclass.study.scoring import Rows
from rareclass.study.shortcuts import quickly_fitted

MODELS = [
    GaussianNB(),
    KNeighborsClassifier(),
    KNeighborsClassifier(2),
    KNeighborsClassifier(weights="distance"),
    DecisionTreeClassifier(random_state=0, class_weight={"a": 3}, min_samples_leaf=2),
    SVC(C=3, class_weight="balanced"),
    SVC(gamma=2),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@given(st.sampled_from(sorted(SHAPES)), st.integers(8, 90), st.integers(2, 3), st.integers(0, 99))
def test_a_stand_in_predicts_what_its_classifier_does(model, shape, n_rows, n_classes, seed):
    rng = np.random.default_rng(seed)
    X, new = np.split(standardised(SHAPES[shape](rng, n_rows + 30)), [n_rows])
    y = np.array(list("abc"))[np.append([0, 1], rng.integers(n_classes, size=n_rows - 2))]
    ours, theirs = quickly_fitted(model, Rows(X, y, Design())), clone(model).fit(X, y)
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
    for name in ("predict_proba", "decision_function"):
        assert hasattr(ours, name) == hasattr(theirs, name)
        if hasattr(ours, name):
            np.testing.assert_allclose(
                getattr(ours, name)(new), getattr(theirs, name)(new), atol=1e-6
            )
