"""Writing one sheet again, cell by cell, with each cell's type and style."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.utils import get_column_letter
from python_calamine import CellError

from rareclass._progress import progress
from rareclass.tables.errors import TableError
from rareclass.tables.source import Column, NewRows, Positions
from rareclass.tables.workbook.layout import cell_name
from rareclass.tables.workbook.package import Sheet

MOST_ROWS, MOST_COLUMNS = 2**20, 2**14
_STYLE_PARTS = ("number_format", "font", "fill", "border", "alignment", "protection")
# What XML cannot hold or would alter, and text that would be taken for such an escape.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class SheetWriter:
    sheet: Sheet
    header: int
    body: Positions
    columns: Mapping[int, Column]

    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        seeds = rows[:0] if new_rows is None else new_rows.seeds
        values, styles = self._cells(np.concatenate([rows, seeds]), self.sheet.values.shape[1])
        added = values[len(values) - len(seeds) :]
        for position, (where, new) in new_rows.changes.items() if new_rows else ():
            added[where, position] = self._as_cells(new.filter(where), self.columns[position])
        self._save(stream, values, styles)

    def write_with(self, stream: BinaryIO, columns: Mapping[str, pa.Array], decimal: str) -> None:
        first = max(self.columns) + 1
        width = max(first + len(columns), self.sheet.values.shape[1])
        values, styles = self._cells(np.arange(len(self.body)), width)
        for position, (name, cells) in enumerate(columns.items(), first):
            values[self.header :, position] = [name, *cells.to_pylist()]
            styles[self.header :, position] = 0
            styles[self.header, position] = styles[self.header, first - 1]
        self._save(stream, values, styles)

    def _cells(self, rows: Positions, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The values and styles of the titles, the header and these rows."""
        chosen = np.concatenate([np.arange(self.header + 1), self.body[rows]])
        if len(chosen) > MOST_ROWS or width > MOST_COLUMNS:
            raise TableError(
                f"The output would have {len(chosen):,} rows and {width:,} columns, but a sheet "
                f"holds {MOST_ROWS:,} and {MOST_COLUMNS:,}. Save the input as CSV or Parquet."
            )
        more = ((0, 0), (0, width - self.sheet.values.shape[1]))
        values = np.full((len(chosen), width), None)
        values[:, : self.sheet.values.shape[1]] = self.sheet.values[chosen]
        return values, np.pad(self.sheet.style_ids[chosen], more)

    def _as_cells(self, values: pa.Array, column: Column) -> list[Any]:
        """A category such as 1 or TRUE takes the type that it has elsewhere in the column."""
        if column.stored is None or values.type != pa.string():
            return values.to_pylist()
        rows = pc.index_in(values, column.cells.combine_chunks()).to_pylist()
        return [
            text if row is None else self.sheet.values[self.body[row], column.position]
            for text, row in zip(values.to_pylist(), rows, strict=True)
        ]

    def _save(self, stream: BinaryIO, values: np.ndarray, styles: np.ndarray) -> None:
        book = openpyxl.Workbook(write_only=True)
        book.loaded_theme = self.sheet.theme
        page = book.create_sheet(self.sheet.name)
        self._lay_out(page)
        cells = _Cells(page, self.sheet)
        try:
            with progress("Writing the workbook", len(values)) as advance:
                for row, row_styles in zip(values, styles, strict=True):
                    page.append(cells.of(row, row_styles.tolist()))
                    advance(1)
        except BaseException:
            with suppress(Exception):  # or openpyxl's generators print errors as they are freed
                page.close()
            raise
        # Likewise an archive that failed on `stream` would try to finish when it is freed.
        packed = io.BytesIO()
        book.save(packed)
        stream.write(packed.getbuffer())

    def _lay_out(self, page: Any) -> None:
        layout, n_used = self.sheet.layout, max(self.columns) + 1
        for span in layout.spans:
            column = page.column_dimensions[get_column_letter(span.first)]
            column.width = span.width or column.width
            column.hidden = span.is_hidden and span.first <= n_used  # further columns must show
            column.min, column.max = (
                span.first,
                min(span.last, n_used) if column.hidden else span.last,
            )
        page.freeze_panes = layout.unfrozen
        for top, left, bottom, right in layout.merged:
            if bottom <= self.header + 1:
                page.merged_cells.add(f"{cell_name(top, left)}:{cell_name(bottom - 1, right - 1)}")


class _Cells:
    """openpyxl writes each cell as it is given, so a few can be used over and over."""

    def __init__(self, page: Any, sheet: Sheet) -> None:
        self._page, self._styles = page, sheet.styles
        self._cells: dict[tuple[int, int, type], Cell] = {}

    def of(self, values: Iterable[Any], styles: Iterable[int]) -> Iterator[Cell | None]:
        for position, (value, style) in enumerate(zip(values, styles, strict=True)):
            if value is None and not style:
                yield None
                continue
            key = position, style, type(value)
            if key not in self._cells:
                self._cells[key] = self._styled(style)
            yield _holding(self._cells[key], value)

    def _styled(self, style: int) -> Cell:
        cell = WriteOnlyCell(self._page)
        if style in self._styles:
            for part in _STYLE_PARTS:
                setattr(cell, part, copy(getattr(self._styles[style], part)))
        return cell


def _holding(cell: Cell, value: Any) -> Cell:
    """Left to itself, openpyxl makes a formula of "=1", and drops a number's 17th digit."""
    if isinstance(value, str):
        cell.value, cell.data_type = _UNSAFE.sub(lambda c: f"_x{ord(c[0]):04X}_", value), "s"
    elif isinstance(value, CellError):
        cell.value, cell.data_type = value.value, "e"
    elif type(value) is float and not np.isfinite(value):
        cell.value, cell.data_type = str(value), "s"
    elif type(value) in (int, float):
        cell.value, cell.data_type = repr(value).removesuffix(".0"), "n"
    else:
        cell.value = value
    return cell
