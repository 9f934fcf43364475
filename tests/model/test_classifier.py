import sys

import numpy as np
import pandas as pd
import pytest
from plain import blobs
from scipy import sparse
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.utils import estimator_checks

from rareclass import LeftOutWarning, RareClassifier
from rareclass.model import training
from rareclass.model.levels import encode_levels
from rareclass.schema import type_table


def fitted(X, y, **options):
    return RareClassifier(random_state=0).fit(X, y, **options)


def auc(model, X, y):
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


def expected_failures(model):
    reasons = {"check_classifiers_train": "predict is not the largest probability"}
    for data in ("dense", "sparse"):
        check = f"check_sample_weight_equivalence_on_{data}_data"
        reasons[check] = "a sampler counts a repeated row twice, and a heavy one once"
    return reasons


@estimator_checks.parametrize_with_checks(
    [RareClassifier(n_jobs=1)], expected_failed_checks=expected_failures
)
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setattr(training, "_FIVE_FOLDS_BELOW", 0)  # the checks fit a hundred times
    monkeypatch.setattr("rareclass.model.boosted._MOST_ROUNDS", 20)
    check(estimator)


def test_every_kind_of_column_is_learned(model, new_orders):
    X, _ = new_orders
    risk = pd.Series(model.predict_proba(X)[:, 0])
    for sign in (
        X.amount.isna(),
        X.shop.str.endswith("7"),
        X.day.dt.day_of_week == 6,
        X.note.str.contains("refund refund"),
    ):
        assert risk[sign].mean() > 2 * risk[~sign].mean()


def test_probabilities_and_held_out_figures_come_true(model, orders, new_orders):
    X, y = new_orders
    risk, is_rare = model.predict_proba(X)[:, 0], y == "fraud"
    assert risk.mean() == pytest.approx(is_rare.mean(), rel=0.2)
    assert risk[risk > 0.3].mean() == pytest.approx(is_rare[risk > 0.3].mean(), abs=0.1)
    promised = roc_auc_score(orders[1] == "fraud", model.oof_probabilities_[:, 0])
    assert promised == pytest.approx(roc_auc_score(is_rare, risk), abs=0.04)


def test_threads_and_batches_change_nothing(model, orders, new_orders):
    X, other = new_orders[0], RareClassifier(random_state=0, n_jobs=2).fit(*orders)
    expected = model.predict_proba(X)
    np.testing.assert_array_equal(other.predict_proba(X), expected)
    np.testing.assert_array_equal(other.oof_probabilities_, model.oof_probabilities_)
    np.testing.assert_allclose(model.predict_proba(X[-1:]), expected[-1:], rtol=1e-12)


def test_frames_are_matched_by_name(model, new_orders, convert):
    X = new_orders[0][:200]
    shuffled = convert(X.assign(other=1.0).iloc[:, ::-1])
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(ValueError, match="no column 'shop'"):
        model.predict_proba(X.drop(columns="shop"))


def test_a_typed_table_is_as_good_as_its_frame(orders):
    X = orders[0].drop(columns="note").assign(weight=np.arange(1500) % 3 / 2)
    X.loc[1, "shop"] = "only here"
    table = type_table(X)
    of_table, of_frame = (fitted(each, orders[1], sample_weight="weight") for each in (table, X))
    np.testing.assert_array_equal(of_table.predict_proba(table), of_frame.predict_proba(X))


def test_noise_gives_nothing():
    rng, held_out = np.random.default_rng(0), []
    for _ in range(4):
        X = pd.DataFrame(rng.normal(size=(1200, 6))).add_prefix("x")
        X["wide"], X["narrow"] = (rng.integers(n, size=1200).astype(str) for n in (200, 10))
        y = np.arange(1200) % 10 == 0
        model = fitted(X, y)
        held_out.append(roc_auc_score(y, model.oof_probabilities_[:, 1]))
        assert model.oof_probabilities_[:, 1].std() < 0.03
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.04)


def test_five_rare_rows_are_enough():
    X, y = blobs((300, 5))
    new, truth = blobs((1000, 100), seed=1)
    assert auc(fitted(X + y[:, None], y), new + truth[:, None], truth) > 0.95


def test_a_ratio_of_two_columns_is_found():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(6000, 4))
    y = abs(X[:, 0] / X[:, 1] - 1) < 0.08
    risk = fitted(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1]
    assert average_precision_score(y[2000:], risk) > 0.9


def test_a_cross_of_two_categories_is_found():
    rng = np.random.default_rng(0)
    codes = rng.integers(15, size=(2, 6000))
    y = (rng.random((15, 15)) < 0.1)[*codes]
    X = pd.DataFrame(np.char.add("level", codes.T.astype(str)), columns=["a", "b"])
    assert auc(fitted(X[:3000], y[:3000]), X[3000:], y[3000:]) > 0.99


def test_several_classes_get_their_true_rates():
    X, y = blobs((1200, 240, 60))
    model, (new, _) = fitted(X, y), blobs((4000, 800, 200), seed=1)
    assert model.threshold_ is None
    np.testing.assert_allclose(model.predict_proba(new).mean(axis=0), [0.8, 0.16, 0.04], rtol=0.15)
    assert set(model.predict(new)) == {0, 1, 2}


