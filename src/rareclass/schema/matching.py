"""Typing a column as its namesake in another file was typed."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import UnreadableCell
from rareclass.schema.categories import read_like
from rareclass.schema.cells import Cells
from rareclass.schema.distinct import Distinct
from rareclass.schema.flags import truth_of
from rareclass.schema.parsing import SHARE, ColumnReader, TypedColumn, without_missing

_FACTORS = {(SHARE, "%"): 100, ("%", SHARE): 0.01}


def read_column_like(
    reader: ColumnReader, column: Cells, model: TypedColumn, sibling: ColumnReader | None
) -> pd.Series:
    """`sibling` read the model, if its file is of the same kind and so can settle doubts."""
    known = model.values
    if known.isna().all():  # it had no type to speak of, and nothing was learned from it
        return known.iloc[:0].reindex(range(len(column.as_text)))
    if isinstance(known.dtype, pd.CategoricalDtype):
        return pd.Series(read_like(Distinct.of(column.as_text), known.cat.categories))
    if known.dtype.kind == "b":
        return _read_flags(column)
    if known.dtype.kind == "M":
        return reader.read_dates(
            column, (model.convention or sibling.dates) if sibling else None
        ).values
    if known.dtype.kind not in "iuf":
        return reader.read(column).values
    typed = reader.read_numbers(column, (model.convention or sibling.decimal) if sibling else None)
    values = _in_unit(typed, model.unit, column)
    return values.astype(float) if known.dtype.kind == "f" else values


def _read_flags(column: Cells) -> pd.Series:
    """Any other answer, such as "maybe", is an unseen category."""
    distinct = Distinct.of(without_missing(column.as_text))
    answers = [truth_of(text) for text in distinct.texts.to_pylist()]
    values = pd.Series([*answers, None], dtype=object).take(distinct.codes).reset_index(drop=True)
    return values.astype("category" if str in map(type, answers) else "boolean")


def _in_unit(typed: TypedColumn, unit: str, column: Cells) -> pd.Series:
    units = {typed.unit, unit}
    if factor := _FACTORS.get((typed.unit, unit)):
        return typed.values * factor
    # A plain number beside dollars is dollars, but 0.5 beside 50% may be either 50% or 0.5%.
    agree = len(units) == 1 or ("" in units and "%" not in units)
    telling = pa.array(typed.values.fillna(0) != 0)
    if agree or not pc.any(telling).as_py():
        return typed.values
    shown = {SHARE: "%", "": "no unit"}.get(unit, unit)
    raise UnreadableCell(
        column.as_text.filter(telling)[0].as_py().strip(),
        f"is not in the unit that this column has in the other file ({shown}). "
        "Convert one, or --ignore the column.",
    )
