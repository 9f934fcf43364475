"""Opening a file and choosing its format."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

import pyarrow as pa

from rareclass._core.errors import TableError
from rareclass.tables.atomic import PathLike
from rareclass.tables.compression import GZIP_SIGNATURE, unpack
from rareclass.tables.delimited import read_delimited
from rareclass.tables.header import HeaderChoice
from rareclass.tables.keel import is_keel, read_keel
from rareclass.tables.source import Source
from rareclass.tables.table import Table
from rareclass.tables.text import TextForm

_UNREAD_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password",
    b"ARROW1\0\0": "a Feather file",
    b"%PDF-": "a PDF document",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"BZh91AY": "a bzip2 archive",
}


def read_table(
    path: PathLike,
    *,
    decimal: Literal[".", ","] | None = None,
    dates: Literal["dmy", "mdy"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
    target: str | Sequence[str] | None = None,
) -> Table:
    """Read a CSV, TSV, KEEL, .xlsx or Parquet file, gzipped or not. Its content decides which.

    Parameters
    ----------
    path : str or path
    decimal : {".", ","}, optional
        The decimal mark, for files that do not show it, as with `1,234`.
    dates : {"dmy", "mdy"}, optional
        The order of day and month, for files that do not show it, as with `01/02/2024`.
    encoding : str, optional
        A Python codec name. By default the encoding is detected.
    sheet : str, optional
        In a workbook with several tables, the sheet's name, or its number from 1.
    header : bool
        False for a CSV file or a sheet without one. Its columns are `column 1`, `column 2`, ...
    target : str or list of str, optional
        The name of the class column, or any other names that the header should hold. They tell
        the header from a row of codes above it.

    Raises
    ------
    TableError
        If the file cannot be read as a table. The message names the cause.
    """
    if decimal not in (None, ".", ","):
        raise TableError(f"--decimal must be '.' or ',', not {decimal!r}.")
    if dates not in (None, "dmy", "mdy"):
        raise TableError(f"--dates must be 'dmy' or 'mdy', not {dates!r}.")
    path = Path(path)
    choose_header = HeaderChoice(header, [target] if isinstance(target, str) else target or ())
    try:
        data = path.read_bytes()
        is_gzipped = data.startswith(GZIP_SIGNATURE)
        source = _read_source(unpack(data) if is_gzipped else data, encoding, sheet, choose_header)
    except OSError as error:
        cause = "it is a folder" if path.is_dir() else error.strerror
        raise TableError(f"Cannot read {path}: {cause}.") from None
    except TableError as error:
        raise TableError(f"{path}: {error}") from None
    source = replace(source, is_gzipped=is_gzipped, has_header=header)
    return Table(path, source, decimal=decimal, dates=dates)


def _read_source(
    data: bytes, encoding: str | None, sheet: str | None, choose_header: HeaderChoice
) -> Source:
    if not data:
        raise TableError("The file is empty.")
    # Imported here, so that no format waits for the libraries of another.
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from rareclass.tables.workbook import read_workbook

        return read_workbook(data, None if sheet is None else str(sheet), choose_header)
    if data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        from rareclass.tables.parquet import read_parquet

        return read_parquet(data)
    for signature, kind in _UNREAD_FORMATS.items():
        if data.startswith(signature):
            raise TableError(f"This is {kind}. Save the table as CSV, .xlsx or Parquet.")
    form = TextForm.of(data, encoding)
    blocks = form.read(pa.BufferReader(data))
    if (first := next(blocks, None)) is None:
        raise TableError("The file is empty.")
    blocks = chain([first], blocks)
    return (
        read_keel(form, blocks) if is_keel(first) else read_delimited(form, blocks, choose_header)
    )
