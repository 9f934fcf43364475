"""Put rows back in the kind of container that they came in."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from rareclass._core.inputs import ordinary, without_views


def take_rows(container: Any, rows: NDArray[np.int64]) -> Any:
    """The rows at these positions, with their values, types and index untouched."""
    container = ordinary(container)
    if isinstance(container, pd.DataFrame | pd.Series):
        return container.take(rows)
    if isinstance(container, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
        return container.take(rows, axis=0)
    if hasattr(container, "schema") and hasattr(container, "numbers"):  # a typed table
        return container.take(rows)
    if isinstance(container, list | tuple):
        return [container[row] for row in rows.tolist()]
    if sparse.issparse(container):
        return container.tocsr()[rows].asformat(container.format)
    if isinstance(container, pa.ChunkedArray):
        return without_views(container).take(rows).cast(container.type)
    if isinstance(container, pa.Table) and pa.string_view() in container.schema.types:
        return pa.table(
            [take_rows(each, rows) for each in container.columns], schema=container.schema
        )
    wrapped = nw.from_native(container, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        return wrapped[rows].to_native()
    return np.asarray(container)[rows]


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def index_of(X: Any) -> pd.Index | None:
    """The index for a result that has a row for each of `X`."""
    return ordinary(X.index) if isinstance(X, pd.DataFrame) else None


def select_columns(X: Any, positions: list[int]) -> Any:
    """The columns at these positions, in the same kind of container."""
    if isinstance(X, pd.DataFrame):
        return ordinary(X).iloc[:, positions]
    if isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame):
        return frame[:, positions].to_native()
    if sparse.issparse(X):
        return X.tocsr()[:, positions]
    return np.asarray(X, dtype=object if isinstance(X, list) else None)[:, positions]
