"""Turn new points into rows of the user's own table."""

from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from rareclass._containers import take_rows
from rareclass._features import Encoder
from rareclass._features.columns import Kind
from rareclass._features.inputs import pandas_frame, read_input
from rareclass._features.scaling import row_blocks
from rareclass._features.shifting import shifted_column, shifted_numbers
from rareclass._kernels.lanes import Integers


@dataclass(frozen=True)
class NewRows:
    """Each new row is its seed row, with some numbers moved and some categories replaced."""

    seeds: Integers
    shifts: Any  # dense or CSR, (n_new, n_measured or more), in the points' units
    donors: dict[int, Integers] = field(default_factory=dict)  # by column, rows to take it from


def assemble(
    X: Any, y: Any, encoder: Encoder, kept: Integers, new: NewRows
) -> tuple[Any, Any, float]:
    """The kept rows and then the new ones, their labels, and the share that equal their seeds."""
    rows = np.concatenate([kept, new.seeds])
    labels = take_rows(y, rows)
    if not len(new.seeds):
        return take_rows(X, rows), labels, 0.0
    shifts = encoder.in_user_units(new.shifts)
    if sparse.issparse(X):
        table, changed = _grow_sparse(X, kept, new, shifts)
    elif (frame := pandas_frame(X)) is not None:
        columns, changed = _changed_columns(frame, encoder, new, shifts)
        blank = encoder.identifiers(X)
        grow = _grow_pandas if frame is X else _grow_other_frame
        table = grow(X, kept, new.seeds, columns, blank)
    else:
        table, changed = _grow_array(X, encoder, kept, new, shifts)
    indexed = [
        (old, grown)
        for old, grown in ((X, table), (y, labels))
        if isinstance(old, pd.DataFrame | pd.Series)
    ]
    if indexed:
        fresh = _fresh_labels([old.index for old, _ in indexed], len(new.seeds))
        for _, grown in indexed:
            grown.index = grown.index[: len(kept)].append(fresh).set_names(grown.index.names)
    return table, labels, float(1 - changed.mean())


def _dense(shifts: Any, order: Any) -> np.ndarray:
    return shifts.toarray(order) if sparse.issparse(shifts) else np.asarray(shifts, order=order)


def _changed_columns(
    frame: pd.DataFrame, encoder: Encoder, new: NewRows, shifts: Any
) -> tuple[dict[int, pd.Series], np.ndarray]:
    """By position, the new rows' columns that differ from their seeds'; and which rows do."""
    columns, changed, shifts = {}, np.zeros(len(new.seeds), dtype=bool), _dense(shifts, "F")
    for at in {*np.flatnonzero(shifts.any(axis=0)).tolist(), *new.donors}:
        whole = frame.iloc[:, at]
        old = whole.take(new.seeds).reset_index(drop=True)
        if at in new.donors:
            columns[at] = whole.take(new.donors[at]).reset_index(drop=True)
            changed |= new.donors[at] != new.seeds
        else:
            kind = encoder.kinds.get(at, Kind.NUMBER)
            columns[at] = shifted_column(old, kind, shifts[:, at])
            present = old.notna().to_numpy()
            changed[present] |= old[present].to_numpy() != columns[at][present].to_numpy()
    return columns, changed


def _grow_pandas(
    X: pd.DataFrame,
    kept: Integers,
    seeds: Integers,
    columns: dict[int, pd.Series],
    blank: list[int],
) -> pd.DataFrame:
    table = X.take(np.concatenate([kept, seeds])).copy(deep=False)
    for at, column in columns.items():
        table.isetitem(at, pd.concat([table.iloc[: len(kept), at], column]).set_axis(table.index))
    for at in blank:
        column = table.iloc[:, at]
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
            column = column.convert_dtypes()  # NumPy's integers cannot be missing
        table.isetitem(at, column.mask(np.arange(len(table)) >= len(kept)))
    return table


