"""What a model may remember of single values."""

from dataclasses import replace

import numpy as np

from rareclass.schema import CODED, MEASURED, Column, Role, Schema, TypedTable

#: No word, level or pair of levels is kept unless this many training rows have it.
LEAST_ROWS = 3


def private_schema(table: TypedTable, hidden: list[int]) -> Schema:
    """The table's schema without scarce levels. Of unused columns, only the names are left."""
    schema = table.schema
    columns = {
        at: each if each.role in (*MEASURED, *CODED, Role.TEXT) else Column(each.name, each.role)
        for at, each in schema.columns.items()
    }
    for at, codes in table.codes.items():
        levels = schema[at].levels
        counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1 : len(levels) + 1]
        kept = np.flatnonzero(counts >= LEAST_ROWS)
        shares = tuple(np.array(schema[at].shares or counts / len(table))[kept].tolist())
        columns[at] = replace(
            schema[at], levels=tuple(levels[code] for code in kept), shares=shares
        )
    columns |= {at: Column(schema.names[at], Role.IGNORED) for at in hidden}
    return replace(schema, columns=columns)
