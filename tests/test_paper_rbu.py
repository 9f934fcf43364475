"""The RBU paper's script, on a few of its smallest sets."""

import importlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from imblearn.under_sampling import RandomUnderSampler

from rareclass import stored_scores
from rareclass.datasets import load_keel

SETS = ["glass4", "glass2", "ecoli3"]


@pytest.fixture
def rbu(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "papers")
    return importlib.import_module("rbu")


def test_the_authors_ratio_is_imbalanced_learns_own_float(rbu):
    X, y = np.zeros((1050, 1)), np.arange(1050) // 1000
    ours, theirs = (
        np.bincount(RandomUnderSampler(sampling_strategy=each).fit_resample(X, y)[1]).tolist()
        for each in (rbu.study.AuthorsRatio(0.5), 0.525)
    )
    assert ours == theirs == [95, 50]


def test_marks_say_who_is_ahead(rbu):
    table = pd.DataFrame({"low": [0.1] * 20, "rbu": 0.5, "high": 0.9})
    marks = rbu.tables.rank_table({("NB", "AUC"): table}, "rbu").loc["NB", "AUC"]
    assert marks["rbu_significantly"].to_dict() == {"low": "better", "rbu": "", "high": "worse"}


@pytest.mark.filterwarnings("ignore:An input array is constant")
def test_every_part_runs_on_given_folds(rbu, tmp_path, monkeypatch):
    names = [*SETS, "glass-0-1-4-6_vs_2"]
    halves = {
        name: ["".join(str(row % 2) for row in range(len(load_keel(name)[1])))] for name in names
    }
    (tmp_path / "folds.json").write_text(json.dumps(halves))
    monkeypatch.setattr(rbu.study, "GAMMAS", [0.1, 1.0])
    monkeypatch.setattr(rbu.study, "RATIOS", [0.0, 1.0])
    given = {"--folds": "folds.json", "--store": "study.sqlite", "--output": "out"}
    options = [f"{option}={tmp_path / name}" for option, name in given.items()]
    rbu.main([*options, "--rows", "320", "--methods", "rus", "tl", "--sets", *names])

    made = {path.name for path in (tmp_path / "out").iterdir()}
    committed = {path.name for path in (rbu.ROOT / "docs/results/rbu").iterdir()}
    assert made == committed - {"agreement.csv"}
    assert set(stored_scores(tmp_path / "study.sqlite")["fold"]) == {0, 1}
    ranks = pd.read_csv(tmp_path / "out/table2.csv").groupby(["classifier", "metric"])["mean_rank"]
    np.testing.assert_allclose(ranks.sum(), [6] * 20, atol=1e-3)
    recall = pd.read_csv(tmp_path / "out/sweeps.csv").query("parameter == 'ratio'")
    assert recall.groupby("value")["Recall"].mean().is_monotonic_increasing
