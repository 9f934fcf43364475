"""Search pairs of columns for what the pilot model missed.

Trees need many splits to follow a ratio, or to single out a pair of levels. Each candidate gets a
score test on the pilot's out-of-fold residuals, with a bar that chance seldom passes.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from rareclass._core.arrays import Floats
from rareclass.model.features import OPERATIONS, Formula
from rareclass.model.levels import FEW_LEVELS, LARGEST_CROSSED
from rareclass.model.task import Sample

_MOST_FOUND = 4  # of each kind
_MOST_NUMBERS, _MOST_CROSSED = 8, 10  # the columns that matter most to the pilot
_LEAST_CHI_SQUARE, _LEAST_Z = 17, 5
_LEAST_DISTINCT = 10  # values, for arithmetic to make sense
_ROWS_A_LEVEL = 5
_MOST_LEVELS = 40_000  # of a pair. The members' samples would have too few rows for each.


@dataclass(frozen=True)
class Residuals:
    gradients: Floats
    hessians: Floats

    @classmethod
    def of(cls, sample: Sample, log_odds: Floats) -> Residuals:
        """They are centred, so that an error in the overall rate is no finding."""
        expected = expit(log_odds[sample.rows])
        gradients = sample.weights * (sample.labels - expected)
        hessians = sample.weights * expected * (1 - expected) + 1e-12
        return cls(gradients - hessians * gradients.sum() / hessians.sum(), hessians)

    def best_split(self, values: Floats) -> float:
        """The largest chi-square of a threshold on these values."""
        order = values.argsort()
        gradients, hessians = self.gradients[order].cumsum(), self.hessians[order].cumsum()
        variances = hessians * (1 - hessians / hessians[-1]) + 3  # one surprising row is no finding
        ordered = values[order]
        return float((gradients**2 / variances)[:-1][ordered[1:] > ordered[:-1]].max(initial=0))

    def agreement(self, codes: np.ndarray) -> float:
        """The z-score of the products of residuals between rows of the same level."""
        squared = self.gradients**2
        sums, squares, fourths, hessians = (
            np.bincount(codes, each)
            for each in (self.gradients, squared, squared * squared, self.hessians)
        )
        variance = 2 * ((squares**2 - fourths) / (hessians + 2) ** 2).sum()
        return float(((sums**2 - squares) / (hessians + 2)).sum() / np.sqrt(abs(variance) + 1e-9))


def find_formulas(values: Floats, numbers: list[int], residuals: Residuals) -> list[Formula]:
    """`numbers` are sources, the most important first. A formula must beat both of its parts."""
    varied = [
        at for at in numbers[: 4 * _MOST_NUMBERS] if _n_distinct(values[at]) > _LEAST_DISTINCT
    ]
    alone = {at: residuals.best_split(values[at]) for at in varied[:_MOST_NUMBERS]}
    found = []
    for first, second in combinations(alone, 2):
        formulas = [Formula(first, operation, second) for operation in OPERATIONS]
        scores = [residuals.best_split(each.of(values)) for each in formulas]
        gain = max(scores) - max(alone[first], alone[second])
        if max(scores) > _LEAST_CHI_SQUARE and gain > _LEAST_CHI_SQUARE / 2:
            found.append((gain, formulas[np.argmax(scores)]))
    return [formula for _, formula in sorted(found, key=lambda each: -each[0])[:_MOST_FOUND]]


def find_categories(
    values: Floats, ranked: list[int], numbers: list[int], residuals: Residuals
) -> list[list[int]]:
    """The sources of further categories: pairs of columns, and integers that act as codes."""
    discrete = [at for at in ranked[: 4 * _MOST_CROSSED] if _is_discrete(values[at])]
    codes = {
        at: pd.factorize(values[at], use_na_sentinel=False)[0] for at in discrete[:_MOST_CROSSED]
    }
    alone = {at: residuals.agreement(own) for at, own in codes.items()}
    found = [(alone[at], [at]) for at in codes if at in numbers and codes[at].max() > FEW_LEVELS]
    for first, second in combinations(codes, 2):
        crossed = pd.factorize(codes[first] * (codes[second].max() + 1) + codes[second])[0]
        if crossed.max() > _MOST_LEVELS:
            continue
        if (score := residuals.agreement(crossed)) > max(alone[first], alone[second]) + 1:
            found.append((score, [first, second]))
    found.sort(key=lambda each: -each[0])
    return [sources for score, sources in found[:_MOST_FOUND] if score > _LEAST_Z]


def _n_distinct(values: Floats) -> int:
    return len(pd.unique(values))


def _is_discrete(values: Floats) -> bool:
    present = values[~np.isnan(values)]
    are_integers = (present == np.rint(present)).all() and (abs(present) <= LARGEST_CROSSED).all()
    return bool(are_integers) and _n_distinct(values) * _ROWS_A_LEVEL < len(values)
