"""Writing a table that is held as typed Arrow columns, in any format that takes batches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass.tables.source import BATCH_ROWS, Change, NewRows, Positions

Save = Callable[[BinaryIO, pa.RecordBatchReader], None]

_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


@dataclass(frozen=True)
class ArrayWriter:
    table: pa.Table
    save: Save
    #: The columns that hold a pandas index without a name.
    index: Sequence[str] = ()

    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        changes = {} if new_rows is None else {**new_rows.changes, **self._labels(new_rows)}
        sources = rows if new_rows is None else np.concatenate([rows, new_rows.seeds])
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
        schema = pa.schema(fields, self.table.schema.metadata)
        self.save(stream, pa.table(columns, schema=schema).to_reader(BATCH_ROWS))

    def write_with(self, stream: BinaryIO, columns: Mapping[str, pa.Array], decimal: str) -> None:
        table = self.table
        for name, values in columns.items():
            table = table.append_column(name, values)
        self.save(stream, table.to_reader(BATCH_ROWS))

    def _labels(self, new_rows: NewRows) -> dict[int, Change]:
        """New rows continue an index of integers, and are missing from any other."""
        n_new, changes = len(new_rows.seeds), {}
        for name in self.index:
            labels = pa.nulls(n_new)
            if self.table[name].type == pa.int64():
                labels = pa.array(np.arange(n_new) + (pc.max(self.table[name]).as_py() or 0) + 1)
            changes[self.table.column_names.index(name)] = Change(np.ones(n_new, bool), labels)
        return changes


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
