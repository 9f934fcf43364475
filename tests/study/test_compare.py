from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from imblearn import FunctionSampler
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from plain import blobs
from scipy import sparse, stats
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    RepeatedStratifiedKFold,
    StratifiedKFold,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from rareclass import Dataset, RadialUndersampler, ResampledClassifier, compare
from rareclass.study import run
from rareclass.study.classifiers import CLASSIFIERS
from rareclass.study.methods import METHODS
from rareclass.study.protocols import BASELINES, METRICS

X, Y = blobs((270, 30))
SCORES = list(METRICS)


def quick(X=X, y=Y, **options):
    return compare(X, y, **{"methods": "rus", "classifiers": "logistic", "n_jobs": 1} | options)


def test_scores_are_tidy_and_include_the_baselines():
    scores = quick(classifiers=["logistic", "knn"]).scores
    assert scores.columns.tolist() == [
        *("dataset", "method", "classifier", "fold"),
        *SCORES,
        *("time", "parameters", "error"),
    ]
    sizes = scores.groupby(["method", "classifier"]).size()
    assert (sizes == 10).all()
    assert sizes["weights"].index.tolist() == ["logistic"]  # knn has no class weights
    assert scores["method"].unique().tolist() == [*BASELINES, "rus"]
    assert scores[[*SCORES, "time"]].notna().all(axis=None)
    recall = scores[scores["classifier"] == "logistic"].groupby("method")["recall"].mean()
    assert (recall.drop("none") > recall["none"] + 0.1).all()


def test_every_method_and_classifier_runs_on_a_mixed_table(mixed, convert):
    X, y = map(convert, mixed)
    by_method = quick(X, y, methods=list(METHODS), classifiers="nb", cv=2, baselines=False)
    by_classifier = quick(X, y, methods="rus", classifiers=list(CLASSIFIERS), cv=2, baselines=False)
    for result in (by_method, by_classifier):
        assert result.failures()["error"].tolist() == []
        assert result.scores["roc_auc"].notna().all()


@pytest.mark.parametrize(
    ("sampler", "grid"),
    [
        (RadialUndersampler(standardize=False), {"gamma": [0.1, 2.0], "ratio": [0.0, 0.6, 1.0]}),
        (SMOTE(), {"k_neighbors": [1, 4]}),
    ],
)
def test_scores_are_those_of_a_grid_search_over_a_pipeline(sampler, grid):
    outer, neighbours = StratifiedKFold(2), {"n_neighbors": [3, 15]}
    classifier = KNeighborsClassifier()
    ours = quick(
        methods=(sampler, grid), classifiers=(classifier, neighbours), cv=outer, baselines=False
    )
    search = GridSearchCV(
        Pipeline([("sampler", sampler.set_params(random_state=0)), ("classifier", classifier)]),
        {f"sampler__{key}": values for key, values in grid.items()}
        | {"classifier__n_neighbors": neighbours["n_neighbors"]},
        scoring="average_precision",
        cv=RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0),
    )
    for (fit, test), (_, row) in zip(outer.split(X, Y), ours.scores.iterrows(), strict=True):
        model = make_pipeline(StandardScaler(), search).fit(X[fit], Y[fit])
        for name in ("roc_auc", "average_precision", "f1", "balanced_accuracy"):
            assert row[name] == pytest.approx(get_scorer(name)(model, X[test], Y[test]))
        assert -row["brier"] == pytest.approx(
            get_scorer("neg_brier_score")(model, X[test], Y[test])
        )


@pytest.mark.parametrize("counts", [(270, 30), (150, 70, 20)])
def test_smaller_ratios_of_rbu_come_from_one_order(counts):
    methods = {
        "shared": ("rbu", {"gamma": [1.0], "ratio": [0.4]}),
        "alone": RadialUndersampler(gamma=1.0, ratio=0.4, standardize=False),
    }
    scores = quick(*blobs(counts), methods=methods, baselines=False).scores.set_index("method")
    np.testing.assert_array_equal(scores.loc["shared", SCORES], scores.loc["alone", SCORES])


