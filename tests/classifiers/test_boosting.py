import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from plain import blobs
from sklearn.ensemble import HistGradientBoostingClassifier

from rareclass import TableEncoder
from rareclass.classifiers.boosting import BundledBoosting, _find_bundles

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RNG.normal(size=900)}).assign(
    shop=pd.Categorical(RNG.integers(9, size=900)), flag=RNG.random(900) < 0.5
)
Y = TABLE["shop"].isin([2, 7]) & TABLE["flag"]


def test_each_column_of_categories_is_one_bundle_also_after_smote():
    X = TableEncoder().fit_transform(TABLE)
    for rows in (X, SMOTE(random_state=0).fit_resample(X, TABLE["x"] > 1)[0]):
        assert _find_bundles(rows) == [slice(1, 10), slice(10, 12)]


def test_it_learns_categories_and_takes_unseen_ones():
    encoder = TableEncoder().fit(TABLE)
    model = BundledBoosting(max_iter=20).fit(encoder.transform(TABLE[:600]), Y[:600])
    assert (model.predict(encoder.transform(TABLE[600:])) == Y[600:]).all()
    assert model.predict_proba(encoder.transform(TABLE.assign(shop="new")))[:, 1].max() < 0.5


@pytest.mark.parametrize(
    ("class_weight", "weights"), [("balanced", None), (None, np.linspace(1, 9, 900))]
)
def test_weighted_bins_hold_equal_weights_and_every_prediction_uses_them(class_weight, weights):
    X, y = TableEncoder().fit_transform(TABLE), (TABLE["x"] > 1).to_numpy()
    model = BundledBoosting(max_iter=20, max_bins=20, class_weight=class_weight).fit(X, y, weights)
    each = np.where(y, 1 / y.mean(), 1 / (1 - y.mean())) if weights is None else weights
    totals = np.bincount(model._bundled(X)["x0"].astype(int), each)
    np.testing.assert_allclose(totals / totals.sum(), np.full(20, 0.05), atol=0.005)
    assert (model.predict(X) == y).mean() > 0.95
    np.testing.assert_array_equal([*model.staged_predict_proba(X)][-1], model.predict_proba(X))


def test_on_numbers_it_is_scikit_learns():
    X, y = blobs()
    kinds = (BundledBoosting, HistGradientBoostingClassifier)
    np.testing.assert_array_equal(*(k(max_iter=5).fit(X, y).decision_function(X) for k in kinds))
