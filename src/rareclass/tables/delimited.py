"""CSV and TSV files."""

import re

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass.tables.dialect import Dialect
from rareclass.tables.errors import TableError
from rareclass.tables.header import find_header, looks_like_data
from rareclass.tables.records import Records, check_names, ragged, select
from rareclass.tables.source import Column, Source
from rareclass.tables.strings import matches
from rareclass.tables.text import Text

_SEPARATORS = ",;\t|"
_SEPARATOR_HINT = re.compile(rb'"?sep=([^\w\r\n"])"?[,;\t]*[\r\n]', re.IGNORECASE)
_SAMPLE_ROWS = 100
_SAMPLE_CHARACTERS = 30_000


def read_delimited(text: Text) -> Source:
    offsets = text.line_offsets()
    hint = _SEPARATOR_HINT.match(text.content)
    skipped = 1 if hint else 0
    dialect = Dialect(hint[1].decode()) if hint else _detect_dialect(text.cut(offsets))
    records, starts = dialect.records(text, offsets[skipped:])
    starts = starts + skipped
    filled = np.flatnonzero(~dialect.are_empty(records))
    if len(filled) == 0:
        raise TableError("The file is empty.")

    sample = [dialect.split(record) for record in records.take(filled[:_SAMPLE_ROWS]).to_pylist()]
    at = find_header(sample)
    header, body = filled[at], filled[at + 1 :]
    if looks_like_data(sample[at], sample[at + 1 :]):
        raise TableError(
            f"Line {starts[header] + 1} looks like data, not a header. "
            "Add a line with the columns' names above it."
        )
    head_end = offsets[starts[header + 1]] if len(body) else len(text.content)
    rows = Records(text, dialect, text.content[:head_end], select(records, body), starts[body] + 1)
    if (repeat := pc.index(rows.rows, records[header]).as_py()) >= 0:
        raise TableError(f"Line {rows.lines[repeat]} repeats the header. Remove it.")
    columns = _name_columns(sample[at], rows)
    return Source(columns, rows.lines, rows, favours_point=dialect.separator == ",")


def _detect_dialect(lines: pa.Array) -> Dialect:
    sample = lines[:_SAMPLE_ROWS].to_pylist()
    n_fitting = np.searchsorted(np.cumsum([len(line) for line in sample]), _SAMPLE_CHARACTERS)
    text = "".join(line.rstrip("\r\n") + "\n" for line in sample[: max(n_fitting, 8)])
    found = clevercsv.Detector().detect(text, delimiters=list(_SEPARATORS))
    if found is None or not found.delimiter:
        # Too few or too uneven lines to judge. A wrong choice shows as a ragged row.
        return Dialect(max(_SEPARATORS, key=text.count))
    return Dialect(found.delimiter, "'" if found.quotechar == "'" else '"')


def _name_columns(header: list[str], rows: Records) -> dict[str, Column]:
    n_names = max((position + 1 for position, name in enumerate(header) if name), default=1)
    names, columns = [], []
    for position, cells in enumerate(rows.parse(n_names, spare_separators=True)):
        name = header[position] if position < n_names else ""
        if not name:
            has_value = ~matches(cells.fill_null(""), r"\s*")
            if not has_value.any():
                continue
            if position >= len(header):
                raise ragged(rows.lines[has_value.argmax()], position + 1, len(header))
        names.append(name or f"column {position + 1}")
        columns.append(Column(position, cells))
    if len(names) < 2:
        raise TableError(
            "The file has one column only. Separate columns with commas, semicolons, tabs or bars."
        )
    check_names(names)
    return dict(zip(names, columns, strict=True))
