"""New rows, from any source, matched by name and converted to a schema's roles."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rareclass._core.arrays import Floats, Integers
from rareclass._core.errors import suggest
from rareclass._core.inputs import Input, factorize, read_input
from rareclass.schema import values
from rareclass.schema.categories import find_levels
from rareclass.schema.frames import FrameText
from rareclass.schema.names import called, shown
from rareclass.schema.raw import RawTable
from rareclass.schema.schema import CODED, MEASURED, Column, Role, Schema
from rareclass.schema.typed import TypedTable, gather_numbers


def apply_schema(schema: Schema, X: Any) -> TypedTable:
    """Convert a file, frame or array. It needs only the columns that a model can use."""
    if isinstance(X, TypedTable):
        return X
    coded, worded = schema.having(*CODED), schema.having(Role.TEXT) * schema.needs_text
    if isinstance(X, RawTable):
        used = [schema[at] for at in sorted([*schema.measured.tolist(), *coded, *worded])]
        X = X.frame_as(used, schema.conventions)
    source = read_input(X)
    found = _positions(schema, source, [*coded, *worded])
    unclear = schema.measured[~source.plain_columns("fiu")[found[schema.measured]]].tolist()
    unclear += [
        at for at in schema.having(*MEASURED) if schema[at].origin or schema[at].role != Role.NUMBER
    ]
    converted = {int(found[at]): _floats(source, int(found[at]), schema, at) for at in set(unclear)}
    return TypedTable(
        schema,
        gather_numbers(source, found[schema.measured], converted),
        {at: _codes(source.column(found[at]), schema[at]) for at in coded},
        {at: values.as_free_text(source.column(found[at])) for at in worded},
    )


def _positions(schema: Schema, source: Input, others: list[int]) -> Integers:
    """Where `source` has each column that is needed. Without names, positions must agree."""
    found, names = np.arange(len(schema.names)), source.names
    if not (schema.is_frame and source.is_frame) or names == schema.names:
        if len(names) != len(found):
            raise ValueError(f"X has {len(names)} columns, but the model needs {len(found)}.")
        return found
    needed = [*schema.measured.tolist(), *others]
    found[needed] = find_columns([schema.names[at] for at in needed], names)
    return found


def find_columns(wanted: Sequence[Hashable], names: Sequence[Hashable]) -> list[int]:
    """Positions in `names`, whatever the letter case and spacing."""
    places = {str(name): at for at, name in enumerate(names)}
    exact = {str(name) for name in wanted}
    matches = {
        name: [each for each in called(name, places) if each == name or each not in exact]
        for name in map(str, wanted)
    }
    if absent := [name for name, found in matches.items() if len(found) != 1]:
        raise ValueError(f"X has no column {shown(absent)}. {suggest(absent[0], places)}")
    if len(places) < len(names) and any(sum(str(n) == each for n in names) > 1 for each in exact):
        raise ValueError("X has two columns of one name, so they cannot be matched by name.")
    return [places[matches[str(name)][0]] for name in wanted]


def _floats(source: Input, position: int, schema: Schema, at: int) -> Floats:
    cells, column = source.column(position), schema[at]
    role = values.stored_role(cells)
    if role is not column.role and (role, column.role) != (Role.FLAG, Role.NUMBER):
        cells = FrameText(source, [position]).like(str(position), column, schema.conventions)
    try:
        return values.as_floats(cells, column.role, column.origin)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Column {column.name!r} no longer holds {column.role}s: {error}"
        ) from error


def _codes(cells: pd.Series, column: Column) -> Integers:
    codes, levels = factorize(cells)
    texts = [values.as_level(level) for level in levels]
    if column.parsing.is_hashed:
        found = np.array(
            [column.codes.get(values.digest(text), len(column.levels)) for text in texts]
        )
        return np.append(found, -1).astype(np.int64)[codes]
    found = np.array([column.codes.get(text, -1) for text in texts], dtype=np.int64)
    if len(unseen := np.flatnonzero(found < 0)):
        spellings = pa.array([texts[at].strip() for at in unseen], pa.string())
        found[unseen] = find_levels(spellings, column.levels)
    return np.append(found, -1)[codes]
