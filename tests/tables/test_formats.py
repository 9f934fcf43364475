"""What holds in every format."""

import gzip
import os
import sys
from datetime import date

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rareclass.tables import TableError, read_table

SUFFIXES = [".csv", ".tsv", ".csv.gz", ".dat", ".xlsx", ".parquet"]
KEEL = (
    "@relation r\n@attribute n integer\n@attribute x real\n@attribute day {}\n"
    "@attribute flag {True, False}\n@attribute note {}\n@data\n"
)
NAMES = ["n", "x", "day", "flag", "note"]
FRAME = pd.DataFrame(
    [(i, i / 7, pd.Timestamp(2024, 1, 31), True, "a") for i in range(99)], columns=NAMES
)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")


def save(frame, path):
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".dat":
        path.write_text(KEEL + frame.to_csv(index=False, header=False))
    else:
        frame.to_csv(path, index=False, sep="\t" if path.suffix == ".tsv" else ",")
    return read_table(path, decimal=".")


def rows_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


ROW = st.tuples(
    st.integers(-(10**15), 10**15),
    st.none() | st.floats(-1e300, 1e300),
    st.dates(date(1901, 1, 1), date(2200, 1, 1)).map(pd.Timestamp),
    st.booleans(),
    st.text('ab,;"=&<é', max_size=5).map("[{}]".format),
)


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(rows=st.lists(ROW, min_size=1, max_size=6), data=st.data())
def test_what_is_written_reads_back(tmp_path, suffix, rows, data):
    rows = [(1, 0.5, pd.Timestamp(2024, 1, 31), True, "a"), *rows]
    table = save(pd.DataFrame(rows, columns=NAMES), tmp_path / f"in{suffix}")
    frame, output = table.frame(NAMES), tmp_path / f"out{suffix}"
    positions = st.lists(st.integers(0, len(rows) - 1), min_size=3, max_size=3)
    kept, seeds = data.draw(positions), data.draw(positions)
    new = pd.DataFrame({name: frame[name].take(data.draw(positions)).array for name in NAMES})
    new["x"] = data.draw(st.lists(st.floats(-1e300, 1e300), min_size=3, max_size=3))

    table.write(output, kept, new, seeds)
    again = read_table(output, decimal=".").frame(NAMES)
    assert rows_of(again) == rows_of(frame.take(kept)) + rows_of(new)

    table.write_with(output, {"said": frame["note"], "p": frame["x"]})
    again = read_table(output, decimal=".").frame([*NAMES, "said", "p"])
    assert rows_of(again) == rows_of(frame.assign(said=frame["note"], p=frame["x"]))


@pytest.mark.parametrize(
    ("source", "output", "is_gzipped"),
    [
        ("a.csv.gz", "b.csv.gz", True),
        ("a.csv.gz", "b", True),
        ("a.csv.gz", "b.csv", False),
        ("a.csv", "b.GZ", True),
    ],
)
def test_the_name_says_whether_the_output_is_gzipped(tmp_path, source, output, is_gzipped):
    save(FRAME, tmp_path / source).write(tmp_path / output, range(len(FRAME)))
    content = (tmp_path / output).read_bytes()
    assert (gzip.decompress(content) if is_gzipped else content).decode() == FRAME.to_csv(
        index=False
    )


@pytest.mark.parametrize(
    ("own", "other"),
    [
        (".csv", ".xlsx"),
        (".csv", ".tsv"),
        (".csv", ".zip"),
        (".xlsx", ".CSV"),
        (".xlsx", ".xls"),
        (".parquet", ".csv.gz"),
        (".dat", ".csv"),
    ],
)
def test_an_output_is_never_misnamed(tmp_path, own, other):
    table = save(FRAME, tmp_path / f"in{own}")
    with pytest.raises(TableError, match=f"End its name with {own}"):
        table.write(tmp_path / f"out{other}", [0])
    assert list(tmp_path.iterdir()) == [table.path]


@pytest.fixture(params=SUFFIXES)
def attempt(request, tmp_path):
    """Write in both ways, expect an exception, and check that no file has changed."""
    table, output = save(FRAME, tmp_path / f"in{request.param}"), tmp_path / f"out{request.param}"
    output.write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def run(kind, message=None):
        with pytest.raises(kind, match=message):
            table.write(output, range(len(table)))
        with pytest.raises(kind, match=message):
            table.write_with(output, {"p": FRAME["x"]})
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    return run


@on_linux
@pytest.mark.filterwarnings("error")
def test_a_full_disk(attempt):
    import resource

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, usual[1]))
    try:
        attempt(TableError, "Cannot write .* File too large")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_an_unwritable_output(attempt, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path.is_dir())  # root may write anywhere
    attempt(TableError, "read-only")


def test_ctrl_c_at_the_last_moment(attempt, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    attempt(KeyboardInterrupt)


def test_a_damaged_gzip_file(table_of):
    with pytest.raises(TableError, match="gzip file is damaged"):
        table_of(gzip.compress(b"a,b\n1,2\n")[:-9])


def test_gzip_that_packs_unusually_well(table_of):
    assert len(table_of(gzip.compress(b"a,b\n" + b"1,2\n" * 50_000))) == 50_000
