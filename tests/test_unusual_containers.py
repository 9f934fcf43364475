"""Frames that forbid duplicate labels, and big-endian data, give what ordinary ones give."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

import rareclass
from rareclass import ResampledClassifier, TableAdapter

N_ROWS = 120


def big_endian(data):
    if isinstance(data, pd.DataFrame):
        swapped = pd.DataFrame({name: big_endian(data[name].to_numpy()) for name in data})
        return swapped.set_axis(big_endian(data.index))
    if isinstance(data, pd.Series):
        return pd.Series(big_endian(data.to_numpy()), big_endian(data.index), name=data.name)
    return data.astype(data.dtype.newbyteorder(">"))


def without_duplicates(data):
    return data.set_flags(allows_duplicate_labels=False)


def columns(kind):
    """X, then y, weights, groups and time."""
    rng, row = np.random.default_rng(0), np.arange(N_ROWS)
    y = (row % 5 == 0).astype(np.int16)
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 2)) + y[:, None], 3 * row, ["a", "b"])
    beside = [y, rng.uniform(1, 2, N_ROWS), row // 3, row.astype("M8[D]").astype("M8[s]")]
    if kind == "mixed":
        X["b"] = X["b"].astype(np.float32)
        X["visits"] = rng.integers(9, size=N_ROWS, dtype=np.int32)
        X["id"], X["day"] = row + 1000, rng.permutation(beside[-1])
        X["city"] = rng.choice(["Oslo", "Lima"], N_ROWS)
    if kind in ("mixed", "floats"):
        return [X, *(pd.Series(each, X.index) for each in beside)]
    return [(X.to_numpy() * 100).astype(kind), *beside]


@pytest.fixture(
    params=[
        (without_duplicates, "mixed"),
        (without_duplicates, "floats"),
        (big_endian, "mixed"),
        (big_endian, "floats"),
        (big_endian, "float32"),
        (big_endian, "int32"),
    ],
    ids=lambda each: f"{each[0].__name__}-{each[1]}",
)
def both(request):
    """The unusual containers, and the ordinary ones."""
    change, kind = request.param
    return [change(each) for each in columns(kind)], columns(kind)


pytestmark = pytest.mark.filterwarnings("ignore::rareclass.LeftOutWarning")

SAMPLERS = [
    rareclass.GuidedUndersampler(random_state=0),
    rareclass.HerdingUndersampler(random_state=0),
    rareclass.RadialUndersampler(random_state=0),
    rareclass.RadialOversampler(n_steps=20, random_state=0),
    TableAdapter(SMOTE(), random_state=0),
    TableAdapter(SMOTE(), TomekLinks(), random_state=0),
    TableAdapter(RandomOverSampler(), random_state=0),
    TableAdapter(RandomUnderSampler(), random_state=0),
]
OWN_PIPELINE = make_pipeline(
    make_column_transformer((StandardScaler(), [0, 1])), LogisticRegression()
)
CLASSIFIERS = [
    rareclass.RareClassifier(random_state=0),
    rareclass.RandomWalkClassifier(),
    rareclass.HerdingEnsembleClassifier(n_estimators=2, random_state=0),
    rareclass.HerdingEnsembleClassifier(OWN_PIPELINE, n_estimators=2, random_state=0),
    *(
        ResampledClassifier(estimator, sampler, cv=2, random_state=0)
        for estimator in (LogisticRegression(), OWN_PIPELINE)
        for sampler in (
            TableAdapter(SMOTE()),
            TableAdapter(RandomOverSampler()),
            RandomOverSampler(),
        )
    ),
]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_samplers(sampler, both):
    found, expected = (clone(sampler).fit_resample(X, y) for X, y, *_ in both)
    for given, one, other in zip(both[0], found, expected, strict=False):
        if isinstance(given, np.ndarray):
            np.testing.assert_array_equal(one, other)
        else:
            assert one.flags == given.flags
            pd.testing.assert_frame_equal(pd.DataFrame(one), pd.DataFrame(other), check_flags=False)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_classifiers(classifier, both):
    def probabilities(X, y, weights, groups, time):
        beside = {"groups": groups, "time": time} if has_fit_parameter(classifier, "time") else {}
        if beside and "Pipeline" not in repr(classifier):
            beside["sample_weight"] = weights
        model = clone(classifier).fit(X, y, **beside)
        assert model.predict(X).dtype == np.int16
        if hasattr(model, "explain"):
            assert model.explain(X).index.is_unique  # which pandas cannot tell of a big-endian one
        return model.predict_proba(X)

    np.testing.assert_array_equal(*(probabilities(*each) for each in both))


def test_a_big_endian_dask_frame():
    def kept(X, y, *_):
        parts = (dd.from_map(lambda at, each=each: each[at : at + 60], [0, 60]) for each in (X, y))
        return rareclass.HerdingUndersampler(random_state=0).fit_resample(*parts)[0].compute()

    usual = columns("floats")
    pd.testing.assert_frame_equal(kept(*map(big_endian, usual)), kept(*usual))


def test_the_encoder(both):
    encoder = rareclass.TableEncoder()
    np.testing.assert_array_equal(*(encoder.fit(X).transform(X) for X, *_ in both))


def test_compare(both):
    def scores(X, y, weights, groups, _):
        found = rareclass.compare(
            X,
            y,
            methods=["ros", "smote", RandomOverSampler()],
            classifiers=["logistic", OWN_PIPELINE],
            sample_weight=weights,
            groups=groups,
            cv=2,
            n_jobs=1,
        )
        return np.append(found.scores["roc_auc"], found.best_estimator().fit(X, y).predict(X))

    found, expected = (scores(*each) for each in both)
    assert np.isfinite(expected).all()
    np.testing.assert_array_equal(found, expected)


def test_diagnose(both):
    found, expected = (rareclass.diagnose(X, y).to_dict() for X, y, *_ in both)
    assert found == expected
    pd.testing.assert_series_equal(*(rareclass.minority_types(X, y) for X, y, *_ in both))


@pytest.mark.parametrize("by", [1, 2, 3], ids=["bands", "levels", "periods"])
def test_evaluate(both, by):
    def figures(X, *beside):
        y, weights, groups, _ = beside
        options = {"sample_weight": weights, "groups": groups, "by": beside[by]}
        model = rareclass.RandomWalkClassifier().fit(X, y)
        return [
            rareclass.evaluate(y, weights, predicted=y, **options).to_dict(),
            rareclass.evaluate(y, model=model, X=X, **options).to_dict(),
        ]

    np.testing.assert_equal(*(figures(*each) for each in both))
