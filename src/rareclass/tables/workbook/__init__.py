"""Excel workbooks, through openpyxl."""

from rareclass.tables.workbook.reading import read_workbook
from rareclass.tables.workbook.writing import write_sheet

__all__ = ["read_workbook", "write_sheet"]