def test_the_paper_protocol_tunes_on_five_by_two_folds():
    scores = quick(methods="rbu", classifiers="nb", protocol="paper", baselines=False).scores
    assert scores["fold"].tolist() == list(range(10))
    assert scores["parameters"].str.fullmatch(r"gamma=(0.01|0.1|1.0|10.0), ratio=(.+)").all()
    assert scores["parameters"].nunique() > 1
    assert len(METHODS["bord"].paper_grid) == 3
    assert METHODS["tl"].paper_grid == {}


class Spy(LogisticRegression):
    fits: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.fits.append((np.array(X), sample_weight))
        return super().fit(X, y, sample_weight)


def test_nothing_that_is_fitted_depends_on_the_test_rows(mixed):
    X, y = mixed
    fold, other = [(np.arange(160), np.arange(160, 240))], X.copy()
    other.loc[160:, "amount"] *= 1000
    other.loc[160:, "city"] = "Elsewhere"
    other.loc[200:, "score"] = np.nan
    seen = []
    for table in (X, other):
        Spy.fits.clear()
        methods = ["herding", "rbo", ("smote", {"k_neighbors": [1, 3]})]
        quick(table, y, methods=methods, classifiers=Spy(), cv=fold)
        seen.append([rows for rows, _ in Spy.fits])
    assert len(seen[0]) > 10
    for one, same in zip(*seen, strict=True):
        np.testing.assert_array_equal(one, same)


def test_a_threshold_shares_the_plain_fit_and_scores_as_it_would_alone():
    fold = [(np.arange(200), np.arange(200, 300))]
    Spy.fits.clear()
    scores = quick(
        methods=["none", "threshold"], classifiers=Spy(), cv=fold, baselines=False
    ).scores
    assert [len(rows) for rows, _ in Spy.fits].count(200) == 1
    alone = ResampledClassifier(LogisticRegression(), cv=3, random_state=0)
    model = make_pipeline(StandardScaler(), alone).fit(X[:200], Y[:200])
    for name, scorer in {"f1": "f1", "brier": "neg_brier_score"}.items():
        assert scores[name][1] == pytest.approx(abs(get_scorer(scorer)(model, X[200:], Y[200:])))


def test_a_threshold_that_fails_leaves_the_plain_score():
    rare, common = np.flatnonzero(Y), np.flatnonzero(Y == 0)
    fold = [(np.append(rare[:1], common[:99]), np.append(rare[1:], common[99:]))]
    assert quick(methods="none", cv=fold).failures()["method"].tolist() == ["threshold"]


@pytest.mark.parametrize("counts", [(270, 30), (150, 70, 20)])
def test_boosting_is_scored_on_its_own_predictions(counts):
    X, y = blobs(counts)
    fit, test = np.arange(0, len(y), 2), np.arange(1, len(y), 2)
    options = {"methods": "weights", "classifiers": "boosting", "baselines": False}
    result = quick(X, y, cv=[(fit, test)], **options)
    model = CLASSIFIERS["boosting"].build().set_params(class_weight="balanced").fit(X[fit], y[fit])
    for name, scorer in {"mcc": "matthews_corrcoef", "roc_auc": "roc_auc_ovr"}.items():
        assert result.scores[name][0] == pytest.approx(get_scorer(scorer)(model, X[test], y[test]))


