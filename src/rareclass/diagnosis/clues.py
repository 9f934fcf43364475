"""Columns that tell the class on their own, and those that tell it too well."""

from collections.abc import Callable, Iterator
from math import log
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from rareclass._features import columns
from rareclass._features.columns import MEASURED, Kind
from rareclass._features.inputs import Input
from rareclass._kernels.points import Points
from rareclass._progress import progress
from rareclass.diagnosis import rules
from rareclass.diagnosis.facts import Clue, Column, Verdict, quoted
from rareclass.diagnosis.rules import Rule

PATTERN_LEVEL = 0.01  # for the tests that only choose the advice
_FALSE_ALARMS = 1e-3  # the chance of any clue in a table of noise
_LEAK_F1, _SUSPECT_F1 = 0.9, 0.64
_SUSPECT_OTHERS = 0.02  # the most of the other classes that a suspect rule may pick
_LEAST_EXPLAINED = 0.25  # of the information in the labels, once luck is allowed for


def find_clues(
    table: Input, described: list[Column], is_rare: np.ndarray, row_numbers: np.ndarray
) -> list[Clue]:
    """The best rule of each column, and of the row order, where it beats luck. Strongest first."""
    kinds = [Kind(column.read_as) for column in described]
    candidates = [at for at, kind in enumerate(kinds) if kind is not Kind.IGNORED]
    needed = log(3 * (len(candidates) + 1) / _FALSE_ALARMS)  # about three kinds of rule each
    if sparse.issparse(table.values):
        candidates = np.intersect1d(candidates, _full_enough(table.values, is_rare)).tolist()
        table = Input(table.values.tocsc(), table.names)

    spell = _spelling(pd.Series(row_numbers))
    in_order = [rules.by_range(row_numbers.astype(float), is_rare, spell), rules.by_runs(is_rare)]
    found: list[tuple[Any, list[Rule]]] = [(None, in_order)]
    with progress("Checking columns", len(candidates)) as advance:
        for at in candidates:
            found.append((described[at].name, list(_rules(table.column(at), kinds[at], is_rare))))
            advance(1)
    best = [(name, max(tried, key=lambda rule: rule.evidence)) for name, tried in found]
    best.sort(key=lambda pair: -pair[1].evidence)
    n_rare, n_rows = int(is_rare.sum()), len(is_rare)
    return [
        Clue(
            name,
            _verdict(rule, n_rare, n_rows),
            rule.text,
            rule.picked,
            rule.hits,
            rule.is_grouping,
        )
        for name, rule in best
        if rule.evidence > needed
    ]


def some_column_leans(points: Points, is_rare: np.ndarray) -> bool:
    """Whether the class runs high or low in some column, which takes fewer rows to see than a rule.

    This is the rank-sum test. It is cautious about ties, so it is of no use on a sparse matrix.
    """
    numbers = [] if points.is_sparse else points.values.T[: points.n_numeric]
    tests = (stats.ranksums(column[is_rare], column[~is_rare]) for column in numbers)
    return any(test.pvalue < PATTERN_LEVEL / len(numbers) for test in tests)


def _verdict(rule: Rule, n_rare: int, n_rows: int) -> Verdict:
    f1 = 2 * rule.hits / (rule.picked + n_rare)
    if rule.evidence < _LEAST_EXPLAINED * rules.log_ways(n_rows, n_rare):
        return "related"
    if f1 >= _LEAK_F1:
        return "leak"
    is_narrow = rule.picked - rule.hits <= _SUSPECT_OTHERS * (n_rows - n_rare)
    return "suspect" if f1 >= _SUSPECT_F1 and is_narrow else "related"


def _full_enough(matrix: Any, is_rare: np.ndarray) -> np.ndarray:
    """A leak is stored in many rare rows, or else in nearly all rows. Other columns stay sparse."""
    n_rare, width = is_rare.sum(), matrix.shape[1]
    in_rare = np.bincount(matrix[is_rare].indices, minlength=width)
    in_others = np.bincount(matrix.indices, minlength=width) - in_rare
    return np.flatnonzero((in_rare > n_rare / 10) | (in_others > (len(is_rare) - n_rare) / 2))


def _rules(column: pd.Series, kind: Kind, is_rare: np.ndarray) -> Iterator[Rule]:
    spell = _spelling(column)
    missing = column.isna().to_numpy()
    yield rules.by_missing(missing, is_rare)
    if kind in (Kind.CATEGORY, Kind.FREE_TEXT):
        yield rules.by_category(column, is_rare, spell)
    elif kind in MEASURED:
        origin = columns.integer_origin(column) if kind is Kind.INTEGER else 0
        values = columns.as_floats(column, kind, origin)
        yield rules.by_range(values, is_rare, spell)
        if np.count_nonzero(np.diff(np.sort(values)) > 0) < len(values) / 2:  # they may be codes
            yield rules.by_category(pd.Series(values), is_rare, spell)
    elif kind is Kind.IDENTIFIER:
        if columns.stored_kind(column) is not Kind.INTEGER:
            column = column.astype(object).astype("string[pyarrow]")
            shapes = column.str.replace(r"\d", "#", regex=True)
            yield rules.by_category(shapes, is_rare, _spelling(shapes), "looks like")
        ranks = pd.factorize(column, sort=True)[0]
        yield rules.by_range(np.where(missing, np.nan, ranks), is_rare, spell)


def _spelling(column: pd.Series) -> Callable[[int], str]:
    def spell(row: int) -> str:
        value = column.iloc[row]
        if pd.isna(value):
            return "missing"
        if isinstance(value, str):
            return quoted(value)
        if isinstance(value, float | np.floating):
            return f"{float(str(value)):.10g}"  # through text, or a float32 would gain digits
        return str(value).removesuffix(" 00:00:00")

    return spell
