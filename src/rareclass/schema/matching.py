"""Typing a column as a schema or another file has it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import UnreadableCell
from rareclass.schema.categories import read_like
from rareclass.schema.cells import Cells, Conventions
from rareclass.schema.distinct import Distinct
from rareclass.schema.flags import truth_of
from rareclass.schema.parsing import SHARE, ColumnReader, TypedColumn, without_missing
from rareclass.schema.schema import Column, Role

_FACTORS = {(SHARE, "%"): 100, ("%", SHARE): 0.01}


def read_column_like(
    reader: ColumnReader, cells: Cells, model: Column, likely: Conventions | None
) -> pd.Series:
    """`likely` is how the model's table was saved, if that can settle this one's doubts."""
    parsing = model.parsing
    if model.role is Role.CONSTANT:  # it was empty, so nothing was learned from it
        return pd.Series(np.nan, range(len(cells.as_text)))
    if model.role is Role.TEXT:
        return cells.as_text.to_pandas()
    if model.role is Role.CATEGORY:
        return pd.Series(read_like(Distinct.of_cells(cells), model.levels))
    if model.role is Role.FLAG:
        return _read_flags(cells)
    if model.role is Role.DATE:
        order = (parsing.dates or likely.dates) if likely else None
        return reader.read_dates(cells, order, parsing.first_year).values
    if model.role is not Role.NUMBER:
        return reader.read(cells).values
    typed = reader.read_numbers(cells, (parsing.decimal or likely.decimal) if likely else None)
    values = _in_unit(typed, parsing.unit, cells)
    return (
        values
        if parsing.is_integer
        else (values if values.dtype == float else values.astype(float))
    )


def _read_flags(column: Cells) -> pd.Series:
    """Any other answer, such as "maybe", is an unseen category."""
    distinct = Distinct.of(without_missing(column.as_text))
    answers = [truth_of(text) for text in distinct.texts.to_pylist()]
    values = pd.Series([*answers, None], dtype=object).take(distinct.codes).reset_index(drop=True)
    return values.astype("category" if str in map(type, answers) else "boolean")


def _in_unit(typed: TypedColumn, unit: str, column: Cells) -> pd.Series:
    units = {typed.parsing.unit, unit}
    if factor := _FACTORS.get((typed.parsing.unit, unit)):
        return typed.values * factor
    # A plain number beside dollars is dollars, but 0.5 beside 50% may be either 50% or 0.5%.
    agree = len(units) == 1 or ("" in units and "%" not in units)
    if agree or not pc.any(telling := pa.array(typed.values.fillna(0) != 0)).as_py():
        return typed.values
    shown = {SHARE: "%", "": "no unit"}.get(unit, unit)
    raise UnreadableCell(
        column.as_text.filter(telling)[0].as_py().strip(),
        f"is not in the unit that this column has in the other file ({shown}). "
        "Convert one, or --ignore the column.",
    )
