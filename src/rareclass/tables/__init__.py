"""CSV, TSV, KEEL, .xlsx and Parquet files to a table and back."""

from rareclass._core.errors import TableError
from rareclass.tables.reading import read_table, scan_table
from rareclass.tables.scan import Scan
from rareclass.tables.table import Table

__all__ = ["Scan", "Table", "TableError", "read_table", "scan_table"]
