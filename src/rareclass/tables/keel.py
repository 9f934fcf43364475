"""KEEL `.dat` files: a header of `@attribute` lines, then `@data` and comma-separated rows."""

import re
from collections.abc import Iterable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass.schema.cells import Cells
from rareclass.schema.names import check_names
from rareclass.schema.strings import matches
from rareclass.tables.dialect import Dialect, whole_text
from rareclass.tables.limits import check_width
from rareclass.tables.records import RecordWriter, parse_batch
from rareclass.tables.source import Edit, Format, Source
from rareclass.tables.text import TextForm

_START = re.compile(r"(?:\s|[%#][^\r\n]*+)*+@(?:relation|attribute)\s", re.IGNORECASE)
_KEYWORD = re.compile(r"\s*@(\w+)\s*(.*?)\s*", re.DOTALL)
_ATTRIBUTE = re.compile(
    r"""(?P<name>'[^']+'|"[^"]+"|[^{]+?)"""
    r"(?:\s*\{(?P<categories>.*)\}|\s+(?:real|integer|numeric)\s*(?:\[.*\])?)\s*(?:%.*)?",
    re.IGNORECASE,
)
_COMMENT_OR_BLANK = r"(?s)[\s\x{feff}]*(?:%.*)?"


def _head(
    lines: list[str], dialect: Dialect, names: list[str], has_outputs: bool, edit: Edit
) -> str:
    def declared(name: str, values: pa.Array) -> str:
        return f"@attribute {_quoted(name)} {_type_of(values, dialect)}"

    added = [declared(name, values) for name, values in edit.added.items()]
    if added and not has_outputs:  # Until now, only its being last has marked the class column.
        added.append(f"@outputs {_quoted(names[-1])}")
    places = [i for i, line in enumerate(lines) if re.match(r"(?i)\s*@attr", line)]
    at = places[-1]
    newline = lines[at].removeprefix(lines[at].rstrip("\r\n"))
    for position, (name, values) in edit.replaced.items():
        lines = [_renamed(line, names[position], name) for line in lines]
        lines[places[position]] = declared(name, values) + newline
    return "".join([*lines[: at + 1], *(line + newline for line in added), *lines[at + 1 :]])


def _renamed(line: str, old: str, new: str) -> str:
    if not re.match(r"(?i)\s*@input", line):
        return line
    return re.sub(rf"(?<=[\s,]){re.escape(_quoted(old))}(?=[\s,])", lambda _: _quoted(new), line)


def _type_of(values: pa.Array, dialect: Dialect) -> str:
    if pa.types.is_floating(values.type) or pa.types.is_integer(values.type):
        low, high = (bound.as_py() for bound in pc.min_max(values).values())
        kind = "integer" if pa.types.is_integer(values.type) else "real"
        return kind if low is None else f"{kind} [{low}, {high}]"
    levels = values.cast(pa.string()).drop_null().unique().sort()
    return f"{{{', '.join(dialect.fields(levels).to_pylist())}}}"


def _quoted(name: str) -> str:
    quote = '"' if "'" in name else "'"
    return name if re.fullmatch(r"[\w.-]+", name) else quote + name + quote


def is_keel(first_lines: pa.Array) -> bool:
    return _START.match(whole_text(first_lines)) is not None


def read_keel(form: TextForm, blocks: Iterable[pa.Array]) -> Source:
    lines = pa.concat_arrays(list(blocks))
    is_data_mark = matches(lines, r"(?i)\s*@data\s*")
    if not is_data_mark.any():
        raise TableError("This KEEL file has no @data line.")
    n_head = int(is_data_mark.argmax()) + 1
    check_width(int(matches(lines[:n_head], r"(?is)\s*@attribute.*").sum()))
    attributes, outputs = _read_header(lines[: n_head - 1].to_pylist())
    names = [name for name, _ in attributes]
    check_names(names)

    body = n_head + np.flatnonzero(~matches(lines[n_head:], _COMMENT_OR_BLANK))
    rows = lines.take(body)
    dialect = Dialect(",", "'" if matches(rows, r"(?s)(?:.*,)? *'.*").any() else '"')
    missing_mark = "<null>" if "<null>" in whole_text(lines) else "?"
    if not len(rows):
        raise TableError("The file has a header but no rows.")
    head = partial(_head, lines[:n_head].to_pylist(), dialect, names, bool(outputs))
    records = pa.record_batch({"text": rows, "line": body + 1})
    cells = parse_batch(records, dialect, len(names), range(len(names)))
    writer = RecordWriter(form, dialect, head, pa.chunked_array([rows]), rows[:1], missing_mark)
    columns = {
        name: Cells(position, cells[position], categories is None, categories)
        for position, (name, categories) in enumerate(attributes)
    }
    return Source(Format.KEEL, columns, body + 1, writer, _target(names, outputs), ".", ",")


def _read_header(lines: list[str]) -> tuple[list[tuple[str, tuple[str, ...] | None]], list[str]]:
    """Each attribute's name and categories (None for numbers), and the names of the outputs."""
    attributes, outputs = [], []
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith(("%", "#")):
            continue
        found = _KEYWORD.fullmatch(line)
        keyword, rest = (found[1].lower(), found[2]) if found else ("", "")
        if keyword == "attribute" and (attribute := _ATTRIBUTE.fullmatch(rest)):
            listed = attribute["categories"]
            categories = None if listed is None else tuple(_items(listed, number))
            attributes.append((attribute["name"].strip("'\" \t"), categories))
        elif keyword in ("output", "outputs"):
            outputs += _items(rest, number)
        elif keyword not in ("relation", "input", "inputs"):
            raise TableError(f"Line {number} is not a KEEL header line: {line.strip()[:80]!r}.")
    if not attributes:
        raise TableError("This KEEL file has no @attribute line.")
    return attributes, outputs


def _items(listed: str, line: int) -> list[str]:
    quote = "'" if re.search(r"(?:^|,)\s*'", listed) else '"'
    try:
        (items,) = Dialect(",", quote).split(pa.array([listed.replace("\t", " ")]))
    except pa.ArrowInvalid:
        raise TableError(f"A quote that opens on line {line} is never closed.") from None
    return list(filter(None, items))


def _target(names: list[str], outputs: list[str]) -> str | None:
    if len(outputs) > 1:
        return None
    if not outputs:
        return names[-1]
    for fold in (str, str.casefold):
        for name in names:
            if fold(name) == fold(outputs[0]):
                return name
    raise TableError(f"@outputs names {outputs[0]!r}, which is not an attribute.")
