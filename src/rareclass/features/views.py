"""The choice among views of a typed table, and the simplest of them."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from rareclass.features import scaling
from rareclass.features.distances import INDICATOR, Distances, with_short_indices
from rareclass.features.encoded import Encoded
from rareclass.features.indicators import Indicators
from rareclass.features.linear import Fences, LinearFeatures
from rareclass.features.needs import Needs
from rareclass.features.trees import TreeFeatures, plain_name
from rareclass.schema import Role, TypedTable

_MOST_LEVELS = 256  # of one column, in a dense matrix
_MEDIAN_ROWS = 50_000
_FLATTENED = 10  # times the standard deviation that a column has without its wild values


class View(Protocol):
    """Fitted on training rows, and without their labels."""

    code_columns: list[int]

    def transform(self, table: TypedTable) -> Any: ...

    def names(self, names: Sequence[str]) -> list[str]:
        """The output's columns, given the names of the table's."""


def fit_view(table: TypedTable, needs: Needs) -> View:
    if needs.view == "plain":
        return PlainFeatures(table, needs)
    if needs.view == "distances" or table.is_sparse:
        return DistanceFeatures(table)
    return (TreeFeatures if needs.view == "trees" else LinearFeatures)(table, needs)


class DistanceFeatures:
    """A matrix whose Euclidean distances are those that the samplers use."""

    def __init__(
        self, table: TypedTable, standardize: bool = True, max_levels: int | None = None
    ) -> None:
        self.distances = Distances(table, standardize)
        self.code_columns: list[int] = []
        encoded = Encoded(self.distances, table)
        limits = (_MOST_LEVELS, None) if max_levels is None else (None, max_levels)
        self._indicators = None if encoded.is_sparse else Indicators(encoded.codes, *limits)

    def transform(self, table: TypedTable) -> Any:
        encoded = Encoded(self.distances, table)
        points = encoded.points()
        if self._indicators is None or not encoded.codes:
            return self.distances.matrix(points)
        indicators = INDICATOR * self._indicators.transform(encoded.codes, len(table))
        return np.hstack([points.values[:, : points.n_numeric], indicators.toarray()])

    def names(self, names: Sequence[str]) -> list[str]:
        levels = [self.distances.schema[at].level_names for at in self.distances.levels]
        indicators = self._indicators or Indicators([np.arange(len(each)) for each in levels])
        coded = indicators.names([names[at] for at in self.distances.levels], levels)
        return [*(names[at] for at in self.distances.measured), *coded]


class PlainFeatures:
    """A table of numbers as it is. Only gaps that the classifier cannot take are filled in."""

    def __init__(self, table: TypedTable, needs: Needs) -> None:
        self._schema = table.schema
        step = len(table) // _MEDIAN_ROWS + 1
        self._medians = None if needs.takes_gaps else scaling.medians(table.numbers[::step])
        self.code_columns: list[int] = []

    @staticmethod
    def suits(table: TypedTable, needs: Needs) -> bool:
        """Whether the classifier would lose nothing by taking this table as it is."""
        schema = table.schema
        others = set(Role) - {Role.NUMBER, Role.CONSTANT}
        if schema.having(*others) or (scaling.has_missing(table.numbers) and not needs.takes_gaps):
            return False
        if needs.plain_names and any(plain_name(str(name)) != str(name) for name in schema.names):
            return False
        if needs.view != "linear" or table.is_sparse:
            return True
        fences = Fences.learn(table.numbers)
        low, high = np.fmin.reduce(table.numbers), np.fmax.reduce(table.numbers)
        has_wild = (low < fences.low) | (high > fences.high)
        numbers = table.numbers[:, has_wild]
        tamed = fences.take(has_wild).tame(numbers)
        return not (numbers.std(axis=0) > _FLATTENED * tamed.std(axis=0)).any()

    def transform(self, table: TypedTable) -> Any:
        numbers, schema = table.numbers, self._schema
        if self._medians is not None and scaling.has_missing(numbers):
            numbers = scaling.filled(numbers, self._medians)
        if sparse.issparse(numbers):
            return with_short_indices(numbers)
        if constant := schema.having(Role.CONSTANT):
            places = np.array(constant) - np.arange(len(constant))
            numbers = np.insert(numbers, places, [schema[at].low or 0 for at in constant], axis=1)
        return (
            pd.DataFrame(numbers, columns=schema.names, copy=False) if schema.is_frame else numbers
        )

    def names(self, names: Sequence[str]) -> list[str]:
        return list(names)
