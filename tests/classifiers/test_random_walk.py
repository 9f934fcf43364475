import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import blobs
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity

from rareclass import RandomWalkClassifier


def plain_probabilities(X, y, new, alpha=0.65, beta=1.0, power=6, scale=0.1):
    h, centre, scores = scale * np.sqrt(2 * X.var(0).sum()), X.mean(0), []
    for label in np.unique(y):
        rows = X[y == label]
        m = len(rows)
        weights = (1 + cdist(rows, rows) / h) ** -power
        np.fill_diagonal(weights, 0)
        z = np.ones(1)
        if m > 1:
            steps = weights / weights.sum(1, keepdims=True)
            z = np.linalg.solve(np.eye(m) - (1 - alpha) * steps.T, np.full(m, alpha / m))
        prior = 1 + cosine_similarity(new - centre, rows - centre).mean(1)
        scores.append((1 + cdist(new, rows) / h) ** -power @ z * np.maximum(prior, 1e-12))
    scores[np.bincount(y).argmax()] *= beta
    return (scores / np.sum(scores, axis=0)).T


def test_worked_example():
    X = [[0, 0], [1, 0], [0, 1], [1, 1], [4, 0], [3, 3], [3, 4], [1, 3]]
    model = RandomWalkClassifier(standardize=False).fit(X, [0] * 5 + [1] * 3)
    assert model.bandwidth_ == pytest.approx(0.291011168, abs=1e-9)
    assert model.visit_shares_[5:] == pytest.approx([0.3973678, 0.37933145, 0.22330075], abs=1e-8)
    probabilities = model.predict_proba([[2, 2], [0.5, 0.5], [4, 2]])[:, 1]
    assert probabilities == pytest.approx([0.942300708, 0.000096919, 0.978756488], abs=1e-8)


@given(
    st.lists(st.integers(1, 90), min_size=2, max_size=4),
    st.fixed_dictionaries(
        {
            "alpha": st.floats(0.05, 1),
            "beta": st.floats(0.1, 1),
            "power": st.sampled_from([1, 2.5, 6, 11]),
            "scale": st.floats(0.02, 2),
        }
    ),
)
def test_matches_the_dense_formulas(counts, parameters):
    (X, y), new = blobs(counts, width=3), blobs((20, 20), width=3, seed=1)[0]
    model = RandomWalkClassifier(**parameters).fit(X * [1, 50, 9] + 7, y)
    scaled = [(rows - X.mean(0)) / X.std(0) for rows in (X, new)]
    expected = plain_probabilities(scaled[0], y, scaled[1], **parameters)
    np.testing.assert_allclose(model.predict_proba(new * [1, 50, 9] + 7), expected, atol=1e-7)


@pytest.mark.parametrize("width", [3, 40])
def test_stored_edges_give_what_measuring_them_again_gives(width, monkeypatch):
    X, y = blobs((700, 33), width)
    stored = RandomWalkClassifier().fit(X, y).visit_shares_
    monkeypatch.setattr("rareclass._kernels.walk._is_worth_storing", lambda points: False)
    np.testing.assert_allclose(stored, RandomWalkClassifier().fit(X, y).visit_shares_, rtol=1e-9)


def test_categories_act_as_scaled_indicators(convert):
    X, y = blobs(width=2)
    kinds = np.random.default_rng(0).choice(list("abc"), 200)
    kinds[-5:] = "z"  # not seen in training
    frame = pd.DataFrame({"u": X[:, 0], "kind": kinds, "v": X[:, 1]})
    model = RandomWalkClassifier(standardize=False).fit(convert(frame[:150]), y[:150])
    embedded = np.column_stack([X, pd.get_dummies(kinds).to_numpy() * 0.5**0.5])
    expected = plain_probabilities(embedded[:150], y[:150], embedded[150:])
    np.testing.assert_allclose(model.predict_proba(convert(frame[150:])), expected, atol=1e-8)


def test_wide_sparse_and_dense_are_interchangeable():
    X, y = sparse.random_array((120, 300), density=0.03, format="csr", rng=0), np.arange(90) < 15
    results = [
        RandomWalkClassifier().fit(train[:90], y).predict_proba(test[90:])
        for train in (X, X.toarray())
        for test in (X, X.toarray())
    ]
    np.testing.assert_allclose(results[:3], [results[3]] * 3, atol=1e-8)


def test_outputs_agree_and_follow_the_classes():
    X, y = blobs()
    labels, found = np.where(y, "fraud", "ok"), []
    for beta in (1, 0.2):
        model = RandomWalkClassifier(beta=beta).fit(X[:120], labels[:120])
        probabilities, predicted = model.predict_proba(X[120:]), model.predict(X[120:])
        assert (predicted == model.classes_[probabilities.argmax(1)]).all()
        odds = probabilities[:, 1] / probabilities[:, 0]
        np.testing.assert_allclose(model.decision_function(X[120:]), np.log(odds))
        found.append(np.sum(predicted == "fraud"))
    assert model.classes_.tolist() == ["fraud", "ok"]
    assert 0 < found[0] < found[1]


def test_degenerate_input_gives_even_odds():
    y = [0, 0, 0, 1]
    assert RandomWalkClassifier().fit(np.ones((4, 2)), y).predict_proba([[1, 5]]) == pytest.approx(
        0.5
    )
    assert RandomWalkClassifier().fit(np.eye(4), y).predict_proba([[1e90] * 4]) == pytest.approx(
        0.5
    )


def test_linear_memory_and_any_number_of_threads():
    X, y = blobs((6000, 300))
    expected = RandomWalkClassifier(n_jobs=1).fit(X, y).predict_proba(X)
    tracemalloc.start()
    result = RandomWalkClassifier(n_jobs=2).fit(X, y).predict_proba(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(result, expected)
    assert peak < 1000 * len(X)


@pytest.mark.parametrize(
    "bad", [{"alpha": 0}, {"alpha": 2}, {"beta": 0}, {"power": -1}, {"scale": 0}]
)
def test_bad_parameters(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        RandomWalkClassifier(**bad).fit(*blobs())
