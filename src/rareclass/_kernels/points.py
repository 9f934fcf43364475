"""`Points`: rows as distances see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Integers


@dataclass(frozen=True)
class Points:
    """A float64 matrix, C-ordered or canonical CSR.

    Each of the first `n_numeric` columns adds its squared difference to a squared distance. The
    others hold category codes, and add 1 where they differ. A sparse matrix is all numeric.
    """

    values: Any
    n_numeric: int

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.values)

    def take(self, rows: Integers) -> Points:
        values = self.values[rows] if self.is_sparse else self.values.take(rows, axis=0)
        return Points(values, self.n_numeric)

    def part(self, start: int, stop: int) -> Points:
        """Consecutive rows, as a slice gives them: dense ones are not copied."""
        return Points(self.values[start:stop], self.n_numeric)

    def moved(self, shifts: Any) -> Points:
        """Each row plus its row of `shifts`, a CSR array over the leading numeric columns."""
        shifts = sparse.csr_array((shifts.data, shifts.indices, shifts.indptr), self.values.shape)
        return Points(
            self.values + (shifts if self.is_sparse else shifts.toarray()), self.n_numeric
        )

    def first_copies(self) -> Integers:
        """For each row, the position of the first row equal to it.

        Rows are matched by one projection and then compared. Where different rows share a
        projection, a copy may be missed, which costs time but changes no result.
        """
        direction = np.sqrt(np.arange(self.width) + np.pi)
        if self.is_sparse:
            keys = self.values @ direction
        else:  # BLAS would round equal rows differently, depending on their position
            keys = np.einsum("ij,j->i", self.values, direction)
        own = np.arange(len(self))
        ascending = np.sort(keys)
        if (ascending[1:] != ascending[:-1]).all():
            return own
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        first = first[group]
        copies = np.flatnonzero(first != own)
        differences = self.take(copies).values != self.take(first[copies]).values
        unequal = copies[differences.sum(axis=1) > 0]
        first[unequal] = unequal
        return first


def stack(parts: Sequence[Points]) -> Points:
    if len(parts) == 1:
        return parts[0]
    join = sparse.vstack if parts[0].is_sparse else np.vstack
    return Points(join([part.values for part in parts]), parts[0].n_numeric)
