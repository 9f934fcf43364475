"""The roles of columns, the parsing of cells, and the matching of new rows."""

from rareclass.schema.converting import apply_schema
from rareclass.schema.fitting import type_file, type_table
from rareclass.schema.schema import CODED, MEASURED, Column, Role, Schema
from rareclass.schema.typed import TypedTable

__all__ = [
    "CODED",
    "MEASURED",
    "Column",
    "Role",
    "Schema",
    "TypedTable",
    "apply_schema",
    "type_file",
    "type_table",
]
