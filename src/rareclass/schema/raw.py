"""A table whose cells are parsed on request."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rareclass._core.errors import TableError, UnreadableCell
from rareclass._core.threads import Result, Workers
from rareclass.schema.categories import read_labels
from rareclass.schema.cells import Cells, Conventions
from rareclass.schema.distinct import Distinct
from rareclass.schema.matching import read_column_like
from rareclass.schema.names import called
from rareclass.schema.parsing import ColumnReader, TypedColumn

_WORTH_THREADS = 20_000  # rows


class RawTable:
    def __init__(
        self, title: str, cells: Mapping[str, Cells], n_rows: int, conventions: Conventions
    ) -> None:
        self.names = list(cells)
        self._title, self._cells, self._n_rows, self._conventions = (
            title,
            cells,
            n_rows,
            conventions,
        )
        self._reader = ColumnReader(cells, conventions)
        self._sibling: ColumnReader | None = None
        self._typed: dict[str, TypedColumn] = {}
        self._labels: dict[str, TypedColumn] = {}

    def __len__(self) -> int:
        return self._n_rows

    @property
    def decimal(self) -> str:
        """The decimal mark for numbers that are added to this table."""
        return self._reader.decimal or (self._sibling and self._sibling.decimal) or "."

    def error_at(self, name: str, row: int, problem: str) -> ValueError:
        raise NotImplementedError

    def _lacks(self, names: list[str]) -> ValueError:
        raise NotImplementedError

    def find(self, name: str) -> str:
        """The column called `name`, exactly or else ignoring letter case and stray spaces."""
        found = self._called(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise TableError(f"{self._title}: {name!r} could be {' or '.join(map(repr, found))}.")
        raise self._lacks([name])

    def spell(self, name: str, values: pd.Series) -> list[object]:
        """Values of this column, typed as by `frame`, as the file would hold them."""
        return self._column(self.find(name)).spell(values).to_pylist()

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        """These columns, typed. Other columns raise no error, whatever they hold."""
        found = list(map(self.find, names))
        return self._frame_of(found, lambda name: self._column(name).values.copy())

    def frame_like(self, other: "RawTable", names: Iterable[str]) -> pd.DataFrame:
        """These columns of `other`, named and typed as they are there, with this table's rows.

        Categories take the spellings of `other`, and unseen ones come after those. If this file
        does not show its decimal mark or date order, `other` settles it, provided that both have
        one format and separator.
        """
        names = list(map(other.find, names))
        if absent := [name for name in names if not self._called(name)]:
            raise self._lacks(absent)
        self._sibling = other._reader if self._conventions.is_like(other._conventions) else None
        own = {name: self.find(name) for name in names}
        for name, here in own.items():
            if here != name and here in own:  # `other` has both "x" and "X"
                raise self._lacks([name])

        def read(name: str) -> pd.Series:
            model, column = other._column(name), self._cells[own[name]]
            with self._locating(own[name]):
                return read_column_like(self._reader, column, model, self._sibling)

        return self._frame_of(names, read)

    def labels(self, name: str) -> pd.Series:
        """This column as classes: categorical text, with the spellings of one class merged."""
        name = self.find(name)
        column = self._cells[name]
        labels = read_labels(Distinct.of(column.as_text), column.categories)
        missing = np.flatnonzero(labels.isna())
        if len(missing):
            text = (column.as_text[missing[0]].as_py() or "").strip()
            held = f" ({text!r})" if text else ""
            others = f", the first of {len(missing)}" if len(missing) > 1 else ""
            raise self.error_at(
                name, missing[0], f"the label is missing{held}{others}. Every row needs a class."
            )
        self._labels[name] = TypedColumn.of_text(labels)
        return pd.Series(labels, name=name, copy=True)

    def _called(self, name: str) -> list[str]:
        return called(name, self._cells)

    def _frame_of(self, names: list[str], read: Callable[[str], pd.Series]) -> pd.DataFrame:
        columns = by_column(read, names, len(self))
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)

    def _column(self, name: str) -> TypedColumn:
        if name not in self._typed:
            with self._locating(name):
                self._typed[name] = self._reader.read(self._cells[name])
        return self._typed[name]

    @contextmanager
    def _locating(self, name: str) -> Iterator[None]:
        try:
            yield
        except UnreadableCell as error:
            cells = pc.utf8_trim_whitespace(self._cells[name].as_text)
            row = pc.index(cells, error.text).as_py()
            raise self.error_at(name, row, f"{error.text!r} {error.problem}") from None


def by_column(work: Callable[[str], Result], names: list[str], n_rows: int) -> dict[str, Result]:
    with Workers(None if n_rows >= _WORTH_THREADS else 1) as workers:
        return dict(zip(names, workers.map(work, names), strict=True))
