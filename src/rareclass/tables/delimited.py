"""The layout of a CSV or TSV file: its separator, titles, header and columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from statistics import median_low

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass.schema.missing import missing_among_values
from rareclass.schema.names import check_names
from rareclass.schema.numbers import NumberTexts
from rareclass.schema.strings import matches
from rareclass.tables.dialect import Dialect, whole_text
from rareclass.tables.header import SAMPLE_ROWS, HeaderChoice, Row, check_header
from rareclass.tables.limits import check_width
from rareclass.tables.parts import NoRows
from rareclass.tables.records import parse_batch, ragged
from rareclass.tables.source import Edit
from rareclass.tables.text import split_lines

_SEPARATORS = ",;\t|"
_SEPARATOR_HINT = re.compile(r'"?sep=([^\w\r\n"\x80-\U0010ffff])"?[,;\t]*[\r\n]', re.IGNORECASE)
_SAMPLE_CHARACTERS = 50_000


@dataclass(frozen=True)
class Layout:
    """What the start of a file says about all of it."""

    dialect: Dialect
    above: str
    header: str  # empty if there is none
    titles: Row
    #: The number of fields in every row, with any spare ones at the end.
    width: int

    def head(self, edit: Edit, n_used: int) -> str:
        if not self.header:
            return self.above
        header = pa.array([self.header], pa.large_string())
        for position, (name, _) in edit.replaced.items():
            if name != self.titles[position]:
                header = self.dialect.swapped(header, position, pa.array([name]))
        if edit.added:
            old = self.dialect.raw_fields(header).flatten()
            opening = self.dialect.openings(old[n_used - 1 : n_used])
            fields = [self.dialect.fields(pa.array([name]), opening) for name in edit.added]
            header = self.dialect.extended(header, len(old) - n_used, fields)
        return self.above + whole_text(header)

    def data_rows(self, blocks: Iterable[pa.Array], line: int = 1) -> Iterator[pa.RecordBatch]:
        """Batches of records for `parse_batch`, from the file's lines from this `line` on."""
        n_above = max(0, len(split_lines((self.above + self.header).encode())) + 1 - line)
        for batch in self.dialect.records(_without_first(blocks, n_above), line + n_above):
            if (repeat := pc.index(batch["text"], self.header).as_py()) >= 0:
                raise TableError(f"Line {batch['line'][repeat]} repeats the header. Remove it.")
            are_empty = self.dialect.are_empty(batch["text"])
            if not are_empty.all():
                yield batch.filter(~are_empty) if are_empty.any() else batch

    def name_columns(self, batches: Iterable[pa.RecordBatch]) -> dict[str, int]:
        """Each column's position. One without a name counts if it holds something."""
        titles = [*self.titles, *[""] * self.width][: self.width]
        empty = [at for at, title in enumerate(titles) if not title]
        for batch in batches if empty else ():
            parsed = parse_batch(batch, self.dialect, self.width, empty)
            for at, cells in zip(list(empty), parsed.columns, strict=True):
                if (has_value := ~matches(cells.fill_null(""), r"\s*")).any():
                    if at >= len(self.titles):
                        line = batch["line"][has_value.argmax()].as_py()
                        raise ragged(line, at + 1, len(self.titles))
                    empty.remove(at)
            if not empty:
                break
        names = {
            at: each or f"column {at + 1}" for at, each in enumerate(titles) if at not in empty
        }
        if not names:
            raise NoRows("The file is empty.")
        check_names(list(names.values()))
        return {name: position for position, name in names.items()}


def find_layout(
    blocks: Iterator[pa.Array], choose_header: HeaderChoice, likely: Layout | None = None
) -> Layout:
    """Reads no further than needed. A file that starts as `likely` says has that layout."""
    lines = next(blocks)
    first_lines = lines[:SAMPLE_ROWS].to_pylist()
    if likely and likely.header and "".join(first_lines).startswith(likely.above + likely.header):
        return likely
    hint = _SEPARATOR_HINT.match(first_lines[0])
    skipped = 1 if hint else 0
    dialect = Dialect(hint[1]) if hint else _detect_dialect(first_lines)
    start = next(dialect.records(chain([lines[skipped:]], blocks), 1 + skipped), None)
    if start is None or not len(filled := np.flatnonzero(~dialect.are_empty(start["text"]))):
        raise NoRows("The file is empty.")

    first_records = start["text"].take(filled[:SAMPLE_ROWS])
    check_width(dialect.widths(first_records).max())
    sample = dialect.split(first_records)
    if (at := choose_header(sample)) is None:
        top, header, width = filled[0], "", median_low(map(len, sample))
        n_named = max(map(_count_filled, sample))
        titles = [f"column {position + 1}" * (position < n_named) for position in range(width)]
    else:
        top, titles, body = filled[at], sample[at], sample[at + 1 :]
        check_header(titles, body, f"Line {start['line'][top]}")
        header = start["text"][top].as_py()
        width = max(_count_filled(titles), median_low(map(len, body or [titles])))
    above = "".join(first_lines[:skipped] + start["text"][:top].to_pylist())
    return Layout(dialect, above, header, titles, width)


def _without_first(blocks: Iterable[pa.Array], n_lines: int) -> Iterator[pa.Array]:
    for lines in blocks:
        if len(lines) > n_lines:
            yield lines[n_lines:]
        n_lines = max(0, n_lines - len(lines))


def _detect_dialect(first_lines: list[str]) -> Dialect:
    lines = [line.rstrip("\r\n") for line in first_lines if line.strip(" \r\n")] or [""]
    text = "\n".join(lines)[:_SAMPLE_CHARACTERS]
    if not (candidates := _possible_separators(lines)):
        return Dialect(min(_SEPARATORS, key=text.count))
    import clevercsv  # Imported here, so that no other format waits for it.

    found = clevercsv.Detector().detect(text, delimiters=candidates)
    if found is None or found.delimiter not in candidates:
        # The lines are too few or too uneven to judge. A wrong choice shows as a ragged row.
        return Dialect(max(candidates, key=text.count))
    opens_a_field = re.search(f"(?m)(?:^|{re.escape(found.delimiter)}) *'", text)  # unlike O'Neil
    return Dialect(found.delimiter, "'" if found.quotechar == "'" and opens_a_field else '"')


def _possible_separators(lines: list[str]) -> list[str]:
    """Empty if one name stands above values, whose commas and the like then separate nothing."""
    if in_all := [each for each in _SEPARATORS if all(each in line for line in lines)]:
        return in_all
    name, *rows = lines
    if not set(name) & set(_SEPARATORS):
        cells = pa.array([row.strip(" ") for row in rows], pa.string())
        are_numbers = NumberTexts(cells).are_numbers | missing_among_values(cells)
        # Below a title, a table has its separator in most lines, or at least in the last two.
        holding = [[separator in row for row in rows] for separator in _SEPARATORS]
        is_table = any(2 * sum(each) > len(each) or each[-2:] == [True, True] for each in holding)
        if not is_table or (are_numbers.all() and "\t" not in "".join(rows)):
            return []
    return [each for each in _SEPARATORS if any(each in line for line in lines)]


def _count_filled(row: Row) -> int:
    """The number of cells up to the last that holds something."""
    return max((position + 1 for position, cell in enumerate(row) if cell), default=1)
