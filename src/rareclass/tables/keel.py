"""KEEL `.dat` files: a header of `@attribute` lines, then `@data` and comma-separated rows."""

import re

import numpy as np

from rareclass.tables.dialect import Dialect
from rareclass.tables.errors import TableError
from rareclass.tables.records import Records, check_names, select
from rareclass.tables.source import Column, Source
from rareclass.tables.strings import matches
from rareclass.tables.text import Text

_START = re.compile(rb"(?:\s|[%#][^\r\n]*+)*+@(?:relation|attribute)\s", re.IGNORECASE)
_KEYWORD = re.compile(r"\s*@(\w+)\s*(.*?)\s*", re.DOTALL)
_ATTRIBUTE = re.compile(
    r"""(?P<name>'[^']+'|"[^"]+"|[^{]+?)"""
    r"(?:\s*\{(?P<categories>.*)\}|\s+(?:real|integer|numeric)\s*(?:\[.*\])?)\s*(?:%.*)?",
    re.IGNORECASE,
)
_COMMENT_OR_BLANK = r"(?s)\s*(?:%.*)?"


def is_keel(text: Text) -> bool:
    return _START.match(text.content) is not None


def read_keel(text: Text) -> Source:
    offsets = text.line_offsets()
    lines = text.cut(offsets)
    is_data_mark = matches(lines, r"(?i)\s*@data\s*")
    if not is_data_mark.any():
        raise TableError("This KEEL file has no @data line.")
    n_head = int(is_data_mark.argmax()) + 1
    attributes, outputs = _read_header(lines[: n_head - 1].to_pylist())
    names = [name for name, _ in attributes]
    check_names(names)

    body = n_head + np.flatnonzero(~matches(lines[n_head:], _COMMENT_OR_BLANK))
    rows = select(lines, body)
    dialect = Dialect(",", "'" if matches(rows, r"(?s)(?:.*,)? *'.*").any() else '"')
    missing_mark = "<null>" if b"<null>" in text.content else "?"
    records = Records(text, dialect, text.content[: offsets[n_head]], rows, body + 1, missing_mark)
    columns = {
        name: Column(position, cells, categories is None, categories)
        for position, ((name, categories), cells) in enumerate(
            zip(attributes, records.parse(len(names)), strict=True)
        )
    }
    return Source(columns, records.lines, records, _target(names, outputs), decimal=".")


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
            categories = None if listed is None else tuple(_items(listed))
            attributes.append((attribute["name"].strip("'\" \t"), categories))
        elif keyword in ("output", "outputs"):
            outputs += _items(rest)
        elif keyword not in ("relation", "input", "inputs"):
            raise TableError(f"Line {number} is not a KEEL header line: {line.strip()[:80]!r}.")
    if not attributes:
        raise TableError("This KEEL file has no @attribute line.")
    return attributes, outputs


def _items(listed: str) -> list[str]:
    quote = "'" if re.search(r"(?:^|,)\s*'", listed) else '"'
    return Dialect(",", quote).split(listed.replace("\t", " "))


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
