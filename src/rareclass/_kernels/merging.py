"""Line up the cells of two sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Integers
from rareclass._kernels.compiling import compiled
from rareclass._kernels.rows import Compressed, compressed


def side_by_side(one: Any, rows: Integers, other: Any, other_rows: Integers) -> tuple[Any, Any]:
    """CSR `one[rows]`, with a zero wherever only `other[other_rows]` has a cell; and its cells."""
    one, other = _canonical(one), _canonical(other)
    most = int(np.diff(one.indptr)[rows].sum() + np.diff(other.indptr)[other_rows].sum())
    short = sparse.get_index_dtype(maxval=max(most, one.shape[1]))  # as scikit-learn wants them
    starts, indices = np.zeros(len(rows) + 1, short), np.empty(most, short)
    both, beside = Compressed(starts, indices, np.empty(most, one.dtype)), np.empty(most)
    _merge(compressed(one), rows, compressed(other), other_rows, both, beside)
    used = slice(starts[-1])
    shape = (len(rows), one.shape[1])
    return sparse.csr_array((both.data[used], indices[used], starts), shape), beside[used]


def _canonical(matrix: Any) -> Any:
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


@compiled
def _merge(
    one: Compressed,
    rows: Integers,
    other: Compressed,
    other_rows: Integers,
    both: Compressed,
    beside: np.ndarray,
) -> None:
    at = 0
    for row in range(len(rows)):
        i, own_stop = one.starts[rows[row]], one.starts[rows[row] + 1]
        j, other_stop = other.starts[other_rows[row]], other.starts[other_rows[row] + 1]
        while i < own_stop or j < other_stop:
            own = one.indices[i] if i < own_stop else 1 << 62
            theirs = other.indices[j] if j < other_stop else 1 << 62
            both.indices[at], both.data[at], beside[at] = min(own, theirs), 0, 0
            if own <= theirs:
                both.data[at], i = one.data[i], i + 1
            if theirs <= own:
                beside[at], j = other.data[j], j + 1
            at += 1
        both.starts[row + 1] = at
