import numpy as np
import pandas as pd
import pytest
from imblearn import FunctionSampler
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import ClusterCentroids, RandomUnderSampler
from plain import blobs
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, f1_score, recall_score, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

from rareclass import (
    HerdingUndersampler,
    RadialOversampler,
    RadialUndersampler,
    ResampledClassifier,
    TableAdapter,
)
from rareclass._core.errors import LeftOutWarning
from rareclass._core.labels import read_labels
from rareclass.classifiers.encoding import Source
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.folds import Design
from rareclass.schema import type_table

TRAIN, NEW = blobs((5820, 180), seed=1), blobs((19400, 600), seed=2)


def fitted(estimator=None, sampler=None, data=TRAIN, **options):
    estimator = LogisticRegression() if estimator is None else estimator
    return ResampledClassifier(estimator, sampler, random_state=0, **options).fit(*data)


def expected_failures(model):
    reasons = {"check_classifiers_train": "predict is not the largest probability"}
    if model.sampler is not None:
        for data in ("dense", "sparse"):
            check = f"check_sample_weight_equivalence_on_{data}_data"
            reasons[check] = "a sampler counts a repeated row twice, and a heavy one once"
    return reasons


@estimator_checks.parametrize_with_checks(
    [
        ResampledClassifier(LogisticRegression(tol=1e-12, max_iter=1000), cv=2),
        ResampledClassifier(LogisticRegression(), RadialUndersampler()),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "sampler", [RadialUndersampler(), RandomUnderSampler(), RadialOversampler(n_steps=20), SMOTE()]
)
@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(), GaussianNB(), RandomForestClassifier(10, random_state=0)],
    ids=["logistic", "nb", "forest"],
)
def test_probabilities_are_at_the_true_rate(estimator, sampler):
    X, y = NEW
    shares = fitted(estimator, sampler).predict_proba(X)[:, 1]
    plain = estimator.fit(*TRAIN).predict_proba(X)[:, 1]
    assert shares.mean() == pytest.approx(0.03, rel=0.2)
    assert brier_score_loss(y, shares) < 1.1 * brier_score_loss(y, plain)


def resample_weighted(sampler, X, y, weights):
    rows = Rows(Source(type_table(X)), read_labels(y, len(y)), Design(weights)).resampled(sampler)
    return rows.encoded.table.numbers, rows.y, rows.design.weights


@pytest.mark.parametrize("sampler", [RandomUnderSampler(), SMOTE()])
def test_imbalanced_learns_samplers_work_on_any_frame(sampler, convert):
    X = convert(pd.DataFrame(TRAIN[0]).add_prefix("x"))
    on_frame, on_array = fitted(sampler=sampler, data=(X, TRAIN[1])), fitted(sampler=sampler)
    np.testing.assert_allclose(on_frame.predict_proba(X), on_array.predict_proba(TRAIN[0]), 1e-4)


def test_a_classifier_without_probabilities_gets_them():
    assert fitted(SVC(), RadialUndersampler()).predict_proba(NEW[0][:4000])[
        :, 1
    ].mean() == pytest.approx(NEW[1][:4000].mean(), rel=0.2)


def test_the_threshold_follows_the_metric_or_the_costs():
    X, y = NEW
    balanced, by_f1 = fitted().predict(X), fitted(metric="f1").predict(X)
    assert recall_score(y, balanced) > 0.75 > recall_score(y, by_f1)
    assert f1_score(y, by_f1) > f1_score(y, balanced) + 0.1
    assert fitted(miss_cost=9).threshold_ == pytest.approx(0.1, abs=0.05)
    assert fitted(miss_cost=18, false_alarm_cost=2).threshold_ == fitted(miss_cost=9).threshold_
    assert fitted(false_alarm_cost=3).threshold_ > 0.5


def test_the_rarer_label_is_positive_and_columns_follow_classes():
    data = TRAIN[0], np.where(TRAIN[1], "fraud", "ok")
    model = fitted(sampler=RandomUnderSampler(), data=data, miss_cost=20)
    shares = model.predict_proba(NEW[0])
    assert (model.classes_.tolist(), model.positive_) == (["fraud", "ok"], "fraud")
    assert ((model.predict(NEW[0]) == "fraud") == (shares[:, 0] >= model.threshold_)).all()
    assert roc_auc_score(NEW[1], shares[:, 0]) > 0.9
    assert (
        fitted(data=data, positive="ok", miss_cost=20).predict(NEW[0]).tolist().count("ok") > 19900
    )


