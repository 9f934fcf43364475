"""Excel workbooks, through openpyxl."""

from rareclass.tables.workbook.reading import read_workbook
from rareclass.tables.workbook.writing import save_sheet, write_sheet

__all__ = ["read_workbook", "save_sheet", "write_sheet"]
