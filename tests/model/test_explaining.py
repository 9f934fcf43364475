"""Contributions of the user's own columns, reasons in files, and the report."""

import re
from base64 import b64decode
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import rareclass
from rareclass import RareClassifier
from rareclass.cli import main
from rareclass.report.training import _bands
from rareclass.tables import TableError, scan_table
from rareclass.trees.binned import Trees
from rareclass.trees.lightgbm_text import read_trees
from rareclass.workflows.predicting import predict_file
from rareclass.workflows.training import train_file

pytestmark = pytest.mark.filterwarnings("ignore::rareclass.LeftOutWarning")


def table(n=2500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "ref": [f"R{row}" for row in range(n)],
            "amount": np.where(rng.random(n) < 0.05, np.nan, rng.normal(size=n).round(2)),
            "=plan": rng.choice(["basic", "plus", "<b>pro</b>"], n),
            "noise": rng.normal(size=n).round(2),
            "at": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(10**5, size=n), "min"),
        },
        index=range(100, 100 + n),
    )
    margins = 2 * X["amount"].fillna(0) + 3 * (X["=plan"] == "plus") + 3 * (X["at"].dt.hour < 4) - 5
    return X, (rng.random(n) < expit(margins)).to_numpy()


X, IS_RARE = table()


def test_contributions_add_up_and_go_to_the_columns_that_tell(tmp_path):
    model = RareClassifier(0).fit(X, np.where(IS_RARE, "fraud", "ok"))
    parts = model.explain(X)
    assert (parts.columns.tolist(), parts.index[0]) == ([*X, "(baseline)"], 100)
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(X)[:, 0]), atol=1e-7)
    assert not parts["ref"].any()
    assert parts["noise"].std() < 0.25 * parts["amount"].std()
    assert parts["=plan"][X["=plan"] == "plus"].min() > 0
    assert parts["at"][X["at"].dt.hour < 4].mean() > 1
    assert min(model.importances_[name] for name in ("amount", "=plan", "at")) > 0.2
    pd.testing.assert_frame_equal(model.explain(X, "ok"), -parts + 0.0)
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(rareclass.load(tmp_path / "model").explain(X), parts)


def test_they_add_up_for_each_of_several_classes_and_for_text():
    notes = [f"call {n} about a {'refund' if rare else 'parcel'}" for n, rare in enumerate(IS_RARE)]
    rows, y = X.assign(note=notes)[:800], (IS_RARE * 1 + (X["noise"] > 1))[:800]
    model = RareClassifier(0).fit(rows, y)
    for code, shares in enumerate(model.predict_proba(rows).T):
        np.testing.assert_allclose(model.explain(rows, code).sum(axis=1), logit(shares), atol=1e-6)
    assert model.importances_["note"] > 0.1


def test_each_step_down_a_tree_is_credited_to_its_feature():
    small = np.array([5, 9, 0, 0, 0], np.uint8), np.array([1, 0, 0, 0, 0], np.uint8)
    nodes = np.array([0, 1, 0, 0, 0]), *small, np.array([1, 3, 2, 3, 4])
    trees = Trees(np.array([0, 5]), *nodes, np.array([1.0, 0.5, 4, -1, 2]))
    base, credits = trees.credits(np.array([[3, 3, 8, 0], [2, 20, 2, 2]], np.uint8))
    assert (base, credits.tolist()) == (1, [[-0.5, -1.5], [-0.5, 1.5], [3, 0], [3, 0]])


def slow_credits(booster, rows):
    """Saabas's attribution, one row at a time, on LightGBM's own description of its trees."""
    credits = np.zeros(rows.shape)
    for tree in booster.dump_model()["tree_info"]:
        for row, own in zip(rows, credits, strict=True):
            node = tree["tree_structure"]
            while "split_feature" in node:
                value = row[node["split_feature"]]
                goes_left = node["default_left"] if np.isnan(value) else value <= node["threshold"]
                child = node["left_child" if goes_left else "right_child"]
                reached = child.get("leaf_value", child.get("internal_value"))
                own[node["split_feature"]] += reached - node["internal_value"]
                node = child
    return credits


