import pickle

import numpy as np
import pandas as pd
import pytest
from plain import blobs
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from rareclass import HerdingEnsembleClassifier, LeftOutWarning


def ensemble(estimator=None, **parameters):
    return HerdingEnsembleClassifier(estimator, random_state=0, **parameters)


@pytest.mark.parametrize(
    "base",
    [None, LogisticRegression(class_weight="balanced"), DecisionTreeClassifier(), SVC()],
    ids=repr,
)
@pytest.mark.parametrize("counts", [(5820, 180), (200, 5000, 500)])
def test_probabilities_have_the_true_rates_and_predict_finds_the_rare_class(base, counts):
    (X, y), (new, truth) = blobs(counts), blobs(counts, seed=1)
    model, rare = ensemble(base).fit(X, y), np.argmin(counts)
    probabilities, predicted = model.predict_proba(new), model.predict(new)
    np.testing.assert_allclose(probabilities.mean(0), np.bincount(y) / len(y), rtol=0.2)
    assert recall_score(truth == rare, predicted == rare, average="macro") > 0.75
    assert recall_score(truth == rare, probabilities.argmax(1) == rare) < 0.5
    assert (predicted == (probabilities / model.class_prior_).argmax(1)).all()


def test_noise_gives_probabilities_near_the_base_rate():
    X, y = np.random.default_rng(0).normal(size=(6000, 5)), np.arange(3000) < 150
    probabilities = ensemble().fit(X[:3000], y).predict_proba(X[3000:])[:, 1]
    assert 0.03 < probabilities.min() <= probabilities.max() < 0.08


@pytest.mark.parametrize(("n_large", "most_uses"), [(1000, 1), (600, 1), (250, 3), (120, 5)])
def test_subsets_hold_every_rare_row_and_are_disjoint_while_they_can_be(n_large, most_uses):
    X, y = blobs((n_large, 20))
    subsets = ensemble(subset_ratio=3).fit(X, y).estimators_samples_
    assert [np.bincount(y[np.unique(rows)]).tolist() for rows in subsets] == [[60, 20]] * 10
    uses = np.bincount(np.concatenate(subsets), minlength=len(y))[y == 0]
    assert most_uses - 1 <= uses.min() <= uses.max() == most_uses


def test_members_do_not_each_hold_the_data():
    X, y = blobs((60_000, 30))
    assert len(pickle.dumps(ensemble(KNeighborsClassifier()).fit(X, y))) < X.nbytes / 4


def test_mixed_table_and_an_identifier_that_gives_the_label_away(mixed, convert):
    X, y = mixed
    X = X.assign(row=y.rank(method="first").astype(int), score=X["score"] + 2 * (y == "fraud"))
    with pytest.warns(LeftOutWarning, match="'row'"):
        model = ensemble().fit(convert(X[:160]), convert(y[:160]))
    new = X[160:].assign(city="Atlantis")
    probabilities = model.predict_proba(convert(new))
    np.testing.assert_array_equal(model.predict_proba(convert(new.assign(row=0))), probabilities)
    assert model.classes_.tolist() == ["fraud", "ok"]
    assert roc_auc_score(y[160:] == "fraud", probabilities[:, 0]) > 0.75


@pytest.mark.parametrize("base", [None, HistGradientBoostingClassifier(max_iter=5)], ids=repr)
def test_many_categories_suit_members_with_and_without_sparse_input(base):
    X, y = blobs((1500, 60), width=1)
    frame = pd.DataFrame({"x": X[:, 0] + 2 * y, "shop": (np.arange(1560) % 400).astype(str)})
    model = ensemble(base, n_estimators=2).fit(frame[:1000], y[:1000])
    assert roc_auc_score(y[1000:], model.predict_proba(frame[1000:])[:, 1]) > 0.85


def test_a_single_rare_row_works_but_a_stray_third_class_is_named():
    X, y = blobs((99, 1))
    assert ensemble().fit(X, y).predict(X[y == 1]).tolist() == [1]
    with pytest.raises(ValueError, match="class 2 has 1 row"):
        ensemble().fit(*blobs((999, 50, 1)))


def test_any_number_of_threads():
    X, y = blobs((9000, 700))
    one, two = (ensemble(n_estimators=3, n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 2))
    np.testing.assert_array_equal(one, two)