def test_groups_reach_a_search_that_splits_by_them():
    search = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=GroupKFold(2))
    options = {"classifiers": search, "groups": np.arange(300) // 3, "baselines": False, "cv": 2}
    result = quick(methods=["none", "threshold"], **options)
    assert result.failures().empty
    assert result.best_estimator().fit(X, Y).score(X, Y) > 0.7


@pytest.mark.parametrize("method", ["none", "rus"])
def test_the_best_estimator_is_calibrated_and_flags_rare_rows(method):
    X, y = blobs((2940, 60))
    model = quick(X, y, methods=method, baselines=False, cv=2).best_estimator().fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.02, rel=0.2)
    assert model[-1].threshold_ < 0.1
    assert model.predict(X)[y == 1].mean() > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_noise_scores_as_noise_and_no_resampler_is_recommended(seed):
    X, y = np.random.default_rng(seed).normal(size=(1500, 5)), np.arange(1500) % 7 == 0
    result = quick(
        X, y, methods=["ros", "smote", "rbo", "rus", "herding"], classifiers=["knn", "cart"]
    )
    assert (result.leaderboard()["roc_auc"] - 0.5).abs().max() < 0.06
    for metric in METRICS:
        assert result.by(metric).best[0] in BASELINES
    assert result.summary().startswith("No model is clearly better than chance")


def test_groups_and_time_close_their_leaks():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(200), 4)
    frame = pd.DataFrame(rng.normal(size=(200, 3))[patient]).add_prefix("x").assign(patient=patient)
    y, options = patient % 5 == 0, {"classifiers": "knn", "methods": "smote"}

    def auc(**given):
        result = quick(frame, y, **options, **given)
        assert result.failures().empty
        return result.leaderboard()["roc_auc"].max()

    assert auc(ignore="patient") < 0.62  # a patient's rows are copies, which stay together
    frame[["x0", "x1", "x2"]] += rng.normal(scale=0.01, size=(800, 3))
    assert auc(ignore="patient", alike=True) > 0.85
    assert auc(groups="patient") == auc(groups=patient, ignore="patient") < 0.62
    assert auc(time="patient") < 0.62


def test_weights_follow_their_rows_and_a_named_column_is_no_feature():
    frame = pd.DataFrame(X).add_prefix("x").assign(weight=1.0 + 4 * Y)
    Spy.fits.clear()
    result = quick(
        frame, methods=["smote"], classifiers=Spy(), sample_weight="weight", baselines=False
    )
    assert result.design["data"].left_out == {"weight": "sample weight"}
    for rows, weights in Spy.fits:
        assert (rows.shape, weights.mean()) == ((432, 4), 3)


def test_an_identifier_never_reaches_a_classifier():
    y = np.arange(300) >= 270  # sorted by class, as exports often are
    frame = pd.DataFrame({"row": np.arange(300), "x": X[:, 0]})
    result = quick(frame, y, classifiers=["cart", make_pipeline(LogisticRegression())])
    assert result.leaderboard()["roc_auc"].max() < 0.7
    assert "'row' (identifier)" in " ".join(result.summary().split())


def test_a_pipeline_gets_the_table_as_it_is(mixed, convert):
    X, y = mixed
    X = convert(X.assign(score=X["score"] + 3 * (y == "fraud"), code=[f"c{i}" for i in X.index]))
    columns = make_column_transformer((OneHotEncoder(), ["online"]), (StandardScaler(), ["score"]))
    own = {"own": make_pipeline(columns, LogisticRegression())}
    result = quick(X, y, methods=["rbu", ("smote", {"k_neighbors": [2]})], classifiers=own, cv=2)
    assert result.failures()["error"].tolist() == []
    assert result.leaderboard()["roc_auc"].min() > 0.9
    assert set(result.best_estimator().fit(X, y).predict(X)) == {"fraud", "ok"}


def test_the_rarer_label_is_positive_unless_another_is_named():
    words = np.where(Y, "fraud", "ok")
    by_number, by_word, by_ok = quick(), quick(y=words), quick(y=words, positive="ok")
    means = [
        each.leaderboard().loc[("none", "logistic"), "recall"] for each in (by_number, by_word)
    ]
    assert means[0] == pytest.approx(means[1], abs=0.1)
    assert by_ok.leaderboard().loc[("none", "logistic"), "recall"] > 0.95 > means[1]
    assert by_word.design["data"].positive == "fraud"


