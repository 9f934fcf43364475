"""The role that a pandas column's type implies, and its values as numbers or as text."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Floats
from rareclass._core.inputs import LARGEST_EXACT_INTEGER
from rareclass.schema.schema import Role

_BY_DTYPE = {
    **dict.fromkeys("fiu", Role.NUMBER),
    "M": Role.DATE,
    "m": Role.DURATION,
    "b": Role.FLAG,
}
_INTEGERS = ("integer", "integer-na")
_BY_CONTENT = {
    **dict.fromkeys(["floating", "mixed-integer-float", "decimal", *_INTEGERS], Role.NUMBER),
    **dict.fromkeys(["date", "datetime", "datetime64", "period"], Role.DATE),
    **dict.fromkeys(["timedelta", "timedelta64"], Role.DURATION),
    "time": Role.TIME,
    "boolean": Role.FLAG,
}
_DAY, _EPOCH = np.timedelta64(1, "D"), np.datetime64(0, "us")


def stored_role(column: pd.Series) -> Role:
    """TEXT stands for any text that has yet to be parsed."""
    dtype = column.dtype
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in column {column.name!r}.")
    is_dictionary = isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype)
    if is_dictionary or isinstance(dtype, pd.CategoricalDtype):
        return Role.CATEGORY
    if dtype.kind in _BY_DTYPE:
        return _BY_DTYPE[dtype.kind]
    if isinstance(dtype, pd.ArrowDtype):  # one type throughout, so one value tells
        column = column.dropna().iloc[:1].astype(object)
    content = pd.api.types.infer_dtype(column)
    if content.startswith("mixed") and not all(map(pd.api.types.is_hashable, column)):
        return Role.NESTED
    return _BY_CONTENT.get(content, Role.TEXT)


def holds_integers(column: pd.Series) -> bool:
    return column.dtype.kind in "iu" or pd.api.types.infer_dtype(column) in _INTEGERS


def integer_origin(column: pd.Series) -> int:
    """What to subtract so that huge integers keep their differences as floats."""
    if not holds_integers(column) or pd.isna(low := column.min()):
        return 0
    nearest_zero = min(max(0, int(low)), int(column.max()))
    return nearest_zero if abs(nearest_zero) > LARGEST_EXACT_INTEGER else 0


def as_floats(column: pd.Series, role: Role, origin: int = 0) -> Floats:
    """Numbers as they are, and dates, times and durations in days. NaN marks a missing cell."""
    if role is Role.DATE:
        return (as_moments(column, "raise") - _EPOCH) / _DAY
    if role is not Role.NUMBER:
        if column.dtype.kind != "m":  # times of day, which pandas reads only as text
            column = column.astype(str).where(column.notna())
        column = pd.to_timedelta(column) / _DAY
    elif origin:
        column = column.astype(object).map(lambda value: value - origin, na_action="ignore")
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def as_moments(values: pd.Series, errors: str) -> np.ndarray:
    """Dates of any type, or ISO 8601 text, in UTC to the microsecond."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind == "M":
        values = pd.Series(values.array.__arrow_array__().to_pandas(date_as_object=False))
    elif values.dtype.kind != "M":
        values = pd.to_datetime(values.astype(object), format="ISO8601", utc=True, errors=errors)
    return values.to_numpy("datetime64[us]")


def as_level(value: Any) -> str:
    """A category of any type as text. The numbers 7 and 7.0 are one category."""
    is_whole = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value) if is_whole else value)


def as_texts(column: pd.Series) -> pa.ChunkedArray:
    if pd.api.types.infer_dtype(column) != "string":
        column = column.astype(object).map(as_level, na_action="ignore").astype(object)
    return pa.chunked_array(pa.table([pa.array(column, pa.string(), from_pandas=True)], [""])[0])


def as_free_text(column: pd.Series) -> pa.Array:
    return pc.utf8_trim_whitespace(as_texts(column)).combine_chunks()


def digest(level: str) -> str:
    """It tells a level that was seen from a new one, and does not show it."""
    return hashlib.blake2s(level.strip().casefold().encode(), digest_size=6).hexdigest()
