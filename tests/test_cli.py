import os
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rareclass import RadialUndersampler
from rareclass._core.labels import similar_labels
from rareclass.cli import main
from rareclass.study.methods import METHODS

COMMAND = [sys.executable, "-m", "rareclass"]
RBU = ["--method", "rbu", "--target", "outcome"]


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    path = tmp_path_factory.mktemp("example") / "claims.csv"
    script = Path(__file__).parents[1] / "examples" / "make_claims.py"
    subprocess.run([sys.executable, script, path, "1000"], check=True)
    return path


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.txt"


@pytest.fixture
def resample(output, capsys):
    def run(path, *options):
        main(["resample", str(path), "-o", str(output), *options])
        return capsys.readouterr().out

    return run


def table_with(tmp_path, labels, cell="1.5"):
    rows = [f"{i / 7:.3f},{cell if i == 3 else i % 5},{label}" for i, label in enumerate(labels)]
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["x,size,outcome", *rows]) + "\n")
    return path


def test_output_is_the_inputs_own_lines_as_the_library_chooses_them(claims, resample, output):
    printed = resample(
        claims, *RBU, "--gamma", "1", "--ratio", "0.5", "--seed", "3", "--ignore", "Channel"
    )
    frame = pd.read_csv(claims, dtype={"branch": str})
    sampler = RadialUndersampler(gamma=1, ratio=0.5, random_state=3, ignore=["claim_id", "channel"])
    _, labels = sampler.fit_resample(frame.drop(columns="outcome"), frame["outcome"])
    header, *lines = claims.read_text().splitlines()
    assert output.read_text().splitlines() == [header, *(lines[i] for i in sampler.sample_indices_)]
    counts = ["ok", *(str(Counter(each)["ok"]) for each in (frame["outcome"], labels))]
    assert counts in [line.split() for line in printed.splitlines()]
    assert "'claim_id' (identifier), 'channel' (ignored), 'currency' (constant)" in printed
    assert f"Ties: {sampler.tie_fraction_:.0%}" in printed


def test_keel_names_its_own_target(tmp_path, resample, output):
    header = ["@relation r", "@attribute x real [0, 30]", "@attribute Class {yes, no}", "@data"]
    rows = [f"{i}.50, {'yes' if i < 4 else 'no'}" for i in range(30)]
    (tmp_path / "set.dat").write_text("\n".join(header + rows) + "\n")
    assert "close to random" in resample(tmp_path / "set.dat", "--method", "rbu")
    written = output.read_text().splitlines()
    assert written[:8] == header + rows[:4]
    assert len(written) == 12
    assert set(written[8:]) < set(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "outcom"], "Did you mean 'outcome'"),
        ([], "--target. The columns are 'claim_id', "),
        ([*RBU, "--ignore", "amont"], "Did you mean 'amount'"),
        ([*RBU, "--gamma", "0"], "gamma must be a number above 0"),
        ([*RBU, "--ratio", "2"], "ratio must be a number from 0 to 1"),
        (["--target", "outcome", "--method", "rbuu"], "Did you mean 'rbu'"),
        (["--target", "currency"], "one class: class 'EUR' has 1000 rows"),
        (["--target", "amount"], "'amount' has .* different values in 1,000 rows"),
    ],
)
def test_a_mistake_is_named_and_the_earlier_output_stays(
    claims, resample, output, options, message
):
    output.write_text("earlier")
    with pytest.raises(SystemExit, match=message):
        resample(claims, *options)
    assert output.read_text() == "earlier"
    assert list(output.parent.iterdir()) == [output]


def test_an_output_is_replaced_but_never_the_input(claims, resample, output):
    output.write_text("earlier")
    resample(claims, *RBU)
    first = output.read_bytes()
    assert first.startswith(b"claim_id")
    with pytest.raises(SystemExit, match="is the input file"):
        resample(output, *RBU)
    assert output.read_bytes() == first


def test_infinity_is_located_by_line(tmp_path, resample):
    with pytest.raises(SystemExit, match="line 5, column 'size': it has an infinite value"):
        resample(table_with(tmp_path, "ab" + "a" * 9, cell="inf"), *RBU)


def test_near_identical_labels_are_named(tmp_path, resample):
    labels = ["<=50K"] * 40 + [">50K"] * 9
    assert "'>50K' and '>50K.'" in resample(table_with(tmp_path, labels + [">50K."] * 6), *RBU)
    with pytest.raises(SystemExit, match=r"(?s)class '>50K\.' has 1 row.*'>50K' and '>50K\.'"):
        resample(table_with(tmp_path, [*labels, ">50K."]), *RBU)


@pytest.mark.parametrize(
    ("one", "other", "similar"),
    [
        ("not fraud", "not_fraud", True),
        ("fraud", "frud", True),
        ("yes", '"yes"', True),
        ("<=50K", ">50K", False),
        ("1", "-1", False),
        ("5", ".5", False),
        ("A+", "A-", False),
        ("class1", "class2", False),
        ("normal", "abnormal", False),
    ],
)
def test_which_labels_are_similar(one, other, similar):
    assert similar_labels({one: 100, other: 2}) == [(one, other)] * similar


def test_labels_are_printed_as_text(tmp_path, resample):
    printed = resample(table_with(tmp_path, ["[/bold]"] * 9 + [":smile:"] * 3), *RBU)
    assert "[/bold]" in printed
    assert ":smile:" in printed


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rareclass", "resample", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--gamma" in run.stdout
    assert " numpy" not in run.stderr


