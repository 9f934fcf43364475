"""Parquet files, whose schema and values pass through unchanged."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rareclass._core.errors import TableError
from rareclass.schema.cells import Cells
from rareclass.schema.names import check_names
from rareclass.tables import limits
from rareclass.tables.arrays import ArrayWriter, takeable
from rareclass.tables.source import BATCH_ROWS, Format, Source

# These programs keep a copy of the schema in the metadata, and trust it over the file's own.
_SCHEMA_COPIES = (
    b"org.apache.spark.sql.parquet.row.metadata",
    b"parquet.avro.schema",
    b"avro.schema",
    b"iceberg.schema",
)


def scan_parquet(file: pa.NativeFile) -> pa.RecordBatchReader:
    """Batches of all rows, with INT96 timestamps in the finest unit that can hold them."""
    fine, coarse = (pq.ParquetFile(file, coerce_int96_timestamp_unit=unit) for unit in ("ns", "us"))
    chosen = fine
    if paths := _int96_paths(fine):
        schema = fine.read_row_groups([], paths).schema
        try:
            for batch in coarse.iter_batches(BATCH_ROWS, columns=paths):
                batch.cast(schema)
        except pa.ArrowInvalid:  # Read as nanoseconds, the year 9999 would overflow silently.
            chosen = coarse
    return pa.RecordBatchReader.from_batches(chosen.schema_arrow, chosen.iter_batches(BATCH_ROWS))


def save_parquet(
    stream: BinaryIO,
    batches: pa.RecordBatchReader,
    original: pa.Schema | None = None,
    as_int96: bool = False,
) -> None:
    schema = batches.schema
    if schema.metadata and schema != original:
        kept = {key: value for key, value in schema.metadata.items() if key not in _SCHEMA_COPIES}
        schema = schema.with_metadata(kept)
    with pq.ParquetWriter(stream, schema, use_deprecated_int96_timestamps=as_int96) as writer:
        for batch in batches:
            writer.write_batch(batch)


def read_parquet(data: bytes) -> Source:
    file = pa.BufferReader(data)
    try:
        _check_size(file)
        batches, as_int96 = scan_parquet(file), bool(_int96_paths(pq.ParquetFile(file)))
        table, index = _with_index_as_columns(batches.read_all())
        table.validate(full=True)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        raise TableError(f"This Parquet file cannot be read: {error}") from None
    names = {
        position: name.strip() or f"column {position + 1}"
        for position, name in enumerate(table.column_names)
        if name not in index
    }
    if not (names and len(table)):
        raise TableError("The file has no rows." if names else "The file is empty.")
    check_names(list(names.values()))
    columns = {name: Cells(at, stored=takeable(table[at])) for at, name in names.items()}
    save = partial(save_parquet, original=batches.schema, as_int96=as_int96)
    return Source(
        Format.PARQUET, columns, np.arange(1, len(table) + 1), ArrayWriter(table, save, index)
    )


def _int96_paths(file: pq.ParquetFile) -> list[str]:
    return [column.path for column in file.schema if column.physical_type == "INT96"]


def _check_size(file: pa.NativeFile) -> None:
    """A few bytes can stand for any number of values, so they are counted before any is kept."""
    metadata = pq.read_metadata(file)
    limits.check_width(metadata.num_columns)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    n_values = [
        sum(each.column(at).num_values for each in groups) for at in range(metadata.num_columns)
    ]
    limits.check_cells(sum(n_values), limits.MOST_PARQUET_CELLS)
    # The length of a column is positive only for bytes of a fixed length.
    n_bytes = sum(
        n * max(each.length, 0) for n, each in zip(n_values, metadata.schema, strict=True)
    )
    limits.check_unpacked(n_bytes, limits.MOST_PARQUET_TEXT_BYTES)
    for values in _text_batches(file, metadata):
        n_bytes += _size(values)
        limits.check_unpacked(n_bytes, limits.MOST_PARQUET_TEXT_BYTES)


def _text_batches(file: pa.NativeFile, metadata: pq.FileMetaData) -> Iterator[pa.Array]:
    """As dictionaries, which hold a repeated value once, or else a few rows at a time."""
    texts = [at for at, each in enumerate(metadata.schema) if each.physical_type == "BYTE_ARRAY"]
    plain = pq.ParquetFile(file, metadata=metadata)
    coded = pq.ParquetFile(file, metadata=metadata, read_dictionary=texts)
    for group, at in product(range(metadata.num_row_groups), texts):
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


def _with_index_as_columns(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """Also gives the columns that hold a pandas index without a name, and so are no data.

    pandas stores an evenly spaced index as its bounds, which fit no other choice of rows.
    """
    described: dict[str, Any] | None = table.schema.pandas_metadata
    if not described:
        return table, []
    index = []
    for level in described.get("index_columns", []):
        if isinstance(level, str):
            index.append(level)
            continue
        labels = np.arange(level["start"], level["stop"], level["step"])
        is_default = level["name"] is None and (level["start"], level["step"]) == (0, 1)
        if not is_default and len(labels) == len(table):
            is_free = level["name"] is not None and str(level["name"]) not in table.column_names
            field = str(level["name"]) if is_free else "__index_level_0__"
            table = table.append_column(field, pa.array(labels))
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            described["columns"].append({"name": level["name"], "field_name": field, **types})
            index.append(field)
    metadata = {b"pandas": json.dumps(described | {"index_columns": index})}
    table = table.replace_schema_metadata(table.schema.metadata | metadata)
    unnamed = [name for name in index if name.startswith("__index_level_")]
    return table, [name for name in unnamed if name in table.column_names]
