"""Diagnose a file: the work behind `rareclass diagnose`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from rareclass.diagnosis import Diagnosis
from rareclass.diagnosis.examining import examine
from rareclass.diagnosis.findings import Column, Origin
from rareclass.tables import Table
from rareclass.workflows.labelled import Labelled


def diagnose_file(
    table: Table,
    *,
    target: str | None = None,
    positive: str | None = None,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    type_all: bool = False,
    reading: Mapping[str, str | bool | None] | None = None,
) -> Diagnosis:
    """`diagnose` for a table from `rareclass.tables.read_table`. Rows have the file's numbers.

    Parameters
    ----------
    table : Table
    target : str, optional
        The column of classes. A KEEL file names its own.
    positive, ignore, categorical, type_all
        As for `diagnose`.
    reading : dict, optional
        The options that `read_table` was given, for the suggested command to repeat.
    """
    data = Labelled.of(table, target, ignore, categorical)
    given: dict[str, str | bool] = {
        option: value for option, value in (reading or {}).items() if value
    }
    origin, lines = Origin(str(table.path), data.target, given, table.unit), table.lines
    X, label = _with_flags_as_written(table, data.features), data.find_class(positive)
    with data.explaining():
        found = examine(X, data.y, label, None, data.categorical, type_all, None, origin, lines)
    # Ignored columns are not read at all, since that is the way round one that cannot be.
    read = {column.name: column for column in found.columns}
    names = [name for name in table.names if name != data.target]
    columns = [read.get(name) or Column(name, "ignored", False, None) for name in names]
    return replace(found, columns=columns)


def _with_flags_as_written(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """The columns, such that a rule says "is 'yes'" where the file does, and not "is True"."""
    frame, truths = table.frame(names), pd.Series([False, True])
    for name in frame.select_dtypes("boolean"):
        words = table.spell(name, truths)
        frame[name] = pd.Categorical(frame[name], truths).rename_categories(words)
    return frame
