"""CSV and TSV files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass.tables.dialect import Dialect
from rareclass.tables.errors import TableError
from rareclass.tables.header import SAMPLE_ROWS, check_header, find_header
from rareclass.tables.limits import check_width
from rareclass.tables.missing import missing_among_values
from rareclass.tables.numbers import NumberTexts
from rareclass.tables.records import Records, ragged, select
from rareclass.tables.source import Column, Format, Positions, Source, check_names
from rareclass.tables.strings import matches
from rareclass.tables.text import Text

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
        model = old[self.n_used - 1 : self.n_used]
        fields = [self.dialect.fields_like(pa.array([name]), model) for name in columns]
        header = self.dialect.extended(header, len(old) - self.n_used, fields)
        return replace(self, header=header[0].as_py()).content


def read_delimited(text: Text) -> Source:
    offsets = text.line_offsets()
    first_lines = text.cut(offsets[: SAMPLE_ROWS + 1])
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
    parsed = rows.parse(_count_names(sample[at]), spare_separators=True)
    columns = _name_columns(sample[at], parsed, rows.lines)
    n_used = max(column.position for column in columns.values()) + 1
    rows = replace(rows, head=replace(head, n_used=n_used), n_spare=len(parsed) - n_used)
    separator = dialect.separator if len(parsed) > 1 else None
    return Source(Format.DELIMITED, columns, rows.lines, rows, separator=separator)


def _detect_dialect(lines: pa.Array) -> Dialect:
    sample = lines.to_pylist()
    n_fitting = np.searchsorted(np.cumsum([len(line) for line in sample]), _SAMPLE_CHARACTERS)
    text = "".join(line.rstrip("\r\n") + "\n" for line in sample[: max(n_fitting, 8)])
    if _is_one_column(text):
        return Dialect(";" if "," in text else ",")
    found = clevercsv.Detector().detect(text, delimiters=list(_SEPARATORS))
    if found is None or not found.delimiter:
        # Too few or too uneven lines to judge. A wrong choice shows as a ragged row.
        return Dialect(max(_SEPARATORS, key=text.count))
    return Dialect(found.delimiter, "'" if found.quotechar == "'" else '"')


def _is_one_column(text: str) -> bool:
    """Whether one name stands above numbers, whose commas then separate nothing."""
    name, *cells = [line.strip() for line in text.strip().split("\n")]
    texts = pa.array(cells, pa.string())
    are_values = NumberTexts(texts).are_numbers | missing_among_values(texts)
    return not set(name) & set(_SEPARATORS) and "\t" not in text and bool(are_values.all())


def _count_names(header: list[str]) -> int:
    return max((position + 1 for position, name in enumerate(header) if name), default=1)


def _name_columns(
    header: list[str], parsed: list[pa.ChunkedArray], lines: Positions
) -> dict[str, Column]:
    names, columns = [], []
    for position, cells in enumerate(parsed):
        name = header[position] if position < len(header) else ""
        if not name:
            has_value = ~matches(cells.fill_null(""), r"\s*")
            if not has_value.any():
                continue
            if position >= len(header):
                raise ragged(lines[has_value.argmax()], position + 1, len(header))
        names.append(name or f"column {position + 1}")
        columns.append(Column(position, cells))
    if not names:
        raise TableError("The file is empty.")
    check_names(names)
    return dict(zip(names, columns, strict=True))
