"""Columns that tell the class on their own, and those that tell it too well."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from math import log
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.inputs import Input
from rareclass._core.labels import Labels
from rareclass._core.phrases import percent, quoted
from rareclass._core.threads import Workers
from rareclass._kernels.points import Points
from rareclass.diagnosis import rules
from rareclass.diagnosis.findings import Clue, Verdict
from rareclass.diagnosis.rules import Rule
from rareclass.schema import CODED, MEASURED, Role, TypedTable

PATTERN_LEVEL = 0.01  # for the tests that only choose the advice
_FALSE_ALARMS = 1e-3  # the chance of any clue in a table of noise
_LEAK_F1, _SUSPECT_F1 = 0.9, 0.64
_SUSPECT_PRECISION = 0.95  # a leak may mark only a part of the class
_SUSPECT_OTHERS = 0.02  # the most of the other classes that a suspect rule may pick
_LEAST_EXPLAINED = 0.25  # of the information in the labels, once luck is allowed for
_WORTH_THREADS = 50_000  # rows
_SEARCHED_ROWS = 50_000
_MOST_CLASSES = 20


def find_clues(
    source: Input,
    table: TypedTable,
    labels: Labels,
    sought: int,
    row_numbers: np.ndarray | None,
    n_jobs: int | None,
) -> list[Clue]:
    """The best rule of each column, and of the row order, where it beats luck. Strongest first.

    `source` has the table's cells as they were given, for the rules to quote.
    """
    is_rare, classes = labels.codes == sought, [as_plain(each) for each in labels.classes.tolist()]
    candidates = sorted(set(range(table.shape[1])).difference(table.schema.having(Role.IGNORED)))
    needed = log(3 * (len(candidates) + 1) / _FALSE_ALARMS)  # about three kinds of rule each
    if table.is_sparse:
        candidates = np.intersect1d(candidates, _full_enough(source.values, is_rare)).tolist()
        source = Input(source.values.tocsc(), source.names)
        table = replace(table, numbers=table.numbers.tocsc())
    with Workers(n_jobs if len(is_rare) >= _WORTH_THREADS else 1) as workers:
        by_column = workers.run(
            "Checking columns",
            lambda at: _strongest(_rules(source.column(at), table, at, is_rare)),
            candidates,
        )
    names = [as_plain(source.names[at]) for at in candidates]
    best = list(zip(names, by_column, strict=True))
    if row_numbers is not None:
        by_range = rules.by_range(row_numbers * 1.0, is_rare, _spelling(pd.Series(row_numbers)))
        best.insert(0, (None, _strongest([by_range, rules.by_runs(is_rare)])))
    best = sorted(
        (pair for pair in best if pair[1].evidence > needed), key=lambda pair: -pair[1].evidence
    )
    clues = _joined([_clue(*pair, is_rare, classes[sought]) for pair in best], best, is_rare)
    # A column that is filled in for just one other class gives that class away.
    named = {clue.column for clue in clues if clue.verdict != "related"}
    others = [code for code, count in enumerate(labels.counts) if 2 * count < len(is_rare)]
    others = [code for code in others if code != sought and len(classes) <= _MOST_CLASSES]
    for at, name in zip(candidates, names, strict=True) if others else ():
        missing = _missing(source.column(at), table, at)
        for code in others if missing.any() and name not in named else ():
            rule = rules.by_missing(missing, is_other := labels.codes == code)
            clue = _clue(name, rule, is_other, classes[code])
            clues += [clue] * (rule.evidence > needed and clue.verdict == "leak")
    return clues


def _clue(name: Any, rule: Rule, is_rare: np.ndarray, about: Any) -> Clue:
    verdict = _verdict(rule, int(is_rare.sum()), len(is_rare))
    return Clue(name, verdict, rule.text, rule.picked, rule.hits, rule.is_grouping, about)


def _joined(clues: list[Clue], best: list[tuple[Any, Rule]], is_rare: np.ndarray) -> list[Clue]:
    """A label may be split over several columns, such as a flag for each cause of failure.

    Each is then nearly always right, and together they cover the class.
    """
    sure = {
        name: rule
        for name, rule in best
        if name is not None
        and rule.hits >= _SUSPECT_PRECISION * rule.picked
        and not rule.is_grouping
    }
    if len(sure) < 2 or any(clue.verdict == "leak" and clue.column in sure for clue in clues):
        return clues
    picked = np.logical_or.reduce([rule.rows() for rule in sure.values()])
    f1 = 2 * np.sum(picked & is_rare) / (picked.sum() + is_rare.sum())
    if f1 < _SUSPECT_F1:
        return clues
    verdict: Verdict = "leak" if f1 >= _LEAK_F1 else "suspect"
    return [
        replace(clue, verdict=verdict, partners=tuple(name for name in sure if name != clue.column))
        if clue.column in sure
        else clue
        for clue in clues
    ]


def as_plain(name: Any) -> Any:
    """A label or column name as JSON can hold it."""
    name = name.item() if isinstance(name, np.generic) else name
    is_plain = isinstance(name, str | int) or (isinstance(name, float) and np.isfinite(name))
    return name if is_plain else str(name)


def leak_warnings(table: TypedTable, labels: Labels, positive: int) -> list[str]:
    """A sentence for each feature that may give the label away, for any command that fits."""
    if table.is_sparse:
        return []
    rng, rows = np.random.default_rng(0), []
    share = _SEARCHED_ROWS / len(table)
    for code, count in enumerate(labels.counts):  # each class is thinned alike, down to a floor
        own = np.flatnonzero(labels.codes == code)
        rows.append(rng.permutation(own)[: max(round(share * count), _SEARCHED_ROWS // 100)])
    kept = np.sort(np.concatenate(rows))
    unread = set(range(table.shape[1])) - {*table.schema.measured.tolist(), *table.codes}
    table, labels = table.take(kept).without(unread), labels.take(kept)
    cells = pd.DataFrame({at: table.cells(at) for at in range(table.shape[1])})
    sought = positive if 2 * labels.counts[positive] <= len(table) else labels.positive()
    clues = find_clues(Input(cells, table.schema.names), table, labels, sought, None, 1)
    return [
        f"Column {quoted(clue.column)} may give the label away{together(clue)}: where it "
        f"{clue.rule}, {percent(clue.hits / clue.picked)} of the rows are {quoted(clue.about)}."
        for clue in clues
        if clue.verdict != "related" and not clue.is_grouping
    ]


def together(clue: Clue) -> str:
    return f", together with {', '.join(map(quoted, clue.partners))}" * bool(clue.partners)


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
    missing = _missing(column, table, at)
    yield rules.by_missing(missing, is_rare)
    if role in CODED:
        yield rules.by_category(pd.Series(table.codes[at]).mask(missing), is_rare, spell)
    elif role is Role.TEXT:
        yield rules.by_category(column, is_rare, spell)
    elif role in MEASURED:
        values = table.values(at)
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


def _missing(column: pd.Series, table: TypedTable, at: int) -> np.ndarray:
    if table.schema[at].role in MEASURED:
        return np.isnan(table.values(at))
    return table.codes[at] < 0 if at in table.codes else column.isna().to_numpy()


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
