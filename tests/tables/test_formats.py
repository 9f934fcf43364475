"""What holds in every format."""

import gzip
import os
import sys
from datetime import date, datetime
from functools import partial

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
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
        (".csv", ".zip"),
        (".csv", ".arff"),
        (".xlsx", ".XLS"),
        (".parquet", ".json.gz"),
        (".parquet", ".dat"),
    ],
)
def test_an_output_is_never_misnamed(tmp_path, own, other):
    table = save(FRAME, tmp_path / f"in{own}")
    with pytest.raises(TableError, match=r"misnamed.*End its name with \.csv"):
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


@pytest.mark.parametrize("other", [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet"])
@pytest.mark.parametrize("own", [".csv", ".xlsx", ".parquet"])
def test_the_name_chooses_the_format(tmp_path, own, other):
    table, output = save(FRAME.round({"x": 4}), tmp_path / f"in{own}"), tmp_path / f"out{other}"
    frame = table.frame(NAMES)
    new = pd.DataFrame({"n": [None], "x": [2.5], "flag": [False], "note": ["b"]})
    table.write(output, [5, 1], new, [3])
    read = {
        ".xlsx": partial(pd.read_excel, engine="openpyxl"),
        ".parquet": pd.read_parquet,
        ".tsv": pd.read_table,
    }
    assert list(read.get(other, pd.read_csv)(output)) == NAMES
    again = read_table(output, decimal=".").frame(NAMES)
    assert rows_of(again) == [
        *rows_of(frame.take([5, 1])),
        [None, 2.5, frame["day"][3], False, "b"],
    ]

    table.write_with(output, {"p": frame["x"]})
    again = read_table(output, decimal=".").frame([*NAMES, "p"])
    assert rows_of(again) == rows_of(frame.assign(p=frame["x"]))


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_converted_cells_are_typed_but_text_stays_as_written(table_of, tmp_path, suffix):
    table = table_of(
        ";code;price;day;unclear;paid;city;note\n"
        ";007;1.234,50 €;31.01.2024;1;yes;North;=1+1\n"
        ";012;NA;01.02.2024;2.5.x;no;NORTH;NA\n"
        ";007;2,25 €;02.02.2024;3,5;no;North;c\n"
    )
    output = tmp_path / f"out{suffix}"
    table.write(output, [0, 1], pd.DataFrame({"price": [3.5], "paid": [True]}), [1])
    if suffix == ".xlsx":
        rows, day = list(openpyxl.load_workbook(output, data_only=True).active.values)[1:], datetime
    else:
        rows, day = [tuple(row.values()) for row in pq.read_table(output).to_pylist()], date
    assert rows == [
        ("007", 1234.5, day(2024, 1, 31), "1", "yes", "North", "=1+1"),
        ("012", None, day(2024, 2, 1), "2.5.x", "no", "NORTH", None),
        ("012", 3.5, day(2024, 2, 1), "2.5.x", "yes", "NORTH", None),
    ]


def test_a_keel_file_becomes_csv(tmp_path):
    save(FRAME, tmp_path / "in.dat").write(tmp_path / "out.csv", [7])
    assert pd.read_csv(tmp_path / "out.csv").loc[0].tolist() == [7, 1, "2024-01-31", True, "a"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_table_without_a_header(tmp_path, suffix):
    path, output = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    kind = "csv" if suffix == ".csv" else "excel"
    rows = [[5.5, "a", "no"], [4.5, "b", "yes"], [6.5, "a", "no"]]
    getattr(pd.DataFrame(rows), f"to_{kind}")(path, index=False, header=False)
    with pytest.raises(TableError, match=r"1 looks like data.*--no-header"):
        read_table(path)
    table = read_table(path, header=False)
    assert (table.names, list(table.lines)) == (["column 1", "column 2", "column 3"], [1, 2, 3])
    table.write_with(output, {"p": [7, 8, 9]})
    engine = "c" if suffix == ".csv" else "openpyxl"
    written = getattr(pd, f"read_{kind}")(output, header=None, engine=engine)
    assert rows_of(written) == [[*row, p] for row, p in zip(rows, [7, 8, 9], strict=True)]
    table.write(tmp_path / "out.tsv", [1])
    assert rows_of(pd.read_table(tmp_path / "out.tsv", header=None)) == [rows[1]]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("target", ["NOTE", ["label", "n", "x"]])
def test_known_names_tell_the_header_from_codes_above_it(tmp_path, suffix, target):
    rows = [NAMES, *rows_of(FRAME)]
    path = save(pd.DataFrame(rows, columns=list("ABCDE")), tmp_path / f"in{suffix}").path
    table = read_table(path, target=target)
    assert (table.names, table.line(0)) == (NAMES, 3)
    table.write(tmp_path / f"out{suffix}", [0])
    assert read_table(tmp_path / f"out{suffix}", target="E").names == list("ABCDE")


def test_a_damaged_gzip_file(table_of):
    with pytest.raises(TableError, match="gzip file is damaged"):
        table_of(gzip.compress(b"a,b\n1,2\n")[:-9])


def test_gzip_that_packs_unusually_well(table_of):
    assert len(table_of(gzip.compress(b"a,b\n" + b"1,2\n" * 50_000))) == 50_000