def _grow_other_frame(
    X: Any, kept: Integers, seeds: Integers, columns: dict[int, pd.Series], blank: list[int]
) -> Any:
    frame = nw.from_native(X, eager_only=True)
    names, types = frame.columns, frame.schema.dtypes()
    cells = {at: pa.array(column) for at, column in columns.items()}
    cells |= {at: pa.nulls(len(seeds)) for at in blank}
    tail = frame[seeds]
    if cells:
        arrow = pa.table({names[at]: values for at, values in cells.items()})
        replaced = nw.from_arrow(arrow, backend=frame.implementation).to_native()
        if isinstance(replaced, pa.Table):
            replaced = replaced.cast(
                pa.schema([X.schema.field(at).with_nullable(True) for at in cells])
            )
            tail = tail.with_columns(*nw.from_native(replaced).iter_columns())
        else:
            tail = tail.with_columns(
                *(nw.from_native(replaced)[names[at]].cast(types[at]) for at in cells)
            )
    return nw.concat([frame[kept], tail]).to_native()


def _grow_array(
    X: Any, encoder: Encoder, kept: Integers, new: NewRows, shifts: Any
) -> tuple[Any, np.ndarray]:
    values = read_input(X).values
    if isinstance(values, np.ndarray):
        grown, changed = (
            values.take(np.append(kept, new.seeds), axis=0),
            np.empty(len(new.seeds), bool),
        )
        tail = grown[len(kept) :]
        for rows in row_blocks(tail):
            old = tail[rows]
            moved = shifted_numbers(old, _dense(shifts[rows], "C"))
            for at, donors in new.donors.items():
                moved[:, at] = values[donors[rows], at]
            changed[rows] = ((moved != old) & (old == old)).any(axis=1)
            tail[rows] = moved
        if values is X:
            return grown, changed
    else:
        columns, changed = _changed_columns(values, encoder, new, shifts)
        tail = _grow_pandas(values, kept[:0], new.seeds, columns, []).to_numpy(dtype=object)
    head = take_rows(X, kept)
    if isinstance(head, list):
        return head + tail.tolist(), changed
    if np.ma.isMaskedArray(head):
        gaps = pd.isna(tail)
        tail = np.ma.array(np.where(gaps, 0, tail).astype(head.dtype), mask=gaps)
        return np.ma.concatenate([head, tail]), changed
    stored = head.dtype.kind if head.dtype.kind in "US" else head.dtype  # text may need more room
    return np.concatenate([head, tail.astype(stored)]), changed


def _grow_sparse(X: Any, kept: Integers, new: NewRows, shifts: Any) -> tuple[Any, np.ndarray]:
    matrix = sparse.csr_array(X)
    old, shifts = matrix[new.seeds], sparse.coo_array(shifts)
    cells = (
        [(shifts.row, shifts.col, shifted_numbers(old[shifts.row, shifts.col], shifts.data))]
        if shifts.nnz
        else []
    )
    each = np.arange(len(new.seeds))
    for at, donors in new.donors.items():
        cells.append((each, np.full(len(each), at), matrix[donors, np.full(len(each), at)]))
    changed, tail = np.zeros(len(each), dtype=bool), old.tocoo()
    if cells:
        rows, columns, values = map(np.concatenate, zip(*cells, strict=True))
        changed[rows[(values != old[rows, columns]) & (values == values)]] = True
        replaced = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), old.shape)
        stays = ~replaced[tail.row, tail.col] if tail.nnz else np.zeros(0, dtype=bool)
        where = (np.append(tail.row[stays], rows), np.append(tail.col[stays], columns))
        tail = sparse.coo_array((np.append(tail.data[stays], values), where), old.shape)
        tail.eliminate_zeros()
    return type(X)(sparse.vstack([matrix[kept], tail])), changed


def _fresh_labels(indexes: list[pd.Index], count: int) -> pd.Index:
    """Index labels that none of `indexes` holds: further integers, or else "new-0", "new-1", ..."""
    if all(index.dtype.kind in "iu" for index in indexes):
        start = max(int(index.max()) for index in indexes) + 1
        return pd.RangeIndex(start, start + count)
    used = {label for index in indexes for label in index.get_level_values(0)}
    names = (f"new-{number}" for number in range(count + len(used)))
    fresh = [name for name in names if name not in used][:count]
    depth = indexes[0].nlevels
    return pd.MultiIndex.from_arrays([fresh] * depth) if depth > 1 else pd.Index(fresh)
