"""The largest input that is read. Past these, a refusal is better than running out of memory."""

from rareclass._core.errors import TableError

MOST_COLUMNS = 100_000
MOST_RECORD_BYTES = 256 * 10**6
MOST_GZIP_BYTES = 4 * 10**9
MOST_WORKBOOK_BYTES = 2 * 10**9
MOST_SHEET_CELLS = 50 * 10**6
MOST_PARQUET_CELLS = 2 * 10**9
MOST_PARQUET_TEXT_BYTES = 8 * 10**9


def check_width(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise TableError(f"The table has {n_columns:,} columns. The limit is {MOST_COLUMNS:,}.")


def check_cells(n_cells: int, most: int) -> None:
    if n_cells > most:
        raise TableError(f"The table has {n_cells:,} cells. The limit is {most:,}.")


def check_unpacked(n_bytes: int, most: int) -> None:
    if n_bytes > most:
        raise TableError(
            f"The file unpacks to more than the limit of {most / 1e9:g} GB. "
            "Leave out any columns of long text, or save the table as plain CSV."
        )
