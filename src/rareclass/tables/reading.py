"""Reading a table: all at once, or in batches."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from rareclass._core.errors import TableError
from rareclass.tables.files import InputFile, title_of
from rareclass.tables.formats import open_reader
from rareclass.tables.header import HeaderChoice
from rareclass.tables.memory import check_memory
from rareclass.tables.paths import PathLike, anchored, find_files
from rareclass.tables.scan import BATCH_ROWS, Scan
from rareclass.tables.table import Origin, Table

Paths = PathLike | Sequence[PathLike]


def read_table(
    path: Paths,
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
    path : str or path, or a list of them
        A file, a folder, a pattern such as `2024-*.csv`, or `-` for standard input. Several CSV
        or Parquet files are one table, and the keys of Hive partitions are columns of it.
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
    scan = _open(path, decimal, dates, encoding, sheet, header, target, is_held=True)
    advice = "Take a sample first, as `rareclass resample --method guided` does."
    check_memory(scan.n_bytes, f"Reading {title_of(scan.path)}", advice)
    return scan.read()


def scan_table(
    paths: Paths,
    *,
    decimal: Literal[".", ","] | None = None,
    dates: Literal["dmy", "mdy"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
    target: str | Sequence[str] | None = None,
    batch_rows: int = BATCH_ROWS,
    scheduler: Any = None,
) -> Scan:
    """Open a table of any size, to be read in batches.

    Parameters
    ----------
    paths, decimal, dates, encoding, sheet, header, target
        As for `read_table`.
    batch_rows : int
        The most rows in a batch. A batch also ends soon after it has reached 32 MB.
    scheduler : str or dask.distributed.Client, optional
        A Dask cluster, whose workers then read, score and write the batches. They must see the
        files, and the output's folder, under the same paths.

    Raises
    ------
    TableError
        If a file cannot be opened as a table, or does not match the first. A bad row is found
        when its batch is read.
    """
    if batch_rows < 1:
        raise ValueError(f"batch_rows must be at least 1, not {batch_rows}.")
    options = decimal, dates, encoding, sheet, header, target
    return _open(paths, *options, False, batch_rows, scheduler)


def _open(
    paths: Paths,
    decimal: str | None,
    dates: str | None,
    encoding: str | None,
    sheet: str | None,
    header: bool,
    target: str | Sequence[str] | None,
    is_held: bool,
    batch_rows: int = BATCH_ROWS,
    scheduler: Any = None,
) -> Scan:
    if decimal not in (None, ".", ","):
        raise TableError(f"--decimal must be '.' or ',', not {decimal!r}.")
    if dates not in (None, "dmy", "mdy"):
        raise TableError(f"--dates must be 'dmy' or 'mdy', not {dates!r}.")
    given = [Path(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    choose_header = HeaderChoice(header, [target] if isinstance(target, str) else target or ())
    files = [InputFile(path, keys, is_held) for path, keys in find_files(given).items()]
    reader = open_reader(files, encoding, sheet, choose_header)
    found = [file.path for file in reader.files]
    origin = Origin(given[0], [anchored(each) for each in given], given, found, decimal, dates)
    return Scan(reader, origin, choose_header, reader.files[0].is_gzipped, batch_rows, scheduler)