def test_several_classes_count_equally_or_one_is_judged():
    data = blobs((200, 60, 6))
    evenly, focused = quick(*data, methods="rbu"), quick(*data, methods="rbu", positive=2)
    assert evenly.failures().empty
    np.testing.assert_allclose(evenly.scores["recall"], evenly.scores["balanced_accuracy"])
    assert set(focused.scores["recall"]) <= {0, 0.5, 1}


def test_a_wide_sparse_matrix_is_never_made_dense():
    X = sparse.random_array((300, 100_000), density=1e-4, format="csr", rng=0)
    result = quick(X, methods="rbu", classifiers=["logistic", "nb"], cv=2, baselines=False)
    assert result.failures()["classifier"].tolist() == ["nb"]
    assert result.best == ("rbu", "logistic")


def broken(X, y, limit=0):
    if len(y) > limit:
        raise RuntimeError("out of luck")
    return X, y


def test_a_failure_is_shown_with_its_reason_and_never_wins():
    methods = {
        "broken": FunctionSampler(func=broken),
        "all bad": (FunctionSampler(func=broken), {"kw_args": [{"limit": 0}, {"limit": 1}]}),
        "half bad": (FunctionSampler(func=broken), {"kw_args": [{"limit": 0}, {"limit": 999}]}),
    }
    result = quick(methods=methods)
    assert result.failures().set_index("method")["error"].to_dict() == {
        "broken": "RuntimeError: out of luck",
        "all bad": "Every setting failed. RuntimeError: out of luck",
    }
    assert result.scores.query("method == 'broken'")[SCORES].isna().all(axis=None)
    assert result.ranks()["logistic"].nlargest(2).index.tolist() == ["broken", "all bad"]
    assert "Failed: broken with logistic, on 10 of the 10 folds. RuntimeError" in result.summary()
    nothing = quick(methods=methods["broken"], baselines=False)
    assert "Nothing can be recommended" in nothing.summary()
    with pytest.raises(ValueError, match="Nothing can be recommended"):
        nothing.best_estimator()


def test_a_resampler_wins_only_by_a_test_that_allows_for_overlap():
    result = quick(*blobs((1900, 100)), methods=["none", "rus"], baselines=False, metric="g_mean")
    by_fold = result.scores.pivot(index="fold", columns="method", values="g_mean")
    leads = by_fold["rus"] - by_fold["none"]
    statistic = leads.mean() / np.sqrt((1 / 10 + 1 / 4) * leads.var())
    row = result.leaderboard().loc["rus", "logistic"]
    assert row["p_value"] == pytest.approx(stats.t.sf(statistic, 9))
    assert row["low"] < row["mean"] < row["high"]
    assert result.best == ("rus", "logistic")
    assert "Resampling helps" in result.summary()
    assert result.by("brier").best == ("none", "logistic")
    assert "Resampling did not help" in result.by("brier").summary()


@pytest.mark.parametrize("method", ["none", "weights", "threshold", "rbu", "smote", "senn"])
def test_the_best_estimator_is_what_was_scored(method, mixed):
    X, y = mixed
    X = X.assign(
        score=X["score"] + 2 * (y == "fraud"), number=np.arange(240), day=np.arange(240) // 9
    )
    fold = [(np.arange(160), np.arange(160, 240))]
    result = quick(X, y, methods=method, baselines=False, cv=fold, time="day")
    model = result.best_estimator().fit(X[:160], y[:160])
    expected = get_scorer("roc_auc")(model, X[160:], y[160:])
    assert result.scores["roc_auc"].item() == pytest.approx(expected)


