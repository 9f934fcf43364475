"""`resample` on tables that are read in batches, and its column of weights."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rareclass import GuidedUndersampler, RareClassifier, resample_file
from rareclass._core.labels import read_labels
from rareclass.cli import main
from rareclass.samplers import priority
from rareclass.samplers.counts import target_counts
from rareclass.samplers.large import sampling
from rareclass.samplers.priority import uniform_sample
from rareclass.tables import TableError, memory, read_table, scan_table
from rareclass.workflows.columns import Columns
from rareclass.workflows.scanned import ScannedTable

N_ROWS = 3000


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """Saved as `in.csv` and `in.parquet`. It is sorted by class, and `late` is empty until late."""
    monkeypatch.chdir(tmp_path)
    rng, row = np.random.default_rng(0), np.arange(N_ROWS)
    y = np.select([row < 2700, row < 2940], ["ok", "odd"], "fraud")
    x = (rng.normal(size=N_ROWS) + 2 * (y != "ok")).round(4)
    late = np.where(row > 2000, rng.normal(size=N_ROWS).round(4), np.nan)
    table = pd.DataFrame({"id": row, "x": x, "late": late, "y": y})
    table.to_csv("in.csv", index=False)
    table.to_parquet("in.parquet")
    return table


@pytest.fixture
def large(monkeypatch):
    """A table of over 1,000 rows is too large to hold."""
    monkeypatch.setattr(memory, "MOST_CELLS", 4000)


def resampled(table, method, **options):
    options = {"target": "y", "ignore": ["id"], "random_state": 3} | options
    done = resample_file(table, "out.csv", method=method, **options)
    rows = pd.read_csv("out.csv")
    assert rows["y"].value_counts().to_dict() == done.after
    return rows


@pytest.mark.parametrize("method", ["rus", "guided", "herding"])
def test_the_rows_kept_do_not_depend_on_the_batches(frame, large, method):
    first, *others = (
        resampled(scan_table(name, batch_rows=n_rows), method, weight_column="w")
        for name, n_rows in [("in.csv", N_ROWS), ("in.csv", 701), ("in.parquet", 1000)]
    )
    for other in others:
        pd.testing.assert_frame_equal(other, first)
    pd.testing.assert_frame_equal(
        first[frame.columns], frame.take(first["id"]).reset_index(drop=True)
    )
    assert set(first["y"].value_counts()) == {60}
    totals = first.groupby("y")["w"].sum().to_dict()
    assert totals == pytest.approx(
        frame["y"].value_counts().to_dict(), rel=0.4 * (method == "guided") + 1e-9
    )


@pytest.mark.parametrize("ratio", [0, 0.37, 1])
@pytest.mark.parametrize("deviations", [8, 0.1])
def test_rus_keeps_a_uniform_sample_of_the_usual_size(frame, large, monkeypatch, ratio, deviations):
    monkeypatch.setattr(priority, "DEVIATIONS", deviations)
    monkeypatch.setattr("rareclass.samplers.large.labels.SPAN_ROWS", 64)
    monkeypatch.setattr("rareclass.samplers.large.selection._MOST_LISTED", 1000)
    labels = read_labels(frame["y"], N_ROWS)
    counts = dict(enumerate(labels.counts)) | target_counts(labels, "auto", ratio, "under-sampling")
    samples = [
        uniform_sample(n, np.flatnonzero(labels.codes == code), 3) for code, n in counts.items()
    ]
    expected = sorted(np.concatenate([each.positions for each in samples]))
    assert list(resampled(read_table("in.csv"), "rus", ratio=ratio)["id"]) == expected


def test_guided_streams_to_the_rows_that_it_keeps_in_memory(frame, large):
    rows = resampled(scan_table("in.csv", batch_rows=701), "guided")
    sampler = GuidedUndersampler(random_state=3)
    sampler.fit_resample(frame[["x", "late"]], frame["y"])
    assert list(rows["id"]) == list(sampler.sample_indices_)
    assert list(rows["sample_weight"]) == pytest.approx(sampler.sample_weight_)


def test_labels_are_merged_and_missed_across_batches(frame):
    frame.loc[:999, "y"] = "OK "
    frame.to_csv("in.csv", index=False)
    done = resample_file(scan_table("in.csv", batch_rows=500), "out.csv", target="y", method="rus")
    assert done.before == {"ok": 2700, "odd": 240, "fraud": 60}
    frame.loc[[1234, 2500], "y"] = "?"
    frame.to_csv("in.csv", index=False)
    with pytest.raises(TableError, match=r"in.csv, line 1236, .* \('\?'\), the first of 2"):
        resampled(scan_table("in.csv", batch_rows=500), "rus")


def test_a_method_that_holds_the_table_names_those_that_stream(frame, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**5)
    with pytest.raises(TableError, match=r"rbu holds the whole table.*guided, herding or rus"):
        resampled(scan_table("in.csv"), "rbu")
    with pytest.raises(TableError, match=r"Reading in\.csv needs about"):
        read_table("in.csv")
    assert len(resampled(scan_table("in.csv"), "guided")) == 180


@pytest.mark.parametrize("method", ["rus", "nm", "cc", "guided"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_earlier_weights_are_multiplied_in_and_replaced(frame, method, suffix):
    frame = frame[::5].drop(columns="late")
    weighted = frame.assign(sample_weight=2 + (frame["y"] == "ok"))[
        ["id", "sample_weight", "x", "y"]
    ]
    frame.to_csv("in.csv", index=False)
    weighted.to_csv("weighted.csv", index=False)
    read_table("weighted.csv").write(name := f"two.{suffix}", range(len(frame)))
    plain = resampled(scan_table("in.csv"), method, weight_column="w")
    column = None if method == "guided" else "w"
    options = {"target": "y", "ignore": ["id"], "random_state": 3, "weight_column": column}
    resample_file(scan_table(name), f"again.{suffix}", method=method, **options)
    again = read_table(f"again.{suffix}")
    assert again.names == ["id", column or "sample_weight", "x", "y"]
    weights, x = again.frame(again.names[1:3]).to_numpy().T
    assert x == pytest.approx(plain["x"])
    assert weights == pytest.approx(plain["w"] * (2 + (plain["y"] == "ok")))
    if method != "guided":
        assert plain.groupby("y")["w"].sum().to_dict() == {"fraud": 12, "odd": 48, "ok": 540}


def test_weights_in_a_keel_file(tmp_path):
    head = "@attribute x real\n@attribute {}\n@attribute y {{a, b}}\n@inputs x, {}\n@data\n"
    (path := tmp_path / "in.dat").write_text(
        head.format("sample_weight integer [1, 2]", "sample_weight") + "1, 2, a\n" * 3 + "1, 1, b\n"
    )
    resample_file(scan_table(path), output := tmp_path / "out.dat", method="rus", weight_column="w")
    assert output.read_text() == head.format("w real [1.0, 6.0]", "w") + "1, 6, a\n1, 1, b\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method smote --weight-column w", "smote adds rows"),
        ("--method rus --weight-column X", "already has a column 'x'"),
        ("--method rus --weight-column w", "line 9, column 'sample_weight': a weight must be"),
        ("--method rus --gamma 1", "rus takes no gamma"),
    ],
)
def test_what_is_refused(frame, options, message):
    frame.assign(sample_weight=np.where(frame["id"] == 7, -1, 1)).to_csv("in.csv", index=False)
    with pytest.raises(SystemExit, match=message):
        main(f"resample in.csv --target y -o out.csv {options}".split())
    assert sorted(os.listdir()) == ["in.csv", "in.parquet"]  # noqa: PTH208


def test_a_sample_for_training_stands_for_the_whole_table(frame, monkeypatch):
    monkeypatch.setattr(sampling, "TRAINING_ROWS", 600)
    scan = scan_table("in.csv", batch_rows=701)
    sample = sampling.TrainingRows.of(ScannedTable(scan, Columns.of(scan, "y", ["id"])), 0, None)
    rows, spread = frame.take(sample.positions), frame.take(sample.spread)
    assert rows["y"].value_counts().to_dict() == {"ok": 400, "odd": 140, "fraud": 60}
    assert sample.weights.sum() == pytest.approx(N_ROWS, rel=0.15)
    assert np.average(rows["x"], weights=sample.weights) == pytest.approx(
        frame["x"].mean(), abs=0.15
    )
    assert spread["y"].value_counts().to_dict() == {"ok": 540, "odd": 48, "fraud": 12}


RUS = ["resample", "--target=y", "--method=rus"]


def command(prelude, *words, **options):
    script = f"import sys\n{prelude}\nfrom rareclass.cli import main\nmain()"
    return subprocess.run([sys.executable, "-c", script, *words], capture_output=True, **options)


def test_rus_in_a_pipe_needs_no_library_of_models(frame):
    barred = "sys.modules.update(sklearn=None, imblearn=None, numba=None, lightgbm=None)"
    done = command(barred, *RUS, "-", "-o", "-", input=frame.to_csv(index=False), text=True)
    assert "Wrote 180 rows" in done.stderr
    assert len(done.stdout.splitlines()) == 181


SIGNALLED = """
import os
from rareclass.tables import output, passes
passes.BATCH_BYTES, write = 1, output.Output.append
output.Output.append = lambda *given: (write(*given), os.kill(os.getpid(), {}))
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))"


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")
@pytest.mark.parametrize(
    ("fault", "name", "message"),
    [
        (FULL_DISK, "out.parquet", "Error: Cannot write out.parquet: File too large.\n"),
        (SIGNALLED.format(int(signal.SIGINT)), "out.csv.gz", ""),
        (SIGNALLED.format(9), "out.csv", ""),
    ],
    ids=["full disk", "Ctrl-C", "kill -9"],
)
@pytest.mark.parametrize("words", [RUS, ["predict", "in.model"]], ids=lambda words: words[0])
def test_a_fault_leaves_the_earlier_output(frame, tmp_path, fault, name, message, words):
    if words != RUS:
        RareClassifier(0).fit(frame[["x"]], frame["y"] == "ok").save("in.model")
    (tmp_path / name).write_text("earlier")
    done = command(fault, *words, "in.parquet", "-o", name, text=True)
    assert (bool(done.returncode), done.stderr) == (True, message)
    assert (tmp_path / name).read_text() == "earlier"
    left = {each.name for each in tmp_path.iterdir()} - {"in.csv", "in.parquet", "in.model", name}
    assert [each[:11] for each in left] == [".rareclass-"] * (done.returncode == -9)
