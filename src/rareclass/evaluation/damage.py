"""Signs that a column of new rows is damaged, as opposed to drifting."""

import calendar
import re
from typing import NamedTuple

import numpy as np

from rareclass._core.arrays import Integers
from rareclass._core.wording import percent, quoted
from rareclass.evaluation.row_summary import STEP, Numbers
from rareclass.schema import Column, Role
from rareclass.schema.roles import is_identifying
from rareclass.schema.schema import QUANTILES

LEAST_ROWS = 3  # fewer are never proof of damage
_ENOUGH_ROWS = 10  # to judge where most values lie
_ENOUGH_FOR_SHAPE = 30
_NEARLY_ALL = 0.95
_UNLIKELY = 1e-4
_SHAPE = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_LEAST_FACTOR = 1.5
# Miles, pounds, inches, feet and ounces, and then the units of time.
_CONVERSIONS = np.log10([1.609, 2.205, 2.54, 3.281, 28.35, 7, 12, 24, 30.4])
_ANY_FACTOR = 40  # no selection of rows moves a whole distribution this far
_CYCLE_ENDS = (6, 11, 23)  # of weekdays, months and hours that count from 0
_RISKY_SHARE = 0.05
_MOST_PERIODS = 366
_MANY_LEVELS = 60
_MONTHS = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:]])
_PERIOD = re.compile(
    rf"(?<!\d)(19|20)\d\d(\d\d){{0,2}}(?!\d)|^({_MONTHS}|q|fy|w|wk|week|wave)[\W\d]*$", re.I
)


class Damage(NamedTuple):
    kind: str
    problem: str  # the rest of a sentence about the column
    #: The share of the training rows that look like this. A selection of those would be honest.
    precedent: float = 0.0


def emptied(column: Column, gaps: int, n_rows: int) -> Damage | None:
    """Where training had gaps, risky rows may have many, so only a wholly empty column counts."""
    if gaps < n_rows * (1 if column.missing > 0.01 else _NEARLY_ALL):
        return None
    # The root allows for gaps that come in runs.
    if column.missing and column.missing ** (n_rows / 2) > _UNLIKELY:
        return None
    extent = "empty" if gaps == n_rows else f"empty in {percent(gaps / n_rows)} of the rows"
    problem = f"is {extent}, but had a value in {percent(1 - column.missing)} of the training rows"
    return Damage("empty", problem, column.missing)


def unknown(column: Column, counts: Integers) -> Damage | None:
    present = int(counts.sum())
    if not present or counts[-1] < _NEARLY_ALL * present or expects_new_levels(column):
        return None
    if _scarce_share(column) ** (present / 2) > _UNLIKELY:
        return None
    commonest = np.argsort(column.shares)[::-1][:3]
    known = ", ".join(quoted(column.levels[code]) for code in commonest)
    extent = "only" if counts[-1] == present else "almost only"
    problem = f"holds {extent} categories that training never saw. It had ones such as {known}"
    return Damage("unknown", problem)


def expects_new_levels(column: Column) -> bool:
    """Whether the levels look like people, things or periods, of which more will come."""
    shares = np.array(column.shares)
    if column.role is Role.FLAG or not len(shares):
        return not len(shares)
    n_periods = sum(bool(_PERIOD.search(level)) for level in column.levels[:_MANY_LEVELS])
    has_every_month = len(shares) == 12 and not re.search(r"\d", column.levels[0])
    return bool(
        max(column.novelty, _scarce_share(column)) > 0.2
        or shares.sum() ** 2 / (shares @ shares) > _MANY_LEVELS
        or (is_identifying(column.name) and shares.max() < 0.1)
        or (n_periods == min(len(shares), _MANY_LEVELS) and not has_every_month)
    )


def _scarce_share(column: Column) -> float:
    """The share of training's values whose level is too scarce for a model to keep."""
    return max(0.0, 1 - sum(column.shares) / (1 - column.missing)) if column.missing < 1 else 1.0


