"""The estimators inside scikit-learn's and imbalanced-learn's machinery."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.utils import estimator_checks as imblearn_checks
from plain import blobs
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks as sklearn_checks

from rareclass import (
    GuidedUndersampler,
    HerdingEnsembleClassifier,
    HerdingUndersampler,
    RadialOversampler,
    RadialUndersampler,
    RandomWalkClassifier,
    TableAdapter,
    TableEncoder,
)

SAMPLERS = [
    GuidedUndersampler(random_state=0),
    HerdingUndersampler(random_state=0),
    RadialUndersampler(gamma=1.0, random_state=0),
    RadialOversampler(n_steps=50, random_state=0),
    TableAdapter(SMOTE(), random_state=0),
]
CLASSIFIERS = [RandomWalkClassifier(), HerdingEnsembleClassifier(n_estimators=2, random_state=0)]
ESTIMATORS = SAMPLERS + CLASSIFIERS


@sklearn_checks.parametrize_with_checks([*ESTIMATORS, TableEncoder()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@imblearn_checks.parametrize_with_checks(ESTIMATORS)
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", SAMPLERS, ids=repr)
def test_column_names_are_recorded(estimator):
    name = type(estimator).__name__
    sklearn_checks.check_dataframe_column_names_consistency(name, estimator)


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_classifiers_match_columns_by_name(classifier):
    X, y = blobs((90, 20), width=3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = clone(classifier).fit(frame, y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    reordered = model.predict_proba(frame[["c", "a", "b"]])
    np.testing.assert_array_equal(reordered, model.predict_proba(frame))
    with pytest.raises(ValueError, match="'b'"):
        model.predict(frame.rename(columns={"b": "d"}))


@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
def test_grid_search_over_a_pipeline_on_a_mixed_table(sampler, mixed):
    X, y = mixed
    X["score"] += 4 * (y == "fraud")
    encode = make_column_transformer((OneHotEncoder(), ["online"]), ("passthrough", ["score"]))
    pipeline = make_pipeline(sampler, encode, LogisticRegression())
    grid = {f"{pipeline.steps[0][0]}__ratio": [0.5, 1.0]}
    serial, parallel = (
        GridSearchCV(
            pipeline, grid, cv=3, scoring="roc_auc", n_jobs=n_jobs, error_score="raise"
        ).fit(X, y)
        for n_jobs in (1, 2)
    )
    assert serial.best_score_ == parallel.best_score_ > 0.95
    assert (pickle.loads(pickle.dumps(serial)).predict(X) == serial.predict(X)).all()


def resample(sampler):
    return clone(sampler).fit_resample(*blobs((6000, 300)))[0]


@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
def test_several_threads_at_once(sampler):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(resample, [sampler] * 4))
    np.testing.assert_array_equal(results, [resample(sampler)] * 4)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
def test_forked_workers_after_the_parent_has_used_threads(sampler):
    expected = resample(sampler)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        results = pool.map_async(resample, [sampler] * 2).get(timeout=120)
    np.testing.assert_array_equal(results, [expected] * 2)
