"""A column as subgroups: its values, its periods if it holds dates, or its bands."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass._core.inputs import Input, factorize
from rareclass.evaluation.performance import FEW_ROWS
from rareclass.schema import MEASURED, Role, type_table
from rareclass.schema.names import words_of
from rareclass.schema.roles import is_identifying
from rareclass.schema.values import as_level

_MOST_SUBGROUPS = 200
_MOST_NUMBERS = 20  # more distinct ones are a measurement, unless the name says that they are codes
_CODE_WORDS = {"site", "centre", "center", "hospital", "clinic", "branch", "store", "region"}
_BANDS = 5
_LEAST_PERIODS, _MOST_PERIODS = 4, 24
_PERIODS = {"D": "%Y-%m-%d", "W": "week to %Y-%m-%d", "M": "%Y-%m", "Q": "%Y Q%q", "Y": "%Y"}


def subgroups(column: pd.Series, n_positive: int) -> tuple[Integers, list[str]]:
    """Each row's subgroup, and their names in order. Rows with no value make the last."""
    table = type_table(Input(column.to_frame(), [column.name]), describe=False)
    role = table.schema[0].role
    values = table.values(0) if role in MEASURED else np.empty(0)
    is_code = is_identifying(column.name) or not _CODE_WORDS.isdisjoint(words_of(column.name)[-1:])
    if role is Role.DATE:
        codes, names = _periods(table.cells(0), n_positive)
    elif len(pd.unique(values)) > _MOST_NUMBERS and not (is_code and np.nansum(values % 1) == 0):
        codes, names = _bands(values * (1 if role is Role.NUMBER else 24))
        names = names if role is Role.NUMBER else [f"{name} hours" for name in names]
    else:
        codes, names = _values(column)
    if (codes < 0).any():
        return np.where(codes < 0, len(names), codes), [*names, "(missing)"]
    return codes, names


def _periods(moments: pd.Series, n_positive: int) -> tuple[Integers, list[str]]:
    """The shortest periods that are few enough to read, and to hold some cases each."""
    most = np.clip(n_positive // FEW_ROWS, _LEAST_PERIODS, _MOST_PERIODS)
    codes, days = pd.factorize(moments.dt.floor("D"))
    unit = next((each for each in _PERIODS if days.to_period(each).nunique() <= most), "Y")
    places, periods = pd.factorize(days.to_period(unit), sort=True)
    return np.append(places, -1)[codes], list(periods.strftime(_PERIODS[unit]))


def _bands(values: Floats) -> tuple[Integers, list[str]]:
    """Bands of about equal rows, each named by its smallest and largest value."""
    known = np.sort(values[~np.isnan(values)])
    tops = np.unique(np.quantile(known, np.arange(1, _BANDS + 1) / _BANDS, method="inverted_cdf"))
    ends = pairwise([0, *known.searchsorted(tops, "right")])
    spans = [dict.fromkeys(map(_number, known[[start, end - 1]])) for start, end in ends]
    names = [" to ".join(span) for span in spans]
    return np.where(np.isnan(values), -1, tops.searchsorted(values)), names


def _number(value: float) -> str:
    return f"{value:.6g}" if abs(value) < 1e6 else f"{value:,.0f}"


def _values(column: pd.Series) -> tuple[Integers, list[str]]:
    """Where there are very many, the smallest subgroups count as one."""
    codes, levels = factorize(column)
    texts = [as_level(level) for level in levels]
    largest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MOST_SUBGROUPS].tolist()
    if levels.dtype.kind in "iuf":
        kept = sorted(largest, key=lambda code: levels[code])
    elif isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        kept = sorted(largest, key=lambda code: column.cat.categories.get_loc(levels[code]))
    else:  # "site 2" comes before "site 10"
        kept = sorted(
            largest,
            key=lambda code: re.sub(r"\d+", lambda n: n[0].zfill(20), texts[code].casefold()),
        )
    places = np.append(np.full(len(levels), len(kept)), -1)
    places[kept] = np.arange(len(kept))
    rest = [f"({len(levels) - len(kept):,} others)"] * (len(levels) > len(kept))
    return places[codes], [texts[code] for code in kept] + rest
