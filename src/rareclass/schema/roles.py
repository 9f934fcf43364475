"""What a column is for, where its type does not say."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass._core.errors import CellError
from rareclass._core.inputs import factorize
from rareclass.schema.values import (
    Kind,
    as_dates,
    as_floats,
    integer_origin,
    stored_kind,
)

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_ENOUGH_TO_JUDGE = 20  # values
_MOST_STRAYS = 3  # different words among numbers; more make a column of codes


def kind_of_levels(column: pd.Series, levels: pd.Index, codes: Integers, in_frame: bool) -> Kind:
    """Whether a column of labels really holds categories."""
    n_present = np.count_nonzero(codes >= 0)
    if len(levels) + (n_present < len(codes)) < 2:
        return Kind.CONSTANT
    if levels.inferred_type not in ("string", "bytes", "mixed", "mixed-integer"):
        return Kind.CATEGORY
    if _ISO_DATE.fullmatch(str(levels[0])) and as_dates(levels, "coerce").notna().all():
        return Kind.DATE
    if not isinstance(column.dtype, pd.CategoricalDtype) and _are_numbers(column, levels, codes):
        return Kind.NUMBER
    distinct_share = len(levels) / n_present if n_present >= _ENOUGH_TO_JUDGE else 0
    if distinct_share > 0.5 and _mean_words(levels) >= 3:
        return Kind.FREE_TEXT
    # Repeating a few rows does not turn an order code into a category.
    distinct = 2 < len(levels) == len(codes) or distinct_share >= 0.9
    return Kind.IDENTIFIER if in_frame and distinct else Kind.CATEGORY


def _are_numbers(column: pd.Series, levels: pd.Index, codes: Integers) -> bool:
    """Whether text holds measurements. Whole numbers in text are taken for codes."""
    if (
        len(levels) < _ENOUGH_TO_JUDGE
        or _numbers(levels[:_ENOUGH_TO_JUDGE]).isna().sum() > _MOST_STRAYS
    ):
        return False
    numbers = _numbers(levels)
    strays, held_as_text = np.flatnonzero(numbers.isna()), levels.inferred_type == "string"
    if len(strays) > _MOST_STRAYS or (held_as_text and not (numbers % 1 > 0).any()):
        return False
    if len(strays):
        problem = f"text among its numbers ({levels[strays[0]]!r})"
        raise CellError(problem, column.name, int(np.argmax(codes == strays[0])))
    return True


def _numbers(levels: pd.Index) -> pd.Series:
    return pd.Series(pd.to_numeric(levels, errors="coerce"), dtype=np.float64)


def _mean_words(levels: pd.Index) -> float:
    return float(np.mean([len(str(level).split()) for level in levels[:: len(levels) // 200 + 1]]))


def is_running(values: Floats) -> bool:
    """Whether integers look like row numbers, even once shuffled, split into folds or thinned."""
    values = values[~np.isnan(values)]
    if len(values) < 3:
        return False
    if len(values) >= _ENOUGH_TO_JUDGE and abs(np.sign(np.diff(values)).mean()) == 1:
        return True
    gaps = np.diff(np.sort(values))
    if (gaps == 1).all():
        return True
    # Measurements repeat about once for every two pairs that lie one step apart.
    step = np.gcd.reduce(gaps.clip(max=2.0**62).astype(np.int64))
    return bool(step and np.sum(gaps == step) >= 12 + 10 * np.sum(gaps == 0))


def is_identifier(column: pd.Series) -> bool:
    kind = Kind.NUMBER if column.dtype.kind == "c" else stored_kind(column)
    if kind is Kind.CATEGORY:
        codes, levels = factorize(column)
        with suppress(CellError):
            kind = kind_of_levels(column, pd.Index(levels, dtype=object), codes, True)
    elif kind is Kind.INTEGER:
        return is_running(as_floats(column, kind, integer_origin(column)))
    return kind is Kind.IDENTIFIER