def test_several_classes_are_judged_relative_to_their_rates():
    X, y = blobs((2000, 200, 40))
    model = fitted(sampler=SMOTE(), data=(X, y))
    shares = model.predict_proba(X)
    assert (model.predict(X) == (shares / (np.bincount(y) / len(y))).argmax(axis=1)).all()
    np.testing.assert_allclose(shares.mean(axis=0), np.bincount(y) / len(y), rtol=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_the_base_rate_and_keeps_the_ranking(seed):
    X, y = np.random.default_rng(seed).normal(size=(1000, 3)), np.arange(1000) % 20 == 0
    model = fitted(data=(X, y))
    shares = model.predict_proba(X)[:, 1]
    assert shares.mean() == pytest.approx(0.05, rel=0.1)
    assert (np.diff(shares[model.estimators_[0].decision_function(X).argsort()]) >= 0).all()


@pytest.mark.parametrize(
    "sampler",
    [
        RandomUnderSampler(),
        RandomOverSampler(),
        SMOTE(),
        SMOTEENN(),
        ClusterCentroids(),
        RadialOversampler(),
        HerdingUndersampler(),
        TableAdapter(SMOTE()),
    ],
    ids=repr,
)
def test_weights_follow_their_rows(sampler):
    """Rows lie in tight clusters, and each cluster has its own weight."""
    cluster = np.repeat([1, 2, 3, 4, 5], [40, 40, 40, 8, 8])
    X = 100.0 * cluster[:, None] + np.random.default_rng(0).normal(size=(136, 2))
    new_X, _, weights = resample_weighted(sampler, X, (cluster > 3) * 1, cluster * 1.0)
    assert len(new_X) != len(X)
    assert (weights == (new_X[:, 0] / 100).round()).all()


def test_duplicate_rows_keep_their_own_weights_under_smote():
    X, y = np.arange(30.0)[:, None] // 3, (np.arange(30) >= 21) * 1
    assert resample_weighted(SMOTE(), X, y, np.arange(30.0))[2][:30].tolist() == list(range(30))


def test_weights_set_the_true_rate_and_reach_a_pipeline():
    X, y = TRAIN
    estimator = make_pipeline(StandardScaler(), LogisticRegression())
    model = ResampledClassifier(estimator, SMOTE(), random_state=0)
    weights = np.where(y, 1, 4.0)
    shares = model.fit(X, y, weights).predict_proba(X)[:, 1]
    assert np.average(shares, weights=weights) == pytest.approx(180 / 23460, rel=0.15)
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
        ResampledClassifier(KNeighborsClassifier()).fit(X, y, weights)


@pytest.mark.parametrize("counts", [(1900, 100), (1700, 200, 100)])
def test_weights_that_sum_to_one_give_the_true_rates_too(counts):
    X, y = blobs(counts)
    model = fitted(GaussianNB(), data=(X, y, np.full(2000, 1 / 2000)))
    np.testing.assert_allclose(
        model.predict_proba(X), fitted(GaussianNB(), data=(X, y)).predict_proba(X), atol=1e-3
    )


def test_no_cv_means_five_stratified_folds():
    X, y = TRAIN
    by_class = X[y.argsort()], np.sort(y)
    assert fitted(data=by_class, cv=None).threshold_ == fitted(data=by_class).threshold_


def test_groups_and_weights_can_be_routed_to_it():
    (X, y), groups = blobs((270, 30)), np.arange(300) // 3
    (fit, _), *_ = GroupKFold(2).split(X, y, groups)
    direct = fitted(data=(X[fit], y[fit], 1.0 + y[fit], groups[fit]))
    with config_context(enable_metadata_routing=True):
        model = ResampledClassifier(LogisticRegression(), random_state=0)
        model.set_fit_request(sample_weight=True, groups=True).set_score_request(
            sample_weight=False
        )
        given = {"params": {"sample_weight": 1.0 + y, "groups": groups}, "cv": GroupKFold(2)}
        routed = cross_validate(model, X, y, return_estimator=True, **given)["estimator"][0]
    assert routed.threshold_ == direct.threshold_


def test_groups_keep_copies_from_flattering_the_calibration():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 5)
    X, y = rng.normal(size=(200, 4))[groups], groups % 10 == 0
    model, new = (
        ResampledClassifier(KNeighborsClassifier(1), random_state=0),
        rng.normal(size=(99, 4)),
    )
    assert model.fit(X, y).predict_proba(new)[:, 1].max() > 0.9
    assert model.fit(X, y, groups=groups).predict_proba(new)[:, 1].max() < 0.3


