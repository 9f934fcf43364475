"""The worked examples run as their pages show them, and bear out what the pages say."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

from rareclass.cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e-\d+)?%?")


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Run a page's blocks in order, in an empty folder. Returns the names that they define."""
    monkeypatch.chdir(tmp_path)

    def run_command(line):
        program, *words = shlex.split(line)
        if program == "rareclass":
            main(words)
        else:
            assert program == "python"
            monkeypatch.setattr(sys, "argv", words)
            runpy.run_path(str(ROOT / words[0]), run_name="__main__")

    def run_page(name):
        names = {}
        for language, code in BLOCK.findall((ROOT / "docs/examples" / name).read_text("utf-8")):
            if language == "text":
                assert_printed(code, capsys.readouterr().out)
            elif language == "python":
                exec(code, names)
            else:
                for line in code.splitlines():
                    run_command(line)
        return names

    return run_page


def assert_printed(quoted, printed):
    """Figures may move a little with the libraries' versions, but words may not."""
    by_words = [(words_of(line), numbers_of(line)) for line in printed.splitlines()]
    for line in quoted.splitlines():
        expected = (words_of(line), pytest.approx(numbers_of(line), rel=0.1, abs=0.06))
        assert expected in by_words, f"The page quotes\n{line}\nbut the code prints\n{printed}"


def words_of(line):
    return NUMBER.sub("#", line).split()


def numbers_of(line):
    return [
        float(each.rstrip("%").replace(",", "")) / (100 if each.endswith("%") else 1)
        for each in NUMBER.findall(line)
    ]


def test_a_quoted_line_must_have_been_printed():
    assert_printed("Recall 90%", "Title\n  Recall   91%")
    for wrong in "Recall 60%", "Precision 90%":
        with pytest.raises(AssertionError):
            assert_printed(wrong, "Recall 90%")


def test_the_review_budget_finds_twice_the_cases_of_a_random_pick(follow):
    names = follow("fraud.md")
    checked, reviewed = names["checked"], names["reviewed"]
    assert (len(pd.read_csv("loans.csv")), len(checked), len(reviewed)) == (600, 400, 40)
    assert (checked["outcome"] == "bad").sum() == 120
    assert (reviewed["outcome"] == "bad").sum() >= 24
    assert reviewed["probability"].min() >= checked.drop(reviewed.index)["probability"].max()
    assert reviewed["reason_1"].notna().all()
    assert not checked["reason_1"].str.contains("status_and_sex|foreign_worker", na=False).any()
    assert Path("loans.html").stat().st_size


def test_the_clinical_model_is_sensitive_and_calibrated(follow):
    names = follow("clinical.md")
    validation = names["validation"]
    metrics = validation.metrics
    assert validation.n_positive == 56
    assert metrics["sensitivity"].low < 0.9 <= metrics["sensitivity"].value
    assert metrics["calibration_slope"].low < 1 < metrics["calibration_slope"].high
    assert metrics["calibration_intercept"].low < 0 < metrics["calibration_intercept"].high
    rough = [
        (each.n_rows, each.n_positive) for each in validation.subgroups.values() if each.is_rough
    ]
    assert rough == [(24, 1)]
    assert validation.subgroups["M"].metrics["calibration_slope"].value > 1
    alone, with_model = (names[name].metrics["roc_auc"] for name in ("alone", "with_model"))
    assert alone.low < with_model.value < alone.high
    assert Path("validation.html").stat().st_size


def test_resampling_helps_the_tree_by_one_metric_only(follow):
    names = follow("resamplers.md")
    result, pairs = names["result"], names["pairs"]
    resamplers = ["rus", "herding", "rbu", "smote"]
    assert result.failures().empty
    assert result.best == ("herding", "cart")
    assert (result.leaderboard().loc[resamplers, "p_value"] < 0.05).all()
    assert pairs["none", "herding"] < 0.05
    assert min(pairs["rus", "herding"], pairs["herding", "rbu"], pairs["herding", "smote"]) > 0.05
    assert result.by("average_precision").best == ("none", "cart")
    assert Path("ranks.png").stat().st_size
