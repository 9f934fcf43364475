"""Tests of whether the rare class changes over time, in its rate or in what marks it."""

import numpy as np
from scipy.stats import chi2, rankdata

from rareclass._core.arrays import Floats, Integers, Mask
from rareclass.evaluation.folds import Design

_RATE_LEVEL, _PATTERN_LEVEL = 0.01, 0.025
_MOST_PERIODS, _RARE_ROWS_A_PERIOD = 30, 5
_LEAST_RATE_SPREAD = 0.05  # as a share of the rate
_PATTERN_PERIODS = 6
_LEAST_CORRELATION = 0.1  # in a large table, less is significant but harmless
_PERMUTATIONS, _STRONGEST = 400, 3


def rate_moves(time: Integers, is_rare: Mask, design: Design) -> bool:
    """A chi-squared test that the rare class has one rate in all periods."""
    periods = _periods(time, min(_MOST_PERIODS, int(is_rare.sum()) // _RARE_ROWS_A_PERIOD))
    weights = np.ones(len(time)) if design.weights is None else design.weights
    rate, shares = (
        np.average(is_rare, weights=weights),
        np.bincount(periods, weights) / weights.sum(),
    )
    residuals = weights * (is_rare - rate)
    units = np.arange(len(time)) if design.groups is None else design.groups
    sums = np.bincount(
        np.unique(periods * (units.max() + 1) + units, return_inverse=True)[1], residuals
    )
    excess = np.sum(np.bincount(periods, residuals) ** 2 / np.maximum(shares, 1e-300))
    is_large = excess > (_LEAST_RATE_SPREAD * rate * weights.sum()) ** 2
    return bool(is_large and chi2.sf(excess / (sums @ sums), periods.max()) < _RATE_LEVEL)


def pattern_moves(X: Floats, time: Integers, is_rare: Mask, groups: Integers | None) -> bool:
    """Whether the rare rows move through time in some columns, relative to the other rows.

    A slow change shows here long before it clearly lowers a model's score.
    """
    periods, ranks = _periods(time, _PATTERN_PERIODS), rankdata(X, axis=0)
    for period in range(periods.max() + 1):
        own = periods == period
        ranks[own] -= ranks[own & ~is_rare if (own & ~is_rare).any() else own].mean(axis=0)
    rows = np.flatnonzero(is_rare)
    if groups is not None:  # one row stands for its copies
        rows = rows[np.unique(groups[rows], return_index=True)[1]]
    columns, moments = _unit_length(ranks[rows]), _unit_length(rankdata(time[rows]))
    shuffled = np.random.default_rng(0).permuted(np.tile(moments, (_PERMUTATIONS, 1)), axis=1)
    squares = np.sort((np.vstack([moments, shuffled]) @ columns) ** 2, axis=1)[:, -_STRONGEST:]
    p_value = np.mean(squares.sum(axis=1) >= squares[0].sum())
    return bool(p_value < _PATTERN_LEVEL and squares[0].max() > _LEAST_CORRELATION**2)


def _periods(time: Integers, most: int) -> Integers:
    """Up to so many, of about equal size. Equal times stay together."""
    starts = np.unique(np.sort(time)[len(time) * np.arange(1, max(most, 2)) // max(most, 2)])
    return np.unique(np.searchsorted(np.maximum(starts, 1), time, "right"), return_inverse=True)[1]


def _unit_length(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    return centred / (np.linalg.norm(centred, axis=0) + 1e-9)
