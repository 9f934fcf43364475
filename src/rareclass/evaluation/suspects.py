"""Columns that may name repeated people or periods, which a random split would leak across."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers, Mask
from rareclass.schema import Role, TypedTable
from rareclass.schema.names import words_of

_LEAST_GROUPS = 15
_LARGEST_GROUP = 0.2  # of the rows
_CLEARLY = 3.0  # standard errors
_MOST_GROUPS, _MOST_TIMES = 2, 3  # columns to try
_VALUES_A_BAND, _MOST_BANDS = 5, 30
_PERIODS = {"year", "yr", "quarter", "month", "week", "date", "period", "timestamp", "wave"}
_PERIODS |= {"season", "cohort", "jahr", "monat", "woche", "annee", "anio"}
# Beside other words, as in `departure_time` or `day_calls`, these name a measurement.
_PERIODS_ALONE = {"time", "day", "step", "index", "number", "no", "id"}
# Such dates describe a person or a thing, or recur, and say nothing of when a row arose.
_NOT_WHEN = {"birth", "born", "dob", "birthday", "birthdate", "built", "of", "age", "weekday"}
_YEARS = (1900, 2100)


@dataclass(frozen=True, eq=False)
class Suspect:
    kind: Literal["groups", "time"]
    table: TypedTable  # the one that holds the column, which need not be a feature
    position: int
    codes: Integers  # each row's group, or the rank of its time

    @property
    def name(self) -> str:
        return str(self.table.schema.names[self.position])


def find_suspects(tables: Sequence[TypedTable], is_rare: Mask) -> list[Suspect]:
    """The likeliest few among the columns of these tables, which all have the same rows."""
    groups, times = [], []
    for table in [each for each in tables if not each.is_sparse and each.schema.is_frame]:
        for at in [*table.schema.measured.tolist(), *table.codes]:
            column = table.schema[at]
            if at not in table.codes and (priority := could_be_time(table, at)):
                times.append((priority, Suspect("time", table, at, _ranks(table.values(at)))))
            elif column.role in (Role.NUMBER, Role.CATEGORY):
                codes, likeness = _likeness_within_values(table, at, is_rare)
                # A code names a person better than a measurement that happens to be as unique.
                likeness *= 1.2 if at in table.codes else 1.1 if column.parsing.is_integer else 1
                groups += [(likeness, Suspect("groups", table, at, codes))] * (likeness > 0)
    return [
        suspect
        for found, most in ((groups, _MOST_GROUPS), (times, _MOST_TIMES))
        for _, suspect in sorted(found, key=lambda pair: -pair[0])[:most]
    ]


def could_be_time(table: TypedTable, at: int) -> int:
    """3 for dates, 2 for years, 1 for other integer periods, and 0 for the rest."""
    column, words = table.schema[at], set(words_of(table.schema.names[at]))
    if words & _NOT_WHEN or column.missing > 0.5 or column.role not in (Role.DATE, Role.NUMBER):
        return 0
    if column.role is Role.DATE:
        return 3
    values = table.values(at)
    values = values[~np.isnan(values)]
    if (values % 1).any():
        return 0
    if _YEARS[0] <= values.min() <= values.max() <= _YEARS[1]:
        return 2
    # Up to 31, it is the day of the month or the hour, which recur.
    is_named = words & {"time", "day", "step"} and words <= _PERIODS_ALONE and values.max() > 31
    return int(bool(is_named or words & _PERIODS))


def _ranks(moments: Floats) -> Integers:
    """A row with no time counts as one of the earliest."""
    return np.unique(np.nan_to_num(moments, nan=np.nanmin(moments)), return_inverse=True)[1]


def _likeness_within_values(table: TypedTable, at: int, is_rare: Mask) -> tuple[Integers, float]:
    """Each row's group, and the correlation of labels within one, or 0 if that may be luck.

    Unless labels go together, no split by the column could change a score. In a column of numbers,
    what neighbouring values share is taken off first, as that is an effect of the number itself.
    """
    is_number = at not in table.codes
    codes = pd.factorize(table.values(at), sort=True)[0] if is_number else table.codes[at]
    sizes = np.bincount(codes[codes >= 0], minlength=1)
    n_pairs = float(sizes @ (sizes - 1))
    if len(sizes) < _LEAST_GROUPS or sizes.max() > _LARGEST_GROUP * len(codes) or not n_pairs:
        return codes, 0.0
    n_bands = min(_MOST_BANDS, len(sizes) // _VALUES_A_BAND) if is_number else 1
    known, labels = codes[codes >= 0], is_rare[codes >= 0]
    bands = known * n_bands // len(sizes)
    residuals = labels - (np.bincount(bands, labels) / np.maximum(np.bincount(bands), 1))[bands]
    sums, squares = np.bincount(known, residuals), np.bincount(known, residuals**2)
    excess = sums @ sums - squares.sum()
    error = np.sqrt(2 * max(squares @ squares - np.sum(residuals**4), 0))
    # A row with no value is a group of its own.
    codes = np.where(codes < 0, len(sizes) + np.cumsum(codes < 0) - 1, codes)
    is_clear = excess > _CLEARLY * error > 0
    return codes, float(excess / n_pairs / residuals.var()) if is_clear else 0.0
