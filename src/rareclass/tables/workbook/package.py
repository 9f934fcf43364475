"""The zip archive of a workbook, and the sheets in it.

openpyxl parses the rows. Its `load_workbook` would not do: it gives either formulas or their
results, and either holds an object for every cell or omits merged ranges and column widths.
"""

import io
import zlib
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray
from openpyxl.cell.text import Text
from openpyxl.packaging.relationship import get_dependents
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet import _reader as xml
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import ARC_STYLE, ARC_THEME, ARC_WORKBOOK, ARC_WORKBOOK_RELS

from rareclass._core.errors import TableError
from rareclass.tables import limits
from rareclass.tables.workbook.styles import Style, read_styles

_TRUE = ("1", "true")
_STRICT_NAMESPACE = b"http://purl.oclc.org/ooxml/spreadsheetml/main"
_PANE_TAG, _MERGED_TAG = (f"{{{xml.SHEET_MAIN_NS}}}{name}" for name in ("pane", "mergeCell"))
_LAST_DAY = 2_958_465  # 31 December 9999
# Neither zipfile nor openpyxl has one type for what damage makes it raise.
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ParseError),
    *(LookupError, TypeError, ValueError, OverflowError, AttributeError),
)


@dataclass(frozen=True)
class CellError:
    """Such as `#DIV/0!`, as opposed to text that says so."""

    code: str


@dataclass
class Sheet:
    """Rows and columns count from 0. `values` starts at A1, and holds None in empty cells."""

    name: str
    styles: list[Style]
    theme: bytes | None = None
    epoch: datetime = WINDOWS_EPOCH
    values: NDArray[np.object_] = field(init=False)
    style_ids: NDArray[np.uint32] = field(init=False)
    #: Top, left, bottom and right, the last two exclusive.
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)
    #: Adjacent columns that look alike, with their width and whether they are hidden.
    spans: list[tuple[CellRange, float, bool]] = field(default_factory=list)
    #: The first cell that scrolls, if panes are frozen.
    unfrozen: str | None = None
    #: Formulas whose results were never worked out, by row and column.
    uncalculated: list[tuple[int, int]] = field(default_factory=list)


def cell_name(row: int, column: int) -> str:
    return f"{get_column_letter(column + 1)}{row + 1}"


