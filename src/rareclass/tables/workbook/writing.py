"""Writing one sheet again, with each cell's type and style.

openpyxl makes the workbook and its styles. The cells are written here, since it takes ten times
as long over them, makes a formula of "=1", and drops a number's 17th digit.
"""

import io
import math
import re
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import cache, partial
from html import escape
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import get_time_format
from openpyxl.styles import is_date_format
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import to_excel
from python_calamine import CellError

from rareclass._core.errors import TableError
from rareclass._core.progress import progress
from rareclass.schema.cells import Cells
from rareclass.tables.source import NewRows, Positions
from rareclass.tables.workbook.layout import cell_name
from rareclass.tables.workbook.package import Sheet

MOST_ROWS, MOST_COLUMNS = 2**20, 2**14
_TIMES = (date, time, timedelta)
_STYLE_PARTS = ("number_format", "font", "fill", "border", "alignment", "protection")
# What XML cannot hold or would alter, and text that would be taken for such an escape.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class SheetWriter:
    sheet: Sheet
    header: int
    body: Positions
    #: The columns up to the last that holds something.
    n_used: int
    column_at: Callable[[int], Cells]

    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        seeds = rows[:0] if new_rows is None else new_rows.seeds
        values, styles = self._cells(np.concatenate([rows, seeds]), self.sheet.values.shape[1])
        added = values[len(values) - len(seeds) :]
        for position, (where, new) in new_rows.changes.items() if new_rows else ():
            added[where, position] = self._as_cells(new.filter(where), self.column_at(position))
        self._save(stream, values, styles)

    def write_with(self, stream: BinaryIO, columns: Mapping[str, pa.Array], decimal: str) -> None:
        first = self.n_used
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

    def _as_cells(self, values: pa.Array, column: Cells) -> list[Any]:
        """A category such as 1 or TRUE takes the type that it has elsewhere in the column."""
        if column.stored is None or values.type != pa.string():
            return values.to_pylist()
        rows = pc.index_in(values, column.as_text.combine_chunks()).to_pylist()
        return [
            text if row is None else self.sheet.values[self.body[row], column.position]
            for text, row in zip(values.to_pylist(), rows, strict=True)
        ]

    def _save(self, stream: BinaryIO, values: np.ndarray, styles: np.ndarray) -> None:
        book = openpyxl.Workbook(write_only=True)
        book.loaded_theme = self.sheet.theme
        page = book.create_sheet(self.sheet.name)
        self._lay_out(page)
        rows = self._rows(page, values, styles)
        # Both archives are in memory, since one that failed on `stream` would try again when freed.
        empty, filled = io.BytesIO(), io.BytesIO()
        book.save(empty)
        with ZipFile(empty) as source, ZipFile(filled, "w") as target:
            for name in source.namelist():
                content = source.read(name)
                if name == page.path.lstrip("/"):
                    before, after = re.split(rb"<sheetData ?(?:/|></sheetData)>", content)
                    content = b"".join([before, b"<sheetData>", *rows, b"</sheetData>", after])
                target.writestr(name, content, ZIP_DEFLATED, compresslevel=3)
        stream.write(filled.getbuffer())

    def _rows(self, page: Any, values: np.ndarray, styles: np.ndarray) -> list[bytes]:
        letters = [get_column_letter(at + 1) for at in range(values.shape[1])]
        style_id: Callable[[int, type], int] = cache(partial(self._style_id, page))
        rows = []
        with progress("Writing the workbook", len(values)) as advance:
            for number, (row, own) in enumerate(zip(values, styles, strict=True), 1):
                cells = [
                    f'<c r="{letter}{number}" s="{style_id(style, type(value))}"{_content(value)}'
                    for letter, value, style in zip(letters, row, own.tolist(), strict=True)
                    if value is not None or style
                ]
                rows.append(f'<row r="{number}">{"".join(cells)}</row>'.encode())
                advance(1)
        return rows

    def _style_id(self, page: Any, style: int, kind: type) -> int:
        """Add one of the input's styles to the output's, as it suits a value of this type."""
        cell = WriteOnlyCell(page)
        if style in self.sheet.styles:
            for part in _STYLE_PARTS:
                setattr(cell, part, copy(getattr(self.sheet.styles[style], part)))
        if issubclass(kind, _TIMES) and not is_date_format(cell.number_format):
            cell.number_format = get_time_format(kind)
        return cell.style_id

    def _lay_out(self, page: Any) -> None:
        layout, n_used = self.sheet.layout, self.n_used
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


def _content(value: Any) -> str:
    """The rest of a cell's XML, after its address and style."""
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v></c>'
    if isinstance(value, (float, int)) and math.isfinite(value):
        return f"><v>{repr(value).removesuffix('.0')}</v></c>"
    if value is None:
        return "/>"
    if isinstance(value, _TIMES):
        return _content(to_excel(value))
    if isinstance(value, CellError):
        return f' t="e"><v>{escape(value.value)}</v></c>'
    text = _UNSAFE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(str(value), quote=False))
    return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
