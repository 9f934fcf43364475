"""Tables that are read in batches: the same results in any batches, and on a Dask cluster."""

import gzip
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy.special import expit

import rareclass
from rareclass import GuidedUndersampler, HerdingUndersampler, RareClassifier
from rareclass.cli import main
from rareclass.tables import TableError, memory, read_table, scan_table, text

N_ROWS, N_HELD = 24_000, 6000


@pytest.fixture(scope="module")
def frame():
    rng, row = np.random.default_rng(0), np.arange(N_ROWS)
    x, shop = rng.normal(size=N_ROWS).round(4), rng.integers(30, size=N_ROWS)
    risk = expit(2 * x + (shop < 5) - 6)
    late = np.where(row > 20_000, rng.normal(size=N_ROWS).round(4), np.nan)
    y = np.where(rng.random(N_ROWS) < risk, "fraud", "ok")
    columns = {"x": x, "late": late, "shop": [f"shop {n}" for n in shop], "y": y}
    return pd.DataFrame(columns).assign(risk=risk.round(6))


@pytest.fixture(autouse=True)
def large(frame, tmp_path, monkeypatch):
    """The rows are in `in.csv`, and in `parts` as three files of several row groups."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(memory, "MOST_CELLS", N_HELD * frame.shape[1])
    frame.to_csv("in.csv", index=False)
    Path("parts").mkdir()
    for at, start in enumerate(range(0, N_ROWS, 8000)):
        part = frame[start : start + 8000]
        part.to_parquet(f"parts/{at}.parquet", index=False, row_group_size=1000)


def trained(scan, name="a.model"):
    return rareclass.train_file(scan, name, target="y", ignore=["risk"], alike=True).model


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(frame, dask):
    address, workers = dask
    here, there = scan_table("in.csv"), scan_table("parts", batch_rows=1000, scheduler=address)
    model = trained(here)
    assert np.array_equal(trained(there).predict_proba(frame), model.predict_proba(frame))
    for method in ("rus", "guided", "herding"):
        options = {"target": "y", "ignore": ["risk"], "method": method, "random_state": 1}
        rareclass.resample_file(here, "here.parquet", **options)
        rareclass.resample_file(there, f"{method}/", **options)
        pd.testing.assert_frame_equal(pd.read_parquet(method), pd.read_parquet("here.parquet"))

    def kill_once_a_part_is_written():
        while not list(Path().glob(".rareclass-*/part-*")):
            time.sleep(0.001)
        workers[0].kill()

    options = {"top": 3, "per": "shop", "reasons": 1}
    expected = rareclass.predict_file(model, scan_table("parts"), "here.parquet", **options)
    threading.Thread(target=kill_once_a_part_is_written, daemon=True).start()
    done = rareclass.predict_file(model, there, "there.parquet", **options)
    assert workers[0].poll() is not None
    assert done.counts == expected.counts == {"fraud": 90, "ok": N_ROWS - 90}
    pd.testing.assert_frame_equal(*map(pd.read_parquet, ["there.parquet", "here.parquet"]))
    assert not list(Path().glob(".rareclass-*"))


def test_the_commands_on_a_cluster_write_text_as_here_and_name_a_bad_row(frame, dask):
    address = dask[0]
    trained(scan_table("in.csv"))
    rows = pd.concat([frame] * 12).assign(note="two\nlines", pad="-" * 20)
    rows.to_csv("long.csv", index=False)
    main(["predict", "a.model", "long.csv", "-o", "here.csv"])
    main(["predict", "a.model", "long.csv", "-o", "there.csv", "--scheduler", address])
    assert Path("there.csv").read_bytes() == Path("here.csv").read_bytes()

    with Path("long.csv").open("a") as file:
        file.write("inf,,shop 1,ok,0.1,,\n")
    with pytest.raises(SystemExit, match=f"long.csv, line {2 * len(rows) + 2}, column 'x'"):
        main(["predict", "a.model", "long.csv", "-o", "there.csv", "--scheduler", address])
    assert Path("there.csv").read_bytes() == Path("here.csv").read_bytes()
    assert not list(Path().glob(".rareclass-*"))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_the_pieces_of_a_text_file_hold_its_rows(monkeypatch, newline, name):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    rng = np.random.default_rng(0)
    notes = rng.choice(["plain", '"two\nlines"', "é\n"], 9000)
    content = "\ufeffA title\n\nn,note\n" + "".join(f"{n},{note}\n" for n, note in enumerate(notes))
    content = content.replace("\n", newline).encode()
    Path(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    reader = scan_table(name)._reader
    pieces = reader.pieces(0, 500)
    assert (len(pieces) > 3) == (name == "a.csv")
    chunks = [list(reader.chunks(["n"], True, piece)) for piece in pieces]
    assert [sum(map(len, each)) for each in chunks] == [piece.n_rows for piece in pieces]
    lines = np.concatenate([chunk.lines for each in chunks for chunk in each])
    assert np.array_equal(lines, read_table(name).lines)


def test_a_folder_is_written_whole_and_never_over_another(frame):
    main(["resample", "parts", "--target=y", "--method=rus", "-o", "kept.csv/"])
    assert [each.suffix for each in Path("kept.csv").iterdir()] == [".csv"]
    assert len(read_table("kept.csv")) == 2 * (frame["y"] == "fraud").sum()
    with pytest.raises(SystemExit, match="is taken"):
        main(["resample", "in.csv", "--target=y", "--method=rus", "-o", "kept.csv/"])
    with pytest.raises(SystemExit, match="would become part of the input"):
        main(["resample", "parts", "--target=y", "--method=rus", "-o", "parts/kept/"])


@pytest.mark.parametrize("by_model", [False, True])
def test_evaluate_gives_the_figures_of_all_rows(frame, by_model):
    frame.assign(risk=frame["risk"].where(frame.index % 100 > 0)).to_csv("in.csv", index=False)
    options = {"model": trained(scan_table("parts"))} if by_model else {"score": "risk"}
    options |= {"target": "y", "threshold": 0.03, "by": "shop"}
    exact = rareclass.evaluate_file(read_table("in.csv"), **options)
    found, other = (
        rareclass.evaluate_file(scan_table("in.csv", batch_rows=n), **options) for n in (999, 9999)
    )
    assert found.to_dict() == other.to_dict()
    assert len(found.rows.scores) <= N_HELD / 2
    for name in ("n_rows", "n_positive", "n_skipped", "findings", "is_weighted"):
        assert getattr(found, name) == getattr(exact, name)
    for name in ("rate", "flag_rate", "sensitivity", "specificity", "ppv"):
        assert found.metrics[name].value == pytest.approx(exact.metrics[name].value)
    for name in ("roc_auc", "average_precision", "brier", "calibration_slope"):
        assert found.metrics[name].value == pytest.approx(exact.metrics[name].value, rel=0.01)
    assert sum(each.n_rows for each in found.subgroups.values()) == pytest.approx(
        exact.n_rows, abs=30
    )


def test_diagnose_counts_all_rows_and_finds_a_leak_in_its_sample(frame):
    is_fraud = frame["y"] == "fraud"
    frame.assign(risk=np.where(is_fraud, 1.0, frame["risk"])).to_csv("in.csv", index=False)
    found = rareclass.diagnose_file(scan_table("in.csv", batch_rows=5000), target="y")
    assert found.counts == frame["y"].value_counts().to_dict()
    assert sum(found.checked.values()) < N_HELD
    assert [(each.column, each.hits) for each in found.leaks] == [("risk", is_fraud.sum())]
    assert {each.name: each.missing for each in found.columns}["late"] == frame["late"].isna().sum()
    assert found.command() == "rareclass train -o table.model in.csv --target y --ignore risk"
    with Path("in.csv").open("a") as file:
        file.write("oops,,shop 1,ok,0.1\n")
    with pytest.raises(TableError, match=f"line {N_ROWS + 2}, column 'x': 'oops'"):
        rareclass.diagnose_file(scan_table("in.csv"), target="y")


def test_every_command_takes_several_files_as_one_table(capsys):
    files = [f"parts/{at}.parquet" for at in range(3)]
    main(["diagnose", *files, "--target=y"])
    main(["evaluate", *files, "--target=y", "--score=risk"])
    assert capsys.readouterr().out.count(f" {N_ROWS:,} rows") >= 2
    new = ["--predict", files[0], "--predict", files[1]]
    main(["classify", *files, *new, "--target=y", "--ignore=risk", "--alike", "-o", "out.csv"])
    assert len(pd.read_csv("out.csv")) == 16_000


@pytest.mark.parametrize("sampler", [GuidedUndersampler, HerdingUndersampler])
def test_samplers_keep_of_a_dask_frame_what_they_keep_of_the_file(frame, monkeypatch, sampler):
    monkeypatch.setattr(memory, "MOST_CELLS", N_HELD * 4)
    frame.drop(columns="risk").to_csv("in.csv", index=False)
    method = sampler.__name__.removesuffix("Undersampler").lower()
    options = {"target": "y", "method": method, "random_state": 2}
    done = rareclass.resample_file(scan_table("in.csv"), "out.csv", **options)
    rows, sampler = dd.read_parquet("parts"), sampler(random_state=2, ignore=["risk"])
    X, y = sampler.fit_resample(rows.drop(columns="y"), rows["y"])
    assert np.array_equal(sampler.sample_indices_, done.sampler.sample_indices_)
    assert list(X["x"].compute()) == list(frame["x"].take(sampler.sample_indices_))
    assert list(y.compute()) == list(frame["y"].take(sampler.sample_indices_))


def test_a_model_fits_and_scores_a_dask_frame_on_a_cluster(frame, dask):
    X, y = frame[["x", "late", "shop"]], frame["y"]
    local = RareClassifier(0).fit(dd.from_pandas(X, npartitions=3), y)
    with Client(dask[0]):
        rows = dd.from_pandas(frame, npartitions=7)
        model = RareClassifier(0).fit(rows[list(X)], rows["y"])
        late = rows[rows["late"] > 0]  # Most of its partitions are empty.
        shares, classes = model.predict_proba(late).compute(), model.predict(late).compute()
    assert len(model.sample_indices_) < N_ROWS / 2
    assert np.array_equal(shares, local.predict_proba(X[X["late"] > 0]))
    assert np.array_equal(classes, local.predict(X[X["late"] > 0]))
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx((y == "fraud").mean(), rel=0.1)


def test_a_small_dask_frame_is_treated_as_in_memory_and_faults_are_placed(frame):
    X, y = frame[["x", "late"]][:2000], frame["y"][:2000]
    lazy = dd.from_pandas(X, npartitions=4)
    shares = [RareClassifier(0).fit(each, y).predict_proba(X) for each in (X, lazy)]
    assert np.array_equal(*shares)
    with pytest.raises(ValueError, match=r"missing label.* 1234"):
        RareClassifier().fit(lazy, dd.from_pandas(y.mask(y.index == 1234), npartitions=3))
    with pytest.raises(ValueError, match="X has 2000 rows, but y has 1999"):
        GuidedUndersampler().fit_resample(lazy, y[1:])
    with pytest.raises(TypeError, match=r"compute\(\)"):
        rareclass.RadialUndersampler().fit_resample(lazy, y)