class Package:
    """The limits on cells and bytes are for all the sheets that are read."""

    def __init__(self, data: bytes) -> None:
        with _explaining_damage():
            self._archive = archive = ZipFile(io.BytesIO(data))
            if ARC_WORKBOOK not in archive.namelist():
                raise TableError(
                    "This is a zip archive, but not an .xlsx workbook. "
                    "Unpack it, or save the table as .xlsx or CSV."
                )
            self._n_cells, self._n_bytes = 0, sum(part.file_size for part in archive.infolist())
            limits.check_unpacked(self._n_bytes, limits.MOST_WORKBOOK_BYTES)
            self._root = fromstring(archive.read(ARC_WORKBOOK))
            self._styles = read_styles(self._optional(ARC_STYLE))
            self._strings = []
            for _, node in iterparse(io.BytesIO(self._optional("sharedStrings.xml") or b"<sst/>")):
                if node.tag.rpartition("}")[2] == "si":
                    self._strings.append(_unescaped(Text.from_tree(node).content))
                    node.clear()
            links = get_dependents(archive, ARC_WORKBOOK_RELS)
            parts = {link.id: link.target for link in links if link.Type.endswith("/worksheet")}
            self._parts, self.visible = {}, []
            for entry in self._root.iterfind("{*}sheets/{*}sheet"):
                about = {key.rpartition("}")[2]: value for key, value in entry.items()}
                if about["id"] in parts:
                    self._parts[about["name"]] = parts[about["id"]]
                    if about.get("state", "visible") == "visible":
                        self.visible.append(about["name"])
        self.names = list(self._parts)

    def sheet(self, name: str) -> Sheet:
        with _explaining_damage():
            epoch = MAC_EPOCH if self._is_set("date1904") else WINDOWS_EPOCH
            sheet = Sheet(name, self._styles, self._optional(ARC_THEME), epoch)
            rows, columns, style_ids, values, formulas = array("I"), array("I"), array("I"), [], []
            height = width = 0
            for node, cell in self._cells(sheet):
                row, column = cell["row"] - 1, cell["column"] - 1
                rows.append(row)
                columns.append(column)
                style_ids.append(cell["style_id"] or 0)
                values.append(value := self._value(node, cell, epoch))
                if is_formula := node.find(xml.FORMULA_TAG) is not None:
                    formulas.append((row, column, value))
                if (row >= height or column >= width) and (is_formula or value is not None):
                    height, width = max(height, row + 1), max(width, column + 1)
                    self._check_reach(height, width)
        self._n_cells += height * width
        inside = np.less(rows, height) & np.less(columns, width)
        places = np.asarray(rows)[inside], np.asarray(columns)[inside]
        sheet.values = np.full((height, width), None)
        sheet.values[places] = np.array(values, object)[inside]
        sheet.style_ids = np.zeros((height, width), np.uint32)
        sheet.style_ids[places] = np.asarray(style_ids)[inside]
        # Programs that cannot calculate store no result, or store 0 and ask for a calculation.
        is_pending = self._is_set("fullCalcOnLoad") and not any(each[2] for each in formulas)
        sheet.uncalculated = [each[:2] for each in formulas if is_pending or each[2] is None]
        return sheet

    def _cells(self, sheet: Sheet) -> Iterator[tuple[Element, dict[str, Any]]]:
        """Each cell's XML and what openpyxl makes of it. The layout is noted in `sheet`."""
        content = self._archive.read(self._parts[sheet.name])
        content = content.replace(_STRICT_NAMESPACE, xml.SHEET_MAIN_NS.encode())
        parser = xml.WorkSheetParser(None, self._strings, data_only=True)
        n_cells = 0
        for _, node in iterparse(io.BytesIO(content)):
            if node.tag == xml.ROW_TAG:
                limits.check_cells(n_cells := n_cells + len(node), limits.MOST_SHEET_CELLS)
                yield from zip(node, parser.parse_row(node)[1], strict=True)
                node.clear()
            elif node.tag == _MERGED_TAG:
                left, top, right, bottom = CellRange(node.attrib["ref"]).bounds
                sheet.merged.append((top - 1, left - 1, bottom, right))
            elif node.tag == xml.COL_TAG:
                span = CellRange(None, int(node.attrib["min"]), 1, int(node.attrib["max"]), 1)
                sheet.spans.append((span, float(node.get("width", 0)), node.get("hidden") in _TRUE))
            elif node.tag == _PANE_TAG and node.get("state") == "frozen":
                row, column = (int(float(node.get(key, 0))) for key in ("ySplit", "xSplit"))
                sheet.unfrozen = CellRange(cell_name(row, column)).coord

    def _value(self, node: Element, cell: dict[str, Any], epoch: datetime) -> Any:
        value, style, kind = cell["value"], self._styles[cell["style_id"] or 0], node.get("t", "n")
        if value is None:  # a formula's result may be empty text
            return "" if kind == "str" and node.find(xml.VALUE_TAG) is not None else None
        if kind == "n":
            # A number that no date can stand for stays a number. openpyxl would make it an error.
            if style.is_date and abs(value) < _LAST_DAY + 1:
                with suppress(OverflowError):
                    return from_excel(value, epoch, is_timedelta_format(style.number_format))
            return float(value)
        if kind == "s":
            self._n_bytes += len(value.encode())
            limits.check_unpacked(self._n_bytes, limits.MOST_WORKBOOK_BYTES)
        elif isinstance(value, str):
            return CellError(value) if kind == "e" else _unescaped(value)
        return value

    def _check_reach(self, height: int, width: int) -> None:
        if self._n_cells + height * width > limits.MOST_SHEET_CELLS:
            raise TableError(
                f"A sheet reaches to cell {cell_name(height - 1, width - 1)}, which takes the "
                f"workbook past the limit of {limits.MOST_SHEET_CELLS:,} cells. Clear any stray "
                "cells far from the table, name one sheet with --sheet, or save it as CSV."
            )

    def _is_set(self, option: str) -> bool:
        return any(node.get(option) in _TRUE for node in self._root)

    def _optional(self, ending: str) -> bytes | None:
        found = [name for name in self._archive.namelist() if name.lower().endswith(ending.lower())]
        return self._archive.read(found[0]) if found else None


def _unescaped(text: str) -> str:
    """A workbook writes a carriage return as `_x000D_`, and may write an emoji as two such."""
    if "_x" not in text:
        return text
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except TableError:
        raise
    except _DAMAGE as error:
        raise TableError(
            f"This .xlsx workbook cannot be read ({error}). Open it and save it again."
        ) from None
