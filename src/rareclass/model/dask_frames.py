"""Fitting on a Dask DataFrame by way of a weighted sample, and scoring one partition at a time."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, cast

import numpy as np
import pandas as pd

from rareclass._core.arrays import Integers
from rareclass._core.estimators import as_seed
from rareclass._core.inputs import is_dask, read_input
from rareclass.evaluation.folds import Design
from rareclass.model.reading import read_training
from rareclass.schema import TypedTable, apply_schema
from rareclass.schema.describing import described_by
from rareclass.tables.memory import is_large


def read_dask_training(
    model: Any, X: Any, y: Any, beside: dict[str, Any]
) -> tuple[tuple[TypedTable, Design, list[int]], Any, Integers, Any]:
    """What `read_training` gives, the rows' labels and positions, and the positive class."""
    # Dask is optional, and the samplers are slow to import.
    from rareclass.samplers.large.dask_frames import DaskTable, placing
    from rareclass.samplers.large.sampling import TrainingRows

    table, sample = DaskTable(X, y, None, model.categorical), None
    columns = read_input(pd.DataFrame(0, [0], table.names))
    named = [beside[key] for key in ("sample_weight", "groups") if isinstance(beside[key], str)]
    table.ignore = columns.mask(
        columns.positions(model.ignore, "ignore") + columns.positions(named or None, "fit")
    )
    if is_large(table):
        sample = TrainingRows.of(table, as_seed(model.random_state), model.n_jobs)
    positions = sample.positions if sample else np.arange(table.most_rows)
    collected = np.union1d(positions, sample.spread) if sample else positions
    rows, labels = table.take(collected)
    kept = collected.searchsorted(positions)
    given = [table.beside(values, positions, name) for name, values in beside.items()]
    with placing(positions):
        typed, design, hidden = read_training(
            rows.take(kept), model.ignore, model.categorical, *given
        )
    if sample:
        spread = rows.take(collected.searchsorted(sample.spread))
        typed = described_by(typed, apply_schema(typed.schema, spread))
        design = design.reweighted(sample.weights)
    whole = table.labels.as_labels()
    positive = whole.classes[whole.positive(model.positive)]
    return (typed, design, hidden), labels.take(kept), positions, positive


def by_partition[Method: Callable[..., Any]](method: Method) -> Method:
    """Given a Dask DataFrame, the method returns a lazy Dask array or frame."""

    @wraps(method)
    def scored(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        score = lambda rows: method(self, rows, *arguments, **options)  # noqa: E731
        if not is_dask(X):
            return score(X)
        first = next((part for each in X.partitions if len(part := each.head(1))), None)
        empty = score(X.compute() if first is None else first)[:0]
        return X.map_partitions(partial(_unless_empty, score, empty), meta=empty)

    return cast(Method, scored)


def _unless_empty(score: Callable[[pd.DataFrame], Any], empty: Any, rows: pd.DataFrame) -> Any:
    return score(rows) if len(rows) else empty
