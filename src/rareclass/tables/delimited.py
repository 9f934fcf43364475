"""CSV and TSV files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass.schema.cells import Cells
from rareclass.schema.missing import missing_among_values
from rareclass.schema.names import check_names
from rareclass.schema.numbers import NumberTexts
from rareclass.schema.strings import matches
from rareclass.tables.dialect import Dialect
from rareclass.tables.header import SAMPLE_ROWS, check_header, find_header
from rareclass.tables.limits import check_width
from rareclass.tables.records import Records, ragged, select
from rareclass.tables.source import Format, LazyColumns, Positions, Source
from rareclass.tables.text import Text, cut

_SEPARATORS = ",;\t|"
_SEPARATOR_HINT = re.compile(rb'"?sep=([^\w\r\n"])"?[,;\t]*[\r\n]', re.IGNORECASE)
_SAMPLE_CHARACTERS = 30_000


@dataclass(frozen=True)
class _Head:
    above: bytes
    header: str
    below: bytes
    dialect: Dialect
    n_used: int = 0

    @property
    def content(self) -> bytes:
        return self.above + self.header.encode() + self.below

    def declaring(self, columns: Mapping[str, pa.Array]) -> bytes:
        header = pa.array([self.header], pa.large_string())
        old = self.dialect.raw_fields(header).flatten()
        opening = self.dialect.openings(old[self.n_used - 1 : self.n_used])
        fields = [self.dialect.fields(pa.array([name]), opening) for name in columns]
        header = self.dialect.extended(header, len(old) - self.n_used, fields)
        return replace(self, header=header[0].as_py()).content


def read_delimited(text: Text) -> Source:
    offsets = text.line_offsets()
    first_lines = cut(text.content, offsets[: SAMPLE_ROWS + 1])
    check_width(
        1 + max(pc.max(pc.count_substring(first_lines, each)).as_py() for each in _SEPARATORS)
    )
    hint = _SEPARATOR_HINT.match(text.content)
    skipped = 1 if hint else 0
    dialect = Dialect(hint[1].decode()) if hint else _detect_dialect(first_lines)
    records, starts = dialect.records(text, offsets[skipped:])
    starts = starts + skipped
    filled = np.flatnonzero(~dialect.are_empty(records))
    if len(filled) == 0:
        raise TableError("The file is empty.")

    sample = [dialect.split(record) for record in records.take(filled[:SAMPLE_ROWS]).to_pylist()]
    at = find_header(sample)
    header, body = filled[at], filled[at + 1 :]
    check_header(sample[at], sample[at + 1 :], f"Line {starts[header] + 1}")
    start, end = offsets[starts[header]], offsets[starts[header]] + len(records[header].as_buffer())
    below = text.content[end : offsets[starts[body[0]]]] if len(body) else b""
    head = _Head(text.content[:start], records[header].as_py(), below, dialect)
    rows = Records(text, dialect, head, select(records, body), starts[body] + 1)
    if (repeat := pc.index(rows.rows, records[header]).as_py()) >= 0:
        raise TableError(f"Line {rows.lines[repeat]} repeats the header. Remove it.")
    titles, n_names = sample[at], _count_names(sample[at])
    width = max(n_names, rows.first_width())
    # This pass finds ragged rows. The last column, which often holds the labels, comes with it.
    wanted = [at for at in range(width) if at >= n_names - 1 or not titles[at]]
    parsed = rows.parse(width, wanted, n_names)
    positions = _name_columns(titles, parsed, rows.lines)
    n_used = max(positions.values()) + 1
    rows = replace(rows, head=replace(head, n_used=n_used), n_spare=width - n_used)
    columns = _lazy_columns(rows, width, positions, parsed)
    separator = dialect.separator if width > 1 else None
    return Source(Format.DELIMITED, columns, rows.lines, rows, separator=separator)


def _lazy_columns(
    rows: Records, width: int, positions: dict[str, int], parsed: dict[int, pa.ChunkedArray]
) -> LazyColumns:
    """The first that is asked for, usually the labels, is parsed alone, and the rest together."""
    is_first = True

    def read(position: int) -> Cells:
        nonlocal is_first
        if position not in parsed:
            wanted = [position] if is_first else list(set(positions.values()) - set(parsed))
            parsed.update(rows.parse(width, wanted))
        is_first = False
        return Cells(position, parsed[position])

    return LazyColumns(positions, read)


def _detect_dialect(lines: pa.Array) -> Dialect:
    sample = lines.to_pylist()
    n_fitting = np.searchsorted(np.cumsum([len(line) for line in sample]), _SAMPLE_CHARACTERS)
    text = "".join(line.rstrip("\r\n") + "\n" for line in sample[: max(n_fitting, 8)])
    if _is_one_column(text):
        return Dialect(min(_SEPARATORS, key=text.count))
    candidates = [each for each in _SEPARATORS if each in text]
    if len(candidates) == 1 and "'" not in text:
        return Dialect(candidates[0])
    import clevercsv  # slower to import than a small file is to read

    found = clevercsv.Detector().detect(text, delimiters=list(_SEPARATORS))
    if found is None or not found.delimiter:
        # Too few or too uneven lines to judge. A wrong choice shows as a ragged row.
        return Dialect(max(_SEPARATORS, key=text.count))
    filled = [line for line in text.split("\n") if line]
    in_all = [each for each in _SEPARATORS if all(each in line for line in filled)]
    if in_all and found.delimiter not in filled[0]:  # stray quotes have misled the detector
        return Dialect(in_all[0])
    opens_a_field = re.search(f"(?m)(?:^|{re.escape(found.delimiter)}) *'", text)  # unlike O'Neil
    return Dialect(found.delimiter, "'" if found.quotechar == "'" and opens_a_field else '"')


def _is_one_column(text: str) -> bool:
    """Whether one name stands above values, whose commas and the like then separate nothing."""
    name, *cells = [line for line in text.split("\n") if line.strip()] or [""]
    if set(name) & set(_SEPARATORS):
        return False
    texts = pa.array([cell.strip(" ") for cell in cells], pa.string())
    if "\t" not in text and (NumberTexts(texts).are_numbers | missing_among_values(texts)).all():
        return True
    # Below a title, a table has its separator in most lines, or at least in the last two.
    holding = [[separator in cell for cell in cells] for separator in _SEPARATORS]
    return not any(2 * sum(each) > len(each) or each[-2:] == [True, True] for each in holding)


def _count_names(header: list[str]) -> int:
    return max((position + 1 for position, name in enumerate(header) if name), default=1)


def _name_columns(
    header: list[str], parsed: dict[int, pa.ChunkedArray], lines: Positions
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
