"""Writing a workbook of one sheet, with each cell's type and style."""

import io
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, partial
from itertools import count
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.cell.cell import Cell, get_time_format
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import to_excel

from rareclass._core.errors import TableError
from rareclass._core.progress import progress
from rareclass.schema.cells import Cells
from rareclass.tables.source import Edit, Positions
from rareclass.tables.workbook.package import CellError, Sheet, cell_name
from rareclass.tables.workbook.styles import Style, read_styles

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS, MOST_DIGITS = 2**20, 2**14, 2**15 - 1, 15
_TIMES = (date, time, timedelta)
# What XML cannot hold or would alter, and text that would be taken for such an escape.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_sheet(stream: BinaryIO, table: pa.Table) -> None:
    """Write a typed table as a new workbook."""
    blank, shape = Sheet("Sheet1", read_styles(None)), (len(table) + 1, 0)
    blank.values, blank.style_ids = np.full(shape, None), np.zeros(shape, np.uint32)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    writer = SheetWriter(blank, 0, np.arange(1, len(table) + 1), {})
    writer.save(stream, writer.render(Edit(added=columns)))


@contextmanager
def save_sheet(stream: BinaryIO, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """Gathers typed tables for `write_sheet`, and stops as soon as they outgrow a sheet."""
    tables: list[pa.Table] = []

    def append(table: pa.Table) -> None:
        tables.append(table)
        _check_size(1 + sum(map(len, tables)), len(schema))

    yield append
    write_sheet(stream, pa.concat_tables(tables))


class _Grid(NamedTuple):
    values: np.ndarray
    styles: np.ndarray
    #: The names of further columns, by position.
    added: dict[int, str]


@dataclass(frozen=True)
class SheetWriter:
    sheet: Sheet
    #: The header's row, or -1 if there is none.
    header: int
    body: Positions
    columns: Mapping[str, Cells]
    #: The writer of all rows, if this one has only some. `columns` always has them all.
    whole: SheetWriter | None = None

    def render(self, edit: Edit) -> _Grid:
        first, header, new_rows = self._n_used, self.header, edit.new_rows
        rows = np.arange(len(self.body)) if edit.rows is None else edit.rows
        seeds = rows[:0] if new_rows is None else new_rows.seeds
        width = max(first + len(edit.added), self.sheet.values.shape[1])
        values, styles = self._cells(np.concatenate([rows, seeds]), width)
        new_cells = values[len(values) - len(seeds) :]
        for column in self.columns.values():
            if new_rows and column.position in new_rows.changes:
                where, new = new_rows.changes[column.position]
                new_cells[where, column.position] = self._as_cells(new.filter(where), column)
        further = dict(enumerate(edit.added.items(), first))
        for at, (name, cells) in {**edit.replaced, **further}.items():
            values[header + 1 :, at], styles[header + 1 :, at] = _plain(name, cells), 0
            if header >= 0:
                values[header, at], styles[header, at] = name, styles[header, min(at, first - 1)]
        return _Grid(values, styles, dict(enumerate(edit.added, first)))

    @contextmanager
    def open(self, stream: BinaryIO, first: _Grid) -> Iterator[Callable[[_Grid], None]]:
        grids: list[_Grid] = []
        yield grids.append
        below = slice(self.header + 1, None)
        values = np.concatenate([first.values, *(each.values[below] for each in grids[1:])])
        styles = np.concatenate([first.styles, *(each.styles[below] for each in grids[1:])])
        self.save(stream, _Grid(values, styles, first.added))

    def take(self, rows: Positions) -> SheetWriter:
        return replace(self, body=self.body[rows], whole=self.whole or self)

    @property
    def _n_used(self) -> int:
        """The columns up to the last that holds something."""
        return max((column.position + 1 for column in self.columns.values()), default=0)

    def _cells(self, rows: Positions, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The values and styles of the titles, the header and these rows."""
        chosen = np.concatenate([np.arange(self.header + 1), self.body[rows]])
        _check_size(len(chosen), width)
        more = ((0, 0), (0, width - self.sheet.values.shape[1]))
        values = np.full((len(chosen), width), None)
        values[:, : self.sheet.values.shape[1]] = self.sheet.values[chosen]
        return values, np.pad(self.sheet.style_ids[chosen], more)

    def _as_cells(self, values: pa.Array, column: Cells) -> list[Any]:
        """A category such as 1 or TRUE takes the type that it has elsewhere in the column."""
        if column.stored is None or values.type != pa.string():
            return values.to_pylist()
        rows = pc.index_in(values, column.as_text.combine_chunks()).to_pylist()
        body = (self.whole or self).body
        return [
            text if row is None else self.sheet.values[body[row], column.position]
            for text, row in zip(values.to_pylist(), rows, strict=True)
        ]

    def save(self, stream: BinaryIO, grid: _Grid) -> None:
        values, styles, added = grid
        names = {column.position: name for name, column in self.columns.items()} | added
        page = self._new_page()
        look: Callable[[Style, type], Any] = cache(partial(_look, page))

        def cell_of(position: int, value: Any, style_id: int) -> Cell | None:
            if value is None and not style_id:
                return None
            try:
                value = _as_held(value, style := self.sheet.styles[style_id])
                cell = Cell(page, row=1, column=1, style_array=look(style, type(value)))
                cell.data_type, cell._value = _content(value, self.sheet.epoch)
            except (ValueError, OverflowError) as error:
                name = names.get(position, get_column_letter(position + 1))
                raise TableError(f"Column {name!r} cannot be written: {error}.") from None
            return cell

        with closing(page), progress("Writing the workbook", len(values)) as advance:
            for row, style_ids in zip(values, styles, strict=True):
                page.append(list(map(cell_of, count(), row, style_ids.tolist())))
                advance(1)
        # The archive is made in memory, since one that failed on `stream` would retry when freed.
        page.parent.save(archive := io.BytesIO())
        stream.write(archive.getbuffer())

    def _new_page(self) -> Any:
        book = openpyxl.Workbook(write_only=True)
        book.loaded_theme, book.epoch = self.sheet.theme, self.sheet.epoch
        page, n_used = book.create_sheet(self.sheet.name), self._n_used
        page.freeze_panes = self.sheet.unfrozen
        for span, width, is_hidden in self.sheet.spans:
            column = page.column_dimensions[get_column_letter(span.min_col)]
            column.width = width or column.width
            column.hidden = is_hidden and span.min_col <= n_used  # further columns must show
            column.min = span.min_col
            column.max = min(span.max_col, n_used) if column.hidden else span.max_col
        for top, left, bottom, right in self.sheet.merged:
            if bottom <= self.header + 1:
                page.merged_cells.add(f"{cell_name(top, left)}:{cell_name(bottom - 1, right - 1)}")
        return page


def _check_size(n_rows: int, n_columns: int) -> None:
    if n_rows > MOST_ROWS or n_columns > MOST_COLUMNS:
        raise TableError(
            f"The output would have at least {n_rows:,} rows and {n_columns:,} columns, but a "
            f"sheet holds {MOST_ROWS:,} and {MOST_COLUMNS:,}. Use CSV or Parquet."
        )


def _look(page: Any, style: Style, kind: type) -> Any:
    """Add one of the input's styles to the output's, as it suits a value of this type."""
    style.apply(cell := Cell(page))
    if issubclass(kind, _TIMES) and not style.is_date:
        cell.number_format = get_time_format(kind)
    return cell._style


def _plain(name: str, column: pa.Array) -> list[Any]:
    """An exact number with more digits than Excel keeps becomes text."""
    try:
        values = column.to_pylist()
    except OverflowError:
        raise TableError(f"Column {name!r} has a date that a workbook cannot hold.") from None
    return [str(value) if _is_long(value) else value for value in values]


def _is_long(number: Any) -> bool:
    if type(number) not in (int, Decimal):
        return False
    return abs(number) >= 10**MOST_DIGITS or Decimal(f"{number:.{MOST_DIGITS}g}") != number


def _as_held(value: Any, style: Style) -> Any:
    """Excel has no time zones, and shows no date before 1900 unless it is text."""
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, date) and value.year < 1900:
        # Where the input has such dates they stay dates, but for two days that would read as times.
        return value if style.is_date and to_excel(value) < 0 else str(value)
    return value


def _content(value: Any, epoch: datetime) -> tuple[str, str | None]:
    """A cell's type and text. openpyxl would make a formula of "=1", and drop a 17th digit."""
    if isinstance(value, _TIMES):
        value = to_excel(value, epoch)
    if isinstance(value, bool):
        return "b", f"{value:d}"
    if isinstance(value, (float, int, Decimal)) and math.isfinite(value):
        return "n", str(value).removesuffix(".0")
    if value is None or value != value:
        return "n", None
    if isinstance(value, CellError):
        return "e", value.code
    if len(text := str(value)) > MOST_CHARACTERS:
        raise ValueError(
            f"a text has {len(text):,} characters, and a cell holds {MOST_CHARACTERS:,}"
        )
    return "s", _UNSAFE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
