"""Decide each column's role, once, by one set of rules for files, frames and arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass._core.inputs import Input, factorize, read_input
from rareclass.schema import roles, values
from rareclass.schema.cells import Parsing
from rareclass.schema.frames import FrameText
from rareclass.schema.raw import RawTable
from rareclass.schema.schema import CODED, MEASURED, WEIGHT_COLUMN, Column, Role, Schema
from rareclass.schema.typed import TypedTable, gather_numbers


def type_table(
    X: Any, ignore: Any = None, categorical: Any = None, *, describe: bool = True
) -> TypedTable:
    """Fit a schema to a frame, an array or a sparse matrix, and convert its cells.

    `ignore` and `categorical` take names, positions or a mask. Without `describe`, the schema gets
    no ranges and shares, and constant columns keep their roles. A typed table is returned as it is.
    """
    if isinstance(X, TypedTable):
        return X
    source = read_input(X)
    ignored = source.positions(ignore, "ignore")
    if source.is_frame:
        ignored += [at for at, name in enumerate(source.names) if name == WEIGHT_COLUMN]
    declared = set(source.positions(categorical, "categorical"))
    columns = {at: Column(source.names[at], Role.IGNORED) for at in ignored}
    unclear = declared.union(np.flatnonzero(~source.plain_columns("f")).tolist()).difference(
        ignored
    )
    stored = {at: source.column(at) for at in sorted(unclear)}
    text = FrameText(source, [at for at in stored if values.stored_role(stored[at]) is Role.TEXT])
    cells = {}
    for at, column in stored.items():
        parsing = Parsing()
        if str(at) in text:
            parsed = text.categories(str(at)) if at in declared else text.parsed(str(at))
            column, parsing = parsed.values, parsed.parsing
        fitted, cells[at] = _fit_column(source.names[at], column, at in declared, source.is_frame)
        parsing = replace(parsing, is_integer=fitted.parsing.is_integer)
        columns[at] = replace(fitted, parsing=parsing)
    schema = Schema(source.names, columns, source.is_frame)
    converted, codes, texts = (
        {at: cells[at] for at in schema.having(*kind)} for kind in (MEASURED, CODED, [Role.TEXT])
    )
    table = TypedTable(schema, gather_numbers(source, schema.measured, converted), codes, texts)
    return _described(table) if describe else table


def type_file(
    table: RawTable, names: Sequence[str], ignore: Sequence[str], categorical: Sequence[str]
) -> TypedTable:
    """`type_table` for these columns of a file. Those in `ignore` are not even parsed."""
    parsed = table.parse([name for name in names if name not in ignore], categorical)
    cells = {name: parsed[name].values if name in parsed else np.nan for name in names}
    frame = pd.DataFrame(cells, pd.RangeIndex(len(table)), copy=False)
    typed = type_table(Input(frame, list(names), is_frame=True), ignore, categorical)
    columns = {
        at: replace(column, parsing=parsed[str(column.name)].parsing)
        if column.name in parsed
        else column
        for at, column in typed.schema.columns.items()
    }
    schema = replace(typed.schema, columns=columns, conventions=table.conventions)
    return replace(typed, schema=schema)


def _fit_column(
    name: Any, column: pd.Series, is_declared: bool, in_frame: bool
) -> tuple[Column, Any]:
    """The column's entry in the schema, and its cells as floats, codes or text."""
    role = values.stored_role(column)
    is_integer = role is Role.NUMBER and values.holds_integers(column)
    if is_integer and in_frame and not is_declared and roles.are_card_numbers(column):
        column, role = column.astype("string"), Role.CATEGORY
    if is_declared or role in (*CODED, Role.TEXT):
        codes, levels = factorize(column)
        if is_declared or role is not Role.FLAG:
            role = Role.CATEGORY if is_declared else roles.role_of_levels(levels, codes, in_frame)
        if role in CODED:
            merged, texts = pd.factorize(np.array([*map(values.as_level, levels)], dtype=object))
            return Column(name, role, levels=tuple(texts)), np.append(merged, -1)[codes]
    if role not in MEASURED:
        is_text = role is Role.TEXT
        return Column(name, role), values.as_free_text(column) if is_text else None
    origin = values.integer_origin(column) if is_integer else 0
    numbers = values.as_floats(column, role, origin)
    if is_integer and in_frame and roles.are_identifiers(name, numbers):
        role = Role.IDENTIFIER
    return Column(name, role, Parsing(is_integer=is_integer), origin), numbers


def _described(table: TypedTable) -> TypedTable:
    """With each column's range and shares, and without the columns that never change."""
    schema, numbers = table.schema, table.numbers
    columns = dict(schema.columns)
    for at, codes in table.codes.items():
        columns[at] = _with_shares(schema[at], codes)
    for at, texts in table.texts.items():
        columns[at] = replace(schema[at], missing=texts.null_count / len(table))
    if not table.is_sparse:
        summaries = np.fmin.reduce(numbers), np.fmax.reduce(numbers), np.isnan(numbers).mean(axis=0)
        for at, summary in zip(schema.measured.tolist(), np.transpose(summaries), strict=True):
            columns[at] = _with_range(schema[at], summary)
    described = replace(schema, columns=columns)
    if len(described.measured) < len(schema.measured):
        numbers = numbers.take(schema.measured.searchsorted(described.measured), axis=1)
    varying = {at: table.codes[at] for at in described.having(*CODED)}
    return TypedTable(described, numbers, varying, table.texts)


def _with_shares(column: Column, codes: Integers) -> Column:
    missing, *shares = (np.bincount(codes + 1) / len(codes)).tolist()
    role = Role.CONSTANT if max([missing, *shares]) == 1 else column.role
    return replace(column, role=role, shares=tuple(shares), missing=missing)


def _with_range(column: Column, summary: Floats) -> Column:
    """A single value with gaps is no constant, as the gaps may tell."""
    low, high, missing = summary.tolist()
    if missing == 1:
        return replace(column, role=Role.CONSTANT, missing=missing)
    role = Role.CONSTANT if low == high and not missing else column.role
    return replace(column, role=role, low=low, high=high, missing=missing)
