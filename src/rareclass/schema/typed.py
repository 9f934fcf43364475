"""A table whose cells have been converted to their schema's roles."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from rareclass._core.arrays import Floats, Integers
from rareclass._core.errors import CellError
from rareclass._core.inputs import Input
from rareclass.schema.schema import MEASURED, Column, Role, Schema

_LONG_FRAME = 20_000  # rows
_CACHED_CELLS, _LEAST_BLOCK_ROWS = 2**15, 2**10


@dataclass(frozen=True, eq=False)
class TypedTable:
    schema: Schema
    #: Float64, C-ordered or CSR, with a column for each of `schema.measured`. NaN is a gap.
    numbers: Any
    #: By position: each row's level, -1 for a gap, or the number of levels for an unseen one.
    codes: dict[int, Integers]
    texts: dict[int, pa.Array]

    def __len__(self) -> int:
        return self.numbers.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.schema.names)

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.numbers)

    def values(self, position: int) -> Floats:
        """The measured column at this position."""
        column = self.numbers[:, [self.schema.measured.searchsorted(position)]]
        return (column.toarray() if self.is_sparse else column).ravel()

    def cells(self, position: int) -> pd.Series:
        """A column in the form in which a person would read it. Unused ones are empty."""
        column = self.schema[position]
        if position in self.codes:
            names = np.array([*column.levels, "(unseen)", None], dtype=object)
            return pd.Series(names[self.codes[position]], dtype=object)
        if position in self.texts:
            return self.texts[position].to_pandas()
        if column.role not in MEASURED:
            return pd.Series(np.nan, range(len(self)))
        values = pd.Series(self.values(position))
        if column.role is Role.NUMBER:
            return values + column.origin
        spans = pd.Series(np.rint(values.to_numpy() * 86_400).astype("timedelta64[s]"))
        return spans + np.datetime64(0, "s") if column.role is Role.DATE else spans

    def levels(self, position: int) -> Integers:
        """Codes from 0: the schema's levels, then one for a gap, then one for all unseen levels."""
        codes, n_levels = self.codes[position], len(self.schema[position].levels)
        return np.where(codes < 0, n_levels, codes + (codes == n_levels))

    def with_column(self, position: int, column: Column) -> TypedTable:
        """The same cells, with another entry in the schema."""
        columns = self.schema.columns | {position: column}
        return replace(self, schema=replace(self.schema, columns=columns))

    def without(self, positions: Collection[int]) -> TypedTable:
        """With these columns ignored."""
        ignored = {at: Column(self.schema.names[at], Role.IGNORED) for at in positions}
        schema = replace(self.schema, columns=self.schema.columns | ignored)
        numbers = self.numbers
        if len(schema.measured) < numbers.shape[1]:
            numbers = numbers.take(self.schema.measured.searchsorted(schema.measured), axis=1)
        codes = {at: each for at, each in self.codes.items() if at not in ignored}
        texts = {at: each for at, each in self.texts.items() if at not in ignored}
        return TypedTable(schema, numbers, codes, texts)

    def take(self, rows: Integers) -> TypedTable:
        return TypedTable(
            self.schema,
            self.numbers[rows] if self.is_sparse else self.numbers.take(rows, axis=0),
            {at: codes[rows] for at, codes in self.codes.items()},
            {at: texts.take(rows) for at, texts in self.texts.items()},
        )


def gather_numbers(source: Input, positions: Integers, converted: dict[int, Floats]) -> Any:
    """These columns of `source` as `TypedTable.numbers`. Some may be `converted` already."""
    numbers = source.values
    if converted or (isinstance(numbers, pd.DataFrame) and len(numbers) > _LONG_FRAME):
        columns = [converted[at] if at in converted else source.column(at) for at in positions]
        numbers = _side_by_side([np.asarray(each, np.float64) for each in columns], len(numbers))
    elif not np.array_equal(positions, np.arange(numbers.shape[1])):
        numbers = (numbers.iloc if isinstance(numbers, pd.DataFrame) else numbers)[:, positions]
    if not sparse.issparse(numbers):
        numbers = np.ascontiguousarray(numbers, np.float64)
    if np.isinf(numbers.data if sparse.issparse(numbers) else numbers).any():
        rows, places = (abs(numbers) == np.inf).nonzero()
        raise CellError("an infinite value", source.names[positions[places[0]]], int(rows[0]))
    return numbers


def _side_by_side(columns: list[Floats], n_rows: int) -> Floats:
    """A C-ordered matrix, filled in blocks that stay in the processor's cache."""
    matrix = np.empty((n_rows, len(columns)))
    step = max(_LEAST_BLOCK_ROWS, _CACHED_CELLS // max(len(columns), 1))
    for start in range(0, n_rows if columns else 0, step):
        matrix[start : start + step] = np.array([each[start : start + step] for each in columns]).T
    return matrix
