from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rareclass.tables import TableError, read_table, scan_table

LEVELS = pa.DictionaryArray.from_arrays(pa.array([1, 0], pa.int8()), ["low", "high"], ordered=True)
COLUMNS = {
    "large": pa.array([2**60 + 1, None]),
    "small": pa.array([200, 7], pa.uint8()),
    "single": pa.array([0.1, 2.5], pa.float32()),
    "money": pa.array([Decimal("1.10"), Decimal("2.25")], pa.decimal128(9, 2)),
    "count": pa.array([Decimal(1), Decimal(20)], pa.decimal128(5, 0)),
    "text": pa.array(["1.5", "NA"]),
    "long text": pa.array(["a", "A"], pa.large_string()),
    "level": LEVELS,
    "flag": pa.array([True, None]),
    "day": pa.array([date(2024, 1, 31), date(2024, 2, 1)]),
    "moment": pa.array([datetime(2024, 1, 31, 5, tzinfo=UTC), None], pa.timestamp("ns", "CET")),
    "clock": pa.array([time(9), time(10)]),
    "span": pa.array([timedelta(1), timedelta(2)]),
    "bytes": pa.array([b"\xff", b"a"]),
    "list": pa.array([[1, 2], [3]]),
    "record": pa.array([{"a": 1}, {"a": 2}]),
    "nothing": pa.nulls(2),
}


@pytest.fixture
def paths(tmp_path):
    return tmp_path / "in.parquet", tmp_path / "out.parquet"


def test_types_are_not_guessed_and_survive_in_kept_and_new_rows(paths):
    pq.write_table(pa.table(COLUMNS, metadata={"origin": "lab"}), paths[0])
    table = read_table(paths[0])
    frame = table.frame(table.names)
    assert frame["large"][0] == 2**60 + 1
    assert frame["money"].tolist() == [1.1, 2.25]
    assert frame["text"].tolist() == ["1.5", "NA"]
    assert frame["long text"].tolist() == ["a", "A"]
    table.write(paths[1], [1], frame, [1, 0])
    before, after = map(pq.read_table, paths)
    assert after.schema.equals(before.schema, check_metadata=True)
    assert after.to_pylist() == before.take([1, 0, 1]).to_pylist()
    assert after["level"].chunk(0).dictionary.to_pylist() == ["low", "high"]


def test_a_required_column_can_be_emptied_but_not_given_another_type(paths):
    schema = pa.schema([pa.field("id", pa.int32(), nullable=False)])
    pq.write_table(pa.table({"id": [1, 2]}, schema), paths[0])
    read_table(paths[0]).write(paths[1], [0], pd.DataFrame({"id": [None]}), [1])
    assert pq.read_table(paths[1])["id"].to_pylist() == [1, None]
    with pytest.raises(TableError, match="'id' holds int32"):
        read_table(paths[0]).write(paths[1], [0], pd.DataFrame({"id": [1.5]}), [1])


@pytest.mark.parametrize(
    ("index", "names", "labels"),
    [
        (pd.RangeIndex(3), ["x"], [0, 1, 2]),
        (pd.RangeIndex(10, 40, 10), ["x"], [30, 10, 31]),
        (pd.Index([7, 3, 4]), ["x"], [4, 7, 8]),
        (pd.RangeIndex(3, name="id"), ["x", "id"], [2, 0, 1]),
        (pd.Index(["a", "b", "c"], name="id"), ["x", "id"], ["c", "a", "b"]),
    ],
)
def test_a_pandas_index_follows_its_rows_and_is_a_column_if_named(paths, index, names, labels):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5]}, index)
    frame.to_parquet(paths[0])
    table = read_table(paths[0])
    assert table.names == names
    table.write(paths[1], [2, 0], pd.DataFrame({"x": [9.5]}), [1])
    written = pd.read_parquet(paths[1])
    assert (written.index.name, written.index.tolist()) == (index.name, labels)
    assert written.to_dict("list") == {"x": [2.5, 0.5, 9.5]}
    table.write_with(paths[1], {"p": pd.Series([1.0, 2, 3])})
    pd.testing.assert_frame_equal(pd.read_parquet(paths[1]), frame.assign(p=[1.0, 2, 3]))


