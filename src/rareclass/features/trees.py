"""The view for trees: numbers, gaps and categories as they are, and the parts of dates."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rareclass.features.calendar import calendar_part, repeating_parts
from rareclass.features.indicators import Indicators
from rareclass.features.needs import Needs
from rareclass.schema import MEASURED, TypedTable

_MOST_INDICATED = 16  # levels; trees do poorly on the indicators of more
_FAR = 1e4  # ranges from zero, where the single precision of most trees would blur a column
_UNSAFE_IN_NAME = re.compile(r'[\[\]{}":,<\s]')


class TreeFeatures:
    """The user's columns in their order, then parts of dates, then any indicators."""

    def __init__(self, table: TypedTable, needs: Needs) -> None:
        self._schema, self._needs = table.schema, needs
        low, high = (each.reduce(table.numbers) for each in (np.fmin, np.fmax))
        self._origin = np.where(abs(low) > _FAR * (high - low), low, 0)
        self._gap = np.nan_to_num(2 * low - high - 1 - self._origin)  # below every value
        self._parts = [] if needs.counts_columns else repeating_parts(table)
        sizes = {at: len(table.schema[at].levels) for at in table.codes}
        self._native = [at for at, size in sizes.items() if size <= needs.most_levels]
        most = 0 if needs.names_columns or needs.most_levels else _MOST_INDICATED
        self._indicated = [at for at, size in sizes.items() if size <= most]
        self._indicators = Indicators([table.levels(at) for at in self._indicated])
        self._kept = sorted({*table.schema.measured.tolist(), *sizes}.difference(self._indicated))
        if needs.names_columns:
            self._kept = list(range(table.shape[1]))
        #: The output's columns that hold bare codes, for `LevelRates` to replace.
        self.code_columns = [
            place for place, at in enumerate(self._kept) if at in sizes and at not in self._native
        ]

    def transform(self, table: TypedTable) -> Any:
        numbers = table.numbers - self._origin if self._origin.any() else table.numbers
        if not self._needs.takes_gaps and (gaps := np.isnan(numbers)).any():
            numbers = np.where(gaps, self._gap, numbers)
        is_named = bool(self._native) or (self._needs.names_columns and self._schema.is_frame)
        if not (is_named or table.codes or self._parts) and len(self._kept) == numbers.shape[1]:
            return numbers
        columns = [self._column(table, numbers, at) for at in self._kept]
        for at, part in self._parts:
            columns.append(np.nan_to_num(calendar_part(table.values(at), part), nan=-1))
        if self._indicated:
            codes = [table.levels(at) for at in self._indicated]
            columns += list(self._indicators.transform(codes, len(table)).toarray().T)
        if not is_named:
            return np.column_stack(columns).astype(np.float64, copy=False)
        frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
        return frame.set_axis(self.names(list(map(str, self._schema.names))), axis=1)

    def names(self, names: Sequence[str]) -> list[str]:
        levels = [self._schema[at].level_names for at in self._indicated]
        found = [names[at] for at in self._kept]
        found += [f"{names[at]} {part}" for at, part in self._parts]
        found += self._indicators.names([names[at] for at in self._indicated], levels)
        if self._needs.plain_names:
            found = [plain_name(name) for name in found]
        is_repeat = pd.Index(found).duplicated()
        return [name + f"_{at}" * int(is_repeat[at]) for at, name in enumerate(found)]

    def _column(self, table: TypedTable, numbers: np.ndarray, at: int) -> Any:
        column = self._schema[at]
        if at in self._native:
            return pd.Categorical.from_codes(table.levels(at), range(len(column.level_names)))
        if at in table.codes:
            return table.levels(at)
        if column.role not in MEASURED:  # it only holds the place of a column that is left out
            return np.zeros(len(table), np.int8)
        values = numbers[:, self._schema.measured.searchsorted(at)]
        # A setting may declare integers to be categories, which some libraries refuse as floats.
        is_code = self._needs.names_columns and column.parsing.is_integer and not (values % 1).any()
        return values.astype(np.int64) if is_code else values


def plain_name(name: str) -> str:
    """A name that LightGBM and XGBoost take."""
    return _UNSAFE_IN_NAME.sub("_", name)
