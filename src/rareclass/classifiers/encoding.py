"""The pipeline's first step: from a table to what one classifier takes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from rareclass._core.arrays import Integers
from rareclass._core.containers import select_columns, take_rows
from rareclass._core.inputs import Input, ordinary, unread_input
from rareclass.features.distances import Distances
from rareclass.features.needs import Needs
from rareclass.features.views import View, fit_view
from rareclass.schema import Schema, TypedTable, apply_schema
from rareclass.schema.converting import find_columns


@dataclass(frozen=True, eq=False)
class Source:
    """The same rows as a typed table, and as the user gave them. Either is None if unneeded."""

    table: Any
    given: Any = None
    is_final: bool = False  # whether classifiers take `given`, and not a view of `table`
    standardize: bool = True  # in the distances that samplers get
    encoded: dict[Encoding, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "given", ordinary(self.given))

    @cached_property
    def distances(self) -> Distances:
        return Distances(self.table, self.standardize)

    def take(self, rows: Integers) -> Source:
        table = None if self.table is None else self.table.take(rows)
        given = None if self.given is None else take_rows(self.given, rows)
        return Source(table, given, self.is_final, self.standardize)


@dataclass(frozen=True, eq=False)
class Encoding:
    """It sees no label, so it cannot flatter held-out scores, and one serves all inner folds."""

    needs: Needs
    schema: Schema | None
    view: View | None = None
    #: Of a table that is passed on as it is: its columns, and the positions of those to keep.
    names: Sequence[Hashable] = ()
    kept: list[int] = field(default_factory=list)

    @classmethod
    def fit(cls, source: Source, needs: Needs, dropped: Any = None) -> Encoding:
        if needs.view != "given":
            view = None if needs.view == "typed" else fit_view(source.table, needs)
            return cls(needs, source.table.schema, view)
        if (columns := columns_of(source.given)) is None:
            return cls(needs, None)
        unused = set() if needs.counts_columns else set(columns.positions(dropped, "ignore"))
        kept = [at for at in range(len(columns.names)) if at not in unused]
        return cls(needs, None, None, columns.names, kept)

    def of(self, source: Source) -> Any:
        """The classifier's input for these rows. It is made once."""
        if self not in source.encoded:
            source.encoded[self] = self.apply(source.table if self.schema else source.given)
        return source.encoded[self]

    def apply(self, X: Any) -> Any:
        """The classifier's input for any table with the same columns."""
        if self.schema is not None:
            table = apply_schema(self.schema, X)
            return table if self.view is None else self.view.transform(table)
        X = ordinary(X)
        if not self.names or (columns := columns_of(X)) is None:
            return X
        kept = self.kept
        if columns.is_frame and isinstance(self.names, list) and columns.names != self.names:
            kept = find_columns([self.names[at] for at in kept], columns.names)
        return X if kept == list(range(len(columns.names))) else select_columns(X, kept)


def columns_of(X: Any) -> Input | None:
    """None for what has no columns, such as a list of texts."""
    if isinstance(X, TypedTable):
        return Input(X, X.schema.names, X.schema.is_frame)
    has_columns = len(X.shape) == 2 if hasattr(X, "shape") else isinstance(X[0], list | tuple)
    return unread_input(X) if has_columns else None


def as_table(X: Any) -> Any:
    """A sequence of texts or other objects becomes a frame of one column."""
    return X if columns_of(X) else pd.DataFrame({"X": pd.Series(list(X))})
