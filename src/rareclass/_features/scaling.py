"""Fill in and standardise the numeric columns, dense or sparse."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rareclass._kernels.lanes import Floats, Integers
from rareclass.errors import CellError

_BLOCK_CELLS = 40_000


def refuse_infinite(numbers: Any, names: Sequence[Hashable], positions: Integers) -> None:
    cells = numbers.data if sparse.issparse(numbers) else numbers
    if not np.isinf(cells).any():
        return
    rows, columns = (abs(numbers) == np.inf).nonzero()
    raise CellError("an infinite value", names[positions[columns[0]]], int(rows[0]))


def medians(numbers: Any) -> Floats:
    """Each column's median, without its missing cells; 0 if it has nothing else."""
    if sparse.issparse(numbers):
        return _sparse_medians(numbers)
    ascending = numbers.T.copy()
    ascending.sort(axis=1)
    present = len(numbers) - np.isnan(ascending).sum(axis=1)
    columns = np.arange(len(ascending))
    low, high = ascending[columns, (present - 1) // 2], ascending[columns, present // 2]
    return np.nan_to_num(low / 2 + high / 2)


def _sparse_medians(numbers: Any) -> Floats:
    n_rows, width = numbers.shape
    n_missing = np.bincount(numbers.indices[np.isnan(numbers.data)], minlength=width)
    n_values = np.bincount(numbers.indices, minlength=width) - n_missing
    crowded = np.flatnonzero((2 * n_values >= n_rows - n_missing) & (n_values > 0))
    result = np.zeros(width)  # wherever zeros are the greater part
    result[crowded] = medians(numbers[:, crowded].toarray())
    return result


def column_ranges(numbers: Any) -> tuple[Floats, Floats]:
    low, high = numbers.min(axis=0), numbers.max(axis=0)
    return (low.toarray().ravel(), high.toarray().ravel()) if sparse.issparse(low) else (low, high)


def has_missing(numbers: Any) -> bool:
    return bool(np.isnan(numbers.data if sparse.issparse(numbers) else numbers).any())


def filled(numbers: Any, fill: Floats) -> Any:
    if not sparse.issparse(numbers):
        return np.where(np.isnan(numbers), fill, numbers)
    return _with_cells(
        numbers, np.where(np.isnan(numbers.data), fill[numbers.indices], numbers.data)
    )


def _with_cells(matrix: Any, cells: Floats) -> Any:
    return sparse.csr_array((cells, matrix.indices, matrix.indptr), matrix.shape)


def row_blocks(matrix: np.ndarray) -> list[slice]:
    """Small enough that what is made from one stays in cache: fresh memory is slow."""
    size = max(16, _BLOCK_CELLS // max(1, matrix.shape[1]))
    return [slice(start, start + size) for start in range(0, len(matrix), size)]


def _moments(block: Floats) -> tuple[int, Floats, Floats]:
    mean = block.mean(axis=0)
    block -= mean
    return len(block), mean, np.einsum("ij,ij->j", block, block) / len(block)


@dataclass(frozen=True)
class Scaling:
    """(x - centre) / scale, for the columns that vary."""

    varies: np.ndarray
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, numbers: Any, standardize: bool) -> "Scaling":
        low, high = column_ranges(numbers)
        varies = low < high
        if not standardize:
            return cls(varies, np.zeros(varies.sum()), np.ones(varies.sum()))
        # Measuring in half-ranges from the middle keeps sums of squares from overflowing.
        middle, reach = low / 2 + high / 2, np.where(varies, high / 2 - low / 2, 1.0)
        n_rows = numbers.shape[0]
        if sparse.issparse(numbers):
            # Only a column with no zeros can lie far from the origin, or be moved and stay sparse.
            movable = np.bincount(numbers.indices, minlength=len(low)) == n_rows
            centre = np.where(movable, middle, 0.0)
            unit = _with_cells(
                numbers, (numbers.data - centre[numbers.indices]) / reach[numbers.indices]
            )
            variance = unit.power(2).sum(axis=0) / n_rows - (unit.sum(axis=0) / n_rows) ** 2
        else:
            parts = [_moments((numbers[rows] - middle) / reach) for rows in row_blocks(numbers)]
            shares, means, variances = map(np.array, zip(*parts, strict=True))
            shares = shares[:, None] / n_rows
            mean = (shares * means).sum(axis=0)
            variance = (shares * (variances + (means - mean) ** 2)).sum(axis=0)
            centre = middle + mean * reach
        return cls(varies, centre[varies], (np.sqrt(variance) * reach)[varies])

    def apply(self, numbers: Any) -> Any:
        if not self.varies.all():
            numbers = numbers[:, self.varies]
        if not sparse.issparse(numbers):
            scaled = np.subtract(numbers, self.centre, order="C")
            scaled /= self.scale
            return scaled
        if self.centre.any():
            numbers = numbers - sparse.csr_array(self.centre[None])[np.zeros(numbers.shape[0], int)]
        return _with_cells(numbers, numbers.data / self.scale[numbers.indices])
