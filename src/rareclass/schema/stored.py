"""Typed values, between Arrow and pandas."""

import pandas as pd
import pyarrow as pa

from rareclass.schema.strings import as_text

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def to_series(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Text becomes categories, times with a zone become UTC, and integers stay exact."""
    kind = values.type
    if kind in _TEXT_TYPES or pa.types.is_dictionary(kind):
        return as_text(values).to_pandas().astype("category").rename(None)
    if pa.types.is_timestamp(kind):
        values = values.cast(pa.timestamp(kind.unit))
    elif pa.types.is_date(kind):
        values = values.cast(pa.timestamp("us"))
    elif pa.types.is_decimal(kind):  # by way of text, which gives the nearest float
        is_whole = kind.scale == 0 and kind.precision <= 18
        values = values.cast(pa.string()).cast(pa.int64() if is_whole else pa.float64())
    elif kind in (pa.null(), pa.float16()):
        values = values.cast(pa.float64())
    dtypes = {pa.bool_(): pd.BooleanDtype()}
    if values.null_count and pa.types.is_integer(values.type):
        dtypes[values.type] = pd.array(pa.array([], values.type).to_numpy()).dtype
    return values.to_pandas(types_mapper=dtypes.get).rename(None)


def as_arrow(values: pd.Series) -> pa.Array:
    """One plain array, null where a value is missing."""
    array = pa.array(values, from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