def flattened(column: Column, new: Numbers) -> Damage | None:
    """One value throughout, unless it could be one period's, one branch's or a ceiling."""
    if new.low != new.high or not column.quantiles or column.low is None or column.high is None:
        return None
    value, quantiles = new.low, np.array(column.quantiles)
    share = float(max(column.zeros * (value == 0), np.mean(quantiles[1:-1] == value)))
    if max(share, 0.1) ** (new.count / 2) > _UNLIKELY or (column.role is Role.DATE and value):
        return None
    is_inside = column.low <= value <= column.high
    if value == 0 and is_inside:
        is_cycle = column.high in _CYCLE_ENDS and share < 2 / (column.high + 1)
        is_natural = _is_whole(column) and column.low == 0 and (column.high == 1 or is_cycle)
    elif is_inside:
        is_code = _is_whole(column) and column.high - column.low <= _MOST_PERIODS
        is_few = len(set(column.quantiles)) <= len(quantiles) / 2
        is_natural = is_code or is_few or not quantiles[1] < value < quantiles[-2]
    else:
        is_natural = continues(column, new)
    if is_natural:
        return None
    if column.role is Role.DATE:
        return Damage("constant", "is 1970-01-01 in every row")
    problem = f"is {value:,.6g} in every row, but ran from {_span(column)} in training"
    return Damage("constant", problem, share)


def continues(column: Column, new: Numbers) -> bool:
    """Whether the values start near the top of training's, as later periods and counters do."""
    if column.low is None or column.high is None:
        return False
    top = column.quantiles[-2] if column.quantiles else column.high
    reach = (10 if _is_whole(column) else 2) * (column.high - column.low)
    return top <= new.low <= column.high + reach


def rescaled(column: Column, new: Numbers) -> Damage | None:
    """Values that leave training's range, or keep its shape at a factor that units have.

    Risky rows can be many times larger than the usual ones too. But training had some of them, so
    they stay in its range.
    """
    n_values = new.count - new.zeros
    if not (n_values and column.magnitudes and column.quantiles) or column.role not in (
        Role.NUMBER,
        Role.DURATION,
    ):
        return None
    known = np.log10(column.magnitudes)
    old, now = np.interp(_SHAPE, QUANTILES, known), new.log_magnitudes(column, _SHAPE)
    shift, spread = float(np.median(now - old)), old[-1] - old[0]
    if abs(shift) < np.log10(_LEAST_FACTOR):
        return None
    noise = spread * np.sqrt(1 / n_values + 1 / max(column.n_rows, 1))
    has_shape = abs(now - old - shift).max() <= 2 * STEP + 0.1 * spread + min(2 * noise, spread / 5)
    is_next = _is_whole(column) and new.low - 1 == column.high and shift < 0.9
    if is_next or (continues(column, new) and not has_shape):
        return None
    strays, precedent = new.strays / n_values, 0.0
    if n_values < _ENOUGH_ROWS:
        is_plain = strays == 1 and (now[2] > known[-1] + 1 or now[2] < known[0] - 1)
    elif n_values < _ENOUGH_FOR_SHAPE or not has_shape:
        is_plain = strays > 0.6
    else:
        slack = STEP + noise
        is_decimal = abs(shift) > 0.5 and abs(shift - round(shift)) <= STEP + slack
        is_apart = not known[1] <= now[2] <= known[-2]
        is_conversion = is_apart and abs(abs(shift) - _CONVERSIONS).min() <= slack
        is_plain = (
            strays > 0.3 or abs(shift) > np.log10(_ANY_FACTOR) or (is_decimal and strays > 0.1)
        )
        is_tail = new.low >= column.quantiles[-2] or new.high <= column.quantiles[1]
        if not is_plain and (is_decimal or (is_conversion and not is_tail)):
            is_plain, precedent = True, _RISKY_SHARE
    if not is_plain:
        return None
    factor = float(f"{10 ** abs(shift):.2g}")
    problem = (
        f"seems to be in other units: its values are about {factor:,.12g} times "
        f"{'larger' if shift > 0 else 'smaller'} than in training, where they ran from "
        f"{_span(column)}"
    )
    return Damage("units", problem, precedent)


def _is_whole(column: Column) -> bool:
    if not column.quantiles:
        return column.parsing.is_integer
    return all(float(each).is_integer() for each in column.quantiles)


def _span(column: Column) -> str:
    return f"{column.low:,.6g} to {column.high:,.6g}"
