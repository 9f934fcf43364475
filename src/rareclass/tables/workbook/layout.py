"""What a sheet holds besides values, which calamine does not tell."""

from typing import NamedTuple
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from rareclass.schema.strings import as_mask
from rareclass.tables import limits
from rareclass.tables.source import Positions
from rareclass.tables.workbook.markup import Markup, integers, plain


class Span(NamedTuple):
    """Adjacent columns that look alike, numbered from 1."""

    first: int
    last: int
    width: float | None
    is_hidden: bool


class Layout:
    """A survey of a sheet's XML. Rows and columns count from 0.

    It comes before the values are read, since calamine sets memory aside for every cell up to
    the farthest, copies a shared string for each use, and ends the process if memory runs out.
    """

    def __init__(self, xml: bytes, shared_lengths: Positions) -> None:
        #: Top, left, bottom and right, the last two exclusive.
        self.merged: list[tuple[int, int, int, int]] = []
        self.spans: list[Span] = []
        #: The first cell that scrolls, if panes are frozen.
        self.unfrozen: str | None = None

        xml = plain(xml)
        markup = Markup(xml)
        lines, cells, end = markup.starts("row"), markup.starts("c"), xml.rfind(b"</sheetData")
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._note
        parser.Parse(xml[: lines[0]] + xml[end:] if len(lines) else xml, True)
        limits.check_cells(len(cells), limits.MOST_SHEET_CELLS)

        def owned(name: str) -> tuple[Positions, Positions]:
            """These elements, but for those in validation rules, and the cell of each."""
            tags = markup.starts(name)
            tags = tags[: tags.searchsorted(end)]
            return tags, cells.searchsorted(tags) - 1

        found = markup.attributes(
            cells, r=r"(?P<letters>[A-Za-z]+)(?P<row>\d+)", s=r"(?P<s>\d*)", t=r"(?P<t>\w*)"
        )
        self._rows, self._columns = _places(markup, lines, cells, found)
        self._styles = integers(found.field("s"))
        (values, valued), (_, inline), (_, formulas) = map(owned, ("v", "is", "f"))
        filled = np.concatenate([valued, inline, formulas])
        #: The rows and columns up to the farthest value.
        self.reach = [int(each[filled].max(initial=0)) + 1 for each in (self._rows, self._columns)]
        shared = values[as_mask(pc.equal(found.field("t"), "s"))[valued]]
        #: What the shared strings take once each cell has its own copy.
        self.n_shared_bytes = _total_length(markup, shared, shared_lengths)
        #: Each formula's row and column, and whether its result is marked as text.
        self.formulas = (
            self._rows[formulas],
            self._columns[formulas],
            as_mask(pc.equal(found.field("t").take(formulas), "str")),
        )

    def styles(self, height: int, width: int) -> NDArray[np.uint32]:
        """Each cell's position in the workbook's list of styles."""
        chosen = (self._styles > 0) & (self._rows < height) & (self._columns < width)
        grid = np.zeros((height, width), np.uint32)
        grid[self._rows[chosen], self._columns[chosen]] = self._styles[chosen]
        return grid

    def _note(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "mergeCell":
            left, top, right, bottom = CellRange(attributes["ref"]).bounds
            self.merged.append((top - 1, left - 1, bottom, right))
        elif tag == "col" and attributes:  # a button's place has a bare one
            first, _, last, _ = CellRange(
                None, int(attributes["min"]), 1, int(attributes["max"]), 1
            ).bounds
            width = float(attributes["width"]) if "width" in attributes else None
            self.spans.append(Span(first, last, width, attributes.get("hidden") in ("1", "true")))
        elif tag == "pane" and attributes.get("state") == "frozen":
            row, column = (int(float(attributes.get(key, 0))) for key in ("ySplit", "xSplit"))
            self.unfrozen = CellRange(cell_name(row, column)).coord


def cell_name(row: int, column: int) -> str:
    return f"{get_column_letter(column + 1)}{row + 1}"


def _places(
    markup: Markup, lines: Positions, cells: Positions, found: pa.StructArray
) -> tuple[Positions, Positions]:
    """Each cell's row and column. A row or a cell without an address follows the one before."""
    letters = found.field("letters").dictionary_encode()
    names = letters.dictionary.to_pylist()
    numbers = [column_index_from_string(name) if name else 0 for name in names]
    columns = np.array(numbers, np.intp)[letters.indices.to_numpy()]
    rows = integers(found.field("row"))
    if not rows.all():
        line_of = lines.searchsorted(cells) - 1
        named = pc.extract_regex(markup.pieces(lines), r"""^[^>]*\sr\s*=\s*["'](?P<r>\d+)""")
        rows = np.where(rows, rows, _counted_on(integers(pc.struct_field(named, "r")))[line_of])
        is_first = np.diff(line_of, prepend=-1) > 0
        columns = _counted_on(np.maximum(columns, is_first))
    return rows - 1, columns - 1


def _counted_on(numbers: Positions) -> Positions:
    """Each 0 becomes one more than the number before it."""
    numbers, at = np.append(0, numbers), np.arange(len(numbers) + 1)
    last_given = np.maximum.accumulate(at * (numbers > 0))
    return (numbers[last_given] + at - last_given)[1:]


def _total_length(markup: Markup, values: Positions, lengths: Positions) -> int:
    """Of the shared strings that these `<v>` elements name."""
    named = pc.extract_regex(markup.pieces(values), r"^<v>(?P<at>\d+)</")
    unclear = named.null_count * int(lengths.max())
    return unclear + int(lengths.take(integers(named.drop_null().field(0)), mode="clip").sum())
