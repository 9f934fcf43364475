"""The view for linear models, and for any classifier that needs numbers on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass.features import scaling
from rareclass.features.calendar import calendar_part, repeating_parts
from rareclass.features.indicators import Indicators
from rareclass.features.needs import Needs
from rareclass.schema import TypedTable

_SAMPLED_ROWS = 10_000
_SPREADS_TO_FENCE = 3
_MOST_DENSE = 64  # indicators
_MOST_DENSE_LEVELS = 32  # in one column, for a classifier that takes no sparse matrix


@dataclass(frozen=True)
class Fences:
    """Where each column's wild values begin. Those are drawn in, but keep their order."""

    low: Floats
    high: Floats
    spread: Floats

    @classmethod
    def learn(cls, numbers: Floats) -> Fences:
        """From the 10th and 90th percentiles of the distinct values, so that it does not matter
        how often a code such as 9999999 is used."""
        low, high = np.zeros((2, numbers.shape[1]))
        for at, column in enumerate(numbers[:: len(numbers) // _SAMPLED_ROWS + 1].T):
            if len(values := np.unique(column[~np.isnan(column)])) > 2:
                n_outside = max(1, len(values) // 10)
                low[at], high[at] = values[n_outside], values[-1 - n_outside]
                high[at] += (low[at] == high[at]) * np.diff(values).min()
        spread = np.where(low < high, high - low, np.inf)
        return cls(low - _SPREADS_TO_FENCE * spread, high + _SPREADS_TO_FENCE * spread, spread)

    def take(self, columns: np.ndarray) -> Fences:
        return Fences(self.low[columns], self.high[columns], self.spread[columns])

    def tame(self, numbers: Floats) -> Floats:
        tamed = numbers.clip(self.low, self.high)
        rows, axes = np.nonzero((numbers < self.low) | (numbers > self.high))
        excess = (numbers[rows, axes] - tamed[rows, axes]) / self.spread[axes]
        tamed[rows, axes] += np.sign(excess) * np.log1p(np.log1p(abs(excess))) * self.spread[axes]
        return tamed


class LinearFeatures:
    """Robustly standardised numbers, then indicators of gaps, of parts of dates, and of levels."""

    def __init__(self, table: TypedTable, needs: Needs) -> None:
        self._schema, self._fences = table.schema, Fences.learn(table.numbers)
        self._gaps = np.flatnonzero(np.isnan(table.numbers).any(axis=0))
        self._medians = scaling.medians(table.numbers)
        self._scaling = scaling.Scaling.learn(self._tamed(table), standardize=True)
        self._parts = [each for each in repeating_parts(table) if each[1] != "day"]
        most = np.inf if needs.takes_sparse else _MOST_DENSE_LEVELS
        self._narrow = [at for at in table.codes if len(table.schema[at].levels) <= most]
        self._wide = [at for at in table.codes if at not in self._narrow]
        self._indicators = Indicators(self._codes(table))
        self._is_sparse = needs.takes_sparse and self._indicators.width > _MOST_DENSE
        #: The output's columns that hold bare codes, for `LevelRates` to replace.
        self.code_columns = (len(self._scaling.scale) + np.arange(len(self._wide))).tolist()

    def transform(self, table: TypedTable) -> Any:
        numbers = np.empty((len(table), len(self._scaling.scale)))
        self._scaling.apply_dense(self._tamed(table), np.arange(len(table)), numbers)
        others = [*map(table.levels, self._wide), *np.isnan(table.numbers[:, self._gaps]).T]
        numbers = np.column_stack([numbers, *others]) if others else numbers
        if not self._indicators.width:
            return numbers
        indicators = partial(self._indicators.transform, self._codes(table), len(table))
        if self._is_sparse:
            return indicators(before=[numbers])
        return np.hstack([numbers, indicators().toarray()])

    def names(self, names: Sequence[str]) -> list[str]:
        measured = self._schema.measured
        coded = [f"{names[at]} {part}" for at, part in self._parts]
        levels: list[Sequence[object]] = [["missing", *range(32)]] * len(coded)
        levels += [self._schema[at].level_names for at in self._narrow]
        return [
            *(names[at] for at in [*measured[self._scaling.varies], *self._wide]),
            *(f"{names[at]}=missing" for at in measured[self._gaps]),
            *self._indicators.names([*coded, *(names[at] for at in self._narrow)], levels),
        ]

    def _tamed(self, table: TypedTable) -> Floats:
        tamed = self._fences.tame(table.numbers)
        np.copyto(tamed, self._medians, where=np.isnan(tamed))
        tamed.flags.writeable = False  # or kernels would be compiled for both kinds
        return tamed

    def _codes(self, table: TypedTable) -> list[Integers]:
        parts = [calendar_part(table.values(at), part) + 1 for at, part in self._parts]
        codes = [np.nan_to_num(each).astype(np.int64) for each in parts]
        return [*codes, *map(table.levels, self._narrow)]