@pytest.mark.parametrize("sampler", [SMOTE(), RadialUndersampler()])
@pytest.mark.parametrize("counts", [(80, 4), (80, 30, 5)])
def test_classes_smaller_than_the_folds_or_the_neighbours(sampler, counts):
    X, y = blobs(counts)
    assert set(fitted(sampler=sampler, data=(X, y)).predict(X)) == set(y)


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > 1).astype(int)]


@pytest.mark.parametrize(("enough", "n_fits"), [(None, 6), (36, 2), (37, 3)])
def test_folds_stop_once_enough_rare_rows_are_held_out(enough, n_fits, monkeypatch):
    sizes, fit = [], Recorder.fit
    monkeypatch.setattr(Recorder, "fit", lambda self, X, y: sizes.append(len(y)) or fit(self, X, y))
    fitted(Recorder(), enough_held_out=enough)
    assert sizes == [4800] * (n_fits - 1) + [6000]
    assert len(fitted(Recorder(), RandomUnderSampler(), enough_held_out=enough).estimators_) == 20


@pytest.mark.parametrize("strategy", [0.5, "majority", {0: 99}, lambda y: {0: y.sum()}])
def test_random_undersampling_draws_the_rows_that_imbalanced_learn_would(strategy):
    sampler = RandomUnderSampler(sampling_strategy=strategy, random_state=3)
    (model,) = fitted(Recorder(), sampler, n_draws=1).estimators_
    assert sorted(model.seen_.tolist()) == sorted(sampler.fit_resample(*TRAIN)[0].tolist())


def test_the_latest_rows_reach_the_final_model():
    X, y = TRAIN
    latest = X[y == 1][-1]
    model = ResampledClassifier(Recorder(), RandomUnderSampler(), random_state=0)
    model.fit(X, y, time=np.arange(len(y)))
    assert all((each.seen_ == latest).all(axis=1).any() for each in model.estimators_)
    assert len(fitted(Recorder(), RandomUnderSampler(), n_draws=1).estimators_) == 1


@pytest.mark.filterwarnings("ignore::rareclass.LeftOutWarning")
@pytest.mark.parametrize(
    "sampler",
    [None, RadialUndersampler(), RadialOversampler(n_steps=5), RandomUnderSampler(), SMOTE()],
)
def test_a_mixed_table_needs_no_preparing_and_its_identifier_is_unused(sampler, mixed, convert):
    X, y = mixed
    X = X.assign(score=X["score"] + 3 * (y == "fraud"), number=y.argsort(kind="stable").argsort())
    model = fitted(sampler=sampler, data=(convert(X), convert(y)))
    shares = model.predict_proba(convert(X))
    assert roc_auc_score(y == "fraud", shares[:, 0]) > 0.9
    np.testing.assert_array_equal(shares, model.predict_proba(convert(X.assign(number=5))))


WORDS = pd.DataFrame({"x": TRAIN[0][:, 0], "kind": np.where(TRAIN[0][:, 1] > 1, "a", "b")})[:1500]


@pytest.mark.parametrize("sampler", [None, RadialUndersampler(), SMOTE(), SMOTENC([1])], ids=repr)
def test_arrays_and_lists_with_text_are_read_as_frames_are(sampler):
    tables = [WORDS, WORDS.to_numpy(), WORDS.to_numpy().tolist()]
    if isinstance(sampler, SMOTENC):  # it refuses a list with text
        tables.pop()
    shares = [fitted(None, sampler, (X, TRAIN[1][:1500]), cv=2).predict_proba(X) for X in tables]
    np.testing.assert_allclose(shares[1:], shares[:-1])


