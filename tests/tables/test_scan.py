"""Tables in batches, and tables of several files."""

import gzip
import io
import sys
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rareclass.tables import TableError, limits, read_table, scan_table, text

ROWS = 'Title\r\n\r\nn;x;note\r\n1;1,5;"a\r\nb"\r\n\r\n2;2;c\r\n3;3,25;é\r\n4;4;d\r\n5;5;e'


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Save text, or columns as Parquet, in the working directory."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


def copy(scan, output):
    with scan.writer(output) as writer:
        for batch in scan:
            writer.write_with(batch, {"p": (batch.start + np.arange(len(batch))) / 4})


def values(table):
    return table.frame(table.names).astype(object).to_dict("list")


@pytest.mark.parametrize("batch_rows", [1, 2, 100])
@pytest.mark.parametrize("suffix", ["own", "csv.gz", "tsv", "parquet"])
@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        ROWS.replace("\r\n", "\r"),
        gzip.compress(ROWS.encode("utf-16")),
        {"n": range(5), "note": list("abcde")},
    ],
    ids=["text", "old Mac", "packed", "Parquet"],
)
def test_batches_are_written_as_the_whole_table_is(save, tmp_path, content, suffix, batch_rows):
    name = save("input", content)
    read_table(name).write_with(f"whole.{suffix}", {"p": np.arange(5) / 4})
    copy(scan_table(name, batch_rows=batch_rows), f"batched.{suffix}")
    whole, batched = ((tmp_path / f"{each}.{suffix}").read_bytes() for each in ("whole", "batched"))
    if batched.startswith(b"PAR1"):
        assert pq.read_table(io.BytesIO(batched)).equals(pq.read_table(io.BytesIO(whole)), True)
    else:
        assert batched == whole


def test_batches_and_chosen_rows_keep_their_lines(save):
    scan = scan_table(save("a.csv", ROWS), batch_rows=2)
    for _ in range(2):
        assert [(each.start, list(each.lines)) for each in scan] == [
            (0, [4, 7]),
            (2, [8, 9]),
            (4, [10]),
        ]
    chosen = scan.take([4, 0, 4])
    assert list(chosen.lines) == [10, 4, 10]
    assert values(chosen) == {"n": [5, 1, 5], "x": [5, 1.5, 5], "note": ["e", "a\r\nb", "e"]}
    assert len(scan.take([]).frame(["x"])) == 0
    with pytest.raises(ValueError, match="from 0 to 4"):
        scan.take([5])


@pytest.mark.parametrize("name", ["a.xlsx", "a.dat"])
def test_workbooks_and_keel_files_are_one_batch(save, name):
    save("a.dat", "@relation r\n@attribute n integer\n@attribute y {a, b}\n@data\n1,a\n2,b\n3,a\n")
    read_table("a.dat").write("a.xlsx", [0, 1, 2])
    scan = scan_table(name, batch_rows=1)
    assert [len(batch) for batch in scan] == [3]
    scan.take([2, 1]).write(f"some-{name}", [1])
    assert values(read_table(f"some-{name}", target="y")) == {"n": [2], "y": ["b"]}


def test_the_first_rows_settle_what_a_later_batch_leaves_ambiguous(save):
    scan = scan_table(save("a.csv", "x;day\n1,5;31/01/2024\n1,234;01/02/2024\n"), batch_rows=1)
    assert values([*scan][1]) == {"x": [1.234], "day": [pd.Timestamp("2024-02-01")]}


def test_another_format_gets_types_that_suit_every_batch(save):
    rows = ["1,,1,01/02/2024,$1\n"] * 1000 + ["1.5,2024-03-04,many,31/01/2024,€1\n"]
    scan = scan_table(save("a.csv", "x,late,n,day,price\n" + "".join(rows)), batch_rows=500)
    copy(scan, "out.parquet")
    first, last = pq.read_table("out.parquet").drop("p").take([0, 1000]).to_pylist()
    assert list(first.values()) == [1.0, None, "1", date(2024, 2, 1), "$1"]
    assert list(last.values()) == [1.5, date(2024, 3, 4), "many", date(2024, 1, 31), "€1"]


def test_a_column_without_a_name_may_fill_late(save, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 50)
    scan = scan_table(save("a.csv", "n,,y,\n" + "1,,a,\n" * 500 + "2,5,b,\n"))
    assert scan.names == ["n", "column 2", "y"]


@pytest.mark.parametrize("given", ["in", "in/*.csv", "**/[a-d].csv", ["in/a.csv", "in/[b-d].csv"]])
def test_text_files_follow_the_first(save, tmp_path, given):
    save("in/a.csv", "n,y\n1,a\n")
    save("in/b.csv", "y;n\r\nb,c;2\r\n")
    save("in/c.csv", "n,y\n")
    save("in/d.csv", gzip.compress(b'n,y\n3,"d"\n4,\n'))
    save("in/_SUCCESS", "done")
    table = read_table(given)
    table.write("out.txt", range(4))
    assert (tmp_path / "out.txt").read_text() == 'n,y\n1,a\n2,"b,c"\n3,"d"\n4,\n'
    with pytest.raises(TableError, match=r"in.d\.csv, line 3, column 'y'"):
        table.labels("y")


