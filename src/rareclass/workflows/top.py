"""The rows of highest score, overall or for each value of a column, from batches in any sizes."""

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass.tables import Table


class TopRows:
    """It holds only the leaders so far. Of equal scores, the earlier row wins."""

    def __init__(self, count: int, per: str | None) -> None:
        self._count, self._per = count, per
        self._leaders: pd.DataFrame | None = None

    def add(self, batch: Table, start: int, scores: Floats) -> None:
        keys = self._keys(batch) if self._per else 0
        rows = pd.DataFrame({"key": keys, "score": scores}, start + np.arange(len(scores)))
        rows = pd.concat([self._leaders, rows]).sort_values("score", ascending=False, kind="stable")
        self._leaders = rows.groupby("key", dropna=False, sort=False).head(self._count)

    @property
    def positions(self) -> Integers:
        return (
            np.sort(self._leaders.index.to_numpy())
            if self._leaders is not None
            else np.empty(0, np.int64)
        )

    def _keys(self, batch: Table) -> np.ndarray:
        """A moment counts by its day, and spellings of one name count together."""
        name = batch.find(str(self._per))
        values = batch.frame([name])[name]
        if values.dtype.kind == "M":
            return values.dt.floor("D").to_numpy()
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.map(lambda text: " ".join(text.casefold().split()), na_action="ignore")
        return values.to_numpy(object, na_value=None)
