"""Parquet files, whose schema and values pass through unchanged."""

import json
import math
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rareclass._core.errors import TableError
from rareclass._core.threads import thread_count
from rareclass.tables import limits
from rareclass.tables.arrays import Append
from rareclass.tables.files import InputFile
from rareclass.tables.parts import Piece
from rareclass.tables.source import BATCH_ROWS

_MOST_READ_ROWS, _MOST_READ_BYTES = 2**18, 2**26
_JUDGED_ROWS, _WORTH_A_GUESS = 4096, 2**16
_SHORT = 64  # bytes a value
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
            self._text_sizes = self._measure(stream)
            self.n_bytes, self._batch_rows = self._sizes()
            self.unit = "ns" if self._fits_nanoseconds(stream) else "us"

    @property
    def has_int96(self) -> bool:
        return bool(self._int96)

    def schema(self) -> tuple[pa.Schema, list[str]]:
        """With any pandas index as columns. Also gives those that have no name, so are no data."""
        with self._opened() as stream:
            schema, _, index = self._indexed(self._reader(stream, self.unit))
        return schema, index

    @property
    def short_repeats(self) -> set[str]:
        """Columns of short texts that repeat, which are much quicker to read as dictionaries."""
        found = set()
        for at, sizes in self._text_sizes.items():
            chunks = [group.column(at) for group in self._groups()]
            is_short = all(n <= _SHORT * c.num_values for n, c in zip(sizes, chunks, strict=True))
            repeats = sum(each.total_uncompressed_size for each in chunks) < sum(sizes)
            column = self._metadata.schema.column(at)
            if is_short and repeats and all(_can_be_coded(column, each) for each in chunks):
                found.add(column.path)
        return found

    def pieces(self, number: int, n_rows: int) -> list[Piece]:
        pieces, first, start, size = [], 0, 1, 0
        for at, group in enumerate(self._groups(), 1):
            if (size := size + group.num_rows) >= n_rows or at == self._metadata.num_row_groups:
                pieces += [Piece(number, size, range(first, at), line=start)] * (size > 0)
                first, start, size = at, start + size, 0
        return pieces

    def tables(
        self, fields: Container[str], coded: list[str], piece: Piece | None, is_raw: bool
    ) -> Iterator[pa.Table]:
        """These columns, some rows at a time. Those in `coded` come as dictionaries.

        Rows that are read raw will not be typed, which leaves room for more at a time.
        """
        first, n_rows = (piece.line - 1, piece.n_rows) if piece else (0, self.n_rows)
        with self._opened() as stream:
            reader, start = self._reader(stream, self.unit, coded), first
            _, ranges, _ = self._indexed(reader)
            stored = reader.schema_arrow.names
            wanted = [name for name in stored if name in fields] or stored[:1]
            columns, groups = None if wanted == stored else wanted, piece and list(piece.span)
            has_threads = thread_count(None) > 1
            at_once = self._in_step_with_groups(self._batch_rows * (2 if is_raw else 1))
            for batch in reader.iter_batches(at_once, groups, columns, has_threads):
                table = pa.Table.from_batches([batch])
                table.validate(full=True)
                span = slice(start, start := start + len(table))
                for name, labels in ranges.items():
                    table = table.append_column(name, pa.array(labels[span], pa.int64()))
                yield table
            if start - first != n_rows:
                raise pa.ArrowInvalid(f"it has {start - first:,} rows, but claims {n_rows:,}.")

    def _in_step_with_groups(self, most: int) -> int:
        """Up to `most` rows, such that few batches span two row groups, as those are slower."""
        size = max(self._metadata.row_group(0).num_rows, 1)
        return most // size * size if size <= most else math.ceil(size / math.ceil(size / most))

    def _groups(self) -> Iterator[pq.RowGroupMetaData]:
        return map(self._metadata.row_group, range(self._metadata.num_row_groups))

    @contextmanager
    def _opened(self) -> Iterator[pa.NativeFile]:
        with self.file.open_seekable() as stream:
            try:
                yield stream
            except MemoryError:
                raise
            except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
                raise TableError(f"This Parquet file cannot be read: {error}") from None

    def _reader(
        self, stream: pa.NativeFile, unit: str, coded: list[str] | None = None
    ) -> pq.ParquetFile:
        options = {"coerce_int96_timestamp_unit": unit, "read_dictionary": coded, **_IN_PIECES}
        return pq.ParquetFile(stream, metadata=self._metadata, **options)

    def _indexed(self, reader: pq.ParquetFile) -> tuple[pa.Schema, dict[str, range], list[str]]:
        return _with_index_as_columns(reader.schema_arrow, self.n_rows)

    def _fits_nanoseconds(self, stream: pa.NativeFile) -> bool:
        """Read as nanoseconds, the year 9999 would overflow silently."""
        if not self._int96:
            return True
        only = {"columns": self._int96, "use_threads": False}
        first: Any = next(self._reader(stream, "ns").iter_batches(1, **only), None)
        try:
            for batch in self._reader(stream, "us").iter_batches(BATCH_ROWS, **only):
                batch.cast(first.schema)
        except pa.ArrowInvalid:
            return False
        return True

    def _measure(self, stream: pa.NativeFile) -> dict[int, list[int]]:
        """For each column of text or bytes, what its values take in memory, by row group.

        A few bytes can stand for any number of values, so they are counted before any is kept.
        """
        metadata, is_held = self._metadata, self.file.is_held
        n_cells = [sum(_counts(group)) for group in self._groups()]
        at_once = sum(n_cells) if is_held else max(n_cells, default=0)
        limits.check_cells(at_once, limits.MOST_PARQUET_CELLS)
        texts = [
            at for at, each in enumerate(metadata.schema) if each.physical_type == "BYTE_ARRAY"
        ]
        plain = pq.ParquetFile(stream, metadata=metadata, **_IN_PIECES)
        coded = pq.ParquetFile(stream, metadata=metadata, read_dictionary=texts, **_IN_PIECES)
        sizes: dict[int, list[int]] = {at: [0] * len(n_cells) for at in texts}
        held = 0
        for number, group in enumerate(self._groups()):
            held = held * is_held + self._fixed_bytes(group)
            limits.check_unpacked(held, limits.MOST_PARQUET_TEXT_BYTES)
            for at in texts:
                rough = None if is_held else _size_if_short(coded, number, at)
                found = map(_size, _text_batches(plain, coded, number, at))
                for size in found if rough is None else [rough]:
                    sizes[at][number] += size
                    limits.check_unpacked(held := held + size, limits.MOST_PARQUET_TEXT_BYTES)
        return sizes

    def _sizes(self) -> tuple[int, int]:
        """The bytes of all values in memory, and how many rows to read at a time."""
        total, widest = 0, 1.0
        for number, group in enumerate(self._groups()):
            size = 8 * sum(_counts(group)) + self._fixed_bytes(group)
            size += sum(each[number] for each in self._text_sizes.values())
            total, widest = total + size, max(widest, size / max(group.num_rows, 1))
        return total, max(1, min(_MOST_READ_ROWS, int(_MOST_READ_BYTES / widest)))

    def _fixed_bytes(self, group: pq.RowGroupMetaData) -> int:
        """Of the columns whose values are bytes of a fixed length."""
        pairs = zip(_counts(group), self._metadata.schema, strict=True)
        return sum(n_values * max(column.length, 0) for n_values, column in pairs)


