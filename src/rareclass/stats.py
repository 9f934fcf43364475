"""Compare methods over many data sets.

`scores` is always a frame with a row for each data set and a column for each method, in which
higher is better. A missing score is a failure, and ranks last.
"""

from collections.abc import Hashable
from itertools import combinations
from math import comb, isqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from rareclass._core.errors import suggest

_DECIMALS = 12  # means of the same folds in another order must tie


class Friedman(NamedTuple):
    statistic: float
    p_value: float


def ranks(scores: pd.DataFrame) -> pd.DataFrame:
    """Each method's rank on each data set, from 1 for the best. Ties share their mean rank."""
    if len(scores) < 1 or scores.shape[1] < 2:
        raise ValueError(
            f"scores needs a data set and two methods, but its shape is {scores.shape}."
        )
    return scores.astype(float).round(_DECIMALS).rank(axis=1, ascending=False, na_option="bottom")


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Each method's rank, averaged over the data sets.

    >>> mean_ranks(pd.DataFrame({"a": [0.9, 0.8], "b": [0.7, 0.8]})).to_dict()
    {'a': 1.25, 'b': 1.75}
    """
    return ranks(scores).mean()


def friedman(scores: pd.DataFrame) -> Friedman:
    """Friedman's test that all methods rank alike, corrected for ties."""
    n_methods = scores.shape[1]
    # SciPy's own refuses two methods, and divides by zero when all scores tie.
    centred = ranks(scores).to_numpy() - (n_methods + 1) / 2
    if not centred.any():
        return Friedman(0.0, 1.0)
    statistic = (n_methods - 1) * np.sum(centred.sum(axis=0) ** 2) / np.sum(centred**2)
    return Friedman(float(statistic), float(stats.chi2.sf(statistic, n_methods - 1)))


def shaffer(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjust the p-values of all pairs of k methods by Shaffer's static procedure.

    Each sorted value is multiplied by the most hypotheses that can still be true once the smaller
    ones are rejected. The result is in the order given.

    >>> shaffer([0.04, 0.01, 0.5])
    array([0.04, 0.03, 0.5 ])
    """
    values = np.asarray(p_values, dtype=np.float64)
    n_methods = (1 + isqrt(1 + 8 * values.size)) // 2
    if values.ndim != 1 or comb(n_methods, 2) != values.size:
        raise ValueError(
            f"k methods give a flat list of k(k-1)/2 p-values, not shape {values.shape}."
        )
    if not ((values >= 0) & (values <= 1)).all():
        raise ValueError("p-values must lie from 0 to 1.")
    possible = _possible_true_counts(n_methods)
    multipliers = [(possible % (2 << left)).bit_length() - 1 for left in range(values.size, 0, -1)]
    order, adjusted = np.argsort(values, kind="stable"), np.empty_like(values)
    adjusted[order] = np.maximum.accumulate(values[order] * multipliers).clip(max=1)
    return adjusted


def _possible_true_counts(n_methods: int) -> int:
    """A bit for each number of equal pairs that some grouping into equal methods gives."""
    possible = [1]
    for size in range(1, n_methods + 1):
        possible.append(0)
        for group in range(1, size + 1):
            possible[size] |= possible[size - group] << comb(group, 2)
    return possible[-1]


def pairwise(scores: pd.DataFrame) -> pd.DataFrame:
    """For each pair: how far `method`'s mean rank leads `other`'s, and the test of that lead.

    `p_value` is two-sided, from the normal approximation, and `adjusted` is by `shaffer`.
    """
    means, (n_sets, n_methods) = mean_ranks(scores), scores.shape
    rows = [(one, other, means[other] - means[one]) for one, other in combinations(means.index, 2)]
    pairs = pd.DataFrame(rows, columns=["method", "other", "lead"])
    error = np.sqrt(n_methods * (n_methods + 1) / (6 * n_sets))
    p_values = 2 * stats.norm.sf(pairs["lead"].abs() / error)
    return pairs.assign(p_value=p_values, adjusted=shaffer(p_values))


def win_tie_loss(scores: pd.DataFrame, method: Hashable) -> pd.DataFrame:
    """Against each other method, on how many data sets `method` wins, ties and loses."""
    leads = ranks(scores).sub(_ranks_of(scores, method), axis=0).drop(columns=[method])
    outcomes = {"win": leads > 0, "tie": leads == 0, "loss": leads < 0}
    return pd.DataFrame({name: happened.sum() for name, happened in outcomes.items()})


def rank_correlations(scores: pd.DataFrame, method: Hashable, traits: pd.DataFrame) -> pd.DataFrame:
    """Pearson's r between `method`'s rank and each column of `traits`, with its p-value.

    `traits` has a row for each data set, such as its shares of minority types. Below 0, the method
    does better where the trait is greater.
    """
    own = _ranks_of(scores, method)
    tests = {name: stats.pearsonr(own, values) for name, values in traits.loc[own.index].items()}
    rows = [(test.statistic, test.pvalue) for test in tests.values()]
    return pd.DataFrame(rows, index=list(tests), columns=["correlation", "p_value"])


def _ranks_of(scores: pd.DataFrame, method: Hashable) -> pd.Series:
    if method not in scores.columns:
        hint = suggest(str(method), map(str, scores.columns))
        raise ValueError(f"scores has no method {method!r}. {hint}")
    return ranks(scores)[method]
