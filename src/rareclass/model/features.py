"""From a table's values and terms to what the members read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareclass._core.arrays import Bytes, Floats, Integers
from rareclass.model.levels import Levels
from rareclass.trees.bins import Bins

OPERATIONS = {"-": np.subtract, "+": np.add, "*": np.multiply, "/": np.divide}
_LARGEST = 1e100


@dataclass(frozen=True)
class Inputs:
    bins: Bytes  # (n_features, n_rows): the numbers, then the features of the categories
    codes: list[Integers]  # for each category

    def take(self, rows: Integers) -> Inputs:
        return Inputs(self.bins.take(rows, axis=1), [each[rows] for each in self.codes])


@dataclass(frozen=True)
class Formula:
    """The difference, sum, product or ratio of two sources."""

    first: int
    operation: str
    second: int

    def of(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            result = OPERATIONS[self.operation](values[self.first], values[self.second])
        return result.clip(-_LARGEST, _LARGEST)


@dataclass(frozen=True, eq=False)
class TextScore:
    """The log odds that a logistic regression gives to the terms of one column."""

    coefficients: Floats
    intercept: float

    def of(self, terms: Any) -> Floats:
        return terms @ self.coefficients + self.intercept


@dataclass(frozen=True, eq=False)
class Features:
    """In order: plain numbers, formulas, scores of text, and one or two for each category."""

    plain: Integers  # the sources that are used as they are
    formulas: list[Formula]
    text_scores: list[TextScore]
    bins: Bins
    categories: list[Levels]
    level_bins: list[Bytes]  # for each category, of shape (1 or 2, n_levels)

    def of(self, values: Floats, terms: list[Any]) -> Inputs:
        scores = [each.of(matrix) for each, matrix in zip(self.text_scores, terms, strict=True)]
        numbers = stack_numbers(values, self.plain, self.formulas, scores)
        codes = [each.codes(values) for each in self.categories]
        encoded = [bins.take(own, axis=1) for bins, own in zip(self.level_bins, codes, strict=True)]
        return Inputs(np.concatenate([self.bins.of(numbers), *encoded]), codes)


def stack_numbers(
    values: Floats, plain: Integers, formulas: list[Formula], text_scores: list[Floats]
) -> Floats:
    return np.vstack([values[plain], *(each.of(values) for each in formulas), *text_scores])
