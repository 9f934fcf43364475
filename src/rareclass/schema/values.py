"""What one column of a frame holds, and its values as numbers or codes."""

from decimal import Decimal, InvalidOperation
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rareclass._core.arrays import Floats, Integers
from rareclass._core.inputs import LARGEST_EXACT_INTEGER


class Kind(StrEnum):
    NUMBER = "number"
    INTEGER = "integer"
    DATE = "date"
    DURATION = "duration"
    CATEGORY = "category"
    # The rest are left out of distances.
    IDENTIFIER = "identifier"
    FREE_TEXT = "free text"
    NESTED = "nested values"
    CONSTANT = "constant"
    IGNORED = "ignored"


MEASURED = (Kind.NUMBER, Kind.INTEGER, Kind.DATE, Kind.DURATION)

_BY_DTYPE = {
    "f": Kind.NUMBER,
    "i": Kind.INTEGER,
    "u": Kind.INTEGER,
    "M": Kind.DATE,
    "m": Kind.DURATION,
    "b": Kind.CATEGORY,
}
_BY_CONTENT = {
    **dict.fromkeys(["floating", "mixed-integer-float", "decimal"], Kind.NUMBER),
    **dict.fromkeys(["integer", "integer-na"], Kind.INTEGER),
    **dict.fromkeys(["date", "datetime", "datetime64", "period"], Kind.DATE),
    **dict.fromkeys(["timedelta", "timedelta64", "time"], Kind.DURATION),
}
_DAY = pd.Timedelta(days=1)
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def stored_kind(column: pd.Series) -> Kind:
    """The kind that the column's type implies. All text counts as categories here."""
    dtype = column.dtype
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in column {column.name!r}.")
    is_dictionary = isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype)
    if is_dictionary or isinstance(dtype, pd.CategoricalDtype):
        return Kind.CATEGORY
    if dtype.kind in _BY_DTYPE:
        return _BY_DTYPE[dtype.kind]
    if isinstance(dtype, pd.ArrowDtype):  # one type throughout, so one value tells
        column = column.dropna().iloc[:1].astype(object)
    content = pd.api.types.infer_dtype(column)
    if content.startswith("mixed") and not all(map(pd.api.types.is_hashable, column)):
        return Kind.NESTED
    return _BY_CONTENT.get(content, Kind.CATEGORY)


def recode(levels: np.ndarray, known: pd.Index) -> Integers:
    """Each level's position in `known`, or -1. The text "7" and the number 7 are one category.

    Readers guess types file by file, so a later batch may hold the same codes in another type.
    """
    positions = known.get_indexer(pd.Index(levels, dtype=object))
    if len(unseen := np.flatnonzero(positions < 0)):
        by_spelling = {
            (isinstance(each, str), _spelling(each)): at for at, each in enumerate(known)
        }
        for at in unseen:
            positions[at] = by_spelling.get(
                (not isinstance(levels[at], str), _spelling(levels[at])), -1
            )
    return positions


def _spelling(value: Any) -> Decimal | str:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return str(value).casefold()
    return number if number.is_finite() else str(value)


def integer_origin(column: pd.Series) -> int:
    """What to subtract so that huge integers keep their differences as floats."""
    low, high = column.min(), column.max()
    if pd.isna(low):
        return 0
    nearest_zero = min(max(0, int(low)), int(high))
    return nearest_zero if abs(nearest_zero) > LARGEST_EXACT_INTEGER else 0


def as_floats(column: pd.Series, kind: Kind, origin: int = 0) -> Floats:
    """Numbers as they are, and dates and durations in days. NaN marks a missing cell."""
    if kind is Kind.DATE:
        column = (pd.Series(as_dates(column, "raise")) - _EPOCH).dt.total_seconds() / 86_400
    elif kind is Kind.DURATION:
        if column.dtype.kind != "m":  # times of day, which pandas reads only as text
            column = column.astype(str).where(column.notna())
        column = pd.to_timedelta(column) / _DAY
    elif origin:
        column = column.astype(object).map(lambda value: value - origin, na_action="ignore")
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def as_dates(values: Any, errors: str) -> Any:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind == "M":
        values = pd.Series(values.array.__arrow_array__().to_pandas(date_as_object=False))
    elif values.dtype.kind != "M":
        values = values.astype(object)
    return pd.to_datetime(values, format="ISO8601", utc=True, errors=errors)
