"""A table that an `Encoder` has read. Only the rows that are asked for are made into points."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Integers
from rareclass._core.inputs import Input
from rareclass._kernels.points import Points
from rareclass.features.scaling import with_cells
from rareclass.schema import roles as guesses
from rareclass.schema.values import Kind

if TYPE_CHECKING:
    from rareclass.features.distances import Encoder


@dataclass(frozen=True)
class Encoded:
    encoder: "Encoder"
    source: Input
    given: Any  # the numeric columns, dense or CSR
    filled: Any  # the same with no cell missing: `given` itself, if none was
    codes: list[Integers]

    def __len__(self) -> int:
        return self.filled.shape[0]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.filled)

    @property
    def n_numbers(self) -> int:
        """How many of the points' coordinates come before those of categories."""
        return len(self.encoder.measured)

    def points(self, rows: Integers | None = None) -> Points:
        scaling, split = self.encoder.scaling, self.n_numbers
        codes = self.codes if rows is None else [each[rows] for each in self.codes]
        if self.is_sparse:
            numbers = scaling.apply_sparse(self.filled if rows is None else self.filled[rows])
            matrix = sparse.hstack([numbers, *self.encoder.one_hots(codes)], format="csr")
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

    @cached_property
    def _movable(self) -> np.ndarray:
        """A mask of the numbers that are quantities, and not dates or a frame's 0/1 flags."""
        scaling, dates = self.encoder.scaling, self.encoder.dates
        movable = ~np.isin(self.encoder.measured, dates) if dates else np.ones(self.n_numbers, bool)
        if self.source.is_frame:
            axes = np.flatnonzero((scaling.low == 0) & (scaling.high == 1))
            cells = self.given[:, np.flatnonzero(scaling.varies)[axes]]
            movable[axes] &= ((cells > 0) & (cells < 1)).any(axis=0)
        return movable

    def movable_cells(self, rows: Integers) -> Any:
        """A CSR array that marks the numbers in which new rows may differ from these.

        Missing cells stay missing, and the zeros of a wide sparse matrix stay zeros.
        """
        numbers = self.given[rows][:, self.encoder.scaling.varies]
        present = abs(numbers) > 0 if self.is_sparse else ~np.isnan(numbers)
        cells = sparse.csr_array(present * self._movable)
        cells.eliminate_zeros()
        return cells.sorted_indices()

    def in_user_units(self, shifts: Any) -> Any:
        """Shifts of the points, dense or CSR, as shifts of the table's own movable columns."""
        if sparse.issparse(self.source.values):
            shifts = sparse.csr_array(shifts)  # the table may be far wider than its points
        axes, width = np.flatnonzero(self._movable), len(self.source.names)
        scale, columns = self.encoder.scaling.scale[axes], self.encoder.measured[axes]
        if not len(axes) == width == shifts.shape[1]:
            return shifts @ sparse.csr_array((scale, (axes, columns)), (shifts.shape[1], width))
        if not sparse.issparse(shifts):
            return shifts * scale
        return with_cells(shifts, shifts.data * scale[shifts.indices])

    def identifiers(self) -> list[int]:
        """Positions of a frame's identifiers, those that the user named in `ignore` included."""
        return [
            at
            for at, kind in self.encoder.kinds.items()
            if kind is Kind.IDENTIFIER
            or (kind is Kind.IGNORED and guesses.is_identifier(self.source.column(at)))
        ]