def test_many_data_sets_are_ranked_together():
    datasets = {f"set {seed}": blobs((150, 15), seed=seed) for seed in range(6)}
    datasets["own"] = Dataset(X, Y, cv=2)
    result = quick(datasets, None, methods=["none", "rus"], baselines=False, metric="recall", cv=3)
    assert result.scores.groupby("dataset", sort=False).size().tolist() == [6] * 6 + [4]
    assert result.table("logistic").shape == (7, 2)
    assert result.ranks()["logistic"].to_dict() == {"none": 2, "rus": 1}
    assert result.best == ("rus", "logistic")
    assert "over 7 data sets" in result.summary()
    assert len(result.on("own").scores) == 4


def test_curves_agree_with_the_scores():
    result = quick(*blobs((1900, 100)))
    curves, row = result.curves("rus", "logistic"), result.leaderboard().loc["rus", "logistic"]
    assert np.trapezoid(*curves["roc"][::-1]) == pytest.approx(row["roc_auc"], abs=0.01)
    area = np.trapezoid(*curves["precision_recall"][::-1])
    assert area == pytest.approx(row["average_precision"], abs=0.03)
    assert np.mean(np.subtract(*curves["calibration"])) > 0.1  # undersampling inflates them
    assert np.abs(np.subtract(*result.curves("threshold", "logistic")["calibration"])).mean() < 0.05


def test_worker_processes_give_the_same_scores(monkeypatch):
    options = {"methods": ["rbu", "smote"], "classifiers": ["logistic", "cart"], "cv": 2}
    monkeypatch.setattr(run, "_PLAINLY_LARGE", 0)
    serial, parallel = (quick(n_jobs=n, **options).scores.drop(columns="time") for n in (1, 2))
    pd.testing.assert_frame_equal(serial, parallel, check_exact=True)


def test_short_work_starts_no_workers(monkeypatch):
    monkeypatch.setattr(run, "_WORTH_WORKERS", 1e6)
    monkeypatch.setattr(run, "_WORTH_WARM_WORKERS", 1e6)
    Spy.fits.clear()
    quick(classifiers=Spy(), n_jobs=2, baselines=False)
    assert len(Spy.fits) == 10


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"methods": ["smot"]}, "Did you mean 'smote'"),
        ({"classifiers": ["forrest"]}, "Did you mean 'forest'"),
        ({"metric": "auc_roc"}, "There is no metric"),
        ({"protocol": "slow"}, "There is no protocol"),
        ({"methods": [SMOTE(), SMOTE()]}, "given twice"),
        ({"methods": [SMOTE]}, "neither a name nor an estimator"),
        ({"methods": {"none": SMOTE()}}, "name of a baseline"),
        ({"methods": ("smote", {"k": [1]})}, "Invalid parameter 'k'"),
        ({"methods": ("tl", {"ratio": [0.5]})}, "tl takes no ratio"),
        ({"methods": "weights", "classifiers": "knn", "baselines": False}, "class weights"),
        ({"methods": "guided", "classifiers": "knn", "baselines": False}, "takes sample weights"),
        ({"y": None}, "Give X and y"),
        ({"y": "outcome"}, "not a name such as"),
        ({"sample_weight": 1 - Y}, "class 1 has 30 rows, with none"),
        ({"methods": Pipeline([("a", StandardScaler()), ("b", SMOTE())])}, "part of a sampler"),
        ({"y": Y * 0}, "one class"),
        ({"y": np.append(Y[1:], 2)}, "stray label: class 2 has 1 row"),
        ({"positive": "yes"}, "positive names 'yes'"),
        ({"X": np.ones((300, 2))}, "No column is left"),
        ({"X": {"a": (X, Y), "b": (X, Y[1:])}, "y": None}, "The data set is 'b'"),
    ],
)
def test_mistakes_are_named_before_any_work(options, problem):
    with pytest.raises(ValueError, match=problem):
        quick(**options)


