"""Writing a table in another format than it was read from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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
from rareclass.tables.arrays import Append, Save
from rareclass.tables.source import BATCH_ROWS, Format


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
        from rareclass.tables.workbook import save_sheet

        return save_sheet
    return partial(_save_delimited, separator=separator, has_header=has_header)


@contextmanager
def _save_delimited(
    stream: BinaryIO, schema: pa.Schema, separator: str, has_header: bool
) -> Iterator[Append]:
    def write(rows: pa.Table, include_header: bool = False) -> None:
        options = pyarrow.csv.WriteOptions(include_header=include_header, delimiter=separator)
        for start in range(0, max(len(rows), 1), BATCH_ROWS):
            columns = [_printable(each) for each in rows[start : start + BATCH_ROWS].columns]
            pyarrow.csv.write_csv(pa.table(columns, schema.names), stream, options)

    write(pa.table([pa.nulls(0)] * len(schema), schema.names), has_header)
    yield write


def _printable(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow quotes all text, so numbers stay numbers. It would write a duration as a bare count."""
    if pa.types.is_duration(values.type):
        return pa.chunked_array(
            [[None if each is None else str(each) for each in values.to_pylist()]], pa.string()
        )
    is_plain = pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type)
    return values if is_plain and not pa.types.is_timestamp(values.type) else as_text(values)
