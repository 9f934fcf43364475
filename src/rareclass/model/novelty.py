"""Whether a new row is a new person's, or later than all training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareclass._core.arrays import Mask
from rareclass._core.inputs import unread_input
from rareclass.evaluation.suspects import Suspect
from rareclass.schema import MEASURED, Schema, TypedTable, apply_schema
from rareclass.schema.names import called
from rareclass.schema.raw import RawTable
from rareclass.schema.values import as_level, digest


@dataclass(frozen=True)
class Novelty:
    split: str  # "groups" or "time"
    column: str
    schema: dict  # type: ignore[type-arg]  # as JSON; it ignores every other column
    known: list[str]  # digests of the groups, where those are numbers
    latest: float

    @classmethod
    def of(cls, suspect: Suspect) -> Novelty:
        table, at = hashed(suspect.table, suspect.position), suspect.position
        schema = table.without(set(range(table.shape[1])) - {at}).schema
        values = table.values(at) if at not in table.codes else np.zeros(1)
        is_numbered = suspect.kind == "groups" and at not in table.codes
        known = (
            sorted({digest(as_level(each)) for each in np.unique(values)}) if is_numbered else []
        )
        return cls(suspect.kind, suspect.name, schema.to_dict(), known, float(np.nanmax(values)))

    @property
    def rows(self) -> str:
        """The rows that it stands for, as part of a sentence."""
        return f"rows with a {'later' if self.split == 'time' else 'new'} {self.column!r}"

    def holds(self, X: Any, n_rows: int) -> Mask:
        """Without the column there is no telling, so all rows are taken to be new."""
        names = X.names if isinstance(X, RawTable) else unread_input(X).names
        if isinstance(names, list) and not called(self.column, list(map(str, names))):
            return np.ones(n_rows, bool)
        schema = Schema.from_dict(self.schema)
        table = apply_schema(schema, X)
        for at, codes in table.codes.items():
            return (codes < 0) | (codes == len(schema[at].levels))
        values = table.values(schema.having(*MEASURED)[0])
        if self.split == "time":
            return ~(values <= self.latest)
        distinct, rows = np.unique(values, return_inverse=True)
        return ~np.isin([digest(as_level(each)) for each in distinct], self.known)[rows]


def hashed(table: TypedTable, at: int) -> TypedTable:
    """With digests in place of this column's levels, if it has any."""
    if not (column := table.schema[at]).levels:
        return table
    parsing = replace(column.parsing, is_hashed=True)
    return table.with_column(
        at, replace(column, levels=tuple(map(digest, column.levels)), parsing=parsing)
    )
