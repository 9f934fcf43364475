"""Opening a file and choosing its format."""

from pathlib import Path
from typing import Literal

from rareclass.tables.atomic import PathLike
from rareclass.tables.delimited import read_delimited
from rareclass.tables.errors import TableError
from rareclass.tables.keel import is_keel, read_keel
from rareclass.tables.source import Source
from rareclass.tables.table import Table
from rareclass.tables.text import Text

_UNREAD_FORMATS = {
    b"PK\x03\x04": "an .xlsx workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an .xls workbook",
    b"PAR1\x15": "a Parquet file",
    b"\x1f\x8b": "a gzip archive",
}


def read_table(
    path: PathLike,
    *,
    decimal: Literal[".", ","] | None = None,
    dates: Literal["dmy", "mdy"] | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a CSV, TSV or KEEL file. Its content decides the format, not its name.

    Parameters
    ----------
    path : str or path
    decimal : {".", ","}, optional
        The decimal mark, for files that do not show it, as with `1,234`.
    dates : {"dmy", "mdy"}, optional
        The order of day and month, for files that do not show it, as with `01/02/2024`.
    encoding : str, optional
        A Python codec name. By default the encoding is detected.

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
    try:
        source = _read_source(path.read_bytes(), encoding)
    except OSError as error:
        cause = "it is a folder" if path.is_dir() else error.strerror
        raise TableError(f"Cannot read {path}: {cause}.") from None
    except TableError as error:
        raise TableError(f"{path}: {error}") from None
    return Table(path, source, decimal=decimal, dates=dates)


def _read_source(data: bytes, encoding: str | None) -> Source:
    if not data:
        raise TableError("The file is empty.")
    for signature, kind in _UNREAD_FORMATS.items():
        if data.startswith(signature):
            raise TableError(f"This is {kind}, not a text file. Save the table as CSV.")
    text = Text.decode(data, encoding)
    return read_keel(text) if is_keel(text) else read_delimited(text)
