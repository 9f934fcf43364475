"""A Dask DataFrame and its labels, as a table to sample from. Each partition is a batch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from operator import call
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from rareclass._core.arrays import Integers
from rareclass._core.containers import take_rows
from rareclass._core.errors import CellError
from rareclass._core.inputs import factorize, is_dask, ordinary
from rareclass._core.labels import check_length, distinct_labels, one_column
from rareclass.samplers.large.labels import Packed, PackedLabels
from rareclass.schema import Schema, TypedTable, apply_schema, type_table
from rareclass.tables.memory import check_memory, working_bytes


class DaskTable:
    """`y` is a Dask Series, or labels in memory. Work runs on Dask's current scheduler."""

    def __init__(self, X: Any, y: Any, ignore: Any, categorical: Any) -> None:
        if not isinstance(X, dd.DataFrame):
            raise ValueError("X needs columns. Give a Dask DataFrame, and not a Series.")
        if isinstance(y, dd.DataFrame) and len(y.columns) == 1:
            y = y[y.columns[0]]
        self.ignore, self.categorical = ignore, categorical
        self.empty: pd.DataFrame = dd.utils.make_meta(X)
        self.names = list(X.columns)
        self._y = y if isinstance(y, dd.Series) else one_column(y, indicators=False)
        self._parts = X.to_delayed()
        sizes, labelled = dask.compute(
            [dask.delayed(_size)(each) for each in self._parts],
            [dask.delayed(_coded)(each) for each in y.to_delayed()] if is_dask(y) else [],
        )
        self._starts = np.cumsum([0, *(n_rows for n_rows, _ in sizes)])
        self.most_rows, self.n_bytes = int(self._starts[-1]), sum(size for _, size in sizes)
        if not (self.most_rows and self.names):
            shape = f"{self.most_rows} rows and {len(self.names)} columns"
            raise ValueError(f"X is empty: it has {shape}.")
        labelled = labelled or [_coded(self._y)]
        self._label_starts = np.cumsum([0, *(uses.sum() for _, uses, _ in labelled)])
        check_length(int(self._label_starts[-1]), self.most_rows)
        self.labels = _merged(labelled, getattr(self._y, "name", None) or "y")

    def whole(self) -> tuple[pd.DataFrame, Any]:
        return self.take(np.arange(self.most_rows))

    def take(self, positions: Integers) -> tuple[pd.DataFrame, Any]:
        """These rows, in ascending order, with their labels."""
        n_bytes = working_bytes(self) * len(positions) / self.most_rows
        check_memory(n_bytes, f"Keeping {len(positions):,} rows", "Keep fewer.")
        X = _taken(self._parts, self._starts, positions)
        if not is_dask(self._y):
            return X.compute(), take_rows(self._y, positions)
        X, y = dask.compute(X, _taken(self._y.to_delayed(), self._label_starts, positions))
        # After a shuffle, Dask may give a partition's rows in another order each time.
        is_aligned = X.index.equals(y.index) or not np.array_equal(self._starts, self._label_starts)
        counted = self.labels.classes[self.labels.codes_at(positions)]
        if not (is_aligned and (y.to_numpy() == counted).all()):
            raise ValueError(
                "The rows of X and y differ in order, or their order changes each time that Dask "
                "computes them. Call persist() on their frame first."
            )
        return X, y

    def beside(self, values: Any, positions: Integers, name: str) -> Any:
        """Of a value for each row, such as its weight, those of these rows."""
        if values is None or isinstance(values, str):
            return values
        sizes = values.map_partitions(len).compute() if is_dask(values) else [len(values)]
        if sum(sizes) != self.most_rows:
            raise ValueError(f"{name} needs one value for each of the {self.most_rows} rows.")
        if not is_dask(values):
            return take_rows(values, positions)
        return _taken(values.to_delayed(), np.cumsum([0, *sizes]), positions).compute()

    def as_given(self, X: pd.DataFrame, y: Any) -> tuple[Any, Any]:
        """Rows in memory, in the kinds of container that they came in."""
        n_parts = -(-len(self._parts) * len(X) // self.most_rows)
        spread = partial(dd.from_pandas, npartitions=n_parts, sort=False)
        return spread(X), spread(y) if is_dask(self._y) else y

    def typed_rows(self, positions: Integers) -> TypedTable:
        with self.holding(positions) as rows:
            return type_table(rows, self.ignore, self.categorical)

    @contextmanager
    def holding(self, positions: Integers) -> Iterator[pd.DataFrame]:
        rows, _ = self.take(positions)
        with placing(positions):
            yield rows

    def map_typed[Result](
        self, schema: Schema, work: Callable[[TypedTable, int], Result]
    ) -> list[Result]:
        shared = dask.delayed(partial(_typed_work, schema, work), traverse=False)
        spans = zip(self._parts, pairwise(self._starts.tolist()), strict=True)
        tasks = [dask.delayed(call)(shared, part, low) for part, (low, high) in spans if high > low]
        return dask.compute(tasks)[0]


@contextmanager
def placing(positions: Any) -> Iterator[None]:
    """An error about a cell of these rows gives its position in the whole table."""
    try:
        yield
    except CellError as error:
        raise CellError(error.problem, error.column, int(positions[error.row])) from None


def _typed_work[Result](
    schema: Schema, work: Callable[[TypedTable, int], Result], part: pd.DataFrame, start: int
) -> Result:
    with placing(range(start, start + len(part))):
        return work(apply_schema(schema, part), start)


def _size(part: pd.DataFrame) -> tuple[int, int]:
    return len(part), int(part.memory_usage(index=False, deep=True).sum())


_Coded = tuple[np.ndarray, Integers, list[Packed]]


def _coded(part: Any) -> _Coded:
    """Its distinct labels, how many rows have each, and each row's. A gap counts after them."""
    codes, labels = factorize(ordinary(part))
    codes = np.where(codes < 0, len(labels), codes)
    return labels, np.bincount(codes, minlength=len(labels) + 1), Packed.spans(codes, len(labels))


def _merged(parts: list[_Coded], name: Any) -> PackedLabels:
    start = 0
    for _, uses, spans in parts:
        if uses[-1]:
            first = np.concatenate([each.unpacked() for each in spans]).argmax()
            raise CellError("a missing label (NaN)", name, start + int(first))
        start += int(uses.sum())
    parts = [each for each in parts if len(each[0])]
    places, labels = factorize(np.concatenate([labels for labels, _, _ in parts]))
    uses = np.concatenate([uses[:-1] for _, uses, _ in parts])
    found = distinct_labels(labels, np.bincount(places, uses).astype(np.int64), name)
    codes = np.split(found.codes[places], np.cumsum([len(each[0]) for each in parts])[:-1])
    batches = zip((spans for _, _, spans in parts), codes, strict=True)
    return PackedLabels(found.classes, found.counts, batches)


def _taken(parts: list[Any], starts: Integers, positions: Integers) -> Any:
    """A delayed frame or series of these rows. A partition without any is not computed."""
    by_part = zip(
        parts, starts, np.split(positions, positions.searchsorted(starts[1:-1])), strict=False
    )
    taken = [
        dask.delayed(take_rows)(part, rows - start) for part, start, rows in by_part if len(rows)
    ]
    return dask.delayed(dd.methods.concat)(taken, uniform=True)
