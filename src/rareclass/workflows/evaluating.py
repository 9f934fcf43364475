"""Judge a file's scores, or a model on its rows: the work behind `rareclass evaluate`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.errors import CellError
from rareclass.schema.names import called
from rareclass.tables import Table, TableError
from rareclass.validation.evaluating import evaluate
from rareclass.validation.result import Evaluation
from rareclass.workflows.labelled import Labelled


def evaluate_file(
    table: Table,
    *,
    target: str | None = None,
    model: Any = None,
    score: str | None = None,
    by: str | None = None,
    positive: str | None = None,
    threshold: float | None = None,
    weight: str | None = None,
    group: str | None = None,
) -> Evaluation:
    """`evaluate` for a table from `rareclass.tables.read_table`. Errors name the file's lines.

    Parameters
    ----------
    table : Table
    target : str, optional
        The column of classes. A KEEL file names its own.
    model : fitted classifier, optional
        It scores the table's rows.
    score : str, optional
        In place of a model, the column of scores. If that is the `probability` that `predict`
        writes, the column `predicted` gives the decisions.
    by, weight, group : str, optional
        Columns. One named `sample_weight` gives the weights by default.
    positive, threshold
        As for `evaluate`.
    """
    check_source(model, score)
    data = Labelled.of(table, target, weight=weight)
    beside = data.beside(group, None)
    score = score and table.find(score)
    if score == data.target:
        raise TableError(f"The target, {score!r}, cannot also be the score.")
    weight, group = beside.get("sample_weight"), beside.get("groups")
    with data.explaining():
        try:
            found = evaluate(
                data.y,
                _numbers(table, score) if score else None,
                model=model,
                X=table,
                by=_subgroup_column(table, table.find(by)) if by else None,
                sample_weight=_numbers(table, weight) if weight else None,
                groups=table.categories(group).values.rename(group) if group else None,
                threshold=threshold,
                positive=positive,
                predicted=_predicted(data, score) if score and threshold is None else None,
            )
        except CellError as error:
            name = weight if error.column == "sample_weight" else error.column
            raise table.error_at(str(name), error.row, f"it has {error.problem}.") from None
    notes = [
        f"The labels {one!r} and {other!r} were treated as different classes."
        for one, other in data.similar_labels
    ]
    subject = f"{score!r} in {table.path.name}" if score else f"the model on {table.path.name}"
    return replace(found, subject=subject, notes=found.notes + notes)


def check_source(model: Any, score: str | None) -> None:
    if (model is None) == (not score):
        raise TableError("Give either --model, a saved model, or --score, a column of scores.")


def _numbers(table: Table, name: str) -> pd.Series:
    """A column that must hold numbers. 12% is 0.12."""
    parsed = table.parsed(name)
    if parsed.values.dtype.kind in "fiub" or parsed.values.isna().all():
        numbers = parsed.values.astype("Float64").to_numpy(float, na_value=np.nan)
        return pd.Series(numbers / (100 if parsed.parsing.unit == "%" else 1), name=name)
    cells = table.categories(name).values.dropna().astype(str)
    is_word = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").isna()
    row = is_word.idxmax()
    raise table.error_at(name, row, f"{cells[row][:60]!r} is not a number.")


def _subgroup_column(table: Table, name: str) -> pd.Series:
    """Flags and words keep the file's spelling."""
    values = table.parsed(name).values
    return (table.categories(name).values if values.dtype.kind in "bO" else values).rename(name)


def _predicted(data: Labelled, score: str) -> pd.Series | None:
    """The decisions that `predict` wrote belong to its own scores, and to no other column."""
    names = [name for name in called("predicted", data.table.names) if name != data.target]
    if not (names and score.casefold().startswith("probability")):
        return None
    return data.table.categories(names[0]).values.rename(names[0])
