"""Writing a table that is held as typed Arrow columns, in any format that takes batches."""

import json
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass.tables.source import Change, Edit, NewRows, Positions

Append = Callable[[pa.Table], None]
#: Opens a file for tables of one schema. The file is complete when the block ends.
Save = Callable[[BinaryIO, pa.Schema], AbstractContextManager[Append]]

_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


@dataclass(frozen=True)
class ArrayWriter:
    table: pa.Table
    save: Save
    #: The columns that hold a pandas index without a name.
    index: Sequence[str] = ()
    #: The types to write, if they are not those of `table`.
    schema: pa.Schema | None = None

    def render(self, edit: Edit) -> pa.Table:
        table = self.table if edit.rows is None else self._rows(edit.rows, edit.new_rows)
        table = in_schema(table, self.schema)
        for position, (name, values) in edit.replaced.items():
            table = undescribed(table, [table.column_names[position]])
            table = table.set_column(position, name, values)
        for name, values in edit.added.items():
            table = table.append_column(name, values)
        return table

    def open(self, stream: BinaryIO, first: pa.Table) -> AbstractContextManager[Append]:
        return saving(self.save, stream, first)

    def take(self, rows: Positions) -> ArrayWriter:
        return replace(self, table=take_rows(self.table, rows))

    def _rows(self, rows: Positions, new_rows: NewRows | None) -> pa.Table:
        if new_rows is None:
            return take_rows(self.table, rows)
        changes = {**new_rows.changes, **self._labels(new_rows)}
        sources = np.concatenate([rows, new_rows.seeds])
        fields, columns = [], []
        for position, field in enumerate(self.table.schema):
            cells, chosen = takeable(self.table[position]), sources
            if position in changes:
                where, values = changes[position]
                chosen = sources.copy()
                chosen[len(rows) :][where] = len(cells) + np.arange(where.sum())
                added = _in_type(values.filter(where), cells, field.name)
                cells = pa.chunked_array([*cells.chunks, added])
            columns.append(cells.take(chosen).cast(field.type))
            fields.append(field.with_nullable(field.nullable or columns[-1].null_count > 0))
        return pa.table(columns, schema=pa.schema(fields, self.table.schema.metadata))

    def _labels(self, new_rows: NewRows) -> dict[int, Change]:
        """New rows continue an index of integers, and are missing from any other."""
        n_new, changes = len(new_rows.seeds), {}
        for name in self.index:
            labels = pa.nulls(n_new)
            if self.table[name].type == pa.int64():
                labels = pa.array(np.arange(n_new) + (pc.max(self.table[name]).as_py() or 0) + 1)
            changes[self.table.column_names.index(name)] = Change(np.ones(n_new, bool), labels)
        return changes


@contextmanager
def saving(save: Save, stream: BinaryIO, first: pa.Table) -> Iterator[Append]:
    """Later tables take the types of the `first`."""
    schema = first.schema
    with save(stream, schema) as append:
        yield lambda table: append(in_schema(table, schema))


def in_schema(table: pa.Table, schema: pa.Schema | None) -> pa.Table:
    if schema is None or table.schema == schema:
        return table
    pairs = zip(table.columns, schema.types, strict=True)
    return pa.table(
        [each if each.type == kind else each.cast(kind) for each, kind in pairs], schema=schema
    )


def take_rows(table: pa.Table, rows: Positions) -> pa.Table:
    """Arrow's `take` joins all chunks first, so each chunk gives its own rows here."""
    if not table.num_columns:
        return table
    is_ascending = (rows[1:] > rows[:-1]).all()
    used, order = (rows, None) if is_ascending else np.unique(rows, return_inverse=True)
    plain, parts, start = pa.table(list(map(takeable, table.columns)), table.column_names), [], 0
    for batch in plain.to_batches():
        low, high = used.searchsorted([start, start + len(batch)])
        if high > low:
            parts.append(batch if high - low == len(batch) else batch.take(used[low:high] - start))
        start += len(batch)
    taken = pa.Table.from_batches(parts, plain.schema)
    return pa.table((taken if order is None else taken.take(order)).columns, schema=table.schema)


def undescribed(table: pa.Table, names: Container[str]) -> pa.Table:
    """Without pandas' notes on these columns, whose types are no longer what it wrote."""
    if not (notes := table.schema.pandas_metadata):
        return table
    columns = [each for each in notes["columns"] if each.get("field_name") not in names]
    changed = {b"pandas": json.dumps(notes | {"columns": columns})}
    return table.replace_schema_metadata(table.schema.metadata | changed)


def takeable(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells.cast(_VIEWS[cells.type]) if cells.type in _VIEWS else cells


def _in_type(values: pa.Array, cells: pa.ChunkedArray, name: str) -> pa.Array:
    kind = cells.type
    if values.null_count == len(values):
        return pa.nulls(len(values), kind)
    try:
        if pa.types.is_dictionary(kind):  # one dictionary, so that its order stands
            known = cells.combine_chunks().dictionary
            values = values.cast(kind.value_type)
            known = pa.concat_arrays([known, values.drop_null()]).unique()
            codes = pc.index_in(values, known).cast(kind.index_type)
            return pa.DictionaryArray.from_arrays(codes, known, ordered=kind.ordered)
        if pa.types.is_decimal(kind) and pa.types.is_integer(values.type):
            values = values.cast(pa.string())
        return values.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise TableError(
            f"Column {name!r} holds {kind}, and a new value does not: {error}"
        ) from None
