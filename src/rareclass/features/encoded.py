"""A table as distances see it. Only the rows that are asked for are made into points."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Integers
from rareclass._core.errors import LeftOutWarning, listed, warn
from rareclass._kernels.points import Points
from rareclass.features.distances import Distances
from rareclass.features.scaling import with_cells
from rareclass.schema import Role, TypedTable, type_table


class Encoded:
    def __init__(self, distances: Distances, table: TypedTable) -> None:
        self.distances, self.table = distances, table
        self.given = distances.numbers(table)  # dense or CSR
        self.filled = distances.filled(self.given)
        self.codes = [table.levels(at) for at in distances.levels]

    def __len__(self) -> int:
        return self.filled.shape[0]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.filled)

    @property
    def n_numbers(self) -> int:
        """How many of the points' coordinates come before those of categories."""
        return len(self.distances.measured)

    def points(self, rows: Integers | None = None) -> Points:
        scaling, split = self.distances.scaling, self.n_numbers
        codes = self.codes if rows is None else [each[rows] for each in self.codes]
        if self.is_sparse:
            numbers = scaling.apply_sparse(self.filled if rows is None else self.filled[rows])
            matrix = sparse.hstack([numbers, *self.distances.one_hots(codes)], format="csr")
            matrix.sort_indices()
            return Points(matrix, matrix.shape[1])
        rows = np.arange(len(self)) if rows is None else rows
        if not (split or codes):
            return Points(np.zeros((len(rows), 1)), 0)
        values = np.empty((len(rows), split + len(codes)))
        scaling.apply_dense(self.filled, rows, values)
        for place, column in enumerate(codes, start=split):
            values[:, place] = column
        return Points(values, split)

    def matrix(self) -> Any:
        """All rows as coordinates, for another library's sampler."""
        return self.distances.matrix(self.points())

    @cached_property
    def movable(self) -> np.ndarray:
        """A mask of the numbers that are quantities, and not dates or a frame's 0/1 flags."""
        scaling, schema = self.distances.scaling, self.table.schema
        dates = schema.having(Role.DATE, Role.TIME, Role.DURATION)
        movable = (
            ~np.isin(self.distances.measured, dates) if dates else np.ones(self.n_numbers, bool)
        )
        if schema.is_frame:
            axes = np.flatnonzero((scaling.low == 0) & (scaling.high == 1))
            cells = self.given[:, np.flatnonzero(scaling.varies)[axes]]
            movable[axes] &= ((cells > 0) & (cells < 1)).any(axis=0)
        return movable

    def movable_cells(self, rows: Integers) -> Any:
        """A CSR array that marks the numbers in which new rows may differ from these.

        Missing cells stay missing, and the zeros of a wide sparse matrix stay zeros.
        """
        numbers = self.given[rows][:, self.distances.scaling.varies]
        present = abs(numbers) > 0 if self.is_sparse else ~np.isnan(numbers)
        cells = sparse.csr_array(present * self.movable)
        cells.eliminate_zeros()
        return cells.sorted_indices()

    def in_user_units(self, shifts: Any) -> Any:
        """Shifts of the points, dense or CSR, as shifts of the table's own movable columns."""
        if self.table.is_sparse:
            shifts = sparse.csr_array(shifts)  # the table may be far wider than its points
        axes, width = np.flatnonzero(self.movable), self.table.shape[1]
        scale, columns = self.distances.scaling.scale[axes], self.distances.measured[axes]
        if not len(axes) == width == shifts.shape[1]:
            return shifts @ sparse.csr_array((scale, (axes, columns)), (shifts.shape[1], width))
        if not sparse.issparse(shifts):
            return shifts * scale
        return with_cells(shifts, shifts.data * scale[shifts.indices])


def encode(
    X: Any, standardize: bool = True, ignore: Any = None, categorical: Any = None, once: bool = True
) -> Encoded:
    """Type a table and fit its distances, with a warning of what was left out on a guess."""
    table = type_table(X, ignore, categorical, describe=False)
    guesses = (Role.IDENTIFIER, Role.TEXT, Role.NESTED)
    guessed = {name: why for name, why in table.schema.left_out().items() if why in guesses}
    if guessed and table is not X:  # whoever typed a table has told of its columns
        warn(
            f"Left out of distances: {listed(guessed)}. Keep these from later steps too. "
            "Name a column in ignore= to agree, or in categorical= to use it.",
            LeftOutWarning,
        )
    return Encoded(Distances(table, standardize, once), table)
