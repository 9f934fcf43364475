"""The best simple rule on one column for picking out a class.

A column is cut into cells, and a rule picks some of them. It earns credit only for what it tells
beyond the luckiest of all the rules like it, so many categories or few rare rows earn nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import lgamma, log

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass._core.inputs import factorize

_MOST_NAMED = 3
_MOST_CODES = 10  # values that mean the class; more are likely to be people or places


@dataclass(frozen=True)
class Rule:
    text: str  # finishes the sentence "The column ..."
    picked: int  # rows that meet the rule
    hits: int  # those of them that are in the class
    evidence: float  # minus the log of a bound on the chance of so good a rule by luck
    rows: Callable[[], np.ndarray]  # a mask of those that are picked
    is_grouping: bool = False  # it only says that related rows share their class


def log_ways(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)


def by_missing(missing: np.ndarray, is_rare: np.ndarray) -> Rule:
    sizes, hits = _tally(missing.astype(np.int64), is_rare, 2)
    mask = np.arange(2) == np.argmax(hits / np.maximum(sizes, 1))
    return Rule(
        "is missing" if mask[1] else "has a value",
        *_judge(sizes, hits, mask, log(2)),
        lambda: missing == mask[1],
    )


def by_category(
    column: pd.Series, is_rare: np.ndarray, spell: Callable[[int], str], verb: str = "is"
) -> Rule:
    """Any set of the column's values. `spell` gives the value in a row as text."""
    codes = factorize(column)[0]
    cells = codes - codes.min()  # missing is -1
    sizes, hits = _tally(cells, is_rare, 0)
    mask = _best_cells(sizes, hits, lambda gains: gains > 0)
    n_picked, n_cells = int(mask.sum()), len(mask)
    inverted = n_picked > max(_MOST_NAMED, n_cells - n_picked)
    named = np.flatnonzero(mask != inverted)
    commonest = named[np.argsort(-sizes[named], kind="stable")[:_MOST_NAMED]]
    values = [spell(int(np.argmax(cells == cell))) for cell in commonest]
    if len(named) > _MOST_NAMED:
        values.append(f"one of {len(named) - _MOST_NAMED:,} more")
    text = f"{verb} {'anything but ' * inverted}{' or '.join(values)}"
    log_tried = log_ways(n_cells, n_picked) + log(n_cells)
    judged = _judge(sizes, hits, mask, log_tried)
    return Rule(text, *judged, lambda: mask[cells], is_grouping=len(named) > _MOST_CODES)


def by_range(values: Floats, is_rare: np.ndarray, spell: Callable[[int], str]) -> Rule:
    """One range of values, or both ends, with or without the missing ones."""
    missing = np.isnan(values)
    rare_rows = np.flatnonzero(is_rare & ~missing)
    marks, first, counts = np.unique(values[rare_rows], return_index=True, return_counts=True)
    ascending = np.sort(values[~missing])
    # Odd cells are the values that rare rows have, even cells lie between, and the last is missing.
    cuts = np.column_stack([ascending.searchsorted(marks, side) for side in ("left", "right")])
    sizes = np.diff([0, *cuts.ravel().tolist(), len(ascending), len(values)])
    hits = np.zeros_like(sizes)
    hits[1:-1:2], hits[-1] = counts, np.sum(is_rare & missing)
    mask = _best_cells(sizes, hits, _one_stretch)

    parts = []
    filled = np.flatnonzero(sizes[:-1])
    for start, stop in np.flatnonzero(np.diff(mask[filled], prepend=0, append=0)).reshape(-1, 2):
        stretch = filled[start:stop]
        if len(own := stretch[stretch % 2 == 1] // 2):
            low, high = rare_rows[first[own[[0, -1]]]].tolist()
            parts.append(_between(low, high, start == 0, stop == len(filled), spell))
    text = f"is {', or '.join(parts + ['missing'] * int(mask[-1]))}"
    n_starts = 1 + np.count_nonzero(np.diff(ascending))
    n_rules = 4 * n_starts * min(n_starts, sizes[mask].sum())

    def picked() -> np.ndarray:
        cells = marks.searchsorted(values, "left") + marks.searchsorted(values, "right")
        return mask[np.where(missing, -1, cells)]

    return Rule(text, *_judge(sizes, hits, mask, log(n_rules)), picked)


def by_runs(is_rare: np.ndarray) -> Rule:
    """Guess the class of the row before."""
    before = np.append(0, is_rare[:-1])
    sizes, hits = _tally(before, is_rare, 2)
    text = "comes next after that of a row in the class"
    return Rule(
        text,
        *_judge(sizes, hits, np.array([False, True]), 0),
        lambda: before == 1,
        is_grouping=True,
    )


def _between(
    low: int, high: int, is_first: bool, is_last: bool, spell: Callable[[int], str]
) -> str:
    if low == high:
        return spell(low)
    if is_first:
        return f"up to {spell(high)}"
    return f"{spell(low)} or more" if is_last else f"{spell(low)} to {spell(high)}"


def _tally(cells: Integers, is_rare: np.ndarray, least: int) -> tuple[Integers, Integers]:
    sizes = np.bincount(cells, minlength=least)
    return sizes, np.bincount(cells[is_rare], minlength=len(sizes))


def _best_cells(
    sizes: Integers, hits: Integers, choose: Callable[[Floats], np.ndarray]
) -> np.ndarray:
    """The choice of cells with the highest F1, by Dinkelbach's method for ratios."""
    best, price = sizes > 0, 0.0
    while True:
        mask = choose(hits - price * sizes)
        half_f1 = hits[mask].sum() / (sizes[mask].sum() + hits.sum())
        if half_f1 <= price:
            return best
        best, price = mask, half_f1


def _one_stretch(gains: Floats) -> np.ndarray:
    """The stretch of cells with the largest sum, or all but the one with the smallest."""
    inside, outside = _largest_stretch(gains[:-1]), ~_largest_stretch(-gains[:-1])
    return np.append(max(inside, outside, key=lambda mask: gains[:-1][mask].sum()), gains[-1] > 0)


def _largest_stretch(gains: Floats) -> np.ndarray:
    sums = np.append(0, gains.cumsum())
    stop = np.argmax(sums - np.minimum.accumulate(sums))
    mask = np.zeros(len(gains), bool)
    mask[sums[: stop + 1].argmin() : stop] = True
    return mask


def _judge(
    sizes: Integers, hits: Integers, mask: np.ndarray, log_tried: float
) -> tuple[int, int, float]:
    """The rows picked, the hits among them, and the evidence."""
    n_rows, n_rare = int(sizes.sum()), int(hits.sum())
    picked, found = int(sizes[mask].sum()), int(hits[mask].sum())
    if found * n_rows <= picked * n_rare:
        return picked, found, 0.0
    # The hypergeometric tail, bounded by its first term times the number of terms.
    ways = log_ways(picked, found) + log_ways(n_rows - picked, n_rare - found)
    log_tail = ways - log_ways(n_rows, n_rare) + log(min(picked, n_rare) - found + 1)
    return picked, found, -log_tail - log_tried
