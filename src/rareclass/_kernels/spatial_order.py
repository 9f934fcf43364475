"""Order rows as the leaves of a k-d tree, so that each run of them is compact."""

from functools import partial

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import Workers
from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.points import Points

_SAMPLED_PAIRS = 24
_TASK_ROWS = 16_384


def spatial_order(points: Points, run: int, workers: Workers) -> Integers:
    """Positions such that each aligned run of `run`, 2 * `run`, 4 * `run`, ... rows is a cell."""
    n_rows = len(points)
    order, keys = np.arange(n_rows), np.empty(n_rows)

    def split(half: int, last_half: int, start: int) -> None:
        cell = slice(start, start + 2 * half)
        spread = np.empty(points.width)
        _split(points.values, points.n_numeric, order[cell], keys[cell], half, last_half, spread)

    half = run << max(0, ((n_rows - 1) // run).bit_length() - 1)
    while half >= run:
        last_half = run if half < _TASK_ROWS else half
        list(workers.map(partial(split, half, last_half), range(0, n_rows, 2 * half)))
        half = last_half // 2
    return order


@compiled
def _split(
    values: Floats,
    n_numeric: int,
    order: Integers,
    keys: Floats,
    half: int,
    last_half: int,
    spread: Floats,
) -> None:
    while half >= last_half:
        for start in range(0, len(order) - half, 2 * half):
            stop = min(start + 2 * half, len(order))
            feature = _widest_feature(values, n_numeric, order, start, stop, spread)
            for i in range(start, stop):
                keys[i] = values[order[i], feature]
            _select(keys, order, start, stop - 1, start + half)
        half //= 2


@inlined
def _widest_feature(
    values: Floats, n_numeric: int, order: Integers, start: int, stop: int, spread: Floats
) -> int:
    for feature in range(len(spread)):
        spread[feature] = 0.0
    half = (stop - start) // 2
    for i in range(start, start + half, max(1, half // _SAMPLED_PAIRS)):
        one, other = order[i], order[i + half]
        for feature in range(len(spread)):
            gap = abs(values[one, feature] - values[other, feature])
            spread[feature] += gap if feature < n_numeric else min(gap, 1.0)
    widest = 0
    for feature in range(len(spread)):
        if spread[feature] > spread[widest]:
            widest = feature
    return widest


@inlined
def _select(keys: Floats, order: Integers, low: int, high: int, rank: int) -> None:
    """Quickselect on `keys[low : high + 1]`, with `order` moved along."""
    scramble = rank
    while low < high:
        scramble = (scramble * 1_103_515_245 + 12_345) & 0x7FFFFFFF
        pivot = keys[low + scramble % (high - low + 1)]
        below = _move_forward(keys, order, low, high, pivot, False)
        if rank < below:
            high = below - 1
        elif below > low:
            low = below
        else:  # the pivot is the smallest key: step over all its copies
            low = _move_forward(keys, order, low, high, pivot, True)
            if rank < low:
                return


@inlined
def _move_forward(
    keys: Floats, order: Integers, low: int, high: int, pivot: float, or_equal: bool
) -> int:
    # Swapping every time is quicker than a branch that cannot be predicted.
    for i in range(low, high + 1):
        key = keys[i]
        keys[i], keys[low] = keys[low], key
        order[i], order[low] = order[low], order[i]
        low += (key < pivot) | (or_equal & (key == pivot))
    return low
