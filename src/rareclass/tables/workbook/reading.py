"""Finding the table in a workbook."""

from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from itertools import islice
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rareclass._core.arrays import Mask
from rareclass._core.errors import TableError, suggest
from rareclass.schema.cells import Cells
from rareclass.schema.names import called, check_names, shown
from rareclass.tables import limits
from rareclass.tables.header import SAMPLE_ROWS, check_header, find_header
from rareclass.tables.source import Format, Positions, Source
from rareclass.tables.workbook.package import CellError, Package, Sheet, cell_name
from rareclass.tables.workbook.writing import SheetWriter

Objects = NDArray[np.object_]
ChooseHeader = Callable[[list[list[str]]], int | None]

_TYPES = {
    float: pa.float64(),
    **dict.fromkeys([date, datetime], pa.timestamp("us")),
    bool: pa.bool_(),
    time: pa.time64("us"),
    timedelta: pa.duration("us"),
}


def read_workbook(
    data: bytes, name: str | None, choose_header: ChooseHeader = find_header
) -> Source:
    """`choose_header` gives the header's position among the first non-empty rows, or None."""
    package = Package(data)
    sheet = _only_sheet(package) if name is None else package.sheet(_find_sheet(package, name))
    try:
        return _read_sheet(sheet, choose_header)
    except TableError as error:
        raise TableError(f"Sheet {sheet.name!r}: {error}") from None


def _find_sheet(package: Package, name: str) -> str:
    if found := called(name, package.names):
        return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(package.names):
        return package.names[int(name) - 1]
    raise TableError(f"There is no sheet {name!r}. {suggest(name, package.names)}")


def _only_sheet(package: Package) -> Sheet:
    sheets = [package.sheet(name) for name in package.visible or package.names]
    sheets = [each for each in sheets if any(map(_n_filled, each.values))]
    if not sheets:
        hidden = [name for name in package.names if name not in package.visible]
        raise TableError(
            "The workbook is empty." + " Name a hidden sheet with --sheet." * bool(hidden)
        )
    candidates = [each for each in sheets if _holds_table(each)] or sheets
    if len(candidates) > 1:
        names = shown([each.name for each in candidates])
        raise TableError(f"Several sheets could be meant: {names}. Choose one with --sheet.")
    return candidates[0]


def _holds_table(sheet: Sheet) -> bool:
    """Notes and cover pages have fewer than two rows with several cells."""
    return len(list(islice((row for row in sheet.values if _n_filled(row) > 1), 2))) == 2


def _n_filled(row: Objects) -> int:
    return sum(map(_is_filled, row))


def _is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _read_sheet(sheet: Sheet, choose_header: ChooseHeader) -> Source:
    values = sheet.values
    filled = np.flatnonzero([any(map(_is_filled, row)) for row in values])
    if len(filled) == 0:
        raise TableError("It is empty.")
    chosen = choose_header([_shown(row) for row in values[filled[:SAMPLE_ROWS]]])
    header = -1 if chosen is None else _lowest_header(sheet, filled, int(filled[chosen]))
    _fill_merged(sheet, header)
    titles = [""] * values.shape[1] if chosen is None else _shown(values[header])
    names = [title or f"column {at + 1}" for at, title in enumerate(titles)]
    for row, column in sheet.uncalculated:
        if row >= header:
            raise TableError(
                f"The formula in cell {cell_name(row, column)} has no saved result, in column "
                f"{names[column]!r}. Open the workbook in a spreadsheet program, let it "
                "calculate, and save it."
            )
    body = filled[filled > header]
    if len(body) == 0:
        raise TableError("It has a header but no rows.")
    used = [
        at for at, title in enumerate(titles) if title or any(map(_is_filled, values[body, at]))
    ]
    if chosen is not None:
        check_header(
            titles, [_shown(row) for row in values[body[:SAMPLE_ROWS]]], f"Row {header + 1}"
        )
        check_names([names[at] for at in used])
        repeats = body
        for at in used:
            repeats = repeats[values[repeats, at] == values[header, at : at + 1]]
        if len(repeats):
            raise TableError(f"Row {repeats[0] + 1} repeats the header. Remove it.")
    columns = {names[at]: _column(sheet, body, at) for at in used}
    return Source(Format.WORKBOOK, columns, body + 1, SheetWriter(sheet, header, body, columns))


def _fill_merged(sheet: Sheet, header: int) -> None:
    """Give each cell of a merged range its value. In the header, only the first column gets it."""
    values, n_cells, n_bytes = sheet.values, 0, 0
    for top, left, bottom, right in sheet.merged:
        if bottom > header and top < len(values) and left < values.shape[1]:
            area = np.s_[top:bottom, left : right if top > header else left + 1]
            n_cells += values[area].size
            n_bytes += values[area].size * len(_text(values[top, left]))
            limits.check_cells(n_cells, limits.MOST_SHEET_CELLS)  # ranges may overlap
            limits.check_unpacked(n_bytes, limits.MOST_WORKBOOK_BYTES)
            values[area], sheet.style_ids[area] = values[top, left], sheet.style_ids[top, left]


def _lowest_header(sheet: Sheet, filled: Positions, header: int) -> int:
    """In a header of several rows, merged cells name groups, and the lowest names the columns."""
    while lower := [
        max(bottom - 1, header + 1)
        for top, left, bottom, right in sheet.merged
        if top == header
        and header + 1 < filled[-1]
        and (bottom > top + 1 or _n_filled(sheet.values[top + 1, left:right]) > 1)
    ]:
        header = int(filled[filled[:-1].searchsorted(max(lower))])
    return header


def _shown(cells: Objects) -> list[str]:
    return [_text(cell).strip() for cell in cells]


def _text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.code
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def _column(sheet: Sheet, body: Positions, position: int) -> Cells:
    """Cells of the commonest type keep it, and all others count as text. Errors are missing."""
    cells = sheet.values[body, position]
    kinds = list(map(type, cells))
    counts = Counter(kinds)

    def among(chosen: set[type]) -> Mask:
        return np.fromiter(map(chosen.__contains__, kinds), bool, len(kinds))

    is_other = ~among({NoneType, CellError})
    stored, is_percentage = None, False
    if typed := [kind for kind, _ in counts.most_common() if kind in _TYPES]:
        arrow_type = _TYPES[typed[0]]
        is_stored = among({kind for kind in typed if _TYPES[kind] == arrow_type})
        own = cells.copy()
        own[~is_stored] = None
        stored = pa.chunked_array([_array(own, arrow_type)])
        is_other &= ~is_stored
        style = np.bincount(sheet.style_ids[body[is_stored], position]).argmax()
        is_percentage = sheet.styles[style].is_percentage
    if stored is not None and not is_other.any():
        return Cells(position, stored=stored, is_percentage=is_percentage)
    texts = np.full(len(cells), None)
    texts[is_other] = [_text(cell) or None for cell in cells[is_other]]
    texts = pa.chunked_array([pa.array(texts, pa.string())])
    return Cells(position, texts, stored=stored, is_percentage=is_percentage)


def _array(cells: Objects, kind: pa.DataType) -> pa.Array:
    if pa.types.is_timestamp(kind):
        return pa.array(cells.astype("datetime64[us]"), from_pandas=True)
    values = pa.array(cells, kind)
    if kind == pa.float64():  # a sheet holds whole numbers as floats too
        is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
        if pc.all(is_whole).as_py():
            return values.cast(pa.int64())
    return values
