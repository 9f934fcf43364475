"""Excel workbooks. calamine reads their values, and openpyxl handles styles and writes."""

from rareclass.tables.workbook.reading import read_workbook

__all__ = ["read_workbook"]
