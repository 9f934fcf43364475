import numpy as np
import pandas as pd
import pytest
from plain import blobs

from rareclass.cli import main

QUICK = "--target outcome --methods rbu,rus --classifiers logistic --jobs 1"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = blobs((360, 40))
    days = pd.Timestamp("2024-01-13") + pd.to_timedelta(np.arange(400) // 2, "D")
    frame = pd.DataFrame(X.round(4)).add_prefix("x")
    frame = frame.assign(
        patient=[f"p{each % 90}" for each in range(400)],
        seen=days.strftime("%d/%m/%Y"),
        outcome=np.where(y, "Sick", "Well"),
    )
    frame.to_csv("cases.csv", index=False)
    return frame


@pytest.fixture
def compare(capsys):
    def run(arguments):
        main(["compare", *arguments.split()])
        return " ".join(capsys.readouterr().out.split())

    return run


def scores(path="scores.csv"):
    return pd.read_csv(path).drop(columns=["time", "dataset"])


def test_it_says_what_to_use_and_writes_scores_and_a_report(compare, tmp_path):
    printed = compare(
        f"cases.csv {QUICK} --metric G-Mean --ignore x3 -o scores.csv --report r.html"
    )
    assert printed.startswith("Use logistic regression with ")
    assert "mean G-mean" in printed
    assert "The positive class is 'Sick': 40 of 400 rows" in printed
    assert "'x3' (ignored)" in printed
    assert scores()["method"].unique().tolist() == ["none", "weights", "threshold", "rbu", "rus"]
    assert "Use logistic regression" in (tmp_path / "r.html").read_text()


def test_groups_time_and_the_positive_class_are_found_in_any_letter_case(compare):
    printed = compare(f"cases.csv {QUICK} --group Patient --time SEEN --positive well")
    assert "keep each group together and test on later rows" in printed
    assert "The positive class is 'Well'" in printed


def test_other_formats_give_the_same_scores(compare, table):
    table.to_csv("euro.csv.gz", sep=";", decimal=",", index=False)
    table.to_excel("book.xlsx", index=False)
    results = []
    for name in ("cases.csv", "euro.csv.gz", "book.xlsx"):
        compare(f"{name} {QUICK} --time seen -o scores.csv")
        results.append(scores())
        pd.testing.assert_frame_equal(results[0], results[-1])


def test_several_files_and_a_name_that_looks_like_a_formula(compare, table):
    table[::-1].to_csv("=1+1.csv", index=False)
    assert "over 2 data sets" in compare(f"cases.csv =1+1.csv {QUICK} -o scores.csv")
    assert pd.read_csv("scores.csv")["dataset"].unique().tolist() == ["cases", "./=1+1"]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("", "Name a file"),
        ("cases.csv ./cases.csv", "given twice"),
        ("cases.csv -o cases.csv", "is the input file"),
        ("cases.csv --store cases.csv", "is the input file"),
        ("cases.csv --report cases.csv", "is the input file"),
        ("cases.csv -o same --store same", "cannot both go to same"),
        ("cases.csv -o scores.xlsx", "misnamed"),
        ("cases.csv -o absent/scores.csv", "does not exist"),
        ("cases.csv --group outcome", "cannot also be the group"),
        ("cases.csv --time patient", "line 2, column 'patient': it has a time that is no date"),
        ("cases.csv gaps.csv --group patient", "gaps.csv, line 7, .* missing group"),
        ("cases.csv --methods smot", "Did you mean 'smote'"),
        ("cases.csv --positive ill", "positive names 'ill'"),
    ],
)
def test_mistakes_end_with_a_message_and_change_nothing(
    compare, table, tmp_path, arguments, problem
):
    table.assign(patient=table["patient"].drop(5)).to_csv("gaps.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit, match=problem):
        compare(f"{arguments} {QUICK}")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
