"""Signs that a column of new rows is damaged, as opposed to drifting."""

import calendar
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.phrases import percent, quoted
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


@dataclass(frozen=True)
class _Move:
    """How the sizes of a column's values have changed. Sizes are in powers of ten."""

    n_values: int  # other than zero
    known: Floats  # training's sizes, at `QUANTILES`
    median: float
    shift: float
    noise: float  # about two standard errors of the shift
    keeps_shape: bool
    strays: float  # the share of the values outside training's sizes
    is_tail: bool  # all lie in training's highest or lowest twentieth, or beyond

    @classmethod
    def of(cls, column: Column, new: Numbers) -> _Move:
        n_values, known = new.count - new.zeros, np.log10(column.magnitudes)
        old, now = np.interp(_SHAPE, QUANTILES, known), new.log_magnitudes(column, _SHAPE)
        shift, spread = float(np.median(now - old)), old[-1] - old[0]
        noise = spread * np.sqrt(1 / n_values + 1 / max(column.n_rows, 1))
        allowed = 2 * STEP + 0.1 * spread + min(2 * noise, spread / 5)
        return cls(
            n_values,
            known,
            float(np.median(now)),
            shift,
            noise,
            keeps_shape=abs(now - old - shift).max() <= allowed,
            strays=new.strays / n_values,
            is_tail=new.low >= column.quantiles[-2] or new.high <= column.quantiles[1],
        )

    def leaves_range(self) -> bool:
        """The more values there are to show training's shape, the fewer need be outside."""
        is_far = abs(self.shift) > np.log10(_ANY_FACTOR)
        if self.n_values < _ENOUGH_ROWS:
            is_remote = not self.known[0] - 1 <= self.median <= self.known[-1] + 1
            return self.strays == 1 and (
                is_remote or (is_far and self.n_values >= _ENOUGH_ROWS / 2)
            )
        if not self._shows_shape:
            return self.strays > 0.6
        return is_far or self.strays > (0.1 if self._is_decimal else 0.3)

    def is_by_known_factor(self) -> bool:
        """Drift often doubles a column, so a small factor must also carry it out of its bulk."""
        is_apart = not (self.is_tail or self.known[1] <= self.median <= self.known[-2])
        is_conversion = abs(abs(self.shift) - _CONVERSIONS).min() <= STEP + self.noise
        return self._shows_shape and (self._is_decimal or bool(is_conversion and is_apart))

    @property
    def _shows_shape(self) -> bool:
        return self.keeps_shape and self.n_values >= _ENOUGH_FOR_SHAPE

    @property
    def _is_decimal(self) -> bool:
        power = round(self.shift)
        return power != 0 and abs(self.shift - power) <= 2 * STEP + self.noise


def rescaled(column: Column, new: Numbers) -> Damage | None:
    """Values that leave training's range, or keep its shape at a factor that units have.

    Risky rows can be many times larger than the usual ones too. But training had some of them, so
    they stay in its range.
    """
    has_unit = column.role in (Role.NUMBER, Role.DURATION)
    if not (has_unit and column.magnitudes and column.quantiles and new.count > new.zeros):
        return None
    move = _Move.of(column, new)
    shift = move.shift
    if abs(shift) < np.log10(_LEAST_FACTOR) or (10**shift < 8 and _counts_on(column, new)):
        return None
    if continues(column, new) and not move.keeps_shape:
        return None
    if move.leaves_range():
        precedent = 0.0
    elif move.is_by_known_factor():
        precedent = _RISKY_SHARE
    else:
        return None
    factor = float(f"{10 ** abs(shift):.2g}")
    problem = (
        f"seems to be in other units: its values are about {factor:,.12g} times "
        f"{'larger' if shift > 0 else 'smaller'} than in training, where they ran from "
        f"{_span(column)}"
    )
    return Damage("units", problem, precedent)


def _counts_on(column: Column, new: Numbers) -> bool:
    """Whether these are later periods, with or without training's own before them."""
    if not _is_whole(column) or column.low is None or column.high is None:
        return False
    span = column.high - column.low
    evenly = column.low + span * np.array(QUANTILES)
    is_even = abs(np.array(column.quantiles) - evenly).max() <= 1 + span / 10
    is_longer = new.low == column.low and new.high > column.high and span <= _MOST_PERIODS
    return new.low - 1 == column.high or bool(is_even and is_longer)


def _is_whole(column: Column) -> bool:
    if not column.quantiles:
        return column.parsing.is_integer
    return all(float(each).is_integer() for each in column.quantiles)


def _span(column: Column) -> str:
    return f"{column.low:,.6g} to {column.high:,.6g}"
