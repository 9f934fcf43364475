"""Parquet files, whose schema and values pass through unchanged."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rareclass._core.errors import TableError
from rareclass.schema.cells import Cells
from rareclass.schema.names import check_names
from rareclass.tables.parquet_size import check_size
from rareclass.tables.source import Change, Format, NewRows, Positions, Source

_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def read_parquet(data: bytes) -> Source:
    try:
        check_size(data)
        table, index = _with_index_as_columns(pq.ParquetFile(pa.BufferReader(data)).read())
        table.validate(full=True)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        raise TableError(f"This Parquet file cannot be read: {error}") from None
    names = {
        position: name.strip() or f"column {position + 1}"
        for position, name in enumerate(table.column_names)
        if name not in index
    }
    if not (names and len(table)):
        raise TableError("The file has no rows." if names else "The file is empty.")
    check_names(list(names.values()))
    columns = {name: Cells(at, stored=_takeable(table[at])) for at, name in names.items()}
    return Source(Format.PARQUET, columns, np.arange(1, len(table) + 1), _Writer(table, index))


def _with_index_as_columns(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """Also gives the columns that hold a pandas index without a name, and so are no data.

    pandas stores an evenly spaced index as its bounds, which fit no other choice of rows.
    """
    described: dict[str, Any] | None = table.schema.pandas_metadata
    if not described:
        return table, []
    index = []
    for level in described.get("index_columns", []):
        if isinstance(level, str):
            index.append(level)
            continue
        labels = np.arange(level["start"], level["stop"], level["step"])
        is_default = level["name"] is None and (level["start"], level["step"]) == (0, 1)
        if not is_default and len(labels) == len(table):
            is_free = level["name"] is not None and str(level["name"]) not in table.column_names
            field = str(level["name"]) if is_free else "__index_level_0__"
            table = table.append_column(field, pa.array(labels))
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            described["columns"].append({"name": level["name"], "field_name": field, **types})
            index.append(field)
    metadata = {b"pandas": json.dumps(described | {"index_columns": index})}
    table = table.replace_schema_metadata(table.schema.metadata | metadata)
    unnamed = [name for name in index if name.startswith("__index_level_")]
    return table, [name for name in unnamed if name in table.column_names]


@dataclass(frozen=True)
class _Writer:
    table: pa.Table
    index: list[str]

    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        changes = {} if new_rows is None else {**new_rows.changes, **self._labels(new_rows)}
        sources = rows if new_rows is None else np.concatenate([rows, new_rows.seeds])
        fields, columns = [], []
        for position, field in enumerate(self.table.schema):
            cells, chosen = _takeable(self.table[position]), sources
            if position in changes:
                where, values = changes[position]
                chosen = sources.copy()
                chosen[len(rows) :][where] = len(cells) + np.arange(where.sum())
                added = _in_type(values.filter(where), cells, field.name)
                cells = pa.chunked_array([*cells.chunks, added])
            columns.append(cells.take(chosen).cast(field.type))
            fields.append(field.with_nullable(field.nullable or columns[-1].null_count > 0))
        schema = pa.schema(fields, self.table.schema.metadata)
        pq.write_table(pa.table(columns, schema=schema), stream)

    def write_with(self, stream: BinaryIO, columns: Mapping[str, pa.Array], decimal: str) -> None:
        table = self.table
        for name, values in columns.items():
            table = table.append_column(name, values)
        pq.write_table(table, stream)

    def _labels(self, new_rows: NewRows) -> dict[int, Change]:
        """New rows continue an index of integers, and are missing from any other."""
        n_new, changes = len(new_rows.seeds), {}
        for name in self.index:
            labels = pa.nulls(n_new)
            if self.table[name].type == pa.int64():
                labels = pa.array(np.arange(n_new) + (pc.max(self.table[name]).as_py() or 0) + 1)
            changes[self.table.column_names.index(name)] = Change(np.ones(n_new, bool), labels)
        return changes


def _takeable(cells: pa.ChunkedArray) -> pa.ChunkedArray:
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
