"""`train` and `predict`, from files."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plain import blobs
from sklearn.metrics import roc_auc_score

import rareclass
from rareclass.cli import main


def cases(counts, seed):
    X, y = blobs(counts, width=2, seed=seed)
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "ref": [f"R{seed}-{row}" for row in range(len(y))],
            "size": (50 + 9 * X[:, 0]).round(2),
            "speed": X[:, 1].round(3),
            "branch": rng.choice(["North", "South", "East"], len(y)),
            "outcome": np.array(["ok", "fraud", "abuse"])[y],
        }
    )


TRAIN, NEW = cases((1350, 150), 0), cases((2700, 300), 1)
IS_FRAUD = NEW["outcome"] == "fraud"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    TRAIN.to_csv(folder / "train.csv", index=False)
    main(["train", f"{folder}/train.csv", "--target", "outcome", "-o", f"{folder}/saved"])
    (folder / "train.csv").unlink()  # the model must not need it
    return folder / "saved"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TRAIN.to_csv("train.csv", index=False)
    NEW.drop(columns="outcome").to_csv("new.csv", index=False)

    def run(line):
        main(line.split())
        return " ".join(capsys.readouterr().out.split())

    return run


def test_predict_writes_what_classify_writes_and_python_agrees(run, saved):
    printed = run(f"predict {saved} new.csv -o two.csv")
    run("classify train.csv --target outcome --predict new.csv -o one.csv")
    assert Path("one.csv").read_bytes() == Path("two.csv").read_bytes()
    out, model = pd.read_csv("two.csv"), rareclass.load(saved)
    frame = NEW.iloc[:, ::-1].rename(columns=str.upper)
    np.testing.assert_allclose(model.predict_proba(frame)[:, 0], out["probability"], atol=1e-6)
    assert (model.predict(frame) == out["predicted"]).all()
    assert model.classes_.tolist() == ["fraud", "ok"]
    assert roc_auc_score(IS_FRAUD, out["probability"]) > 0.8
    assert "Of 1,000 cases," in printed


@pytest.mark.parametrize(
    ("option", "measure", "wanted"),
    [
        ("--recall 0.9", lambda flagged: flagged[IS_FRAUD].mean(), 0.9),
        ("--precision 0.7", lambda flagged: IS_FRAUD[flagged].mean(), 0.7),
        ("--flag-rate 0.2", np.mean, 0.2),
    ],
)
def test_an_operating_point_holds_on_new_rows(run, option, measure, wanted):
    run(f"train train.csv --target outcome -o model {option}")
    run("predict model new.csv -o out.csv")
    found = measure(pd.read_csv("out.csv")["predicted"] == "fraud")
    assert found == pytest.approx(wanted, abs=0.08)


def test_top_flags_so_many_for_each_branch(run, saved):
    run(f"predict {saved} new.csv -o out.csv --top 20 --per BRANCH")
    out = pd.read_csv("out.csv")
    for _, rows in out.groupby("branch"):
        flagged = rows["predicted"] == "fraud"
        assert flagged.sum() == 20
        assert rows["probability"][flagged].min() >= rows["probability"][~flagged].max()


def test_several_classes_each_get_their_probability(run):
    cases((500, 100, 40), 2).to_csv("train.csv", index=False)
    run("train train.csv --target outcome -o model")
    run("predict model new.csv -o out.csv --probabilities --top 5")
    out = pd.read_csv("out.csv")
    np.testing.assert_allclose(out.filter(like="probability_").sum(axis=1), 1, atol=1e-5)
    assert out["probability"].equals(out["probability_abuse"])
    assert (out["predicted"] == "abuse").sum() == 5


def test_weights_undo_a_sample_and_are_no_feature(run):
    sample = TRAIN[(TRAIN["outcome"] == "fraud") | (TRAIN.index % 4 == 0)]
    sample = sample.assign(sample_weight=np.where(sample["outcome"] == "fraud", 1, 4))
    sample.to_csv("train.csv", index=False)
    printed = run("train train.csv --target outcome -o model --out-of-fold oof.csv")
    assert "'sample_weight' (sample weight)" in printed
    assert rareclass.load("model").predict_proba(NEW)[:, 0].mean() == pytest.approx(0.1, rel=0.2)
    held_out = pd.read_csv("oof.csv")
    assert 0.75 < roc_auc_score(held_out["outcome"] == "fraud", held_out["probability"]) < 0.98


def test_a_named_group_leaves_no_trace_in_the_file(run):
    TRAIN.assign(patient=[f"MRN{row // 5}" for row in TRAIN.index]).to_csv("train.csv", index=False)
    assert "rows with a new 'patient'" in run(
        "train train.csv --target outcome --group patient -o m"
    )
    assert b"MRN" not in zipfile.ZipFile("m").read("model.json")
    run("predict m new.csv -o out.csv")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("train train.csv --target outcome -o train.csv", "is the input file"),
        ("train train.csv --target outcome -o m --out-of-fold m", "cannot both go to"),
        ("train train.csv --target outcome -o m --recall 0.9 --threshold 0.1", "Give only one"),
        ("train train.csv --target outcome -o m --weight branch", "Weights must be numbers"),
        (
            "train train.csv --target outcome -o m --ignore size,speed --precision 0.9",
            r"precision of 90% cannot be reached. The best on held-out rows is \d+%",
        ),
        ("predict train.csv new.csv -o out.csv", "not a rareclass model"),
        ("predict {saved} new.csv -o {saved}", "is the input file"),
        ("predict {saved} new.csv -o out.csv --per branch", "--per needs --top"),
        ("predict {saved} new.csv -o out.csv --top 3 --per region", "no column 'region'"),
    ],
)
def test_mistakes_end_with_a_message_and_change_nothing(run, saved, tmp_path, line, problem):
    before = {path: path.read_bytes() for path in [saved, *tmp_path.iterdir()]}
    with pytest.raises(SystemExit, match=problem):
        run(line.format(saved=saved))
    assert {path: path.read_bytes() for path in [saved, *tmp_path.iterdir()]} == before


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda rows: rows.assign(size=np.nan), "'size'"),
        (lambda rows: rows.assign(size=rows["size"] * 100), "'size'"),
        (
            lambda rows: pd.concat(
                [rows, rows[["size", "speed"]].sum().to_frame().T.assign(ref="Total")]
            ),
            "line 3002 is a row of totals",
        ),
    ],
)
def test_a_broken_file_is_refused_unless_forced(run, saved, spoil, problem):
    spoil(NEW.drop(columns="outcome")).to_csv("new.csv", index=False)
    with pytest.raises(SystemExit, match=problem):
        run(f"predict {saved} new.csv -o out.csv")
    assert not Path("out.csv").exists()
    run(f"predict {saved} new.csv -o out.csv --force")
    assert pd.read_csv("out.csv")["probability"].notna().all()


def test_python_reports_the_same_and_scores_all_the_same(saved):
    model, spoilt = rareclass.load(saved), NEW.assign(size=NEW["size"] * 100)
    assert [(each.column, each.is_broken) for each in model.check(spoilt)] == [("size", True)]
    assert np.isfinite(model.predict_proba(spoilt)).all()
    assert not model.check(NEW)


def test_batches_of_any_size_give_one_output(run, saved):
    outputs = []
    for size in (10**6, 700):
        scan = rareclass.tables.scan_table("new.csv", batch_rows=size)
        rareclass.predict_file(rareclass.load(saved), scan, "out.csv", top=7, per="branch")
        outputs.append(Path("out.csv").read_bytes())
    assert outputs[0] == outputs[1]


def test_a_large_table_is_fitted_on_a_sample_that_stands_for_it(run, monkeypatch):
    rows = cases((29_400, 600), 3).sort_values("outcome").drop(columns="ref")
    rows.to_csv("train.csv", index=False)
    monkeypatch.setattr("rareclass.tables.memory.MOST_CELLS", 4 * 4000)
    printed = run("train train.csv --target outcome -o model --out-of-fold oof.csv")
    assert "on 30,000 rows. 2% of them are 'fraud'" in printed
    assert len(pd.read_csv("oof.csv")) == 4000
    model = rareclass.load("model")
    assert model.predict_proba(rows)[:, 0].mean() == pytest.approx(0.02, rel=0.1)
    assert not model.check(rows)
