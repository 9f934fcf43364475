"""Excel workbooks. calamine reads their values, and openpyxl handles their styles."""

from rareclass.tables.workbook.reading import read_workbook

__all__ = ["read_workbook"]
