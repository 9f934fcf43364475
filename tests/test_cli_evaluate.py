import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from rareclass import RareClassifier
from rareclass.cli import main


def patients(n_rows, seed):
    rng = np.random.default_rng(seed)
    marker = rng.normal(50, 10, n_rows).round(1)
    risk = expit((marker - 65) / 5).round(5)
    site = rng.choice(["north", "<b>$x$</b>"], n_rows)
    ill = np.where(rng.random(n_rows) < risk, "yes", "no")
    return pd.DataFrame({"site": site, "marker": marker, "risk": risk, "ill": ill})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    patients(600, 0).drop(columns="risk").to_csv(folder / "old.csv", index=False)
    main(["train", f"{folder}/old.csv", "--target=ill", f"--output={folder}/m.model", "--jobs=1"])
    return f"{folder}/m.model"


@pytest.fixture
def new():
    return patients(800, 1)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def evaluate_frame(frame, *options, **saving):
        frame.to_csv("new.csv", index=False, **saving)
        capsys.readouterr()
        main(["evaluate", "new.csv", "--target", "ill", *options])
        text = capsys.readouterr().out
        return json.loads(text) if "--json" in options else text

    return evaluate_frame


def test_a_column_of_scores_with_weights_and_gaps(run, new):
    new["sample_weight"] = 1 + np.arange(800) % 3
    gappy = new.assign(risk=new.risk.mask(new.index < 50))
    found = run(gappy, "--score", "Risk", "--json", sep=";", decimal=",")
    kept = new[50:]
    expected = roc_auc_score(kept.ill, kept.risk, sample_weight=kept.sample_weight)
    auc = found["metrics"]["roc_auc"]
    assert auc["low"] < auc["value"] == pytest.approx(expected)
    assert (found["n_skipped"], found["positive"]) == (50, "yes")


def test_percentages_are_probabilities(run, new):
    plain = run(new, "--score=risk", "--json")
    shown = run(new.assign(risk=new.risk.map("{:.3%}".format)), "--score=risk", "--json")
    assert shown["metrics"]["brier"] == pytest.approx(plain["metrics"]["brier"])


def test_a_model_is_set_beside_its_promise_and_its_predictions(model, run, new):
    direct = run(new, "--model", model, "--json")
    assert set(direct["promised"]) == {
        "roc_auc",
        "average_precision",
        "sensitivity",
        "ppv",
        "brier",
    }
    assert direct["findings"] == []
    main(["predict", model, "new.csv", "-o", "scored.csv"])
    written = run(pd.read_csv("scored.csv"), "--score=probability", "--json")
    assert written["threshold_source"] == "predicted"
    assert written["metrics"]["ppv"] == direct["metrics"]["ppv"]
    assert run(pd.read_csv("scored.csv"), "--score=risk", "--json")["threshold_source"] == "rate"
    assert "ppv" not in run(new, "--model", model, "--threshold=0.5", "--json")["promised"]


def test_a_broken_column_is_named_beside_the_broken_promise(model, run, new):
    text = " ".join(run(new.assign(marker=new.marker / 100), "--model", model).split())
    assert "does worse than training promised" in text
    assert "Check first ----------- * Column 'marker' seems to be in other units" in text


def test_a_model_from_python_with_boolean_classes(run, new):
    old = patients(300, 0)
    RareClassifier(0, 1).fit(old[["marker"]], old.ill == "yes").save("python.model")
    found = run(new, "--model=python.model", "--json")
    assert (found["n_positive"], found["promised"]) == ((new.ill == "yes").sum(), {})


def test_the_report_has_its_conclusion_first_and_keeps_text_as_text(run, new):
    run(new, "--score=risk", "--by=site", "--report=page.html")
    page = Path("page.html").read_text("utf-8")
    assert page.index("ROC AUC is") < page.index("<table") < page.index("<img")
    assert page.count("<img") == 6
    assert "&lt;b&gt;$x$" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("options", "cell", "says"),
    [
        ([], None, "either --model"),
        (["--score=risk", "--model=m"], None, "either --model"),
        (["--score=rsik"], None, "Did you mean 'risk'"),
        (["--score=ill"], None, "cannot also be the score"),
        (["--score=site"], None, "line 2, column 'site'.* is not a number"),
        (["--score=risk"], ("risk", "high"), "line 7, column 'risk'"),
        (["--score=risk"], ("ill", None), "line 7, column 'ill'"),
        (["--score=risk", "--weight=marker"], ("marker", -1), "line 7, column 'marker'"),
        (["--score=risk", "--group=site"], ("site", None), "line 7, column 'site'"),
        (["--model=absent.model"], None, "Cannot read"),
        (["--score=risk", "--report=new.csv"], None, "new.csv"),
    ],
)
def test_bad_input_is_named(run, new, options, cell, says):
    if cell:
        new = new.astype(object)
        new.loc[5, cell[0]] = cell[1]
    with pytest.raises(SystemExit, match=says):
        run(new, *options)
    assert [each.name for each in Path().iterdir()] == ["new.csv"]
    assert len(pd.read_csv("new.csv")) == 800
