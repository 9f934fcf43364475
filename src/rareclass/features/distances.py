"""The view of a table that distances use."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Integers
from rareclass._core.errors import CellError
from rareclass._kernels.points import Points
from rareclass.features import scaling
from rareclass.schema import Role, TypedTable

# A sparse matrix is made dense only if it is this narrow, or this full.
_NARROW = 32
_FULL = 1 / 8
_FEW_COORDINATES = 256
# Past these, a difference or a squared distance could overflow.
_LARGEST, _LARGEST_UNSCALED = 1e307, 1e150
#: The height of a category's indicator at which a mismatch adds 1 to a squared distance.
INDICATOR = np.sqrt(0.5)


class Distances:
    """Numbers and dates are standardised, and a missing one takes the median.

    Flags and categories are codes, one column each, and missing is a code of its own. `once`
    promises that no other rows will be encoded, which can save finding medians.

    Attributes
    ----------
    measured : positions of the columns behind the points' numeric coordinates.
    levels : for each column behind a code, by position, its number of codes.
    """

    def __init__(self, table: TypedTable, standardize: bool = True, once: bool = False) -> None:
        self.schema, self._used, self._keeps_sparse = table.schema, None, False
        if table.is_sparse:
            n_stored = np.bincount(table.numbers.indices, minlength=table.numbers.shape[1])
            self._used = np.flatnonzero(n_stored)
            is_thin = n_stored.sum() < _FULL * len(self._used) * len(table)
            self._keeps_sparse = len(self._used) > _NARROW and bool(is_thin)
        numbers = self.numbers(table)
        if (has_missing := scaling.has_missing(numbers)) or not once:
            self._medians = scaling.medians(numbers)
        numbers = self.filled(numbers) if has_missing else numbers
        self.scaling = scaling.Scaling.learn(numbers, standardize)
        numeric = self.schema.measured if self._used is None else self.schema.measured[self._used]
        self.measured, self._constant = numeric[self.scaling.varies], numeric[~self.scaling.varies]
        self.levels = {
            at: len(self.schema[at].level_names)
            for at, codes in table.codes.items()
            if codes.min() < codes.max()
        }
        self._constant = np.append(self._constant, [*table.codes.keys() - self.levels]).astype(int)
        self._refuse_overflow(numbers, _LARGEST if standardize else _LARGEST_UNSCALED)

    @property
    def left_out(self) -> dict[Hashable, str]:
        """The reason for each column that plays no part, by name."""
        constant = {self.schema.names[at]: str(Role.CONSTANT) for at in sorted(self._constant)}
        return self.schema.left_out() | constant

    def numbers(self, table: TypedTable) -> Any:
        """The numeric columns, dense or sparse as in fitting, not yet filled in or scaled."""
        numbers = table.numbers if self._used is None else table.numbers[:, self._used]
        if self._keeps_sparse:
            return sparse.csr_array(numbers)
        numbers = np.ascontiguousarray(numbers.toarray() if table.is_sparse else numbers).view()
        numbers.flags.writeable = False  # or kernels would be compiled for both kinds
        return numbers

    def filled(self, numbers: Any) -> Any:
        return scaling.filled(numbers, self._medians) if scaling.has_missing(numbers) else numbers

    def coordinates(self, points: Points) -> list[Any]:
        """Blocks of plain Euclidean coordinates: the numbers, then a sparse block a category."""
        if points.is_sparse:
            return [points.values]
        codes = points.values[:, points.n_numeric :].astype(np.int64).T
        return [points.values[:, : points.n_numeric], *self.one_hots(codes[: len(self.levels)])]

    def matrix(self, points: Points) -> Any:
        """The coordinates as one matrix for other libraries: sparse if dense would be wasteful."""
        if points.is_sparse or not self.levels:
            return with_short_indices(points.values) if points.is_sparse else points.values
        numbers, *categories = self.coordinates(points)
        matrix = sparse.hstack([sparse.csr_array(numbers), *categories], format="csr")
        narrow = matrix.shape[1] <= max(_FEW_COORDINATES, points.width / _FULL)
        return matrix.toarray() if narrow else with_short_indices(matrix)

    def one_hots(self, codes: Any) -> list[Any]:
        return [_one_hot(*pair) for pair in zip(codes, self.levels.values(), strict=True)]

    def _refuse_overflow(self, numbers: Any, limit: float) -> None:
        if max(-self.scaling.low.min(initial=0), self.scaling.high.max(initial=0)) > limit:
            rows, axes = (abs(numbers[:, self.scaling.varies]) > limit).nonzero()
            name = self.schema.names[self.measured[axes[0]]]
            raise CellError(f"a value too large to measure (over {limit:g})", name, int(rows[0]))


def with_short_indices(matrix: Any) -> Any:
    """scikit-learn refuses 64-bit indices."""
    indices, starts = sparse.safely_cast_index_arrays(matrix)
    return sparse.csr_array((matrix.data, indices, starts), matrix.shape)


def _one_hot(codes: Integers, n_levels: int) -> Any:
    cells = np.full(len(codes), INDICATOR)
    return sparse.csr_array((cells, codes, np.arange(len(codes) + 1)), (len(codes), n_levels))
