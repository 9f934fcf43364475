"""Judge a file's scores, or a model on its rows: the work behind `rareclass evaluate`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats
from rareclass._core.errors import CellError
from rareclass.schema.names import called
from rareclass.tables import Scan, Table, TableError
from rareclass.tables.memory import is_large
from rareclass.validation.evaluating import evaluate
from rareclass.validation.result import Evaluation
from rareclass.validation.verdicts import position_of
from rareclass.workflows.by_score import SampleByScore
from rareclass.workflows.columns import Columns
from rareclass.workflows.inspecting import Inspection
from rareclass.workflows.labelled import Labelled, at_lines, held
from rareclass.workflows.scanned import ScannedTable


def evaluate_file(
    table: Table | Scan,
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
    """`evaluate` for a table from `rareclass.tables`. Errors name the file's lines.

    Parameters
    ----------
    table : Table or Scan
        Every row of a large scan is scored, and the figures come from a weighted sample that
        keeps the rare rows and the highest scores.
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
    columns = Columns.of(table, target, weight=weight)
    score, by, group = (name and table.find(name) for name in (score, by, group))
    if score == columns.target:
        raise TableError(f"The target, {score!r}, cannot also be the score.")
    sample = None
    if isinstance(table, Scan) and is_large(table) and (score or hasattr(model, "check")):
        whole = ScannedTable(table, columns)
        if score:
            positive = positive or [*whole.counts][-1]  # the rarest in the whole table
        sample = _sample(whole, model, score, positive, threshold)
        data = whole.labelled(table.take(sample.positions), sample.positions)
    else:
        data = Labelled.by(held(table, "Judging this model"), columns)
    table, beside = data.table, data.beside(group, None)
    weight, group = beside.get("sample_weight"), beside.get("groups")
    with data.explaining():
        try:
            found = evaluate(
                data.y,
                _numbers(table, score) if score else None,
                model=model,
                X=table,
                by=_subgroup_column(table, by) if by else None,
                sample_weight=_numbers(table, weight) if weight else None,
                groups=table.categories(group).values.rename(group) if group else None,
                threshold=threshold,
                positive=positive,
                predicted=_predicted(data, score) if score and threshold is None else None,
                stands_for=sample and sample.stands_for,
            )
        except CellError as error:
            name = weight if error.column == "sample_weight" else error.column
            raise table.error_at(str(name), error.row, f"it has {error.problem}.") from None
    notes = [
        f"The labels {one!r} and {other!r} were treated as different classes."
        for one, other in data.similar_labels
    ]
    if sample and model is not None:  # The sample is no fair picture of the columns.
        found = replace(found, findings=sample.found.findings(_trained(model)))
    subject = f"{score!r} in {table.path.name}" if score else f"the model on {table.path.name}"
    return replace(found, subject=subject, notes=found.notes + notes)


def check_source(model: Any, score: str | None) -> None:
    if (model is None) == (not score):
        raise TableError("Give either --model, a saved model, or --score, a column of scores.")


def _sample(
    whole: ScannedTable, model: Any, score: str | None, positive: Any, threshold: float | None
) -> SampleByScore:
    if score:
        return SampleByScore.of(whole, partial(_column_of, score), [score], threshold)
    model = _trained(model)
    label = model.positive_ if positive is None else positive
    code = position_of(label, model.classes_.tolist(), "the model's classes")
    threshold = model.threshold_ if threshold is None else threshold
    return SampleByScore.of(whole, partial(_scores_by, model, code), None, threshold)


def _trained(model: Any) -> Any:
    from rareclass.model.trained import TrainedModel  # A column of scores need not wait for it.

    return TrainedModel.around(model)


def _column_of(name: str, batch: Table) -> tuple[Floats, int]:
    scores = _numbers(batch, name).to_numpy()
    if (is_infinite := np.isinf(scores)).any():
        raise batch.error_at(name, int(is_infinite.argmax()), "it has an infinite value.")
    return scores, 0


def _scores_by(model: Any, code: int, batch: Table) -> tuple[Floats, Inspection]:
    with at_lines(batch):
        scored = model.scored(batch)
    return scored.probabilities[:, code], Inspection.of(batch, scored.typed)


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
