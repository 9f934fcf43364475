"""Move numbers, each in its own type."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.merging import side_by_side
from rareclass.schema.cells import Cells, Conventions, Parsing
from rareclass.schema.parsing import ColumnReader
from rareclass.schema.values import as_texts


def shifted_numbers(values: np.ndarray, shifts: Floats) -> np.ndarray:
    """Floats stay floats of their size. Integers move by whole steps, and never wrap around."""
    if values.dtype.kind == "f":
        moved = values + shifts
        moved[abs(moved) < 1e-12 * abs(shifts)] = 0  # what rounding leaves of an exact zero
        return moved.astype(values.dtype, copy=False)
    if values.dtype.kind == "b":
        return values.copy()
    steps, limits = np.rint(shifts).astype(np.int64), np.iinfo(values.dtype)
    moved = values + steps.astype(values.dtype)
    moved[(steps > 0) & (moved < values)] = limits.max
    moved[(steps < 0) & (moved > values)] = limits.min
    return moved


def shifted_sparse(matrix: Any, rows: Integers, shifts: Any) -> tuple[Any, np.ndarray]:
    """The same for those rows of a CSR array, and which of them changed."""
    if matrix.dtype == np.longdouble:  # which Numba lacks
        matrix = sparse.csr_array(matrix, dtype=np.float64)
    moved, steps = side_by_side(matrix, rows, shifts, np.arange(len(rows)))
    old, moved.data = moved.data, shifted_numbers(moved.data, steps)
    changed, differs = np.diff(moved.indptr) > 0, (moved.data != old) & (old == old)
    changed[changed] = np.logical_or.reduceat(differs, moved.indptr[:-1][changed])
    moved.eliminate_zeros()
    return moved, changed


def shifted_cells(cells: Any, parsing: Parsing, shifts: Floats) -> tuple[Any, np.ndarray]:
    """The same for a pandas array of any numeric type, and which cells changed. Gaps stay."""
    if isinstance(cells.dtype, pd.SparseDtype):
        moved, changed = shifted_cells(
            pd.array(cells.to_dense(), cells.dtype.subtype), parsing, shifts
        )
        return pd.array(moved.to_numpy(), cells.dtype), changed
    at = np.flatnonzero((shifts != 0) & ~cells.isna())
    if cells.dtype.kind in "fiu":
        old = np.asarray(cells[at], dtype=cells.dtype.numpy_dtype)
        new = shifted_numbers(old, shifts[at])
    else:
        old = np.array(list(cells[at]), dtype=object)
        pairs = zip(old, shifts[at].tolist(), strict=True)
        new = np.array([_shifted_object(*pair, parsing) for pair in pairs], dtype=object)
    moved, changed = cells.copy(), np.zeros(len(cells), dtype=bool)
    if len(at):
        moved[at], changed[at] = new, (new != old) & (old == old)
    return moved, changed


def shifted_texts(cells: Any, parsing: Parsing, shifts: Floats) -> tuple[Any, np.ndarray]:
    """The same for numbers held as text. They keep their way of being written."""
    reader = ColumnReader({}, Conventions(decimal=parsing.decimal or "."))
    parsed = reader.read_numbers(Cells(0, as_texts(pd.Series(cells))))
    numbers = parsed.values.astype("Int64" if parsing.is_integer else "Float64").array
    moved, changed = shifted_cells(numbers, parsing, shifts)
    cells = cells.copy()
    cells[changed] = parsed.spell(pd.Series(moved[changed])).to_numpy(zero_copy_only=False)
    return cells, changed


def _shifted_object(value: Any, shift: float, parsing: Parsing) -> Any:
    if isinstance(value, Decimal):
        return (value + Decimal(shift)).quantize(value) if value.is_finite() else value
    return int(value) + round(shift) if parsing.is_integer else value + shift
