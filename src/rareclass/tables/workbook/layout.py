"""What a sheet holds besides values, which calamine does not tell."""

from array import array
from string import digits
from typing import IO, NamedTuple
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from rareclass.tables import limits
from rareclass.tables.errors import TableError

Attributes = dict[str, str]


class Span(NamedTuple):
    """Adjacent columns that look alike, numbered from 1."""

    first: int
    last: int
    width: float | None
    is_hidden: bool


class Layout:
    """One pass over a sheet's XML. Rows and columns count from 0.

    It comes before the values are read, since calamine sets memory aside for every cell up to
    the farthest, and ends the process if there is too little.
    """

    def __init__(self, xml: IO[bytes]) -> None:
        #: Each formula's row and column, and whether its result is marked as text.
        self.formulas: list[tuple[int, int, bool]] = []
        #: Top, left, bottom and right, the last two exclusive.
        self.merged: list[tuple[int, int, int, int]] = []
        self.spans: list[Span] = []
        #: The first cell that scrolls, if panes are frozen.
        self.unfrozen: str | None = None
        self._styled = array("I")  # row, column and style, in turn
        self._row = self._column = self._last_row = self._last_column = -1
        self._cell: Attributes = {}
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.ParseFile(xml)

    def styles(self, height: int, width: int) -> NDArray[np.uint32]:
        """Each cell's position in the workbook's list of styles."""
        cells = np.frombuffer(self._styled, np.uintc).reshape(-1, 3)
        rows, columns, styles = cells[(cells[:, 0] < height) & (cells[:, 1] < width)].T
        grid = np.zeros((height, width), np.uint32)
        grid[rows, columns] = styles
        return grid

    def _start(self, tag: str, attributes: Attributes) -> None:
        if tag == "c":
            self._cell = attributes
            if place := attributes.get("r"):
                letters = place.rstrip(digits)
                self._column = column_index_from_string(letters) - 1
                self._row = int(place[len(letters) :]) - 1
            else:
                self._column += 1
            if (style := attributes.get("s", "0")) != "0":
                self._styled.extend((self._row, self._column, int(style)))
        elif tag == "v" or tag == "is":
            if self._row > self._last_row or self._column > self._last_column:
                self._extend()
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
        elif tag == "ext":  # validation rules and the like, whose formulas are not cells
            self._row = -1
        elif tag == "f" and self._row >= 0:
            self.formulas.append((self._row, self._column, self._cell.get("t") == "str"))
            self._extend()
        elif tag == "mergeCell":
            left, top, right, bottom = CellRange(attributes["ref"]).bounds
            self.merged.append((top - 1, left - 1, bottom, right))
        elif tag == "col":
            first, _, last, _ = CellRange(
                None, int(attributes["min"]), 1, int(attributes["max"]), 1
            ).bounds
            width = float(attributes["width"]) if "width" in attributes else None
            self.spans.append(Span(first, last, width, attributes.get("hidden") in ("1", "true")))
        elif tag == "pane" and attributes.get("state") == "frozen":
            row, column = (int(float(attributes.get(key, 0))) for key in ("ySplit", "xSplit"))
            self.unfrozen = CellRange(cell_name(row, column)).coord
        elif ":" in tag:  # some programs give every tag a prefix
            self._start(tag.partition(":")[2], attributes)

    def _extend(self) -> None:
        self._last_row = max(self._last_row, self._row)
        self._last_column = max(self._last_column, self._column)
        if (self._last_row + 1) * (self._last_column + 1) > limits.MOST_SHEET_CELLS:
            raise TableError(
                f"A sheet reaches to cell {cell_name(self._last_row, self._last_column)}, past the "
                f"limit of {limits.MOST_SHEET_CELLS:,} cells. Clear any stray cells far from the "
                "table, or save it as CSV or Parquet."
            )


def cell_name(row: int, column: int) -> str:
    return f"{get_column_letter(column + 1)}{row + 1}"
