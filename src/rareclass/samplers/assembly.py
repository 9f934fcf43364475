"""Turn new rows into rows of the user's own table."""

from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from rareclass._core.arrays import Integers
from rareclass._core.containers import take_rows
from rareclass._core.inputs import Input, ordinary
from rareclass.features.encoded import Encoded
from rareclass.features.scaling import row_blocks
from rareclass.samplers.new_rows import NewRows
from rareclass.samplers.shifting import (
    shifted_cells,
    shifted_numbers,
    shifted_sparse,
    shifted_texts,
)
from rareclass.schema import Role, Schema, type_table
from rareclass.schema.values import stored_role


def assemble(
    X: Any, source: Input, table: Encoded, kept: Integers, new: NewRows
) -> tuple[Any, np.ndarray]:
    """The kept rows of `X` and then the new ones, and which of those differ from their seeds."""
    if new.shifts is None or not len(new.seeds):
        return take_rows(X, np.append(kept, new.seeds)), np.zeros(len(new.seeds), dtype=bool)
    new, schema = new.in_user_units(table), table.table.schema
    if sparse.issparse(X):
        return _grow_sparse(X, kept, new)
    if not source.is_frame:
        return _grow_array(X, source, schema, kept, new)
    if _is_float_matrix(X, source.values):
        grown, changed = _grow_numbers(source.values.to_numpy(), kept, new)
        return _as_frame(grown, X, np.append(kept, new.seeds)), changed
    (columns, changed), blank = _changed_columns(source, schema, new), _identifiers(source, schema)
    if source.values is X:
        return _grow_pandas(X, kept, new.seeds, columns, blank), changed
    columns = {at: pa.array(pd.Series(column)) for at, column in columns.items()}
    columns |= {at: pa.nulls(len(new.seeds)) for at in blank}
    grow = _grow_arrow if isinstance(X, pa.Table) else _grow_other_frame
    return grow(X, kept, new.seeds, columns), changed


def _identifiers(source: Input, schema: Schema) -> list[int]:
    """Their positions, with those that the user named in `ignore`."""
    found = schema.having(Role.IDENTIFIER)
    for at in schema.having(Role.IGNORED):
        with suppress(ValueError):  # it may have been ignored because it cannot be read
            alone = type_table(source.values.iloc[:, [at]], describe=False)
            found += [at] * (alone.schema[0].role is Role.IDENTIFIER)
    return found


def label_new_rows(given: tuple[Any, Any], grown: tuple[Any, Any], n_new: int) -> None:
    """Give the last rows of X and y, where they have an index, labels that neither holds."""
    pairs = zip(given, grown, strict=True)
    indexed = [(old, new) for old, new in pairs if isinstance(old, pd.DataFrame | pd.Series)]
    if indexed and n_new:
        fresh = _fresh_labels([ordinary(old.index) for old, _ in indexed], n_new)
        for _, new in indexed:
            head = new.index[:-n_new]
            new.index = head.append(_like(head, fresh)).set_names(head.names)


def keep_flags(given: tuple[Any, Any], grown: tuple[Any, Any]) -> None:
    """Once new rows have their own labels, X and y can forbid duplicates again if they did."""
    for old, new in zip(given, grown, strict=True):
        if isinstance(old, pd.DataFrame | pd.Series):
            new.flags.allows_duplicate_labels = old.flags.allows_duplicate_labels


def _dense(shifts: Any, order: Any) -> np.ndarray:
    return shifts.toarray(order) if sparse.issparse(shifts) else np.asarray(shifts, order=order)


def _is_float_matrix(X: Any, cells: pd.DataFrame) -> bool:
    """Whether a frame says no more than an array with names, and can be grown as one."""
    first, *others = set(cells.dtypes.tolist())
    is_plain = type(X) is pd.DataFrame or nw.dependencies.is_polars_dataframe(X)
    return is_plain and not others and isinstance(first, np.dtype) and first.kind == "f"


def _as_frame(grown: np.ndarray, X: Any, rows: Integers) -> Any:
    if not isinstance(X, pd.DataFrame):
        return type(X)(grown, schema=X.schema, orient="row")
    return pd.DataFrame(grown, X.index.take(rows), X.columns, copy=False).__finalize__(X)


def _changed_columns(
    source: Input, schema: Schema, new: NewRows
) -> tuple[dict[int, Any], np.ndarray]:
    """By position, the new rows' columns that differ from their seeds'; and which rows do."""
    columns, changed = {}, np.zeros(len(new.seeds), dtype=bool)
    shifts = _dense(new.shifts[:], "F")
    for at in {*np.flatnonzero(shifts.any(axis=0)).tolist(), *new.donors}:
        whole, parsing = source.column(at), schema[at].parsing
        if at in new.donors:
            columns[at], differs = whole.array.take(new.donors[at]), new.donors[at] != new.seeds
        else:
            shift = shifted_texts if stored_role(whole) is Role.TEXT else shifted_cells
            columns[at], differs = shift(whole.array.take(new.seeds), parsing, shifts[:, at])
        changed |= differs
    return columns, changed


