"""The text in a data frame, parsed by the same rules as a file's."""

from collections.abc import Hashable, Iterable

from rareclass._core.errors import CellError, UnreadableCell
from rareclass._core.inputs import Input
from rareclass.schema.categories import read_categories
from rareclass.schema.cells import Cells, Conventions
from rareclass.schema.distinct import Distinct
from rareclass.schema.missing import missing_among_values
from rareclass.schema.numbers import PLAIN_FLOAT, NumberTexts
from rareclass.schema.parsing import TypedColumn
from rareclass.schema.raw import RawTable
from rareclass.schema.roles import ENOUGH_TO_JUDGE
from rareclass.schema.strings import matches
from rareclass.schema.values import as_texts

_MOSTLY = 0.9  # a word such as "none" that fills this much of a column is a category


class FrameText(RawTable):
    """Some columns of a frame as text. Each is named by its position, as labels may repeat."""

    def __init__(self, source: Input, positions: Iterable[int]) -> None:
        self._labels_of: dict[str, Hashable] = {str(at): source.names[at] for at in positions}
        cells = {key: Cells(int(key), as_texts(source.column(int(key)))) for key in self._labels_of}
        # As in a comma-separated file, 1.234 is a fraction.
        super().__init__("X", cells, source.values.shape[0], Conventions(separator=","))

    def _parse(self, cells: Cells) -> TypedColumn:
        distinct = Distinct.of(cells.as_text)
        if _are_codes(distinct):
            return TypedColumn.of_text(read_categories(distinct, None))
        return super()._parse(cells)

    def _unreadable(self, name: str, row: int, cell: UnreadableCell) -> ValueError:
        fault = cell.problem.split(". ")[0].rstrip(".")  # the remedy after it is for a file
        error = CellError(f"{cell.text!r}, which {fault}", self._labels_of[name], row)
        error.add_note("Convert the column to numbers, dates or categories, or leave it out.")
        return error


def _are_codes(column: Distinct) -> bool:
    """Any reader would have made numbers of plain numerals, so these were left as text on purpose.

    Many different ones with fractions are measurements all the same.
    """
    numerals = column.texts.filter(matches(column.texts, PLAIN_FLOAT))
    if not len(numerals):
        return False
    others = column.texts.filter(~matches(column.texts, PLAIN_FLOAT))
    is_measured = len(numerals) >= ENOUGH_TO_JUDGE and matches(numerals, r".*\.\d*[1-9].*").any()
    are_gaps, counts = missing_among_values(column.texts), column.counts()
    has_gaps = 0 < counts[are_gaps].sum() < _MOSTLY * counts.sum()
    is_explained = has_gaps or NumberTexts(others).are_numbers.any()
    return not (is_measured or is_explained)
