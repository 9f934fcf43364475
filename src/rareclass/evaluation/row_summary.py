"""Counts that describe new rows. They add up, so a file can be summarised batch by batch."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass.schema import Column, Schema, TypedTable
from rareclass.schema.describing import count_blank

STEP = 0.025  # between the sizes at which values are counted, in powers of ten
_STEPS = np.arange(-400, 401) * STEP


@dataclass(frozen=True, eq=False)
class Numbers:
    """A measured column's values, without its gaps."""

    count: int
    low: float
    high: float
    zeros: int
    #: Values other than zero that are larger than any in training, or smaller. Signs are ignored.
    strays: int
    below: Integers  # values under each of the training quantiles
    up_to: Integers  # values under it or at it
    sizes: Integers  # values other than zero, up to each of `_size_limits`

    @classmethod
    def of(cls, column: Column, values: Floats) -> Self:
        ordered = np.sort(values)
        ordered = ordered[: ordered.searchsorted(np.nan)]  # Gaps sort last.

        def within(size: Floats | float) -> Integers:
            return np.asarray(ordered.searchsorted(size, "right") - ordered.searchsorted(-size))

        zeros, strays = int(within(0.0)), 0
        if column.low is not None and column.high is not None:
            strays = len(ordered) - int(within(max(-column.low, column.high)))
        if column.magnitudes:
            strays += int(within(np.nextafter(column.magnitudes[0], 0))) - zeros
        low, high = ordered[[0, -1]].tolist() if len(ordered) else (np.inf, -np.inf)
        below, up_to = (ordered.searchsorted(column.quantiles, side) for side in ("left", "right"))
        sizes = within(10 ** _size_limits(column)) - zeros
        return cls(len(ordered), low, high, zeros, strays, below, up_to, sizes)

    def __add__(self, other: Numbers) -> Numbers:
        return Numbers(
            self.count + other.count,
            min(self.low, other.low),
            max(self.high, other.high),
            self.zeros + other.zeros,
            self.strays + other.strays,
            self.below + other.below,
            self.up_to + other.up_to,
            self.sizes + other.sizes,
        )

    def log_magnitudes(self, column: Column, shares: Floats) -> Floats:
        """Quantiles of the absolute values other than zero, in powers of ten, to one `STEP`."""
        places = self.sizes.searchsorted(shares * (self.count - self.zeros))
        return _size_limits(column).take(places, mode="clip") - STEP / 2


def _size_limits(column: Column) -> Floats:
    """Powers of ten around the training median, which lies midway between two of them."""
    middle = np.log10(np.median(column.magnitudes)) if column.magnitudes else 0.0
    return np.minimum(middle + _STEPS + STEP / 2, np.log10(np.finfo(float).max) - 1)


@dataclass(frozen=True, eq=False)
class RowSummary:
    """What the checks need to know of some rows. `a + b` summarises the rows of both."""

    n_rows: int
    # Each of these is by position in the schema.
    gaps: dict[int, int]
    numbers: dict[int, Numbers]
    levels: dict[int, Integers]  # rows of each of the schema's levels, and then of unseen ones

    @classmethod
    def of(cls, schema: Schema, table: TypedTable) -> Self:
        """`table` must have been converted by `schema`. Sparse numbers are not summarised."""
        measured = [] if table.is_sparse else schema.measured.tolist()
        numbers = {
            at: Numbers.of(schema[at], table.numbers[:, place])
            for place, at in enumerate(measured)
            if schema[at].low is not None
        }
        levels = {
            at: np.bincount(codes + 1, minlength=len(schema[at].levels) + 2)[1:]
            for at, codes in table.codes.items()
        }
        gaps = {at: len(table) - each.count for at, each in numbers.items()}
        gaps |= {at: len(table) - int(counts.sum()) for at, counts in levels.items()}
        gaps |= {at: count_blank(texts) for at, texts in table.texts.items()}
        return cls(len(table), gaps, numbers, levels)

    def __add__(self, other: RowSummary) -> RowSummary:
        return RowSummary(
            self.n_rows + other.n_rows,
            {at: own + other.gaps[at] for at, own in self.gaps.items()},
            {at: own + other.numbers[at] for at, own in self.numbers.items()},
            {at: own + other.levels[at] for at, own in self.levels.items()},
        )
