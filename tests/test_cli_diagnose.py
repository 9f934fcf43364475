import json
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rareclass import diagnose
from rareclass.cli import main

EXAMPLE = Path(__file__).parents[1] / "examples" / "make_claims.py"


@pytest.fixture
def claims():
    return runpy.run_path(str(EXAMPLE))["make_claims"](1500)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def diagnose_frame(frame, *options, title=""):
        Path("my claims.csv").write_text(title + frame.to_csv(index=False), "utf-8")
        main(["diagnose", "my claims.csv", "--target", "Outcome", *options])
        return capsys.readouterr().out

    return diagnose_frame


def test_json_has_the_librarys_types_and_conflicts_by_line(claims, run):
    twin = claims.head(1).assign(claim_id="C-999999", outcome="fraud")
    claims = pd.concat([claims, twin], ignore_index=True)
    found = json.loads(
        run(claims, "--json", title="Claims of 2025\n\n"), parse_constant=pytest.fail
    )
    expected = diagnose(claims.drop(columns="outcome"), claims["outcome"])
    assert found["types"]["rows"] == [
        {"row": row + 4, "type": kind} for row, kind in expected.types.rows.items()
    ]
    assert found["copies"]["conflicts"] == [{"rows": [4, 1504], "labels": ["ok", "fraud"]}]
    assert found["counts"][1] == {"label": "fraud", "rows": (claims["outcome"] == "fraud").sum()}


@pytest.mark.parametrize(("suffix", "unit"), [("csv", "Line"), ("xlsx", "Row"), ("parquet", "Row")])
@pytest.mark.parametrize("words", [("yes", "no"), ("WAHR", "FALSCH")])
def test_flags_and_rows_are_called_as_in_the_file(claims, tmp_path, capsys, suffix, unit, words):
    claims["sued"] = pd.Series(np.where(claims["outcome"] == "fraud", *words)).drop(0)
    path = tmp_path / f"claims.{suffix}"
    getattr(claims, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    main(["diagnose", str(path), "--target", "outcome"])
    printed = capsys.readouterr().out
    assert f"'sued' is '{words[0]}'" in printed
    assert f"By chance  {unit} numbers" in printed


def test_the_slowest_libraries_are_not_loaded(claims, tmp_path):
    claims.to_csv(path := tmp_path / "claims.csv", index=False)
    code = "import sys, rareclass.cli; rareclass.cli.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "diagnose", path, "--target", "outcome"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "pandas" in loaded
    assert {"sklearn", "imblearn", "scipy.stats", "matplotlib"}.isdisjoint(loaded)


def test_the_summary_starts_with_the_conclusion_and_ends_with_a_command(claims, run):
    lines = run(claims).splitlines()
    assert lines[0].startswith(f"The class 'fraud' has {(claims['outcome'] == 'fraud').sum()} of")
    assert lines[-1].strip() == "rareclass compare 'my claims.csv' --target outcome"
    assert ["'claim_id'", "identifier", "0", "no"] in [line.split() for line in lines]


def test_the_command_carries_the_options_and_leaves_out_a_leak(claims, run, capsys):
    claims["-it's $paid"] = claims["outcome"] == "ok"
    claims["broken"] = [*np.linspace(0, 1, 1499), "oops"]
    options = ["--ignore", "BROKEN", "--categorical", "earlier_claims", "--dates", "dmy"]
    found = json.loads(run(claims, "--json", "--positive", "OK", *options))
    assert shlex.split(found["command"])[2:] == [
        *("my claims.csv", "--target", "outcome", "--positive", "ok", "--ignore", "broken"),
        *("--ignore=-it's $paid", "--categorical", "earlier_claims", "--dates", "dmy"),
    ]
    assert found["columns"][-1]["read_as"] == "ignored"
    main([*shlex.split(found["command"])[1:], "--methods", "rus", "--classifiers", "nb"])
    assert "The positive class is 'ok'" in " ".join(capsys.readouterr().out.split())


def test_control_characters_do_not_reach_the_terminal(claims, run):
    claims["red\x1b[31m"] = claims["outcome"] == "ok"
    printed = run(claims.replace({"outcome": {"fraud": "[bold]\u202e"}}))
    assert printed.replace("\n", "").isprintable()
    assert "'[bold]\\u202e'" in printed


def test_a_report_beside_json_leaves_only_json_on_the_output(claims, run):
    found = json.loads(run(claims, "--json", "--report", "out.html"))
    assert found["n_rows"] == 1500
    assert "<title>Diagnosis of my claims.csv</title>" in Path("out.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--report", "my claims.csv"], "is the input file"),
        (["--report", "absent/out.html"], "does not exist"),
        (["--report", "out.html", "--positive", "theft"], "'theft'"),
        (["--ignore", "amonut"], "Did you mean 'amount'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(claims, run, options, message):
    with pytest.raises(SystemExit, match=message):
        run(claims, *options)
    assert [path.name for path in Path().iterdir()] == ["my claims.csv"]
    assert len(pd.read_csv("my claims.csv")) == 1500


def test_a_bad_cell_is_given_by_its_line(claims, run):
    claims.loc[7, "amount"] = np.inf
    with pytest.raises(SystemExit, match=r"[Ll]ine 9, column 'amount'"):
        run(claims)
