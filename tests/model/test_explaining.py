"""Contributions of the user's own columns, reasons in files, and the report."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import rareclass
from rareclass import RareClassifier
from rareclass.cli import main
from rareclass.model.trees import Trees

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
    assert page.count("data:image/svg") == 9
