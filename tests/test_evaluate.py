import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from rareclass import evaluate
from rareclass.evaluation.intervals import Estimate, Scored
from rareclass.evaluation.performance import net_benefits
from rareclass.validation.conclusions import against_promise


def honest(n_rows=4000, seed=0, intercept=-3):
    rng = np.random.default_rng(seed)
    risks = expit(rng.normal(intercept, 1.5, n_rows))
    return (rng.random(n_rows) < risks).astype(int), risks


def values(found):
    return {name: each.value for name, each in found.metrics.items()}


@pytest.mark.parametrize(("n_rows", "is_weighted"), [(4000, False), (4000, True), (210_000, False)])
def test_figures_are_scikit_learns(n_rows, is_weighted):
    y, risks = honest(n_rows)
    scores = expit(1.4 * logit(risks) + 0.5)
    weights = np.random.default_rng(1).exponential(size=n_rows) if is_weighted else None
    found = values(evaluate(y, scores, threshold=0.2, sample_weight=weights))
    flags, given = scores >= 0.2, {"sample_weight": weights}
    (_, alarms), (misses, hits) = metrics.confusion_matrix(y, flags, normalize="all", **given)
    line = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-9)
    shifted = expit(logit(scores) + found.pop("calibration_intercept"))
    assert np.average(shifted, weights=weights) == pytest.approx(hits + misses)
    assert found == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(y, scores, **given),
            "average_precision": metrics.average_precision_score(y, scores, **given),
            "rate": hits + misses,
            "flag_rate": hits + alarms,
            "sensitivity": metrics.recall_score(y, flags, **given),
            "specificity": metrics.recall_score(y, flags, pos_label=0, **given),
            "ppv": metrics.precision_score(y, flags, **given),
            "npv": metrics.precision_score(y, flags, pos_label=0, **given),
            "lift": hits / (hits + alarms) / (hits + misses),
            "net_benefit": hits - alarms / 4,
            "brier": metrics.brier_score_loss(y, scores, **given),
            "calibration_slope": line.fit(logit(scores)[:, None], y, weights).coef_.item(),
        },
        rel=1e-5,
    )


def test_intervals_hold_the_true_values_and_are_no_wider_than_need_be():
    truth = values(evaluate(*honest(400_000, 999), threshold=0.1))
    runs = [evaluate(*honest(1000, seed), threshold=0.1).metrics for seed in range(150)]
    for name, true in truth.items():
        value, low, high = np.transpose([each[name] for each in runs])
        assert np.mean((low <= true) & (true <= high)) > 0.88, name
        assert np.mean(high - low) < 1.3 * 3.92 * value.std(), name


def test_the_decision_curve_passes_through_the_net_benefit():
    y, risks = honest()
    curve = net_benefits(Scored(y == 1, risks, np.ones(len(y))), np.array([0, 0.2]))
    assert curve == pytest.approx(
        [y.mean(), values(evaluate(y, risks, threshold=0.2))["net_benefit"]]
    )


@pytest.mark.parametrize(
    ("slope", "shift", "says"),
    [(1, 0, "no clear miscalibration"), (1, 1, "are too high"), (2, 2, "too extreme")],
)
def test_calibration_in_words(slope, shift, says):
    y, risks = honest()
    assert says in " ".join(evaluate(y, expit(slope * logit(risks) + shift)).overview())


def test_other_scores_get_no_calibration_and_a_stated_threshold():
    y, risks = honest()
    found = evaluate(y, 100 * risks)
    assert not {"brier", "calibration_slope", "net_benefit"} & set(found.metrics)
    assert "not probabilities" in " ".join(found.overview())
    assert values(found)["flag_rate"] == pytest.approx(y.mean(), abs=1e-3)
    assert evaluate(y, risks).threshold == pytest.approx(y.mean(), abs=0.005)
    assert "score lower" in evaluate(y, -risks).problems()[0]


def test_rows_without_a_score_are_skipped_and_counted():
    y, risks = honest()
    found = evaluate(y, pd.Series(risks, dtype="Float64").mask(np.arange(4000) < 500))
    assert (found.n_rows, found.n_skipped) == (3500, 500)
    assert found.metrics == evaluate(y[500:], risks[500:]).metrics


@pytest.mark.parametrize(
    "scores", [[0.5] * 40, [0, 1] * 20, [0.0] * 32 + [0.5] * 4 + [1.0] * 4, np.linspace(0, 1, 40)]
)
def test_constant_certain_or_perfect_scores_give_valid_json_and_a_page(scores):
    y = [0] * 34 + [1] * 6
    found = evaluate(y, scores, by=range(40))
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert data["metrics"]["roc_auc"]["value"] == pytest.approx(metrics.roc_auc_score(y, scores))
    assert ">nan" not in found.to_html()


