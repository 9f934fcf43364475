"""The user's own estimators, in `ResampledClassifier`, the ensemble and `compare` alike."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from rareclass import HerdingEnsembleClassifier, RadialUndersampler, ResampledClassifier, compare

pytestmark = pytest.mark.filterwarnings("ignore::rareclass.LeftOutWarning")
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "row": range(600),
        "size [cm]": RNG.normal(size=600),
        "plan": RNG.choice(["a", "b", "c"], 600),
        "seen": pd.Timestamp("2024") + pd.to_timedelta(RNG.integers(99, size=600), "D"),
    }
)
IS_RARE = (X["size [cm]"] + 2 * (X["plan"] == "b") > 2.3).to_numpy()
Y = np.where(IS_RARE, "churn", "stay")
NOTES = pd.Series(
    [f"call {n} about a {'refund' if rare else 'parcel'}" for n, rare in enumerate(IS_RARE)]
)
BOOSTED = {"n_estimators": 8, "n_jobs": 1}


def wrapped(estimator, X, **params):
    model = ResampledClassifier(estimator, RadialUndersampler(ratio=0.3), cv=2, random_state=0)
    return roc_auc_score(IS_RARE, model.fit(X, Y, **params).predict_proba(X)[:, 0])


def in_ensemble(estimator, X, **params):
    model = HerdingEnsembleClassifier(estimator, n_estimators=2, random_state=0)
    return roc_auc_score(IS_RARE, model.fit(X, Y, **params).predict_proba(X)[:, 0])


def compared(estimator, X, sample_weight=None, **params):
    options = {"methods": ["threshold", "rus"], "baselines": False, "cv": 2, "n_jobs": 1}
    result = compare(
        X, Y, classifiers=[estimator], sample_weight=sample_weight, fit_params=params, **options
    )
    assert result.failures()["error"].tolist() == []
    assert set(result.best_estimator().fit(X, Y).predict(X)) == set(Y)
    return result.scores["roc_auc"].min()


@pytest.fixture(params=[wrapped, in_ensemble, compared])
def auc(request):
    return request.param


@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(**BOOSTED),
        XGBClassifier(enable_categorical=True, **BOOSTED),
        LGBMClassifier(verbose=-1, class_weight={"churn": 3, "stay": 1}, **BOOSTED),
        HistGradientBoostingClassifier(max_iter=8, categorical_features=["plan"]),
        LogisticRegression(class_weight={"churn": 3, "stay": 1}),
    ],
    ids=lambda each: type(each).__name__,
)
def test_text_labels_brackets_and_settings_that_name_things(auc, estimator):
    assert auc(estimator, X) > 0.85


@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(monotone_constraints={"size [cm]": 1}, **BOOSTED),
        LGBMClassifier(monotone_constraints=[0, 1, 0, 0], verbose=-1, **BOOSTED),
        HistGradientBoostingClassifier(max_iter=8, monotonic_cst={"size [cm]": 1}),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_constraint_holds_on_the_column_that_it_names(estimator):
    """It is the wrong way round, so the column that tells the most can no longer be used."""
    model = ResampledClassifier(estimator, cv=2, random_state=0).fit(X, Y)
    sizes = X.iloc[[0] * 9].assign(plan="b", **{"size [cm]": np.linspace(-2, 2, 9)})
    assert (np.diff(model.predict_proba(sizes)[:, 1]) >= 0).all()


class Watched(LGBMClassifier):
    seen: ClassVar[list] = []

    def fit(self, X, y, eval_set=None, init_score=None, sample_weight=None):
        self.seen.append((X, y, eval_set, init_score))
        return super().fit(X, y)


def test_validation_rows_are_encoded_and_parameters_follow_their_rows(auc):
    Watched.seen.clear()
    params = {"eval_set": [(X[:50], Y[:50])], "init_score": X["size [cm]"].to_numpy()}
    assert auc(Watched(verbose=-1, **BOOSTED), X, **params) > 0.85
    assert Watched.seen
    for rows, y, ((validation, labels),), by_row in Watched.seen:
        assert validation.dtypes.equals(rows.dtypes)
        assert set(labels) == set(y)
        np.testing.assert_array_equal(by_row, rows["size__cm_"])


@pytest.mark.parametrize("kind", [VotingClassifier, StackingClassifier])
def test_weights_reach_voting_and_stacking(auc, kind):
    estimator = kind([("a", LogisticRegression()), ("b", GaussianNB())])
    estimator.set_params(**{"voting": "soft"} if kind is VotingClassifier else {"cv": 2})
    assert auc(estimator, X, sample_weight=1.0 + IS_RARE) > 0.85


def test_a_frozen_estimator_gets_the_table_that_it_was_fitted_on(auc):
    numbers = X[["row", "size [cm]"]]
    frozen = FrozenEstimator(LogisticRegression(max_iter=999).fit(numbers, Y))
    assert auc(frozen, numbers) > 0.7


@pytest.mark.parametrize("auc", [in_ensemble, compared, None])
@pytest.mark.parametrize("in_frame", [True, False])
def test_a_pipeline_gets_the_text(auc, in_frame):
    words = make_column_transformer((TfidfVectorizer(), "note")) if in_frame else TfidfVectorizer()
    own, table = make_pipeline(words, LogisticRegression()), NOTES
    table = X.assign(note=NOTES) if in_frame else NOTES
    if auc is None:
        model = ResampledClassifier(own, cv=2).fit(table, Y)
        assert (model.predict(table) == Y).mean() > 0.95
    else:
        assert auc(own, table) > 0.95


def test_a_pipeline_of_numbers_in_the_ensemble_gets_numbers():
    assert in_ensemble(make_pipeline(StandardScaler(), LogisticRegression()), X) > 0.9


def test_pandas_output_is_respected_inside_a_pipeline(auc):
    first = make_column_transformer((StandardScaler(), ["size [cm]"]))
    second = make_column_transformer(("passthrough", ["standardscaler__size [cm]"]))
    with config_context(transform_output="pandas"):
        assert auc(make_pipeline(first, second, LogisticRegression()), X) > 0.7
