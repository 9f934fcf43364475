"""The table, weights, groups and time that `fit` was given, and typed tables of new rows."""

from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.inputs import Input, read_input
from rareclass.evaluation.folds import Design
from rareclass.schema import CODED, Role, Schema, TypedTable, type_table
from rareclass.schema.converting import find_columns
from rareclass.schema.schema import WEIGHT_COLUMN


def read_training(
    X: Any, ignore: Any, categorical: Any, sample_weight: Any, groups: Any, time: Any
) -> tuple[TypedTable, Design, list[int]]:
    """The typed table, its design, and the positions of the columns that must be no features."""
    is_typed = isinstance(X, TypedTable)
    source = Input(X, X.schema.names, X.schema.is_frame) if is_typed else read_input(X)
    ignored = source.positions(ignore, "ignore")
    hidden = [at for at, name in enumerate(source.names) if name == WEIGHT_COLUMN]
    # A typed table that ignores the column no longer has its values.
    is_lost = is_typed and hidden and X.schema[hidden[0]].role is not Role.NUMBER
    if sample_weight is None and hidden and not is_lost and hidden[0] not in ignored:
        sample_weight = WEIGHT_COLUMN
    given = {"sample_weight": sample_weight, "groups": groups, "time": time}
    for parameter, value in given.items():
        if isinstance(value, str):
            (at,) = source.positions([value], parameter)
            given[parameter] = _typed_column(X, at, parameter) if is_typed else source.column(at)
            hidden += [at] * (parameter != "time")
    design = Design.read(source.values.shape[0], *given.values())
    if source.is_frame and (name := getattr(groups, "name", None)) in source.names:
        hidden.append(source.names.index(name))
    hidden = sorted({*hidden, *ignored})
    table = X if is_typed else type_table(source, source.mask(hidden), categorical)
    if design.groups is not None:
        hidden += [at for at, codes in table.codes.items() if _are_same_sets(codes, design.groups)]
    return table, design, hidden


def _typed_column(table: TypedTable, at: int, parameter: str) -> pd.Series:
    column = table.schema[at]
    if at in table.schema.measured:
        return pd.Series(table.values(at), name=column.name)
    if at in table.codes and parameter == "groups":
        return pd.Series(table.codes[at], name=column.name).where(table.codes[at] >= 0)
    raise ValueError(
        f"{parameter} names {column.name!r}, which was typed as {column.role}. "
        "Pass its values instead."
    )


def _are_same_sets(codes: np.ndarray, groups: np.ndarray) -> bool:
    """Whether a column is the groups themselves, under whatever name."""
    n_pairs = len(pd.unique(groups * (codes.max() + 2) + codes))
    return n_pairs == len(pd.unique(groups)) == len(pd.unique(codes))


def retyped(table: TypedTable, schema: Schema) -> TypedTable:
    """A table that was typed by another schema, with the columns and codes of this one."""
    if (own := table.schema) is schema:
        return table
    needed = [*schema.measured.tolist(), *schema.having(*CODED, Role.TEXT)]
    if list(own.names) == list(schema.names):
        found = dict(zip(needed, needed, strict=True))
    else:
        places = find_columns([schema.names[at] for at in needed], own.names)
        found = dict(zip(needed, places, strict=True))
    for at, place in found.items():
        if (own[place].role, own[place].origin) != (schema[at].role, schema[at].origin):
            raise ValueError(
                f"Column {schema.names[at]!r} was typed as {own[place].role}, not by the "
                f"model's schema, where it is {schema[at].role}."
            )
    codes = {}
    for at in schema.having(*CODED):
        known, unseen = schema[at].codes, len(schema[at].levels)
        renumbered = [known.get(level, unseen) for level in own[found[at]].levels]
        codes[at] = np.array([*renumbered, unseen, -1])[table.codes[found[at]]]
    measured = own.measured.searchsorted([found[at] for at in schema.measured.tolist()])
    is_same = np.array_equal(measured, np.arange(len(own.measured)))
    texts = {at: table.texts[found[at]] for at in schema.having(Role.TEXT)}
    return TypedTable(
        schema, table.numbers if is_same else table.numbers[:, measured], codes, texts
    )
