"""CSV and TSV files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from statistics import median_low

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass.schema.cells import Cells
from rareclass.schema.missing import missing_among_values
from rareclass.schema.names import check_names
from rareclass.schema.numbers import NumberTexts
from rareclass.schema.strings import matches
from rareclass.tables.dialect import Dialect, whole_text
from rareclass.tables.header import SAMPLE_ROWS, HeaderChoice, Row, check_header
from rareclass.tables.limits import check_width
from rareclass.tables.records import RecordWriter, parse_all, ragged
from rareclass.tables.source import Format, LazyColumns, Positions, Source
from rareclass.tables.text import TextForm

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

    def head(self, added: Mapping[str, pa.Array], n_used: int) -> str:
        if not (added and self.header):
            return self.above + self.header
        header = pa.array([self.header], pa.large_string())
        old = self.dialect.raw_fields(header).flatten()
        opening = self.dialect.openings(old[n_used - 1 : n_used])
        fields = [self.dialect.fields(pa.array([name]), opening) for name in added]
        return self.above + whole_text(self.dialect.extended(header, len(old) - n_used, fields))


def scan_delimited(
    blocks: Iterator[pa.Array], choose_header: HeaderChoice
) -> tuple[Layout, Iterator[pa.RecordBatch]]:
    """The layout, and batches of the data rows for `parse_batch`. Reads no further than needed."""
    lines = next(blocks)
    first_lines = lines[:SAMPLE_ROWS].to_pylist()
    hint = _SEPARATOR_HINT.match(first_lines[0])
    skipped = 1 if hint else 0
    dialect = Dialect(hint[1]) if hint else _detect_dialect(first_lines)
    batches = dialect.records(chain([lines[skipped:]], blocks), 1 + skipped)
    start = next(batches, None)
    if start is None or not len(filled := np.flatnonzero(~dialect.are_empty(start["text"]))):
        raise TableError("The file is empty.")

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

    def data_rows() -> Iterator[pa.RecordBatch]:
        for batch in chain([start[top + bool(header) :]], batches):
            if (repeat := pc.index(batch["text"], header).as_py()) >= 0:
                raise TableError(f"Line {batch['line'][repeat]} repeats the header. Remove it.")
            are_empty = dialect.are_empty(batch["text"])
            yield batch.filter(~are_empty) if are_empty.any() else batch

    return Layout(dialect, above, header, titles, width), data_rows()


def read_delimited(
    form: TextForm, blocks: Iterator[pa.Array], choose_header: HeaderChoice
) -> Source:
    layout, batches = scan_delimited(blocks, choose_header)
    records = pa.Table.from_batches(batches)
    lines, titles, width = records["line"].to_numpy(), layout.titles, layout.width
    parse = partial(parse_all, records, layout.dialect, width)
    # This pass finds ragged rows and empty columns. The labels, which are all that some work
    # needs, come with it: they are the column that was named, or most likely the last.
    last = _count_filled(titles) - 1
    wanted = [
        at for at in range(width) if at >= last or not titles[at] or choose_header.knows(titles[at])
    ]
    parsed = parse(wanted)
    rest = cache(lambda: parse([at for at in range(width) if at not in parsed]))
    positions = _name_columns(titles, parsed, lines)
    columns = LazyColumns(positions, lambda at: Cells(at, (parsed if at in parsed else rest())[at]))
    n_used = max(positions.values()) + 1
    head = partial(layout.head, n_used=n_used)
    writer = RecordWriter(form, layout.dialect, head, records["text"], n_spare=width - n_used)
    separator = layout.dialect.separator if width > 1 else None
    return Source(Format.DELIMITED, columns, lines, writer, separator=separator)


def _detect_dialect(first_lines: list[str]) -> Dialect:
    lines = [line.rstrip("\r\n") for line in first_lines if line.strip(" \r\n")] or [""]
    text = "\n".join(lines)[:_SAMPLE_CHARACTERS]
    if not (candidates := _possible_separators(lines)):
        return Dialect(min(_SEPARATORS, key=text.count))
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


def _name_columns(
    header: Row, parsed: dict[int, pa.ChunkedArray], lines: Positions
) -> dict[str, int]:
    """Each column's position. One without a name counts if it holds something."""
    names = {}
    for position in range(max(parsed) + 1):
        name = header[position] if position < len(header) else ""
        if not name:
            has_value = ~matches(parsed[position].fill_null(""), r"\s*")
            if not has_value.any():
                continue
            if position >= len(header):
                raise ragged(lines[has_value.argmax()], position + 1, len(header))
        names[position] = name or f"column {position + 1}"
    if not names:
        raise TableError("The file is empty.")
    check_names(list(names.values()))
    return {name: position for position, name in names.items()}
