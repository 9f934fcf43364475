"""The roles of columns, the parsing of cells, and the matching of new rows."""
