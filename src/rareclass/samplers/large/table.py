"""What sampling needs of a labelled table that is too large to hold."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, Protocol

import pandas as pd

from rareclass._core.arrays import Integers
from rareclass.samplers.large.labels import PackedLabels
from rareclass.schema import Schema, TypedTable
from rareclass.tables.memory import Measured


class LargeTable(Measured, Protocol):
    """Its errors point at a row's place in the whole table. Positions are ascending."""

    #: For the frames of `holding`, as the samplers take them.
    ignore: Any
    categorical: Any

    @property
    def labels(self) -> PackedLabels: ...

    def typed_rows(self, positions: Integers) -> TypedTable:
        """The features of these rows, under a schema that is fitted to them."""

    def holding(self, positions: Integers) -> AbstractContextManager[pd.DataFrame]:
        """The features of these rows, for a sampler to work on within the block."""

    def map_typed[Result](
        self, schema: Schema, work: Callable[[TypedTable, int], Result]
    ) -> Iterable[Result]:
        """What `work` makes of each typed batch, given the position of its first row."""