@pytest.mark.parametrize("as_parquet", [False, True])
def test_partition_keys_are_columns(save, as_parquet):
    save("in/year=2023/shop=a%2Cb/0", {"n": [1], "y": ["u"]} if as_parquet else "n,y\n1,u\n")
    last = "in/year=2024/shop=__HIVE_DEFAULT_PARTITION__/0"
    save(last, {"y": ["v"], "n": [2.5]} if as_parquet else "y,n\nv,2.5\n")
    copy(scan_table("in"), "out")
    expected = {"n": [1, 2.5], "y": ["u", "v"], "year": [2023, 2024], "shop": ["a,b", np.nan]}
    assert values(read_table("in")) == expected
    assert values(read_table("out")) == expected | {"p": [0, 0.25]}
    assert read_table(last).names == ["y", "n"]


def test_parts_that_pandas_wrote(save, tmp_path):
    (tmp_path / "in").mkdir()
    frame = pd.DataFrame({"n": range(400), "c": [f"c{n}" for n in range(400)]})
    for start in range(0, 400, 100):
        frame[start : start + 100].astype({"c": "category"}).to_parquet(f"in/{start}.parquet")
    read_table("in").write("out.parquet", range(400))
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").astype({"c": str}), frame)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("n,y\n1,a\n", "n,z\n1,a\n", "lacks 'y', and also has 'z'"),
        ("n,y\n1,a\n", "n,y\n1,a\n1,a\n1,a,3\n", "Line 4 has 3 cells"),
        ("n,y\n1,a\n", {"n": [1], "y": ["a"]}, "one format"),
        ({"n": [1], "y": ["a"]}, {"n": [1]}, "lacks 'y'"),
        ({"n": [1]}, {"n": ["a"]}, "'n' holds string, but int64"),
    ],
)
def test_a_mismatch_names_its_file(save, first, second, message):
    with pytest.raises(TableError, match=f"^second: .*{message}"):
        list(scan_table([save("first", first), save("second", second)]))


@pytest.mark.parametrize(
    ("given", "message"), [("*.tsv", "no file matches"), (["a.csv", "*.csv"], "given twice")]
)
def test_names_that_give_no_table(save, given, message):
    save("a.csv", "n,y\n1,a\n")
    with pytest.raises(TableError, match=message):
        scan_table(given)


@pytest.mark.parametrize("given", ["in", "in/*.csv", "i*", "**/*.csv"])
def test_an_output_may_not_join_the_input(save, tmp_path, given):
    save("in/a.csv", "n,y\n1,a\n")
    (tmp_path / "link").hardlink_to("in/a.csv")
    scan = scan_table(given)
    scan.check_output("out.txt")
    with pytest.raises(TableError, match="would become part of the input"):
        scan.check_output("in/new.csv")
    with pytest.raises(TableError, match="is the input"):
        scan.check_output("link")


def test_a_name_that_exists_is_no_pattern(save):
    assert len(read_table(save("[1]/a[1].csv", "n,y\n1,a\n"))) == len(read_table("[1]/*.csv")) == 1


def test_standard_input_and_output(monkeypatch, capfd):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"n,y\n1,a\n2,\n")))
    scan = scan_table("-")
    copy(scan, "-")
    assert capfd.readouterr().out == "n,y,p\n1,a,0\n2,,0.25\n"
    with pytest.raises(TableError, match="standard input, line 3"):
        scan.take([1]).labels("y")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (b"1,2,3\n", "Line 1002 has 3 cells"),
        (b'1,"a\n', "line 1002 is not closed within"),
    ],
)
def test_a_late_fault_leaves_the_earlier_output(save, tmp_path, monkeypatch, fault, message):
    monkeypatch.setattr(text, "BLOCK_BYTES", 50)
    monkeypatch.setattr(limits, "MOST_RECORD_BYTES", 2000)
    save("a.csv", b"n,y\n" + b"1,a\n" * 1000 + fault + b"1,a\n" * 1000)
    save("out.csv", "earlier")
    with pytest.raises(TableError, match=f"a.csv: .*{message}"):
        copy(scan_table("a.csv", batch_rows=100), "out.csv")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_a_file_that_changes_between_passes_is_refused(save):
    scan = scan_table(save("a.csv", "n,y\n1,a\n"))
    save("a.csv", "n,y\n1,a\n2,b\n")
    with pytest.raises(TableError, match="has changed"):
        list(scan)