@contextmanager
def save_parquet(
    stream: BinaryIO, schema: pa.Schema, original: pa.Schema | None = None, as_int96: bool = False
) -> Iterator[Append]:
    if schema.metadata and schema != original:
        kept = {key: value for key, value in schema.metadata.items() if key not in _SCHEMA_COPIES}
        schema = schema.with_metadata(kept)
    with ExitStack() as stack:

        def opened(first: pa.Table) -> pq.ParquetWriter:
            options = {"use_deprecated_int96_timestamps": as_int96}
            writer = pq.ParquetWriter(stream, schema, use_dictionary=_repeating(first), **options)
            return stack.enter_context(writer)

        groups = _RowGroups(opened)
        yield groups.append
        groups.write(is_all=True)


class _RowGroups:
    """Small tables wait for more rows, since a file of many small row groups is slow to read."""

    def __init__(self, opened: Callable[[pa.Table], pq.ParquetWriter]) -> None:
        self._opened = opened
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []
        self._n_rows = self._n_bytes = 0

    def append(self, table: pa.Table) -> None:
        self._waiting.append(table)
        self._n_rows += len(table)
        self._n_bytes += table.get_total_buffer_size()
        if self._n_rows >= BATCH_ROWS or self._n_bytes > _MOST_READ_BYTES:
            self.write(is_all=self._n_rows < BATCH_ROWS)

    def write(self, is_all: bool) -> None:
        rows = pa.concat_tables(self._waiting)
        writer = self._writer = self._writer or self._opened(rows)
        if n_ready := len(rows) if is_all else len(rows) - len(rows) % BATCH_ROWS:
            writer.write_table(rows[:n_ready], BATCH_ROWS)
        self._waiting, self._n_rows, self._n_bytes = [rows[n_ready:]], len(rows) - n_ready, 0


