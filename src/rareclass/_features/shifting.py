"""Move numbers, each in its own type."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from rareclass._features.columns import Kind
from rareclass._kernels.lanes import Floats


def shifted_numbers(values: np.ndarray, shifts: Floats) -> np.ndarray:
    """Floats stay floats of their size. Integers move by whole steps, and never wrap around."""
    if values.dtype.kind == "f":
        moved = values + shifts
        moved[abs(moved) < 1e-12 * abs(shifts)] = 0  # what rounding leaves of an exact zero
        return moved.astype(values.dtype)
    if values.dtype.kind == "b":
        return values.copy()
    steps, limits = np.rint(shifts).astype(np.int64), np.iinfo(values.dtype)
    moved = values + steps.astype(values.dtype)
    moved[(steps > 0) & (moved < values)] = limits.max
    moved[(steps < 0) & (moved > values)] = limits.min
    return moved


def shifted_column(column: pd.Series, kind: Kind, shifts: Floats) -> pd.Series:
    """The same for a frame's column of any numeric type. Missing cells stay missing."""
    if isinstance(column.dtype, pd.SparseDtype):
        return shifted_column(column.sparse.to_dense(), kind, shifts).astype(column.dtype)
    cells = column.array.copy()
    at = np.flatnonzero((shifts != 0) & column.notna().to_numpy())
    if column.dtype.kind in "fiu":
        stored = getattr(column.dtype, "numpy_dtype", column.dtype)
        cells[at] = shifted_numbers(np.asarray(cells[at], dtype=stored), shifts[at])
    elif len(at):
        pairs = zip(cells[at], shifts[at].tolist(), strict=True)
        cells[at] = np.array([_shifted_object(*pair, kind) for pair in pairs], dtype=object)
    return pd.Series(cells, index=column.index, dtype=column.dtype)


def _shifted_object(value: Any, shift: float, kind: Kind) -> Any:
    if isinstance(value, Decimal):
        return (value + Decimal(shift)).quantize(value) if value.is_finite() else value
    return int(value) + round(shift) if kind is Kind.INTEGER else value + shift