def test_a_column_of_an_array_that_the_sampler_ignores_is_kept_from_the_classifier_too():
    X, y = TRAIN
    model = fitted(sampler=RadialUndersampler(ignore=[4]), data=(np.column_stack([X, y]), y), cv=2)
    shares = [model.predict_proba(np.column_stack([X, last])) for last in (y, 1 - y)]
    np.testing.assert_array_equal(*shares)


def test_numbers_stored_as_objects_are_the_same_numbers():
    as_objects = fitted(data=(TRAIN[0].astype(object), TRAIN[1]))
    np.testing.assert_allclose(as_objects.predict_proba(NEW[0]), fitted().predict_proba(NEW[0]))


def test_gaps_are_filled_only_if_the_classifier_or_the_sampler_needs_it():
    y = np.arange(400) % 10 == 0
    X = pd.DataFrame({"x": np.where(y, np.nan, np.arange(400) % 3)})  # the gap is the only clue
    boosting = HistGradientBoostingClassifier(max_iter=5)
    assert (fitted(boosting, data=(X, y)).predict(X) == y).all()
    assert fitted(boosting, SMOTE(), (X, y)).encoder_ is not None


THREE, WITHOUT_2 = blobs((50, 20, 20)), FunctionSampler(func=lambda X, y: (X[y < 2], y[y < 2]))


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"metric": "recall"}, "metric must be one of"),
        ({"miss_cost": -1}, "miss_cost must be a number above 0"),
        ({"positive": 7}, "positive names 7"),
        ({"sampler": "rbu"}, "must have a fit_resample"),
        ({"data": THREE, "miss_cost": 2}, "needs two classes"),
        ({"data": THREE, "sampler": WITHOUT_2}, "removed a whole class: class 2"),
        ({"data": THREE, "estimator": SVC(decision_function_shape="ovo")}, "pairs of classes"),
        ({"enough_held_out": 0}, "enough_held_out must be"),
        ({"data": blobs((999, 50, 3)), "sampler": SMOTE()}, "stray label: class 2 has 3 rows"),
        ({"data": blobs((50, 2)), "sampler": SMOTE()}, "In this fold, class 1 has 1 row"),
        ({"data": blobs((50, 1))}, "class 1 has 1 row"),
        ({"data": (pd.DataFrame({"a": [1.0, np.inf] * 9}), [0, 1] * 9)}, "'a' has an infinite"),
    ],
)
def test_mistakes_are_named(options, problem):
    with pytest.raises(ValueError, match=problem):
        fitted(**options)


def test_an_identifier_is_named_once_whatever_the_global_settings():
    X, y = blobs((180, 20))
    frame, weights = pd.DataFrame(X).add_prefix("x").assign(number=np.arange(200)), 1.0 + y
    shares = []
    for settings in ({}, {"enable_metadata_routing": True, "transform_output": "polars"}):
        with config_context(**settings), pytest.warns(LeftOutWarning, match="'number'") as caught:
            model = fitted(sampler=RadialUndersampler(), data=(frame, y, weights), cv=2)
        assert len(caught) == 1
        shares.append(model.predict_proba(frame))
    assert np.array_equal(*shares)


def test_a_sampler_may_not_transform_columns():
    with pytest.raises(ValueError, match="StandardScaler is part of a sampler"):
        fitted(sampler=Pipeline([("scale", StandardScaler()), ("smote", SMOTE())]))


def test_many_classes_are_calibrated_to_their_rates_though_the_large_are_thinned():
    rng, rates = np.random.default_rng(0), 0.4 ** np.arange(6)
    y = rng.choice(6, 12_000, p=rates / rates.sum())
    X = rng.normal(size=(12_000, 6)) + np.eye(6)[y]
    model = ResampledClassifier(LogisticRegression(), RandomUnderSampler(), random_state=0)
    shares = model.fit(X, y).predict_proba(X).mean(axis=0)
    assert shares == pytest.approx(np.bincount(y) / 12_000, rel=0.1)
