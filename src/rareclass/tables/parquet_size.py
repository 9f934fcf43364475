"""Measuring a Parquet file before it is read. A few bytes can stand for any number of values."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rareclass.tables import limits


def check_size(data: bytes) -> None:
    metadata = pq.read_metadata(pa.BufferReader(data))
    limits.check_width(metadata.num_columns)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    n_cells = sum(each.column(at).num_values for each in groups for at in range(each.num_columns))
    limits.check_cells(n_cells, limits.MOST_PARQUET_CELLS)  # the items of a list count too
    n_bytes = 0
    for size in _text_sizes(data, metadata):
        n_bytes += size
        limits.check_unpacked(n_bytes, limits.MOST_PARQUET_TEXT_BYTES)


def _text_sizes(data: bytes, metadata: pq.FileMetaData) -> Iterator[int]:
    """The bytes that text and binary values will take, a piece at a time."""
    columns = list(metadata.schema)
    texts = [at for at, column in enumerate(columns) if column.physical_type == "BYTE_ARRAY"]
    plain = pq.ParquetFile(pa.BufferReader(data), metadata=metadata)
    coded = pq.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=texts)
    for group in range(metadata.num_row_groups):
        for at, column in enumerate(columns):
            chunk = metadata.row_group(group).column(at)
            if column.physical_type != "BYTE_ARRAY":
                yield chunk.num_values * max(column.length, 0)  # of bytes with a fixed length
            elif _fits_a_dictionary(column, chunk):
                yield _size(coded.read_row_group(group, [column.path])[0])
            else:  # in batches that stay small even if each value is as long as the chunk
                n_rows = max(8, 10**8 // max(chunk.total_uncompressed_size, 1))
                for batch in plain.iter_batches(n_rows, [group], [column.path], use_threads=False):
                    yield batch.nbytes


def _fits_a_dictionary(column: pq.ColumnSchema, chunk: pq.ColumnChunkMetaData) -> bool:
    """Whether Arrow can read it without a copy of a value for each use."""
    is_delta = any(encoding.startswith("DELTA") for encoding in chunk.encodings)
    is_json = column.logical_type.type == "JSON"
    return not (is_delta or is_json) and chunk.total_uncompressed_size < 2**31


def _size(values: pa.Array | pa.ChunkedArray) -> int:
    if isinstance(values, pa.ChunkedArray):
        return sum(map(_size, values.chunks))
    if isinstance(values, pa.DictionaryArray):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_size, values.flatten()))
    return _size(values.values) if pa.types.is_nested(values.type) else values.nbytes
