"""Diagnose a file: the work behind `rareclass diagnose`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Integers
from rareclass.diagnosis import Diagnosis
from rareclass.diagnosis.examining import examine, for_whole_table
from rareclass.diagnosis.findings import Column, Origin
from rareclass.evaluation.row_summary import RowSummary
from rareclass.samplers.large.labels import shared_out
from rareclass.schema import type_file
from rareclass.tables import Scan, Table
from rareclass.tables.memory import is_large, rows_to_hold
from rareclass.workflows.columns import Columns
from rareclass.workflows.labelled import Labelled
from rareclass.workflows.scanned import ScannedTable

_SAMPLED_SHARE = 1 / 3  # of the rows that can be held
_EQUAL_SHARE = 1 / 5  # of the sample, which is shared out among the classes however rare
_SEED = 0


def diagnose_file(
    table: Table | Scan,
    *,
    target: str | None = None,
    positive: str | None = None,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    type_all: bool = False,
    reading: Mapping[str, str | bool | None] | None = None,
) -> Diagnosis:
    """`diagnose` for a table from `rareclass.tables`. Rows have the file's numbers.

    Parameters
    ----------
    table : Table or Scan
        Of a large scan, all classes and gaps are counted, and the other checks use a sample.
    target : str, optional
        The column of classes. A KEEL file names its own.
    positive, ignore, categorical, type_all
        As for `diagnose`.
    reading : dict, optional
        The options that `read_table` was given, for the suggested command to repeat.
    """
    columns, whole, fair = Columns.of(table, target, ignore, categorical), None, None
    if isinstance(table, Scan) and is_large(table):
        whole = ScannedTable(table, columns)
        positions, fair = _sample(whole)
        data = whole.labelled(table.take(positions), positions)
        positive = positive or [*whole.counts][-1]  # the rarest in the whole table
    else:
        data = Labelled.by(table.read() if isinstance(table, Scan) else table, columns)
        positions = np.arange(len(data.table))
    rows, n_files = data.table, len(data.table.origin.files)
    given: dict[str, str | bool] = {
        option: value for option, value in (reading or {}).items() if value
    }
    named = list(map(str, rows.origin.named))
    origin = Origin(str(rows.path), data.target, given, rows.unit, named, n_files)
    lines = rows.lines if n_files == 1 else positions + 1  # Several files repeat their lines.
    X, label = _with_flags_as_written(rows, data.features), data.find_class(positive)
    with data.explaining():
        found = examine(
            X, data.y, label, None, data.categorical, type_all, None, origin, lines, fair
        )
    read = {column.name: column for column in found.columns}
    if whole:
        found, gaps = for_whole_table(found, whole.counts), _count_gaps(whole, data)
        read = {name: replace(column, missing=gaps.get(name)) for name, column in read.items()}
    # Ignored columns are not read at all, since that is the way round one that cannot be.
    names = [name for name in table.names if name != data.target]
    listed = [read.get(name) or Column(name, "ignored", False, None) for name in names]
    return replace(found, columns=listed)


def _sample(whole: ScannedTable) -> tuple[Integers, Integers]:
    """Positions that favour the rare classes, and which of them are at the true class rates."""
    labels, n_rows = whole.labels, int(_SAMPLED_SHARE * rows_to_hold(whole))
    shares = labels.sizes * n_rows // len(labels)
    counts = np.maximum(shares, shared_out(labels.sizes, int(_EQUAL_SHARE * n_rows)))
    (positions, _), (fair, _) = (labels.uniform_sample(each, _SEED) for each in (counts, shares))
    return positions, positions.searchsorted(fair)


def _count_gaps(whole: ScannedTable, sample: Labelled) -> dict[Any, int]:
    """In all rows, which also finds any cell that does not fit its column."""
    with sample.explaining():
        schema = type_file(sample.table, sample.features, [], sample.categorical).schema
    summaries = whole.map_typed(schema, lambda typed, _: RowSummary.of(schema, typed), "Checking")
    return {schema.names[at]: int(count) for at, count in reduce(add, summaries).gaps.items()}


def _with_flags_as_written(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """The columns, such that a rule says "is 'yes'" where the file does, and not "is True"."""
    frame, truths = table.frame(names), pd.Series([False, True])
    for name in frame.select_dtypes("boolean"):
        words = table.spell(name, truths)
        frame[name] = pd.Categorical(frame[name], truths).rename_categories(words)
    return frame
