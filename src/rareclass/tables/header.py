"""Telling a table's header from the title lines above it and the data below."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median_low

from rareclass._core.errors import TableError
from rareclass.schema.missing import SPELLINGS

Row = Sequence[str]

SAMPLE_ROWS = 100
_MOST_ROWS_ABOVE = 20
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class HeaderChoice:
    """Chooses the header among a file's first non-empty rows, by what the user has said."""

    has_header: bool = True
    known_names: Sequence[str] = ()

    def __call__(self, rows: Sequence[Row]) -> int | None:
        if not self.has_header:
            return None
        usual = find_header(rows)
        n_known = [sum(map(self.knows, row)) for row in rows[:_MOST_ROWS_ABOVE]]
        least = sum(map(self.knows, rows[usual])) + 1
        better = [at for at, n in enumerate(n_known) if n >= least and _could_be_header(rows, at)]
        return max(better, key=n_known.__getitem__, default=usual)

    def knows(self, name: str) -> bool:
        return _folded(name) in self._known

    @cached_property
    def _known(self) -> set[str]:
        return set(map(_folded, self.known_names)) - {""}


def find_header(rows: Sequence[Row]) -> int:
    """The position of the header among a file's first non-empty rows."""
    body = rows[len(rows) // 2 :]
    width = median_low(len(row) for row in body)
    used = [j for j in range(width) if any(_cell(row, j) for row in body)] or [0]

    def n_named(row: Row, columns: Sequence[int]) -> int:
        return sum(bool(_cell(row, j)) for j in columns)

    def is_complete(row: Row) -> bool:
        # A frame's index has no name.
        named = [j for j in used if j > 0]
        return n_named(row, named) == len(named)

    wide = [i for i, row in enumerate(rows) if 2 * n_named(row, used) > len(used)] or [0]
    top = rows[wide[0]]
    if len(top) >= width and _cell(top, used[-1]) and all(_is_word(cell) for cell in top if cell):
        return wide[0]
    complete = next((i for i in wide if is_complete(rows[i])), wide[0])
    # A wide line such as "Exported,2024-05-01," is a title only if a plain header follows it.
    for i in (complete, complete + 1):
        numeric = _numeric_columns(rows[i + 1 :])
        if numeric and all(_is_word(_cell(rows[i], j)) for j in numeric):
            return i
    return wide[0]


def check_header(header: Row, body: Sequence[Row], place: str) -> None:
    if _looks_like_data(header, body):
        raise TableError(
            f"{place} looks like data, not a header. "
            "Put the columns' names above it, or give --no-header."
        )


def _could_be_header(rows: Sequence[Row], at: int) -> bool:
    """A title may hold a column's name too, and so may data, if a class is given as the target."""
    header, body = rows[at], [row for row in rows[at + 1 :] if row != rows[at]]
    if not body or 2 * sum(map(bool, header)) <= sum(map(bool, body[0])):
        return False
    numeric = _numeric_columns(body)
    if any(_is_word(_cell(header, j)) for j in numeric):
        return True
    others = [*rows[:at], *body]
    recurs = any(name and _cell(row, j) == name for j, name in enumerate(header) for row in others)
    return not (numeric or recurs)


def _looks_like_data(header: Row, body: Sequence[Row]) -> bool:
    """Whether the supposed header is really the first row of a file that has none."""
    body = [row for row in body if row != header]
    numeric = _numeric_columns(body)
    if any(_is_word(_cell(header, j)) for j in numeric):
        return False
    recurs = [
        any(_cell(row, j) == name for row in body)
        for j, name in enumerate(header)
        if name and j not in numeric
    ]
    if not numeric:
        return bool(recurs) and all(recurs)
    # Columns named by year, position or wavelength come in order.
    names = [_cell(header, j) for j in numeric if _cell(header, j)]
    keys = [(len(re.split("[.,]", name)[0]), name) for name in names]
    in_order = all(a < b for a, b in pairwise(keys)) or all(a > b for a, b in pairwise(keys))
    return any(recurs) or not in_order


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _cell(row: Row, position: int) -> str:
    return row[position] if position < len(row) else ""


def _is_word(cell: str) -> bool:
    return cell.lower() not in SPELLINGS and any(map(str.isalpha, cell)) and not _is_number(cell)


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _numeric_columns(rows: Sequence[Row]) -> list[int]:
    columns = []
    for j in range(max(map(len, rows), default=0)):
        cells = [_cell(row, j) for row in rows[:20] if _cell(row, j).lower() not in SPELLINGS]
        if cells and all(map(_is_number, cells)):
            columns.append(j)
    return columns
