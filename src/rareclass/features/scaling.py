"""Fill in and standardise the numeric columns, dense or sparse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.moments import add_deviations, add_extents, scale_rows

_BLOCK_CELLS = 40_000


def has_missing(numbers: Any) -> bool:
    return bool(np.isnan(numbers.data if sparse.issparse(numbers) else numbers).any())


def medians(numbers: Any) -> Floats:
    """Each column's median, without its missing cells; 0 if it has nothing else."""
    if sparse.issparse(numbers):
        return _sparse_medians(numbers)
    return np.concatenate([np.empty(0), *(_medians(numbers.T[at]) for at in row_blocks(numbers.T))])


def _medians(columns: Floats) -> Floats:
    ascending = np.array(columns, order="C")
    ascending.sort(axis=1)
    present = ascending.shape[1] - np.isnan(ascending).sum(axis=1)
    each = np.arange(len(ascending))
    low, high = ascending[each, (present - 1) // 2], ascending[each, present // 2]
    return np.nan_to_num(low / 2 + high / 2)


def _sparse_medians(numbers: Any) -> Floats:
    n_rows, width = numbers.shape
    n_missing = np.bincount(numbers.indices[np.isnan(numbers.data)], minlength=width)
    n_values = np.bincount(numbers.indices, minlength=width) - n_missing
    crowded = np.flatnonzero((2 * n_values >= n_rows - n_missing) & (n_values > 0))
    result = np.zeros(width)  # wherever zeros are the greater part
    result[crowded] = medians(numbers[:, crowded].toarray())
    return result


def filled(numbers: Any, fill: Floats) -> Any:
    if not sparse.issparse(numbers):
        return np.where(np.isnan(numbers), fill, numbers)
    return with_cells(
        numbers, np.where(np.isnan(numbers.data), fill[numbers.indices], numbers.data)
    )


def with_cells(matrix: Any, cells: Floats) -> Any:
    return sparse.csr_array((cells, matrix.indices, matrix.indptr), matrix.shape)


def row_blocks(matrix: np.ndarray) -> list[slice]:
    """Small enough that what is made from one stays in cache: fresh memory is slow."""
    size = max(16, _BLOCK_CELLS // max(1, matrix.shape[1]))
    return [slice(start, start + size) for start in range(0, len(matrix), size)]


@dataclass(frozen=True)
class Scaling:
    """(x - centre) / scale, for the columns that vary. `low` and `high` are their ends."""

    varies: np.ndarray
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats

    @classmethod
    def learn(cls, numbers: Any, standardize: bool) -> Scaling:
        moments = _sparse_moments if sparse.issparse(numbers) else _dense_moments
        centre, scale, low, high = moments(numbers)
        if not standardize:
            centre, scale = np.zeros(len(low)), np.ones(len(low))
        varies = low < high
        return cls(varies, centre[varies], scale[varies], low[varies], high[varies])

    def ends(self) -> tuple[Floats, Floats]:
        """`low` and `high`, once scaled."""
        return (self.low - self.centre) / self.scale, (self.high - self.centre) / self.scale

    def apply_dense(self, numbers: Floats, rows: Integers, out: Floats) -> None:
        """Write those rows to the first columns of `out`."""
        scale_rows(numbers, rows, np.flatnonzero(self.varies), self.centre, self.scale, out)

    def apply_sparse(self, numbers: Any) -> Any:
        if not self.varies.all():
            numbers = numbers[:, self.varies]
        if self.centre.any():
            numbers = numbers - sparse.csr_array(self.centre[None])[np.zeros(numbers.shape[0], int)]
        return with_cells(numbers, numbers.data / self.scale[numbers.indices])


def _half_range(low: Floats, high: Floats) -> Floats:
    """Measuring in this unit keeps sums of squares from overflowing."""
    return np.where(low < high, np.maximum(high / 2 - low / 2, np.finfo(float).tiny), 1.0)


def _dense_moments(numbers: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each column's mean, standard deviation, least value and greatest."""
    low, high = numbers[0].copy(), numbers[0].copy()
    mean, sums, squares = np.zeros((3, len(low)))
    add_extents(numbers, low, high, mean)
    mean, unit = mean.clip(low, high), _half_range(low, high)
    add_deviations(numbers, mean, unit, sums, squares)
    error = sums / len(numbers)  # of that first mean, from rounding
    spread = np.sqrt(np.maximum(squares / len(numbers) - error**2, 0))
    return mean + 2 * error * unit, 2 * spread * unit, low, high


def _sparse_moments(numbers: Any) -> tuple[Floats, Floats, Floats, Floats]:
    """The same, but for the centre: only a column with no zeros can move and stay sparse."""
    (n_rows, width), columns = numbers.shape, numbers.indices.astype(np.intp)
    is_full = np.bincount(columns, minlength=width) == n_rows
    low, high = np.where(is_full, np.inf, 0.0), np.where(is_full, -np.inf, 0.0)
    np.minimum.at(low, columns, numbers.data)
    np.maximum.at(high, columns, numbers.data)
    centre, unit = np.where(is_full, low / 2 + high / 2, 0.0), _half_range(low, high)
    cells = (numbers.data - centre[columns] if centre.any() else numbers.data) / unit[columns]
    mean, square = (np.bincount(columns, each, width) / n_rows for each in (cells, cells * cells))
    return centre, np.sqrt(np.maximum(square - mean**2, 0)) * unit, low, high