def test_a_second_run_compiles_nothing(claims, output):
    arguments = [*COMMAND, "resample", claims, "-o", output, *RBU]
    subprocess.run(arguments, check=True, capture_output=True)
    log = subprocess.check_output(arguments, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"}, text=True)
    assert "data loaded from" in log
    assert "data saved to" not in log


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_long_run_shows_a_bar_and_stops_on_ctrl_c(tmp_path, output):
    import pty

    frame = pd.DataFrame(np.random.default_rng(0).random((600_000, 3)).round(4))
    frame.assign(outcome=frame[0] < 0.01).to_csv(tmp_path / "long.csv", index=False)
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, "resample", tmp_path / "long.csv", "-o", output, *RBU, "--gamma", "2"],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    shown = b""
    while b"%" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=30) == 130
    os.close(screen)
    assert b"Summing" in shown
    assert not output.exists()


def test_methods_lists_the_registry(capsys):
    main(["methods"])
    printed = capsys.readouterr().out
    assert {line.split()[0] for line in printed.splitlines() if line.strip()} >= set(METHODS)
    assert len(METHODS) == 21
    assert "The default of resample is herding" in printed


@pytest.mark.parametrize(
    "method", [name for name in METHODS if name not in ("bord", "adasyn", "ros")]
)
def test_every_method_writes_a_table_that_reads_back(claims, resample, output, method):
    printed = resample(claims, "--target", "outcome", "--method", method)
    before, after = (pd.read_csv(path, dtype=str) for path in (claims, output))
    old, new = after[after["claim_id"].notna()], after[after["claim_id"].isna()]
    assert old.index.tolist() == list(range(len(old)))
    expected = before[before["claim_id"].isin(old["claim_id"])].reset_index(drop=True)
    assert list(after) == list(before) + ["sample_weight"] * (method == "guided")
    pd.testing.assert_frame_equal(old[before.columns], expected)
    assert (f"The last {len(new):,} rows are new" in printed) == (len(new) > 0)
    for column in ("branch", "claim_type", "filed", "police_report", "currency", "outcome"):
        assert set(new[column]) <= set(before[column])
    assert new["policy_months"].str.fullmatch(r"-?\d+").all()
    assert f"Wrote {len(after):,} rows" in printed


def test_new_rows_follow_the_files_style(tmp_path, resample, output):
    rows = [f"K{i};{i},25;see {i % 3} or 4;{'ja' if i < 5 else 'nein'}" for i in range(20)]
    (tmp_path / "de.csv").write_text("\n".join(["id;Betrag;note;Betrug", *rows, ""]))
    resample(tmp_path / "de.csv", "--target", "betrug", "--method", "rbo", "--ignore", "id")
    new = output.read_text().splitlines()[21:]
    assert len(new) == 10
    assert all(re.fullmatch(r";-?\d,\d+;see \d or 4;ja", row) for row in new)


@pytest.mark.parametrize("method", ["rus", "ros"])
def test_random_methods_read_only_labels_and_choose_as_python_does(
    tmp_path, resample, output, method
):
    path = table_with(tmp_path, "aaab" * 9 + "c" * 6, cell="oops")
    printed = resample(
        path, "--target", "outcome", "--method", method, "--ratio", ".5", "--seed", "4"
    )
    frame = pd.read_csv(path, dtype=str)
    sampler = METHODS[method].build(ratio=0.5, random_state=4)
    X, y = sampler.fit_resample(frame.drop(columns="outcome"), frame["outcome"])
    assert len(y) == {"rus": 30, "ros": 61}[method]
    assert X.index.is_unique
    assert pd.read_csv(output, dtype=str).to_numpy().tolist() == X.assign(y=y).to_numpy().tolist()
    assert "distances" not in printed


@pytest.mark.parametrize("method", ["smote", "rbo"])
def test_the_share_of_copies_is_that_of_the_written_rows(tmp_path, resample, output, method):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)).round(1)).add_prefix("x")
    frame.assign(outcome=frame["x0"] > 0.8).to_csv(tmp_path / "coarse.csv", index=False)
    printed = resample(tmp_path / "coarse.csv", "--target", "outcome", "--method", method)
    _, *lines = output.read_text().splitlines()
    real, new = set(lines[:400]), lines[400:]
    share = np.mean([line in real for line in new])
    assert f"{share:.0%} of them are copies" in printed
    assert share < 0.4
    assert not re.search(r"\.\d{5}", "".join(new))


@pytest.mark.filterwarnings("ignore:The default engine")
@pytest.mark.parametrize("suffix", [".csv.gz", ".xlsx", ".parquet"])
@pytest.mark.parametrize("method", ["rbu", "smote"])
def test_every_format_gives_the_result_of_the_plain_file(claims, tmp_path, capsys, suffix, method):
    frame = pd.read_csv(claims, dtype={"branch": str}, parse_dates=["filed"])
    results = []
    for each in (".csv", suffix):
        kind = {".xlsx": "excel", ".parquet": "parquet"}.get(each, "csv")
        path, output = tmp_path / f"in{each}", tmp_path / f"out{each}"
        getattr(frame, f"to_{kind}")(path, index=False)
        main(["resample", str(path), "-o", str(output), "--target", "outcome", "--method", method])
        result = getattr(pd, f"read_{kind}")(output).astype(
            {"filed": "datetime64[s]", "branch": int}
        )
        results.append((result, capsys.readouterr().out.replace(each, "")))
    pd.testing.assert_frame_equal(results[0][0], results[1][0], check_dtype=False)
    assert results[0][1] == results[1][1]