def test_each_subgroup_is_judged_alone_and_a_poor_one_is_named():
    y, risks = honest()
    site = np.array(["site 2", "site 10"], dtype=object)[np.arange(4000) % 2]
    risks[1::2] = np.random.default_rng(1).permutation(risks[1::2])
    site[np.flatnonzero(y == 0)[:3]] = None
    found = evaluate(y, risks, by=site, threshold=0.1)
    assert list(found.subgroups) == ["site 2", "site 10", "(missing)"]
    own = site == "site 2"
    assert found.subgroups["site 2"].metrics == evaluate(y[own], risks[own], threshold=0.1).metrics
    assert "more than luck" in found.overview()[-1]
    lone = found.to_dict()["subgroups"][-1]
    assert lone["is_rough"]
    assert lone["metrics"]["sensitivity"] == {"value": None, "low": None, "high": None}
    assert lone["metrics"]["brier"]["high"] > 0.3


@pytest.mark.parametrize(
    ("by", "first", "count"),
    [
        (pd.date_range("2024-01-01", "2024-12-31", 4000), "2024-01", 12),
        (pd.date_range("2024-01-01", "2026-12-31", 4000).strftime("%d.%m.%Y"), "2024 Q1", 12),
        (pd.date_range("2024-01-01", periods=4000, freq="min", tz="UTC"), "2024-01-01", 3),
        (np.arange(4000) % 100, "0 to 19", 5),
        (pd.Series(np.arange(4000) % 30, name="site"), "0", 30),
        (1994.0 + np.arange(4000) % 3, "1994", 3),
        ([f"p{each % 300}" for each in range(4000)], "p0", 201),
    ],
)
def test_dates_make_periods_and_measurements_make_bands(by, first, count):
    y, risks = honest()
    parts = evaluate(y, 10 * risks, by=by).subgroups
    assert (next(iter(parts)), len(parts)) == (first, count)
    assert sum(each.n_rows for each in parts.values()) == 4000


def test_groups_widen_every_interval_of_repeated_rows():
    y, risks = (np.tile(each, 4) for each in honest(1000))
    plain, grouped = (evaluate(y, risks, groups=each) for each in (None, np.arange(4000) % 1000))
    for name, (_, low, high) in plain.metrics.items():
        assert np.ptp(grouped.metrics[name]) == pytest.approx(2 * (high - low), rel=0.1), name


def test_any_classifier_with_several_classes_and_labels_as_text():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"u": rng.normal(size=900), "v": rng.integers(2, size=900)})
    y = np.digitize(X.u + rng.normal(size=900), [0, 1.8])
    model = LogisticRegression().fit(X, y)
    found = evaluate(y.astype(str), model=model, X=X, by="v")
    shares = model.predict_proba(X)
    assert (found.positive, list(found.subgroups)) == (2, ["0", "1"])
    assert values(found)["roc_auc"] == pytest.approx(metrics.roc_auc_score(y == 2, shares[:, 2]))
    assert found.metrics == evaluate(y, shares, predicted=model.predict(X)).metrics
    assert evaluate(y, model=model, X=X, positive="1").n_positive == np.sum(y == 1)


def test_a_tiny_rate_can_be_read():
    y = np.arange(300_000) < 3
    summary = evaluate(y, np.where(y, 0.5, 1e-6), threshold=0.9).summary()
    assert "0.0010%" in summary
    assert "99.9990%" in summary


def test_a_promise_is_broken_only_beyond_both_margins():
    promised = Estimate(0.8, 0.77, 0.83)
    assert against_promise("roc_auc", Estimate(0.76, 0.72, 0.8), promised) == "as promised"
    assert against_promise("roc_auc", Estimate(0.74, 0.7, 0.78), promised) == "worse"
    assert against_promise("brier", Estimate(0.74, 0.7, 0.78), promised) == "better"


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"scores": None}, "either scores"),
        ({"scores": [1, 2]}, "needs one score"),
        ({"scores": list("abcd")}, "must be numbers"),
        ({"scores": [1, np.inf, 2, 3]}, "infinite"),
        ({"scores": [np.nan] * 4}, "No row has a score"),
        ({"scores": [1, 2, 3, np.nan]}, "Two classes"),
        ({"threshold": 50}, "outside 0 to 1"),
        ({"threshold": np.nan}, "finite"),
        ({"positive": "yes!"}, "not among the labels"),
        ({"by": [1]}, "one value for each"),
        ({"by": "site"}, "no X"),
        ({"predicted": list("abab")}, "not the labels"),
    ],
)
def test_bad_input_is_named(given, says):
    with pytest.raises(ValueError, match=says):
        evaluate([0, 0, 0, 1], **{"scores": [0.1, 0.2, 0.3, 0.4]} | given)
