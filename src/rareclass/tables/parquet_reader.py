"""Parquet files as chunks of one schema, in the column order of the first."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from rareclass._core.errors import TableError
from rareclass._core.progress import progress
from rareclass.schema.cells import Cells
from rareclass.schema.names import check_names
from rareclass.tables.arrays import ArrayWriter, takeable, undescribed
from rareclass.tables.files import InputFile
from rareclass.tables.parquet import ParquetPart, save_parquet
from rareclass.tables.parts import Chunk, Piece, check_same_columns
from rareclass.tables.source import Format, Source

_CODED = pa.dictionary(pa.int32(), pa.string())


class ParquetReader:
    """The keys of a partition are further columns."""

    def __init__(self, files: Sequence[InputFile]) -> None:
        self._parts = _open_parts(files)
        self.files = [part.file for part in self._parts]
        self.most_rows = sum(part.n_rows for part in self._parts)
        self.n_bytes = sum(part.n_bytes for part in self._parts)
        described = []
        for part in self._parts:
            with part.file.explaining():
                described.append(part.schema())
                _name_fields(*described[-1])
        self._original, index = described[0]
        # pandas writes no column for an index that counts from 0, so only some files may have one.
        self._index = [name for name in index if all(name in each for _, each in described)]
        self._keys = _typed_keys(self.files, [schema for schema, _ in described])
        self._schema = self._common_schema(described)
        self._fields = _name_fields(self._schema, self._index)
        self.names = list(self._fields)
        texts = {
            each.name for each in self._schema if each.type in (pa.string(), pa.large_string())
        }
        texts = set() if files[0].is_held else texts
        self._coded = texts.intersection(*(part.short_repeats for part in self._parts))

    def chunks(
        self, names: Collection[str], only: bool, piece: Piece | None = None
    ) -> Iterator[Chunk]:
        wanted = [self._schema.field(self._fields[name]) for name in names]
        schema = pa.schema(wanted) if only else self._schema
        coded = [name for name in schema.names if name in self._coded]
        fields = [each.with_type(_CODED) if each.name in coded else each for each in schema]
        as_read = pa.schema(fields, schema.metadata)
        for number in [piece.file] if piece else range(len(self._parts)):
            with (part := self._parts[number]).file.explaining():
                start = piece.line if piece else 1
                for table in part.tables(set(schema.names), coded, piece, not names):
                    lines = np.arange(start, start := start + len(table))
                    columns = [self._column(table, field, number) for field in as_read]
                    rows = pa.table(columns, schema=as_read)
                    yield Chunk.of(rows, lines, number, schema if coded else None)

    def pieces(self, file: int, n_rows: int) -> list[Piece]:
        return self._parts[file].pieces(file, n_rows)

    def head(self) -> Chunk:
        """No rows, since a stored type leaves nothing to settle."""
        empty = pa.Table.from_batches([], self._schema)
        return Chunk.of(empty, np.arange(0), 0)

    def source(self, chunk: Chunk) -> Source:
        rows, held = chunk.rows, set(chunk.rows.column_names)
        columns = {
            name: Cells(at, stored=takeable(rows[field]))
            for name, at in self._fields.items()
            if (field := self._schema.field(at).name) in held
        }
        as_int96 = any(part.has_int96 for part in self._parts)
        save = partial(save_parquet, original=self._original, as_int96=as_int96)
        writer = ArrayWriter(rows, save, self._index, chunk.schema)
        return Source(Format.PARQUET, columns, chunk.lines, writer)

    def _column(self, table: pa.Table, field: pa.Field, number: int) -> pa.ChunkedArray:
        if table.schema.get_field_index(field.name) >= 0:
            cells = table[field.name]
        else:
            cells = pa.repeat(self._keys[field.name][number], len(table))
        try:
            return cells if cells.type == field.type else cells.cast(field.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise TableError(
                f"Column {field.name!r} does not fit the {field.type} of the other files: {error}"
            ) from None

    def _common_schema(self, described: list[tuple[pa.Schema, list[str]]]) -> pa.Schema:
        common: dict[str, pa.Field] = {}
        for file, (schema, index) in zip(self.files, described, strict=True):
            keys = {
                key: pa.field(key, self._keys[key].type) for key in file.keys if key in self._keys
            }
            fields = {f.name: f for f in schema if f.name in self._index or f.name not in index}
            fields |= {key: field for key, field in keys.items() if key not in fields}
            with file.explaining():
                check_same_columns(fields, common := common or fields, self.files[0].title)
                if len(self.files) > 1:
                    common = {name: _widened(common[name], fields[name]) for name in common}
        first = self._original
        changed = {
            name for name in common if name not in first.names or first.field(name) != common[name]
        }
        schema = pa.schema(common.values(), first.metadata)
        if notes := schema.pandas_metadata:
            notes["index_columns"] = [name for name in notes["index_columns"] if name in common]
            schema = schema.with_metadata(schema.metadata | {b"pandas": json.dumps(notes)})
            changed -= set(notes["index_columns"])
        return undescribed(pa.Table.from_batches([], schema), changed).schema


def _open_parts(files: Sequence[InputFile]) -> list[ParquetPart]:
    """Those that have rows, with one unit for their INT96 timestamps."""
    parts = []
    with progress("Checking files", len(files)) as advance:
        for file in files:
            with file.explaining():
                parts.append(ParquetPart(file))
            advance(1)
    if any(part.unit == "us" for part in parts):
        for part in parts:
            part.unit = "us"
    if not any(part.n_rows for part in parts):
        with files[0].explaining():
            _name_fields(*parts[0].schema())
            raise TableError("The file has no rows.")
    return [part for part in parts if part.n_rows]


def _name_fields(schema: pa.Schema, index: Collection[str]) -> dict[str, int]:
    names = {
        position: name.strip() or f"column {position + 1}"
        for position, name in enumerate(schema.names)
        if name not in index
    }
    if not names:
        raise TableError("The file is empty.")
    check_names(list(names.values()))
    return {name: position for position, name in names.items()}


def _typed_keys(files: Sequence[InputFile], schemas: list[pa.Schema]) -> dict[str, pa.Array]:
    """Each key's value in each file: integers or dates, if those spell all of them exactly."""
    typed = {}
    pairs = zip(files, schemas, strict=True)
    for key in {key for file, schema in pairs for key in file.keys if key not in schema.names}:
        typed[key] = texts = pa.array([file.keys.get(key) for file in files], pa.string())
        for kind in (pa.date32(), pa.int64()):
            with suppress(pa.ArrowInvalid):
                if texts.cast(kind).cast(pa.string()).equals(texts):
                    typed[key] = texts.cast(kind)
    return typed


def _widened(common: pa.Field, field: pa.Field) -> pa.Field:
    """A field that can hold both, as floats hold integers, and any type an empty column."""
    pair = [common, field]
    if all(pa.types.is_dictionary(each.type) for each in pair):
        # Together, the files may have more categories than their own small codes can number.
        kinds = [pa.dictionary(pa.int32(), f.type.value_type, f.type.ordered) for f in pair]
    else:
        kinds = [f.type.value_type if pa.types.is_dictionary(f.type) else f.type for f in pair]
    schemas = [pa.schema([each.with_type(kind)]) for each, kind in zip(pair, kinds, strict=True)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    except pa.ArrowInvalid, pa.ArrowTypeError:
        raise TableError(
            f"Column {field.name!r} holds {field.type}, but {common.type} in the files before it."
        ) from None