def _grow_pandas(
    X: pd.DataFrame, kept: Integers, seeds: Integers, columns: dict[int, Any], blank: list[int]
) -> pd.DataFrame:
    table = X.take(np.concatenate([kept, seeds])).copy(deep=False)
    for at, tail in columns.items():
        old = table.iloc[:, at]
        # Documented in spite of its name, and unlike `pd.concat` it builds no index.
        cells = tail._concat_same_type([old.array[: len(kept)], tail])
        table.isetitem(at, pd.Series(cells, table.index, old.dtype, copy=False))
    for at in blank:
        column = table.iloc[:, at]
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
            column = column.convert_dtypes()  # NumPy's integers cannot be missing
        table.isetitem(at, column.mask(np.arange(len(table)) >= len(kept)))
    return table


def _grow_arrow(X: pa.Table, kept: Integers, seeds: Integers, columns: dict[int, Any]) -> pa.Table:
    tail = take_rows(X, seeds)
    for at, cells in columns.items():
        field = X.field(at).with_nullable(X.field(at).nullable or cells.null_count > 0)
        is_blank = cells.type == pa.null()  # not every type has a cast from that
        cells = pa.nulls(len(seeds), field.type) if is_blank else cells.cast(field.type)
        tail = tail.set_column(at, field, cells)
    return pa.concat_tables([take_rows(X, kept), tail], promote_options="default")


def _grow_other_frame(X: Any, kept: Integers, seeds: Integers, columns: dict[int, Any]) -> Any:
    frame = nw.from_native(X, eager_only=True)
    names, types = frame.columns, frame.schema
    arrow = pa.table({names[at]: cells for at, cells in columns.items()})
    replaced = nw.from_arrow(arrow, backend=frame.implementation).iter_columns()
    tail = frame[seeds].with_columns(*(each.cast(types[each.name]) for each in replaced))
    return nw.concat([frame[kept], tail]).to_native()


def _grow_numbers(
    values: np.ndarray, kept: Integers, new: NewRows
) -> tuple[np.ndarray, np.ndarray]:
    grown = values.take(np.append(kept, new.seeds), axis=0)
    tail, changed = grown[len(kept) :], np.empty(len(new.seeds), bool)
    for rows in row_blocks(tail):
        old = tail[rows]
        moved = shifted_numbers(old, _dense(new.shifts[rows], "C"))
        for at, donors in new.donors.items():
            moved[:, at] = values[donors[rows], at]
        changed[rows] = ((moved != old) & (old == old)).any(axis=1)
        tail[rows] = moved
    return grown, changed


def _grow_array(
    X: Any, source: Input, schema: Schema, kept: Integers, new: NewRows
) -> tuple[Any, np.ndarray]:
    values = source.values
    if values is X:
        return _grow_numbers(values, kept, new)
    if isinstance(values, np.ndarray):
        tail, changed = _grow_numbers(values, kept[:0], new)
    else:
        columns, changed = _changed_columns(source, schema, new)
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


def _grow_sparse(X: Any, kept: Integers, new: NewRows) -> tuple[Any, np.ndarray]:
    matrix = sparse.csr_array(X)
    tail, changed = shifted_sparse(matrix, new.seeds, new.shifts[:])
    for at, donors in new.donors.items():  # swap that column's cells for the donors'
        given = matrix[:, [at]][donors]
        tail.data[tail.indices == at] = 0
        tail += sparse.csr_array((given.data, given.indices + at, given.indptr), tail.shape)
        changed |= donors != new.seeds
    return type(X)(sparse.vstack([matrix[kept], tail])), changed


def _fresh_labels(indexes: list[pd.Index], count: int) -> pd.Index:
    """Index labels that none of `indexes` holds: further integers, or else "new-0", "new-1", ..."""
    if all(index.dtype.kind in "iu" for index in indexes):
        start = max(int(index.max()) for index in indexes) + 1
        if start + count < 2**63:
            return pd.RangeIndex(start, start + count)
    used = {label for index in indexes for label in index.get_level_values(0)}
    names = (f"new-{number}" for number in range(count + len(used)))
    return pd.Index([name for name in names if name not in used][:count])


def _like(index: pd.Index, labels: pd.Index) -> pd.Index:
    """Labels in a form that can follow `index` and leave its own as they are."""
    if isinstance(index, pd.MultiIndex):
        return pd.MultiIndex.from_arrays([labels] * index.nlevels)
    is_unsigned = index.dtype.kind == "u" and labels.dtype.kind == "i"
    return labels.astype(np.uint64) if is_unsigned else labels  # the two kinds would meet as floats
