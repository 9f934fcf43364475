"""Bring every accepted container to one of three forms: float array, CSR array or pandas frame."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from rareclass._core.arrays import Integers
from rareclass._core.errors import suggest

LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Input:
    values: Any
    names: Sequence[Hashable]  # positions, unless it is a frame
    is_frame: bool = False  # as the user gave it: only then may a column be an identifier

    def column(self, position: int) -> pd.Series:
        if isinstance(self.values, pd.DataFrame):
            return self.values.iloc[:, position]
        if sparse.issparse(self.values):
            return pd.Series(self.values[:, [position]].toarray().ravel())
        return pd.Series(self.values[:, position])

    def plain_columns(self, kinds: str) -> np.ndarray:
        """A mask of the columns of these kinds of NumPy number, which need no looking into."""
        if not isinstance(self.values, pd.DataFrame):
            return np.ones(len(self.names), dtype=bool)
        types = self.values.dtypes.tolist()
        return np.array([isinstance(each, np.dtype) and each.kind in kinds for each in types])

    def positions(self, columns: Any, parameter: str) -> list[int]:
        """Resolve names, positions or a boolean mask."""
        if columns is None:
            return []
        columns = list(columns) if pd.api.types.is_list_like(columns) else [columns]
        if columns and all(isinstance(column, bool | np.bool_) for column in columns):
            if len(columns) != len(self.names):
                raise ValueError(f"A mask for {parameter} needs {len(self.names)} values.")
            return np.flatnonzero(columns).tolist()
        return sorted({self._find(column, parameter) for column in columns})

    def mask(self, positions: list[int]) -> Any:
        """Positions in a form that no integer label of a frame can be taken for."""
        return np.isin(np.arange(len(self.names)), positions) if positions else None

    def _find(self, column: Any, parameter: str) -> int:
        if self.is_frame and column in self.names:
            return self.names.index(column)
        width = len(self.names)
        if isinstance(column, Integral) and -width <= int(column) < width:
            return int(column) % width
        if not self.is_frame:
            raise ValueError(f"{parameter} takes positions from 0 to {width - 1}, not {column!r}.")
        hint = suggest(str(column), map(str, self.names))
        raise ValueError(f"{parameter} names {column!r}, which is not a column. {hint}")


def ordinary(data: Any) -> Any:
    """`data` in this machine's byte order, and free to repeat index labels. Mostly, it is already.

    Neither pandas nor Numba works on big-endian numbers, which FITS files hold. Sampling repeats
    rows, which a pandas container can be set to forbid.
    """
    if isinstance(data, pd.DataFrame | pd.Series):
        return _ordinary_pandas(data)
    if isinstance(data, np.ndarray | pd.Index) and _is_swapped(data.dtype):
        return data.astype(data.dtype.newbyteorder("="))
    return data


def _is_swapped(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and not dtype.isnative


def _ordinary_pandas(data: Any) -> Any:
    types = data.dtypes.tolist() if data.ndim == 2 else [data.dtype]
    has_swapped = any(map(_is_swapped, {*types, data.index.dtype}))
    if data.flags.allows_duplicate_labels and not has_swapped:
        return data
    data = data.set_flags(allows_duplicate_labels=True)  # a shallow copy
    data.index = ordinary(data.index)
    for at, dtype in enumerate(types):
        if _is_swapped(dtype):
            if data.ndim == 1:
                return data.astype(dtype.newbyteorder("="))
            data.isetitem(at, ordinary(data.iloc[:, at].to_numpy()))
    return data


def without_views(cells: Any) -> Any:
    """Polars hands its text to Arrow as views, which Arrow cannot select from nor pandas hold."""
    return cells.cast(pa.large_string()) if cells.type == pa.string_view() else cells


def pandas_series(series: nw.Series[Any]) -> pd.Series:
    if series.dtype == nw.Object or series.dtype in (nw.Int128, nw.UInt128):
        return pd.Series(series.to_list(), dtype=object, name=series.name)
    cells = without_views(series.to_arrow())
    if pa.types.is_dictionary(cells.type):  # pandas cannot take the unsigned codes of Polars
        signed = cells.cast(pa.dictionary(pa.int32(), cells.type.value_type))
        return signed.to_pandas().rename(series.name)
    return pd.Series(pd.arrays.ArrowExtensionArray(cells), name=series.name)


def is_dask(X: Any) -> bool:
    """Whether `X` is a Dask DataFrame or Series. It does not import Dask."""
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(X, frames.DataFrame | frames.Series)


def _any_frame(X: Any) -> Any:
    """A pandas frame, any other kind under narwhals, or None if `X` is no frame."""
    if isinstance(X, pd.DataFrame):
        return ordinary(X)
    is_plain = isinstance(X, np.ndarray) or is_dask(X)
    frame = X if is_plain else nw.from_native(X, pass_through=True)
    if is_dask(X) or isinstance(frame, nw.LazyFrame):
        method = "compute" if is_dask(X) else "collect"
        raise TypeError(f"A lazy frame has no rows yet. Call its {method}() first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def pandas_frame(X: Any) -> pd.DataFrame | None:
    """A view of any kind of data frame as a pandas one, or None if `X` is no frame."""
    if not isinstance(frame := _any_frame(X), nw.DataFrame):
        return frame
    # One block is quicker to read, but could not tell NaN from null.
    if set(frame.schema.dtypes()) == {nw.Float64} and not np.isnan(cells := frame.to_numpy()).any():
        return pd.DataFrame(cells, columns=frame.columns, copy=False)
    return pd.DataFrame(
        {each.name: pandas_series(each) for each in frame.iter_columns()}, copy=False
    )


def unread_input(X: Any) -> Input:
    """Checked to be a table, but not yet in one of the three forms: its shape and names serve."""
    if (frame := _any_frame(X)) is not None:
        if 0 in frame.shape:
            raise ValueError(f"X is empty: it has {len(frame)} rows and {frame.shape[1]} columns.")
        return Input(frame, list(frame.columns), is_frame=True)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(object), np.nan)
    if not _is_plain(X):
        from sklearn.utils import check_array  # slower to import than a small file is to diagnose

        given, X = X, check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        if X.dtype.kind == "U" and isinstance(given, list | tuple):
            X = np.array(given, dtype=object)
    return Input(ordinary(X), range(X.shape[1]))


def read_input(X: Any) -> Input:
    if isinstance(X, Input):
        return X
    table = unread_input(X)
    X, names = table.values, table.names
    if table.is_frame:
        return Input(pandas_frame(X), names, is_frame=True)
    if sparse.issparse(X):
        matrix = sparse.csr_array(X, dtype=np.float64)
        if not (matrix.has_canonical_format and matrix.data.all()):
            matrix = matrix.copy()  # it shares its arrays with the user's
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        return Input(matrix, names)
    if X.dtype.kind in "US":  # NumPy makes text of every cell in a row that has some
        return Input(pd.DataFrame(X.astype(str)).apply(_numbers_if_all_are), names)
    if X.dtype.kind in "fb" or (X.dtype.kind in "iu" and _fits_floats(X)):
        return Input(X, names)
    return Input(pd.DataFrame(X), names)


def _is_plain(X: Any) -> bool:
    """Whether `check_array` would have nothing to say. On small inputs it is a real cost."""
    is_matrix = type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix) and X.ndim == 2
    return is_matrix and 0 not in X.shape and X.dtype.kind == "f"


def _fits_floats(integers: np.ndarray) -> bool:
    return max(-int(integers.min()), int(integers.max())) <= LARGEST_EXACT_INTEGER


def _numbers_if_all_are(text: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(text, errors="coerce")
    return numbers if (numbers.notna() | (text == "nan")).all() else text


def factorize(column: Any) -> tuple[Integers, np.ndarray]:
    """A code for each cell, -1 where it is missing, and the value behind each code."""
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind == "f":
        column = column.astype(np.float64)  # Arrow keeps NaN apart from null
    codes, levels = pd.factorize(column)
    return codes.astype(np.int64, copy=False), np.asarray(levels)
