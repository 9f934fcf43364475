"""Every column counts, for each kind of classifier."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from rareclass import HerdingEnsembleClassifier, ResampledClassifier, TableEncoder
from rareclass.features.calendar import calendar_part
from rareclass.features.rates import LevelRates

N = 6000
MODELS = {
    "logistic": ResampledClassifier(LogisticRegression(max_iter=500), cv=2),
    "dense linear": ResampledClassifier(LinearDiscriminantAnalysis(), cv=2),
    "boosting": ResampledClassifier(HistGradientBoostingClassifier(max_iter=15), cv=2),
    "forest": ResampledClassifier(RandomForestClassifier(10, min_samples_leaf=5), cv=2),
    "ensemble": HerdingEnsembleClassifier(n_estimators=3),
}


def many_levels(rng):
    shop = rng.integers(400, size=N)
    return {"shop": [f"s{each}" for each in shop]}, shop % 10 == 0


def small_level_beside_a_wide_column(rng):
    is_odd = rng.random(N) < 0.01
    wide = [f"s{each}" for each in rng.integers(60, size=N)]
    return {"shop": wide, "till": wide[::-1], "kind": np.where(is_odd, "odd", "usual")}, is_odd


def gap(rng):
    is_missing = rng.random(N) < 0.08
    return {"income": np.where(is_missing, np.nan, rng.normal(size=N))}, is_missing


def wild_value(rng):
    dose = rng.normal(size=N)
    return {"dose": np.where(np.arange(N) == dose[:99].argmin(), 9999999, dose)}, dose > 1.4


def hour(rng):
    at = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(300_000, size=N), "min")
    return {"at": at}, at.hour == 13


def weekday(rng):
    at = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(2000, size=N), "D")
    return {"at": at.strftime("%d.%m.%Y")}, at.day_of_week == 2


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "make", [many_levels, small_level_beside_a_wide_column, gap, wild_value, hour, weekday]
)
def test_the_signal_is_learned(name, make):
    rng = np.random.default_rng(0)
    columns, is_risky = make(rng)
    X, y = pd.DataFrame(columns).assign(noise=rng.normal(size=N)), is_risky & (rng.random(N) < 0.8)
    model = MODELS[name].set_params(random_state=0).fit(X[:4000], y[:4000])
    assert roc_auc_score(y[4000:], model.predict_proba(X[4000:])[:, 1]) > 0.9


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("in_training", [True, False])
def test_gaps_are_accepted_wherever_they_first_appear(wrap, in_training):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y, holed = X[:, 0] > 1, np.where(np.arange(900).reshape(-1, 3) % 14 == 1, np.nan, X)
    model = ResampledClassifier(LogisticRegression()).fit(wrap(holed if in_training else X), y)
    assert roc_auc_score(y, model.predict_proba(wrap(holed))[:, 1]) > 0.9


def test_plain_numbers_go_through_as_they_are():
    X = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (300, 2))).add_prefix("x").assign(k=7.0)
    y = X["x0"] > 60
    model = ResampledClassifier(LogisticRegression(max_iter=999)).fit(X, y)
    alone = LogisticRegression(max_iter=999).fit(X, y)
    np.testing.assert_allclose(model.estimators_[0].coef_, alone.coef_, rtol=1e-3)
    np.testing.assert_array_equal(model.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))


@pytest.mark.parametrize("view", ["distances", "linear", "trees"])
def test_each_view_names_its_columns(view, mixed):
    encoder = TableEncoder(view=view).fit(mixed[0])
    assert encoder.transform(mixed[0][:5]).shape == (5, len(set(encoder.get_feature_names_out())))


def test_no_column_takes_indicators_from_another():
    X = pd.DataFrame({"wide": np.arange(9000) % 600, "small": np.arange(9000) == 5})
    names = TableEncoder(categorical="wide").fit(X).get_feature_names_out()
    assert len(names) == 258
    assert "small=True" in names


def test_a_linear_view_of_wide_categories_grows_with_the_cells():
    X = pd.DataFrame({"shop": [f"s{n % 3000}" for n in range(9000)]})
    assert TableEncoder(view="linear").fit_transform(X).nnz == 9000


def test_calendar_parts_are_those_of_pandas():
    at = pd.to_datetime(np.random.default_rng(0).integers(-(10**7), 10**8, 999), unit="m")
    days = ((at - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    parts = {"hour": at.hour, "weekday": at.day_of_week, "day": at.day - 1, "month": at.month - 1}
    for part, expected in parts.items():
        np.testing.assert_array_equal(calendar_part(days, part), expected)


def test_level_rates_follow_their_formula_and_hold_no_rows_own_label():
    codes, y = np.arange(400.0)[:, None] // 2, np.arange(400) % 8 < 2
    rates = LevelRates([0])
    alone = np.arange(400.0)[:, None]
    assert not LevelRates([0]).fit_transform(alone, y).round(9).any()
    found = rates.fit(codes, y).transform(np.array([[0.0], [1], [999]])).ravel()
    np.testing.assert_allclose(found, np.log([4.5 / 3, 2.5 / 3, 1]), atol=1e-9)