def test_costs_move_the_threshold():
    X, y = blobs((900, 100))
    cautious, eager = (
        RareClassifier(0, **{cost: 20}).fit(X, y) for cost in ("false_alarm_cost", "miss_cost")
    )
    assert cautious.predict(X).sum() < y.sum() < eager.predict(X).sum()
    with pytest.raises(ValueError, match="metric must be one of"):
        RareClassifier(metric="luck").fit(X, y)


def test_a_column_of_weights_undoes_a_sample_and_is_no_feature():
    X, y = blobs((400, 200))
    frame = pd.DataFrame(X).add_prefix("x")
    model = fitted(frame.assign(sample_weight=np.where(y, 1.0, 10.0)), y)
    new = pd.DataFrame(blobs((4000, 200), seed=1)[0]).add_prefix("x")
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(1 / 21, rel=0.2)
    assert model.left_out_ == {"sample_weight": "ignored"}


def test_rows_of_no_weight_are_as_good_as_absent():
    X, y = blobs((300, 60))
    counts = np.arange(360) % 3 > 0
    model = fitted(X, y, sample_weight=counts)
    np.testing.assert_array_equal(
        model.predict_proba(X), fitted(X[counts], y[counts]).predict_proba(X)
    )
    np.testing.assert_array_equal(np.isnan(model.oof_probabilities_[:, 0]), ~counts)


@pytest.mark.parametrize("given", ["name", "series", "array"])
def test_groups_keep_repeated_people_from_flattering_the_model(given):
    rng, person = np.random.default_rng(0), np.arange(200).repeat(5)
    X = pd.DataFrame(rng.normal(size=(200, 3))[person]).add_prefix("x")
    X["person"], y = np.char.add("p", person.astype(str)), person % 4 == 0
    groups = {"name": "person", "series": X.person, "array": person}[given]
    model = fitted(X, y, groups=groups)
    assert roc_auc_score(y, model.oof_probabilities_[:, 1]) < 0.62
    assert model.left_out_ == {"person": "ignored"}


def test_with_time_no_fold_learns_from_the_future():
    rng, week = np.random.default_rng(0), np.arange(40).repeat(30)
    y = rng.random(1200) < np.where(rng.random(40) < 0.3, 0.5, 0.01)[week]
    X = pd.DataFrame({"week": week, "noise": rng.normal(size=1200)})
    held_out = fitted(X, y, time="week").oof_probabilities_[:, 1]
    is_tested = ~np.isnan(held_out)
    assert week[~is_tested].max() < week[is_tested].min()
    assert roc_auc_score(y[is_tested], held_out[is_tested]) < 0.7
    assert roc_auc_score(y, fitted(X, y).oof_probabilities_[:, 1]) > 0.8


def test_columns_that_are_left_out_are_named():
    X, y = blobs()
    frame = pd.DataFrame(X).add_prefix("x").assign(order_id=np.arange(200), same=1)
    with pytest.warns(LeftOutWarning, match="order_id"):
        model = RareClassifier(ignore=["x0"]).fit(frame, y)
    assert model.left_out_ == {"x0": "ignored", "order_id": "identifier", "same": "constant"}
    with pytest.raises(ValueError, match=r"No column is left.*'same' \(constant\)"):
        fitted(frame[["same"]], y)
    with pytest.raises(ValueError, match="groups names 'x9'"):
        fitted(frame, y, groups="x9")


def test_extreme_and_empty_columns_do_no_harm():
    X, y = blobs((300, 60))
    odd = np.column_stack([X[:, 0] * 1e307, X[:, 1] * 1e-300, np.where(y, np.nan, 1), X[:, 2]])
    odd[5:, 3] = np.nan
    assert auc(fitted(odd, y), odd, y) == pytest.approx(1)


@pytest.mark.parametrize(
    ("shape", "message"), [((10, 10_001), "10,001 columns"), ((50_000, 5000), "once dense")]
)
def test_a_matrix_that_is_too_large_is_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        fitted(sparse.eye_array(*shape, format="csr"), np.arange(shape[0]) % 2)


def test_a_missing_lightgbm_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(ImportError, match="pip install lightgbm"):
        fitted(*blobs())


def test_a_sampled_rows_weight_does_not_give_its_label_away():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=12_000), "shop": rng.integers(2500, size=12_000)})
    y, X = rng.random(12_000) < 0.2, X.astype({"shop": "category"})
    model = RareClassifier(0).fit(X, y, np.where(y, 1, 300))
    codes = X["shop"].cat.codes.to_numpy(np.int64)
    weights, blocks = np.where(y, 1.0, 300), np.arange(12_000) % 5
    _, (_, counts) = encode_levels(codes, 2500, y - 0.001, weights, blocks)
    assert roc_auc_score(y, counts) == pytest.approx(0.5, abs=0.03)
    new = X.assign(shop=rng.permutation(X["shop"]))
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(0.2 / 240.2, rel=0.1)