def _repeating(rows: pa.Table) -> list[str] | bool:
    """The columns to store as dictionaries. For measurements, that would take most of the time."""
    if any(pa.types.is_nested(each) for each in rows.schema.types):  # Their parts have other names.
        return True
    first = rows[:_JUDGED_ROWS]
    return [
        name
        for name, cells in zip(first.column_names, first.columns, strict=True)
        if cells.type not in (pa.float32(), pa.float64()) or len(cells.unique()) < len(cells) / 2
    ]


def _counts(group: pq.RowGroupMetaData) -> list[int]:
    return [group.column(at).num_values for at in range(group.num_columns)]


def _can_be_coded(column: pq.ColumnSchema, chunk: pq.ColumnChunkMetaData) -> bool:
    is_usual = "DELTA" not in str(chunk.encodings) and column.logical_type.type != "JSON"
    return is_usual and chunk.total_uncompressed_size < 2**31


def _size_if_short(coded: pq.ParquetFile, group: int, at: int) -> int | None:
    """An estimate from a long column's first values, if its dictionary shows that all are short."""
    column, chunk = coded.metadata.schema.column(at), coded.metadata.row_group(group).column(at)
    is_packed = (
        chunk.num_values > _WORTH_A_GUESS and chunk.total_uncompressed_size < 4 * chunk.num_values
    )
    if not (is_packed and _can_be_coded(column, chunk)):
        return None
    first = next(coded.iter_batches(_JUDGED_ROWS, [group], [column.path], False))[0]
    if not isinstance(first, pa.DictionaryArray) or first.null_count == len(first):
        return None
    longest = pc.max(pc.binary_length(first.dictionary)).as_py()
    return _size(first) * chunk.num_values // len(first) if longest <= _SHORT else None


def _text_batches(
    plain: pq.ParquetFile, coded: pq.ParquetFile, group: int, at: int
) -> Iterator[pa.Array]:
    """As dictionaries, which hold a repeated value once, or else a few rows at a time."""
    column, chunk = plain.metadata.schema.column(at), plain.metadata.row_group(group).column(at)
    reader, n_rows = coded, 2**20
    if not _can_be_coded(column, chunk):
        reader, n_rows = plain, max(8, 10**8 // max(chunk.total_uncompressed_size, 1))
    return (batch[0] for batch in reader.iter_batches(n_rows, [group], [column.path], False))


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