def test_new_rows_in_another_format_than_the_training_rows(paths, table_of):
    pq.write_table(pa.table({"code": [7], "x": ["2.5"], "day": ["2024-01-31"], "f": [1]}), paths[0])
    stored, text = read_table(paths[0]), table_of("code,x,day,f\n007,1.5,2024-02-01,no\n")
    row = stored.frame_like(text, text.names).iloc[0].tolist()
    assert row == ["007", 2.5, datetime(2024, 1, 31), True]
    assert text.frame_like(stored, ["code", "x"]).iloc[0].tolist() == [7, "1.5"]


def test_moves_too_small_for_a_decimal_column_count_as_copies(paths):
    pq.write_table(pa.table({"money": COLUMNS["money"]}), paths[0])
    rows, copies = read_table(paths[0]).round_like(pd.DataFrame({"money": [1.101, 1.507]}), [0, 0])
    assert (rows["money"].tolist(), copies) == ([1.1, 1.51], 0.5)


@pytest.mark.parametrize(
    ("moment", "unit"),
    [(datetime(9999, 12, 31), "us"), (datetime(1, 1, 1), "us"), (1_600_000_000_123_456_789, "ns")],
)
def test_int96_timestamps_are_kept_exactly(paths, moment, unit):
    moments = pa.array([moment, None], pa.timestamp(unit))
    given = pa.table({"at": moments, "all": pa.ListArray.from_arrays([0, 2, 2], moments)})
    pq.write_table(given, paths[0], use_deprecated_int96_timestamps=True, store_schema=False)
    table = read_table(paths[0])
    assert table.frame(["at"])["at"][0] == moments[0].as_py()
    table.write(paths[1], [0, 1])
    written = pq.ParquetFile(paths[1], coerce_int96_timestamp_unit=unit)
    assert {column.physical_type for column in written.schema} == {"INT96"}
    assert written.read().to_pylist() == given.to_pylist()


def test_a_copy_of_the_schema_is_kept_only_while_it_is_true(paths):
    spark = b"org.apache.spark.sql.parquet.row.metadata"
    pq.write_table(pa.table({"x": [1]}, metadata={spark: "{}", "origin": "lab"}), paths[0])
    read_table(paths[0]).write(paths[1], [0])
    assert spark in pq.read_metadata(paths[1]).metadata
    read_table(paths[0]).write_with(paths[1], {"p": [0.5]})
    assert pq.read_schema(paths[1]).metadata == {b"origin": b"lab"}
    assert spark not in pq.read_metadata(paths[1]).metadata


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_every_type_can_go_to_another_format(paths, suffix):
    pq.write_table(pa.table(COLUMNS), paths[0])
    read_table(paths[0]).write(paths[1].with_suffix(suffix), [0, 1])
    table = read_table(paths[1].with_suffix(suffix))
    assert table.names == list(COLUMNS)
    row = table.frame(["money", "level", "day", "clock", "list"]).loc[0].tolist()
    assert row == [1.1, "high", datetime(2024, 1, 31), time(9), "[1, 2]"]


def test_a_damaged_file(paths, table_of):
    pq.write_table(pa.table(COLUMNS), paths[0])
    with pytest.raises(TableError, match="Parquet file cannot be read"):
        table_of(paths[0].read_bytes()[:500])


@pytest.mark.parametrize("late", ["word", "long " * 200], ids=["short", "long"])
def test_the_size_of_text_is_known_before_it_is_read(tmp_path, late):
    words = pa.array(["some", late]).take(np.arange(100_000) // 50_000)
    pq.write_table(pa.table({"word": words}), path := tmp_path / "words.parquet")
    assert scan_table(path).n_bytes == 8 * 100_000 + 50_000 * (4 + len(late))
