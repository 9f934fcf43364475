"""Columns that tell the class on their own, and those that tell it too well."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from math import log
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.inputs import Input
from rareclass._core.threads import Workers
from rareclass._core.wording import quoted
from rareclass._kernels.points import Points
from rareclass.diagnosis import rules
from rareclass.diagnosis.findings import Clue, Column, Verdict
from rareclass.diagnosis.rules import Rule
from rareclass.schema import CODED, MEASURED, Role, TypedTable

PATTERN_LEVEL = 0.01  # for the tests that only choose the advice
_FALSE_ALARMS = 1e-3  # the chance of any clue in a table of noise
_LEAK_F1, _SUSPECT_F1 = 0.9, 0.64
_SUSPECT_PRECISION = 0.95  # a leak may mark only a part of the class
_SUSPECT_OTHERS = 0.02  # the most of the other classes that a suspect rule may pick
_LEAST_EXPLAINED = 0.25  # of the information in the labels, once luck is allowed for
_WORTH_THREADS = 50_000  # rows


def find_clues(
    source: Input,
    table: TypedTable,
    described: list[Column],
    is_rare: np.ndarray,
    row_numbers: np.ndarray,
    n_jobs: int | None,
) -> list[Clue]:
    """The best rule of each column, and of the row order, where it beats luck. Strongest first."""
    candidates = [at for at, column in enumerate(described) if column.read_as != Role.IGNORED]
    needed = log(3 * (len(candidates) + 1) / _FALSE_ALARMS)  # about three kinds of rule each
    if table.is_sparse:
        candidates = np.intersect1d(candidates, _full_enough(source.values, is_rare)).tolist()
        source = Input(source.values.tocsc(), source.names)
        table = replace(table, numbers=table.numbers.tocsc())

    spell = _spelling(pd.Series(row_numbers))
    in_order = [rules.by_range(row_numbers.astype(float), is_rare, spell), rules.by_runs(is_rare)]
    with Workers(n_jobs if len(is_rare) >= _WORTH_THREADS else 1) as workers:
        by_column = workers.run(
            "Checking columns",
            lambda at: _strongest(_rules(source.column(at), table, at, is_rare)),
            candidates,
        )
    names = [described[at].name for at in candidates]
    best = [(None, _strongest(in_order)), *zip(names, by_column, strict=True)]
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


def leaning_axes(points: Points, is_rare: np.ndarray) -> list[int]:
    """Where the class runs high or low, which takes fewer rows to see than a rule does.

    The test is cautious about ties, so it is of no use on a sparse matrix.
    """
    from scipy.stats import ranksums  # slow to import, and most tables have a rule

    axes = [] if points.is_sparse else points.values.T[: points.n_numeric]
    p_values = [ranksums(values[is_rare], values[~is_rare]).pvalue for values in axes]
    return [axis for axis, p_value in enumerate(p_values) if p_value < PATTERN_LEVEL / len(axes)]


def _strongest(tried: Iterable[Rule]) -> Rule:
    return max(tried, key=lambda rule: rule.evidence)


def _verdict(rule: Rule, n_rare: int, n_rows: int) -> Verdict:
    f1 = 2 * rule.hits / (rule.picked + n_rare)
    if rule.evidence < _LEAST_EXPLAINED * rules.log_ways(n_rows, n_rare):
        return "related"
    if f1 >= _LEAK_F1:
        return "leak"
    is_narrow = rule.picked - rule.hits <= _SUSPECT_OTHERS * (n_rows - n_rare)
    is_sure = rule.hits >= _SUSPECT_PRECISION * rule.picked
    return "suspect" if is_narrow and (f1 >= _SUSPECT_F1 or is_sure) else "related"


def _full_enough(matrix: Any, is_rare: np.ndarray) -> np.ndarray:
    """A leak is stored in many rare rows, or else in nearly all rows. Other columns stay sparse."""
    n_rare, width = is_rare.sum(), matrix.shape[1]
    in_rare = np.bincount(matrix[is_rare].indices, minlength=width)
    in_others = np.bincount(matrix.indices, minlength=width) - in_rare
    return np.flatnonzero((in_rare > n_rare / 10) | (in_others > (len(is_rare) - n_rare) / 2))


def _rules(column: pd.Series, table: TypedTable, at: int, is_rare: np.ndarray) -> Iterator[Rule]:
    """`column` has the cells as they were given, for the rules to quote."""
    spell, role = _spelling(column), table.schema[at].role
    missing = table.codes[at] < 0 if role in CODED else column.isna().to_numpy()
    if role in MEASURED:
        missing = np.isnan(values := table.values(at))
    yield rules.by_missing(missing, is_rare)
    if role in CODED:
        yield rules.by_category(pd.Series(table.codes[at]).mask(missing), is_rare, spell)
    elif role is Role.TEXT:
        yield rules.by_category(column, is_rare, spell)
    elif role in MEASURED:
        yield (stretch := rules.by_range(values, is_rare, spell))
        if np.count_nonzero(np.diff(np.sort(values)) > 0) < len(values) / 2:  # they may be codes
            codes = rules.by_category(pd.Series(values), is_rare, spell)
            # "is 2 or more" reads better than "is anything but 0 or 1".
            is_same = (codes.picked, codes.hits) == (stretch.picked, stretch.hits)
            yield replace(stretch, evidence=codes.evidence) if is_same else codes
    elif role is Role.IDENTIFIER:
        if not table.schema[at].parsing.is_integer:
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
