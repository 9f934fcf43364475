"""The options for reading files, in every command."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rareclass.cli import main

CLASSIFY = "classify in.csv --predict new.csv --classifier logistic -o out.csv"


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbers = np.random.default_rng(0).normal(size=(120, 3)).round(2)
    labels = np.where(np.arange(120) % 5 == 0, "fraud", "ok")
    return pd.DataFrame(numbers, columns=["u", "v", "w"]).assign(y=labels)


@pytest.fixture
def run(capfd):
    def run(line):
        main(shlex.split(line))
        return capfd.readouterr()

    return run


def test_the_suggested_command_repeats_no_header(frame, run):
    frame.to_csv("in.csv", index=False, header=False)
    printed = run("diagnose in.csv --target 'column 4' --no-header --ignore 'column 1,column 2'")
    options = "--target 'column 4' --ignore 'column 1' --ignore 'column 2' --no-header"
    assert f"rareclass compare in.csv {options}" in printed.out


def test_new_rows_without_a_header_must_line_up(frame, run):
    frame.to_csv("in.csv", index=False, header=False)
    frame[:5].drop(columns="y").to_csv("new.csv", index=False, header=False)
    run(f"{CLASSIFY} --no-header --target 'column 4'")
    assert pd.read_csv("out.csv", header=None).shape == (5, 5)
    frame[["y", "u", "v", "w"]].to_csv("in.csv", index=False, header=False)
    with pytest.raises(SystemExit, match="match by position"):
        run(f"{CLASSIFY} --no-header --target 'column 1' --ignore 'column 4'")


def test_codes_above_the_header_of_new_rows(frame, run):
    Path("in.csv").write_text("X1,X2,X3,X4\n" + frame.to_csv(index=False))
    Path("new.csv").write_text("X1,X2,X3\n" + frame[:5].drop(columns="y").to_csv(index=False))
    run(f"{CLASSIFY} --target y")
    assert Path("out.csv").read_text().startswith("X1,X2,X3\nu,v,w,predicted,probability\n")


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="needs /dev/stdout")
def test_a_report_on_standard_output_is_not_followed_by_the_summary(frame, run):
    frame.to_csv("in.csv", index=False)
    printed = run("diagnose in.csv --target y --report /dev/stdout")
    assert printed.out.rstrip().endswith("</html>")
    assert "Wrote the report" in printed.err
    with pytest.raises(SystemExit, match="not an ordinary file"):
        run("compare in.csv --target y --store /dev/stdout")