def test_the_kernel_agrees_with_a_plain_walk_down_lightgbms_trees():
    rng = np.random.default_rng(0)
    bins = rng.integers(12, size=(1500, 4), dtype=np.uint8)  # more rows than one batch
    rows = np.where(bins == 0, np.nan, bins)
    y = rng.random(len(rows)) < expit((bins[:, 0] - 6.0) * (bins[:, 1] - 4.0) / 8)
    options = {"objective": "binary", "num_leaves": 8, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(options, lightgbm.Dataset(rows, y), 6)
    base, credits = read_trees(booster.model_to_string()).credits(bins.T)
    # The text format rounds the values of inner nodes.
    np.testing.assert_allclose(credits, slow_credits(booster, rows), atol=1e-4)
    np.testing.assert_allclose(base + credits.sum(axis=1), booster.predict(rows, raw_score=True))


def test_each_row_is_explained_by_its_own_fit_in_any_batch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    people = np.arange(900) // 6
    rows = pd.DataFrame({"patient": [f"P{each}" for each in people]})
    rows["height"], rows["dose"] = rng.normal(size=150)[people], rng.normal(size=900)
    is_ill = rng.random(900) < expit(8 * (rng.random(150) < 0.2)[people] + rows["dose"] - 5)
    rows.assign(y=is_ill * 1).to_csv("rows.csv", index=False)
    main(["train", "rows.csv", "--target=y", "-o", "model"])
    rows.loc[::3, "patient"] = "new " + rows["patient"]
    model, new = rareclass.load("model"), rows[::-1]
    assert len(list(model.parts(new))) == 2
    parts = model.explain(new)
    assert parts.index.equals(new.index)
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(new)[:, 1]), atol=1e-7)

    new.to_csv("new.csv", index=False)
    predict_file(model, scan_table("new.csv", batch_rows=101), "out.csv", reasons=1)
    named = pd.read_csv("out.csv")["reason_1"].str.split(" = ").str[0].fillna("")
    parts = parts.iloc[:, :-1]
    assert named.tolist() == parts.idxmax(axis=1).where(parts.max(axis=1) > 0, "").tolist()


@pytest.mark.parametrize("report", ["rows.csv", "model", "absent/page.html"])
def test_a_bad_path_for_the_report_is_refused_before_fitting(tmp_path, monkeypatch, report):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(RareClassifier, "fit", lambda *_, **__: pytest.fail("It was fitted."))
    X.assign(y=IS_RARE * 1).to_csv("rows.csv", index=False)
    with pytest.raises((TableError, OSError), match=Path(report).parts[0]):
        train_file(scan_table("rows.csv"), "model", target="y", report=report)
    assert [each.name for each in tmp_path.iterdir()] == ["rows.csv"]


def test_reasons_and_the_report_keep_users_text_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=IS_RARE * 1).to_csv("rows.csv", index=False)
    main(["train", "rows.csv", "--target=y", "-o", "model", "--report", "page.html"])
    main(["predict", "model", "rows.csv", "-o", "out.csv", "--reasons", "2", "--top", "30"])
    flagged = pd.read_csv("out.csv").query("predicted == 1")
    assert len(flagged) == 30
    for _, row in flagged.iterrows():
        told = {"'=plan' = plus", f"amount = {row['amount']}", f"at = {row['at']}"}
        assert {row["reason_1"], row["reason_2"]} <= told
    page = (tmp_path / "page.html").read_text()
    assert "<b>pro" not in page
    images = [b64decode(each).decode() for each in re.findall(r"svg\+xml;base64,([^\"]+)", page)]
    assert len(images) == 9
    (by_plan,) = [each for each in images if "&lt;b&gt;pro" in each]
    assert f">{(X['=plan'] == 'plus').sum()} rows<" in by_plan
    assert ">=plan<" in by_plan


def test_levels_may_have_the_names_of_the_reports_own_bands():
    cells = pd.Series(["(others)", "(others)", "(empty)", None, "a"], dtype=object)
    assert list(_bands(cells)) == ["(others)", "(others)", "(empty)", "(empty)", "a"]
