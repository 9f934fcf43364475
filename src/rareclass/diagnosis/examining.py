"""Gather the facts about a table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc

from rareclass._core.arrays import Integers
from rareclass._core.inputs import Input, read_input
from rareclass._core.labels import read_labels, similar_labels
from rareclass._core.threads import within_n_jobs
from rareclass._kernels.points import Points
from rareclass._kernels.sums import steps_per_pair
from rareclass.diagnosis.findings import Clue, Column, Conflict, Copies, Origin, Types
from rareclass.diagnosis.leaks import PATTERN_LEVEL, as_plain, find_clues, leaning_axes
from rareclass.diagnosis.result import Diagnosis
from rareclass.diagnosis.types import (
    NEIGHBOURS,
    TYPE_BY_ALLIES,
    TYPES,
    chance_of_allies,
    neighbours,
)
from rareclass.evaluation.copies import equal_rows
from rareclass.features.distances import Distances
from rareclass.features.encoded import encode
from rareclass.schema import Column as SchemaColumn
from rareclass.schema import Role, TypedTable, type_table

_TYPING_STEPS = 1e12  # enough for every positive row of 1,000,000 x 20 with 2% positive
_LEAST_TYPED = 1000  # gives shares to within about 3 points


@within_n_jobs
def diagnose(
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    ignore: Any = None,
    categorical: Any = None,
    type_all: bool = False,
    n_jobs: int | None = None,
) -> Diagnosis:
    """Find out how rare and how hard a class is, what is wrong with the table, and what to try.

    Parameters
    ----------
    X, y
        Any table, and its labels.
    positive : label, optional
        The class that matters. By default, the rarest.
    ignore, categorical, n_jobs
        As for `RadialUndersampler`.
    type_all : bool
        Type every positive row, even where that is so slow that a sample would be taken.

    Examples
    --------
    >>> X = [[row % 7, row % 10 == 0] for row in range(200)]
    >>> found = diagnose(X, ["ok" if row % 10 else "fraud" for row in range(200)])
    >>> found.imbalance_ratio, [(leak.column, leak.rule) for leak in found.leaks]
    (9.0, [(1, 'is 1')])
    """
    return examine(X, y, positive, ignore, categorical, type_all, n_jobs)


def examine(
    X: Any,
    y: Any,
    positive: Any,
    ignore: Any,
    categorical: Any,
    type_all: bool,
    n_jobs: int | None,
    origin: Origin | None = None,
    lines: Integers | None = None,
    fair: Integers | None = None,
) -> Diagnosis:
    """`diagnose`, with the file and the `lines` that the rows came from, if there was one.

    If the rows are a sample that favours rare classes, `fair` lists those at the true rates.
    """
    source = read_input(X)
    table = type_table(source, ignore, categorical, describe=False)
    encoded = encode(table)
    points, distances = encoded.points(), encoded.distances
    n_rows = len(points)
    labels = read_labels(y, n_rows)
    code = labels.positive(positive)
    classes = [as_plain(label) for label in labels.classes.tolist()]
    counts = {classes[at]: int(labels.counts[at]) for at in np.argsort(-labels.counts, stable=True)}
    numbers = np.arange(n_rows) if lines is None else lines
    columns = _columns(source, table, distances)
    used = [at for at, column in enumerate(columns) if column.used]
    # A rule that picks out most of the table says little, so look from the other side.
    sought = code if 2 * labels.counts[code] <= n_rows else labels.positive()
    names = {label: count for label, count in counts.items() if isinstance(label, str)}
    if fair is None:
        types = _types(points, labels.codes == code, numbers, type_all, n_jobs)
    else:
        types = _types(
            points.take(fair), labels.codes[fair] == code, numbers[fair], type_all, n_jobs
        )
    clues = find_clues(source, table, labels, sought, numbers, n_jobs)
    has_rule = not {clue.column for clue in clues}.isdisjoint(columns[at].name for at in used)
    axes = [] if has_rule else leaning_axes(points, labels.codes == code)
    return Diagnosis(
        n_rows=n_rows,
        counts=counts,
        positive=classes[code],
        imbalance_ratio=float(np.delete(labels.counts, code).max() / labels.counts[code]),
        has_pattern=has_rule or bool(axes) or bool(types and types.beats_chance),
        types=types,
        copies=_copies(*equal_rows(table, used, source), labels.codes, code, classes, numbers),
        clues=clues,
        clues_about=classes[sought],
        leaning=[columns[distances.measured[axis]].name for axis in axes],
        columns=columns,
        categorical=[columns[at].name for at in source.positions(categorical, "categorical")],
        similar_labels=similar_labels(names),
        origin=origin,
    )


def _columns(source: Input, table: TypedTable, distances: Distances) -> list[Column]:
    used, left_out = {*distances.measured.tolist(), *distances.levels}, distances.left_out
    if table.is_sparse:
        cells = source.values
        missing = np.bincount(cells.indices[np.isnan(cells.data)], minlength=cells.shape[1])
    else:
        missing = np.asarray(pd.isna(source.values)).sum(axis=0)
        missing[table.schema.measured] = np.isnan(table.numbers).sum(axis=0)
    for at, codes in table.codes.items():
        missing[at] = np.sum(codes < 0)
    return [
        Column(
            as_plain(name),
            _read_as(table.schema[at]) if at in used else left_out.get(name, "constant"),
            at in used,
            int(missing[at]),
        )
        for at, name in enumerate(source.names)
    ]


def _read_as(column: SchemaColumn) -> str:
    if column.parsing.is_integer and column.role is Role.NUMBER:
        return "integer"
    return str(Role.CATEGORY if column.role is Role.FLAG else column.role)


def _types(
    points: Points, is_positive: np.ndarray, numbers: Integers, type_all: bool, n_jobs: int | None
) -> Types | None:
    if len(points) <= NEIGHBOURS or not is_positive.any():
        return None
    rows = np.flatnonzero(is_positive)
    chances = chance_of_allies(len(rows), len(points))
    affordable = max(_LEAST_TYPED, int(_TYPING_STEPS / len(points) / steps_per_pair(points)))
    if sampled := len(rows) > affordable and not type_all:
        rows = np.sort(np.random.default_rng(0).choice(rows, affordable, replace=False))
    found = neighbours(points, rows, n_jobs)
    allies = is_positive[found].sum(axis=1)
    codes = TYPE_BY_ALLIES[allies]
    return Types(
        rows=dict(zip(numbers[rows].tolist(), np.array(TYPES)[codes].tolist(), strict=True)),
        sampled=sampled,
        shares={name: float(np.mean(codes == at)) for at, name in enumerate(TYPES)},
        by_chance=dict(zip(TYPES, np.bincount(TYPE_BY_ALLIES, chances).tolist(), strict=True)),
        allies=float(allies.mean() / NEIGHBOURS),
        beats_chance=_beats_chance(found, is_positive),
    )


def _beats_chance(found: Integers, is_positive: np.ndarray) -> bool:
    """A binomial test of the share of allies, on the number of independent trials it is worth.

    Neighbours tend to come in mutual pairs, and in many dimensions a few rows are near to most.
    """
    share, times_found = is_positive[found].mean(), np.bincount(found.ravel())
    trials = found.size**2 / (times_found @ times_found) / 2
    tail = betainc(share * trials, (1 - share) * trials + 1, is_positive.mean()) if share else 1
    return bool(tail < PATTERN_LEVEL)


def _copies(
    rows: Integers,
    groups: Integers,
    codes: Integers,
    positive: int,
    classes: list[Any],
    numbers: Integers,
) -> Copies:
    codes = codes[rows]
    pairs, sizes = np.unique(groups * len(classes) + codes, return_counts=True)
    mixed = np.flatnonzero(np.bincount(pairs // len(classes))[groups] > 1)
    mixed = mixed[np.argsort(groups[mixed], stable=True)]
    parts = np.split(mixed, np.flatnonzero(np.diff(groups[mixed], prepend=-1)))[1:]
    conflicts = [
        Conflict(numbers[rows[part]].tolist(), [classes[code] for code in codes[part].tolist()])
        for part in parts
    ]
    return Copies(
        repeats=int(np.sum(sizes - 1)),
        positive_repeats=int(np.sum(sizes[pairs % len(classes) == positive] - 1)),
        conflicting_rows=len(mixed),
        conflicting_positives=int(np.sum(codes[mixed] == positive)),
        conflicts=conflicts,
    )


def for_whole_table(found: Diagnosis, counts: dict[Any, int]) -> Diagnosis:
    """The diagnosis of a sample, with the `counts` of all rows, and rules scaled up to them."""
    n_rows = sum(counts.values())

    def scaled(clue: Clue) -> Clue:
        own, checked = counts[clue.about], found.counts[clue.about]
        hits = round(clue.hits * own / checked)
        others = round((clue.picked - clue.hits) * (n_rows - own) / (found.n_rows - checked))
        return replace(clue, hits=hits, picked=hits + others)

    rival = max(count for label, count in counts.items() if label != found.positive)
    return replace(
        found,
        n_rows=n_rows,
        counts=counts,
        checked=found.counts,
        imbalance_ratio=rival / counts[found.positive],
        clues=list(map(scaled, found.clues)),
    )
