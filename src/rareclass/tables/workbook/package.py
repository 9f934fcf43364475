"""The zip archive of a workbook, and the sheets in it."""

import io
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import numpy as np
import openpyxl
import pandas as pd
from numpy.typing import NDArray
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents
from openpyxl.styles.stylesheet import apply_stylesheet
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rareclass._core.errors import TableError
from rareclass.tables import limits
from rareclass.tables.source import Positions
from rareclass.tables.workbook.layout import Layout, cell_name
from rareclass.tables.workbook.markup import Markup, plain

_WORKBOOK = "xl/workbook.xml"
_THEME = "xl/theme/theme1.xml"
# Neither zipfile nor openpyxl has one type for what damage makes it raise.
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ElementTree.ParseError, ExpatError),
    *(CalamineError, LookupError, TypeError, ValueError, OverflowError),
)


@dataclass(frozen=True)
class Sheet:
    """`values` starts at A1, and holds None in empty cells."""

    name: str
    values: NDArray[np.object_]
    layout: Layout
    style_ids: NDArray[np.uint32]
    #: For each style in use, a cell that has it.
    styles: dict[int, ReadOnlyCell]
    theme: bytes | None
    #: Formulas whose results were never worked out, by row and column.
    uncalculated: list[tuple[int, int]]


class Package:
    def __init__(self, data: bytes) -> None:
        with _explaining_damage():
            self._archive = archive = ZipFile(io.BytesIO(data))
            if _WORKBOOK not in archive.namelist():
                raise TableError(
                    "This is a zip archive, but not an .xlsx workbook. "
                    "Unpack it, or save the table as .xlsx or CSV."
                )
            self._n_cells, self._n_bytes = 0, sum(part.file_size for part in archive.infolist())
            limits.check_unpacked(self._n_bytes, limits.MOST_WORKBOOK_BYTES)
            if damaged := archive.testzip():  # also finds a part that is larger than it claims
                raise BadZipFile(f"{damaged} fails its checksum")
            self._shared_lengths = _shared_lengths(archive)
            self._root = ElementTree.fromstring(archive.read(_WORKBOOK))
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            self._styled = openpyxl.Workbook()
            with warnings.catch_warnings(action="ignore"):  # about styles that it supplies itself
                apply_stylesheet(archive, self._styled)
        sheets = [
            each for each in self._book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet
        ]
        self.names = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]

    def sheet(self, name: str) -> Sheet:
        with _explaining_damage():
            layout = Layout(self._archive.read(self._part(name)), self._shared_lengths)
            self._count(layout)
            rows = self._book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True, empty_as_none=True
            )
            values = np.array(rows or [[]], dtype=object)
            ids = layout.styles(*values.shape)
            styles = {
                each: ReadOnlyCell(self._styled.active, 1, 1, None, style_id=each)
                for each in pd.unique(ids.ravel()).tolist()
            }
            for cell in styles.values():
                cell.number_format  # noqa: B018  (raises if the workbook lacks the style)
            theme = self._archive.read(_THEME) if _THEME in self._archive.namelist() else None
        return Sheet(name, values, layout, ids, styles, theme, self._uncalculated(values, layout))

    def _count(self, layout: Layout) -> None:
        """The limits are for all the sheets that are read."""
        height, width = layout.reach
        self._n_cells += height * width
        if self._n_cells > limits.MOST_SHEET_CELLS:
            raise TableError(
                f"A sheet reaches to cell {cell_name(height - 1, width - 1)}, which takes the "
                f"workbook past the limit of {limits.MOST_SHEET_CELLS:,} cells. Clear any stray "
                "cells far from the table, name one sheet with --sheet, or save it as CSV."
            )
        self._n_bytes += layout.n_shared_bytes
        limits.check_unpacked(self._n_bytes, limits.MOST_WORKBOOK_BYTES)

    def _part(self, name: str) -> str:
        entry = self._root.findall("{*}sheets/{*}sheet")[self._book.sheet_names.index(name)]
        key = next(value for attribute, value in entry.items() if attribute.endswith("}id"))
        return get_dependents(self._archive, "xl/_rels/workbook.xml.rels").get(key).target

    def _uncalculated(self, values: NDArray[np.object_], layout: Layout) -> list[tuple[int, int]]:
        rows, columns, are_text = layout.formulas
        inside = (rows < len(values)) & (columns < values.shape[1])
        results = np.full(len(rows), None)
        results[inside] = values[rows[inside], columns[inside]]
        # Programs that cannot calculate store no result, or store 0 and ask for a calculation.
        settings = self._root.find("{*}calcPr")
        is_pending = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
        are_absent = np.array([each is None for each in results], bool) & ~are_text
        chosen = are_absent | (is_pending and not any(results))
        return list(zip(rows[chosen].tolist(), columns[chosen].tolist(), strict=True))


def _shared_lengths(archive: ZipFile) -> Positions:
    """The bytes of each shared string, with its tags, and a last 0."""
    parts = [name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")]
    xml = plain(b"".join(map(archive.read, parts)))
    return np.diff(Markup(xml).starts("si"), append=[len(xml)] * 2)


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
