"""Writing a table in another format than it was read from."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rareclass._core.errors import TableError
from rareclass.schema.cells import Cells
from rareclass.schema.stored import as_arrow
from rareclass.schema.strings import as_text
from rareclass.tables.arrays import Save
from rareclass.tables.source import Format


def typed_cells(cells: Cells, parse: Callable[[], pd.Series]) -> pa.ChunkedArray:
    """Numbers, dates and times with their type, and all else as the text that the user wrote."""
    if cells.texts is None:
        return cells.stored
    texts = pc.utf8_trim_whitespace(cells.as_text)
    with suppress(TableError, pa.ArrowInvalid):
        values = parse()
        if isinstance(values.dtype, pd.CategoricalDtype):
            return pc.if_else(values.isna().to_numpy(), None, texts)
        typed = pa.chunked_array([as_arrow(values)])
        if typed.type == pa.bool_():  # Arrow refuses all words but true and false.
            return pc.if_else(typed.is_valid(), texts, None).cast(pa.bool_())
        if pa.types.is_timestamp(typed.type) and typed.equals(pc.floor_temporal(typed, unit="day")):
            return typed.cast(pa.date32())
        return typed
    return texts


def saver(kind: Format, separator: str, has_header: bool) -> Save:
    # Imported here, so that no format waits for the libraries of another.
    if kind is Format.PARQUET:
        from rareclass.tables.parquet import save_parquet

        return save_parquet
    if kind is Format.WORKBOOK:
        from rareclass.tables.workbook import write_sheet

        return lambda stream, batches: write_sheet(stream, batches.read_all())
    return partial(_save_delimited, separator=separator, has_header=has_header)


def _save_delimited(
    stream: BinaryIO, batches: pa.RecordBatchReader, separator: str, has_header: bool
) -> None:
    for batch in batches:
        table = pa.table(
            [_printable(pa.chunked_array([each])) for each in batch], batch.schema.names
        )
        options = pyarrow.csv.WriteOptions(include_header=has_header, delimiter=separator)
        pyarrow.csv.write_csv(table, stream, options)
        has_header = False


def _printable(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow quotes all text, so numbers stay numbers. It would write a duration as a bare count."""
    if pa.types.is_duration(values.type):
        return pa.chunked_array(
            [[None if each is None else str(each) for each in values.to_pylist()]], pa.string()
        )
    is_plain = pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type)
    return values if is_plain and not pa.types.is_timestamp(values.type) else as_text(values)
