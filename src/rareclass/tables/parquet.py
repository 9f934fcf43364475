"""Parquet files, whose schema and values pass through unchanged."""

import json
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rareclass._core.errors import TableError
from rareclass.tables import limits
from rareclass.tables.arrays import Append
from rareclass.tables.files import InputFile
from rareclass.tables.source import BATCH_ROWS

_MOST_READ_BYTES = 2**26
# Otherwise Arrow holds whole row groups, which may be of any size.
_IN_PIECES = {"pre_buffer": False, "buffer_size": 2**18}
# These programs keep a copy of the schema in the metadata, and trust it over the file's own.
_SCHEMA_COPIES = (
    b"org.apache.spark.sql.parquet.row.metadata",
    b"parquet.avro.schema",
    b"avro.schema",
    b"iceberg.schema",
)


class ParquetPart:
    """One file. INT96 timestamps are read in the finest unit that can hold them."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        with self._opened() as stream:
            self._metadata = pq.read_metadata(stream)
            limits.check_width(self._metadata.num_columns)
            self._int96 = [
                each.path for each in self._metadata.schema if each.physical_type == "INT96"
            ]
            self.n_rows: int = self._metadata.num_rows
            self.n_bytes, self._batch_rows = self._measure(stream)
            self.unit = "ns" if self._fits_nanoseconds(stream) else "us"

    @property
    def has_int96(self) -> bool:
        return bool(self._int96)

    def schema(self) -> tuple[pa.Schema, list[str]]:
        """With any pandas index as columns. Also gives those that have no name, so are no data."""
        with self._opened() as stream:
            schema, _, index = self._indexed(self._reader(stream, self.unit))
        return schema, index

    def tables(self, fields: Container[str]) -> Iterator[pa.Table]:
        """These columns of all rows, some rows at a time."""
        with self._opened() as stream:
            reader, start = self._reader(stream, self.unit), 0
            _, ranges, _ = self._indexed(reader)
            stored = reader.schema_arrow.names
            wanted = [name for name in stored if name in fields] or stored[:1]
            columns = None if wanted == stored else wanted
            for batch in reader.iter_batches(self._batch_rows, columns=columns):
                table = pa.Table.from_batches([batch])
                table.validate(full=True)
                span = slice(start, start := start + len(table))
                for name, labels in ranges.items():
                    table = table.append_column(name, pa.array(labels[span], pa.int64()))
                yield table
            if start != self.n_rows:
                raise pa.ArrowInvalid(f"it has {start:,} rows, but claims {self.n_rows:,}.")

    @contextmanager
    def _opened(self) -> Iterator[pa.NativeFile]:
        with self.file.open_seekable() as stream:
            try:
                yield stream
            except MemoryError:
                raise
            except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
                raise TableError(f"This Parquet file cannot be read: {error}") from None

    def _reader(self, stream: pa.NativeFile, unit: str) -> pq.ParquetFile:
        return pq.ParquetFile(
            stream, metadata=self._metadata, coerce_int96_timestamp_unit=unit, **_IN_PIECES
        )

    def _indexed(self, reader: pq.ParquetFile) -> tuple[pa.Schema, dict[str, range], list[str]]:
        return _with_index_as_columns(reader.schema_arrow, self.n_rows)

    def _fits_nanoseconds(self, stream: pa.NativeFile) -> bool:
        """Read as nanoseconds, the year 9999 would overflow silently."""
        if not self._int96:
            return True
        schema = self._reader(stream, "ns").read_row_groups([], self._int96).schema
        try:
            for batch in self._reader(stream, "us").iter_batches(BATCH_ROWS, columns=self._int96):
                batch.cast(schema)
        except pa.ArrowInvalid:
            return False
        return True

    def _measure(self, stream: pa.NativeFile) -> tuple[int, int]:
        """The bytes of all values in memory, and how many rows to read at a time.

        A few bytes can stand for any number of values, so they are counted before any is kept.
        """
        metadata, is_held = self._metadata, self.file.is_held
        lengths = [max(each.length, 0) for each in metadata.schema]  # of bytes of a fixed length
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        counts = [[each.column(at).num_values for at in range(len(lengths))] for each in groups]
        n_cells, n_text_bytes, widest = sum(map(sum, counts)), 0, 1.0
        at_once = n_cells if is_held else max(map(sum, counts), default=0)
        limits.check_cells(at_once, limits.MOST_PARQUET_CELLS)
        for at, (group, n_values) in enumerate(zip(groups, counts, strict=True)):
            fixed = sum(n * length for n, length in zip(n_values, lengths, strict=True))
            for size in accumulate(map(_size, _text_batches(stream, metadata, at)), initial=fixed):
                limits.check_unpacked(is_held * n_text_bytes + size, limits.MOST_PARQUET_TEXT_BYTES)
            n_text_bytes += size
            widest = max(widest, (8 * sum(n_values) + size) / max(group.num_rows, 1))
        return 8 * n_cells + n_text_bytes, max(1, min(BATCH_ROWS, int(_MOST_READ_BYTES / widest)))


@contextmanager
def save_parquet(
    stream: BinaryIO, schema: pa.Schema, original: pa.Schema | None = None, as_int96: bool = False
) -> Iterator[Append]:
    """Small tables wait for more rows, since a file of many small row groups is slow to read."""
    if schema.metadata and schema != original:
        kept = {key: value for key, value in schema.metadata.items() if key not in _SCHEMA_COPIES}
        schema = schema.with_metadata(kept)
    waiting: list[pa.Table] = []

    def append(table: pa.Table, is_last: bool = False) -> None:
        rows = pa.concat_tables([*waiting, table])
        is_all = is_last or (len(rows) < BATCH_ROWS and rows.nbytes > _MOST_READ_BYTES)
        n_ready = len(rows) if is_all else len(rows) - len(rows) % BATCH_ROWS
        if n_ready:
            writer.write_table(rows[:n_ready], BATCH_ROWS)
        waiting[:] = [rows[n_ready:]]

    with pq.ParquetWriter(stream, schema, use_deprecated_int96_timestamps=as_int96) as writer:
        yield append
        append(waiting.pop(), is_last=True)


def _text_batches(file: pa.NativeFile, metadata: pq.FileMetaData, group: int) -> Iterator[pa.Array]:
    """As dictionaries, which hold a repeated value once, or else a few rows at a time."""
    texts = [at for at, each in enumerate(metadata.schema) if each.physical_type == "BYTE_ARRAY"]
    if not texts:
        return
    plain = pq.ParquetFile(file, metadata=metadata, **_IN_PIECES)
    coded = pq.ParquetFile(file, metadata=metadata, read_dictionary=texts, **_IN_PIECES)
    for at in texts:
        column, chunk = metadata.schema.column(at), metadata.row_group(group).column(at)
        reader, n_rows, size = coded, 2**20, chunk.total_uncompressed_size
        if "DELTA" in str(chunk.encodings) or column.logical_type.type == "JSON" or size >= 2**31:
            reader, n_rows = plain, max(8, 10**8 // max(size, 1))
        yield from (batch[0] for batch in reader.iter_batches(n_rows, [group], [column.path]))


def _size(values: pa.Array) -> int:
    if isinstance(values, pa.DictionaryArray):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_size, values.flatten()))
    return _size(values.values) if pa.types.is_nested(values.type) else values.nbytes


def _with_index_as_columns(
    schema: pa.Schema, n_rows: int
) -> tuple[pa.Schema, dict[str, range], list[str]]:
    """Also gives the values of the columns that this adds, and the index columns without a name.

    pandas stores an evenly spaced index as its bounds, which fit no other choice of rows.
    """
    described: dict[str, Any] | None = schema.pandas_metadata
    if not described:
        return schema, {}, []
    index, ranges = [], {}
    for level in described.get("index_columns", []):
        if isinstance(level, str):
            index.append(level)
            continue
        labels = range(level["start"], level["stop"], level["step"])
        is_default = level["name"] is None and (level["start"], level["step"]) == (0, 1)
        if not is_default and len(labels) == n_rows:
            is_free = level["name"] is not None and str(level["name"]) not in schema.names
            field = str(level["name"]) if is_free else "__index_level_0__"
            schema, ranges[field] = schema.append(pa.field(field, pa.int64())), labels
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            described["columns"].append({"name": level["name"], "field_name": field, **types})
            index.append(field)
    metadata = {b"pandas": json.dumps(described | {"index_columns": index})}
    unnamed = [name for name in index if name.startswith("__index_level_") and name in schema.names]
    return schema.with_metadata(schema.metadata | metadata), ranges, unnamed
