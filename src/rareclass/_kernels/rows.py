"""Single cells and single distances, for dense and sparse rows alike."""

from typing import Any, NamedTuple

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.compiling import inline_method
from rareclass._kernels.points import Points


class Dense(NamedTuple):
    values: Floats
    n_numeric: int

    def cell(self, row: int, column: int) -> float:
        return self.values[row, column]

    def distance(self, row: int, others: Dense, other: int) -> float:
        """Squared, to row `other` of `others`."""
        squared = 0.0
        for column in range(self.values.shape[1]):
            gap = self.values[row, column] - others.values[other, column]
            squared += gap * gap if column < self.n_numeric else min(gap * gap, 1.0)
        return squared


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix, with sorted indices."""

    starts: Integers
    indices: Integers
    data: Floats

    def cell(self, row: int, column: int) -> float:
        low, high = self.starts[row], self.starts[row + 1]
        while low < high:
            middle = (low + high) // 2
            if self.indices[middle] == column:
                return self.data[middle]
            if self.indices[middle] < column:
                low = middle + 1
            else:
                high = middle
        return 0.0

    def distance(self, row: int, others: Compressed, other: int) -> float:
        i, own_stop = self.starts[row], self.starts[row + 1]
        j, other_stop = others.starts[other], others.starts[other + 1]
        squared = 0.0
        while i < own_stop or j < other_stop:
            own = j == other_stop or (i < own_stop and self.indices[i] <= others.indices[j])
            theirs = i == own_stop or (j < other_stop and others.indices[j] <= self.indices[i])
            gap = (self.data[i] if own else 0.0) - (others.data[j] if theirs else 0.0)
            squared += gap * gap
            i += own
            j += theirs
        return squared


inline_method(Dense.cell)
inline_method(Dense.distance)


def compressed(matrix: Any) -> Compressed:
    return Compressed(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)


def rows_of(points: Points) -> Dense | Compressed:
    return compressed(points.values) if points.is_sparse else Dense(points.values, points.n_numeric)