@pytest.mark.parametrize("method", ["none", "threshold", "smote"])
@pytest.mark.parametrize("as_columns", [True, False])
def test_the_best_estimator_fits_with_the_groups_and_weights(method, as_columns):
    rows, y = (np.repeat(each, 3, axis=0) for each in blobs((80, 20)))
    frame, groups = pd.DataFrame(rows).add_prefix("x"), np.arange(300) // 3
    beside = {"groups": groups, "sample_weight": 1.0 + 9 * y}
    options = {role: role for role in beside} if as_columns else beside
    table = frame.assign(**beside) if as_columns else frame
    tree = DecisionTreeClassifier(min_samples_leaf=10)
    common = {"methods": method, "classifiers": tree, "baselines": False, "cv": 2}
    model = quick(table, y, **common, **options).best_estimator()
    bare = quick(frame, y, **common).best_estimator()

    shares = clone(model).fit(table, y).predict_proba(table)
    assert np.array_equal(shares, bare.fit(frame, y, **beside).predict_proba(frame))
    assert not np.array_equal(shares, bare.fit(frame, y).predict_proba(frame))
    if method == "threshold":
        ungrouped = bare.fit(frame, y, beside["sample_weight"])
        assert not np.array_equal(shares, ungrouped.predict_proba(frame))
    if not as_columns:
        with pytest.raises(ValueError, match="The comparison used sample_weight"):
            model.fit(table[3:], y[3:])


def test_rows_without_weight_are_as_good_as_absent():
    kept = np.arange(300) % 4 == 0
    weighted, cut = quick(sample_weight=kept), quick(X[kept], Y[kept])
    pd.testing.assert_frame_equal(weighted.scores[SCORES], cut.scores[SCORES], atol=1e-6)
    assert weighted.design["data"].counts == cut.design["data"].counts


def test_weights_reach_a_classifier_inside_a_search_but_cannot_pass_a_sampler():
    inner = make_pipeline(StandardScaler(), LogisticRegression())
    classifiers = {
        "plain": inner,
        "search": GridSearchCV(inner, {"logisticregression__C": [1.0]}, cv=2),
        "sampled": Pipeline([("smote", SMOTE()), *inner.steps]),
    }
    result = quick(methods="none", baselines=False, classifiers=classifiers, sample_weight=1 + Y)
    assert result.table("search").equals(result.table("plain"))
    assert result.failures()["error"].item() == "A pipeline with a sampler takes no sample_weight."


def test_a_chain_of_samplers_is_a_method():
    chain = Pipeline([("up", SMOTE(sampling_strategy=0.5)), ("down", RadialUndersampler())])
    model = quick(methods=chain, baselines=False, cv=2).best_estimator()
    with config_context(transform_output="polars", enable_metadata_routing=True):
        assert model.fit(X, Y.astype(object)).predict_proba(X)[Y == 1, 1].mean() > 0.3


def test_the_summary_claims_no_more_than_was_measured():
    single = quick(cv=[(np.arange(0, 300, 2), np.arange(1, 300, 2))]).summary()
    assert "nan" not in single
    assert "single fold" in " ".join(single.split())
    assert "not known whether one helps" in " ".join(
        quick(methods=SMOTE(k_neighbors=99)).conclusion()
    )


def test_the_summary_says_why_the_top_baseline_was_passed_over():
    result = quick(methods=["none", "weights"], baselines=False, cv=2)
    for cell, outcome in result._outcomes.items():
        lead = (cell.method == "weights") * (0.12 if cell.fold else -0.1)
        outcome.scores["average_precision"] = 0.5 + lead
    assert result.best == ("none", "logistic")
    assert "class weights, 0.010, is too unsure" in result.conclusion()[2]


def test_borderline_smote_adds_nothing_in_a_fold_without_borderline_rows():
    X, y = np.r_[np.arange(40.0), 1000 + np.arange(20.0)][:, None], np.arange(60) >= 40
    scores = compare(X, y, methods="bord", classifiers="nb", cv=2).scores.set_index("method")
    assert scores["error"].isna().all()
    assert list(scores.loc["bord", "brier"]) == list(scores.loc["none", "brier"])
