"""What each column of a labelled file is for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rareclass._core.labels import refuse_quantities
from rareclass.schema.names import called, shown
from rareclass.schema.schema import WEIGHT_COLUMN
from rareclass.tables import Scan, Table, TableError

_MANY_CLASSES = 20


@dataclass(frozen=True)
class Columns:
    """What each column is for. The names are the table's own, however the user spelled them."""

    target: str
    features: list[str]
    ignored: list[str]
    categorical: list[str]
    weight: str | None  # it gives the label away, so it is among the ignored columns

    @classmethod
    def of(
        cls,
        table: Scan | Table,
        target: str | None,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        weight: str | None = None,
    ) -> Columns:
        if not (target := target or table.target):
            raise TableError(
                f"Name the column of classes with --target. The columns are {shown(table.names)}."
            )
        target = table.find(target)
        ignored = [name for name in table.find_all(ignore) if name != target]
        usual = [
            name for name in called(WEIGHT_COLUMN, table.names) if name not in (target, *ignored)
        ]
        weight = table.find(weight) if weight else next(iter(usual), None)
        ignored = list(dict.fromkeys([*ignored, *usual, *filter(None, [weight])]))
        features = [name for name in table.names if name not in (target, *ignored)]
        if not features:
            raise TableError(f"There is no column to measure besides the target, {target!r}.")
        declared = [name for name in table.find_all(categorical) if name in features]
        return cls(target, features, ignored, declared, weight)


def check_classes(counts: dict[str, int], target: str) -> None:
    """Refuse identifiers and measurements."""
    if len(counts) > max(_MANY_CLASSES, (n_rows := sum(counts.values())) / 2):
        raise no_classes(target, len(counts), n_rows)
    numbers = pd.to_numeric(pd.Series([*counts]).str.replace(",", "."), errors="coerce")
    if numbers.notna().all():
        refuse_quantities(numbers.to_numpy(), np.array([*counts.values()]), target)


def no_classes(target: str, n_values: int, n_rows: int) -> TableError:
    return TableError(
        f"{target!r} has {n_values:,} different values in {n_rows:,} rows, "
        "so it is not a column of classes."
    )
