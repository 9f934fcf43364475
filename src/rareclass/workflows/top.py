"""The rows of highest score, overall or for each value of a column, from batches in any sizes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass.tables import Table


@dataclass(frozen=True, eq=False)
class TopRows:
    """The leaders of some batches, and `a + b` those of both. On a tie, the earlier row wins."""

    count: int
    leaders: pd.DataFrame  # a key and a score, by position

    @classmethod
    def of(cls, count: int, per: str | None, batch: Table, scores: Floats) -> TopRows:
        keys, rows = _keys(batch, per) if per else 0, np.arange(len(scores))
        if not per and count < len(scores):
            rows = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        return cls._of(
            count, pd.DataFrame({"key": keys, "score": scores[rows]}, batch.start + rows)
        )

    def __add__(self, later: TopRows) -> TopRows:
        return self._of(self.count, pd.concat([self.leaders, later.leaders]))

    @property
    def positions(self) -> Integers:
        return np.sort(self.leaders.index.to_numpy())

    @classmethod
    def _of(cls, count: int, rows: pd.DataFrame) -> TopRows:
        rows = rows.sort_values("score", ascending=False, kind="stable")
        return cls(count, rows.groupby("key", dropna=False, sort=False).head(count))


def _keys(batch: Table, column: str) -> Any:
    """A moment counts by its day, and spellings of one name count together."""
    name = batch.find(column)
    values = batch.frame([name])[name]
    if values.dtype.kind == "M":
        return values.dt.floor("D").to_numpy()
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.map(lambda text: " ".join(text.casefold().split()), na_action="ignore")
    return values.to_numpy(object, na_value=None)
