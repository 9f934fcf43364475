"""A table whose cells are parsed on request."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from rareclass._core.errors import TableError, UnreadableCell
from rareclass._core.threads import Workers
from rareclass.schema.categories import read_categories, read_labels
from rareclass.schema.cells import Cells, Conventions
from rareclass.schema.distinct import Distinct
from rareclass.schema.matching import read_column_like
from rareclass.schema.names import called
from rareclass.schema.parsing import ColumnReader, TypedColumn
from rareclass.schema.schema import Column, Role
from rareclass.schema.values import stored_role

_WORTH_THREADS = 20_000  # rows


class RawTable:
    """A subclass says how to point at a cell: by a file's line, or by a frame's row."""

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
        self._likely: Conventions | None = None  # those of the table that it was typed like
        self._typed: dict[str, TypedColumn] = {}
        self._labels: dict[str, TypedColumn] = {}

    def __len__(self) -> int:
        return self._n_rows

    def __contains__(self, name: str) -> bool:
        return name in self._cells

    @property
    def decimal(self) -> str:
        """The decimal mark for numbers that are added to this table."""
        return self._reader.decimal or (self._likely and self._likely.decimal) or "."

    @property
    def conventions(self) -> Conventions:
        """With the decimal mark and the date order that the cells show."""
        return replace(self._conventions, decimal=self._reader.decimal, dates=self._reader.dates)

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
        return self.parsed(self.find(name)).spell(values).to_pylist()

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        """These columns, typed. Other columns raise no error, whatever they hold."""
        found = list(map(self.find, names))
        return self._frame_of(found, lambda name: self.parsed(name).values.copy())

    def frame_like(self, other: RawTable, names: Iterable[str]) -> pd.DataFrame:
        """These columns of `other`, named and typed as they are there, with this table's rows.

        Categories take the spellings of `other`, and unseen ones come after those. If this file
        does not show its decimal mark or date order, `other` settles it, provided that both have
        one format and separator.
        """
        models = []
        for name in map(other.find, names):
            values, parsing = other.parsed(name).values, other.parsed(name).parsing
            role = stored_role(values) if values.notna().any() else Role.CONSTANT
            levels = tuple(values.cat.categories) if role is Role.CATEGORY else ()
            models.append(Column(name, role, parsing, levels=levels))
        return self.frame_as(models, other.conventions)

    def frame_as(self, models: Sequence[Column], conventions: Conventions) -> pd.DataFrame:
        """These columns of a schema, found by name and typed as it says."""
        by_name = {str(model.name): model for model in models}
        absent = [
            name
            for name in by_name
            # The other table may have had both "x" and "X".
            if not [each for each in self._called(name) if each == name or each not in by_name]
        ]
        if absent:
            raise self._lacks(absent)

        def read(name: str) -> pd.Series:
            return self.like(self.find(name), by_name[name], conventions)

        return self._frame_of(list(by_name), read)

    def like(self, name: str, model: Column, conventions: Conventions) -> pd.Series:
        """One column, typed as `model`, which comes from a table with these `conventions`."""
        self._likely = conventions if self._conventions.is_like(conventions) else None
        with self._locating(name):
            return read_column_like(self._reader, self._cells[name], model, self._likely)

    def parse(self, names: Sequence[str], categorical: Container[str]) -> dict[str, TypedColumn]:
        def read(name: str) -> TypedColumn:
            return self.categories(name) if name in categorical else self.parsed(name)

        return by_column(read, list(names), len(self))

    def texts(self, name: str) -> pa.ChunkedArray:
        """This column's cells as they were written, and null where they are empty."""
        return self._cells[name].as_text

    def texts_at(self, name: str, rows: ArrayLike) -> pa.ChunkedArray:
        """Some of `texts`, without the work of writing out the others."""
        return self._cells[name].take(np.asarray(rows)).as_text

    def categories(self, name: str) -> TypedColumn:
        """This column as categories, whatever it holds."""
        cells = self._cells[name]
        return TypedColumn.of_text(read_categories(Distinct.of(cells.as_text), cells.categories))

    def labels(self, name: str) -> pd.Series:
        """This column as classes: categorical text, with the spellings of one class merged."""
        name = self.find(name)
        column = self._cells[name]
        labels = read_labels(Distinct.of(column.as_text), column.categories)
        missing = np.flatnonzero(labels.isna())
        if len(missing):
            raise self.missing_label(name, missing[0], len(missing))
        self._labels[name] = TypedColumn.of_text(labels)
        return pd.Series(labels, name=name, copy=True)

    def missing_label(self, name: str, row: int, n_missing: int) -> ValueError:
        text = (self.texts_at(name, [row])[0].as_py() or "").strip()
        held = f" ({text!r})" if text else ""
        others = f", the first of {n_missing}" if n_missing > 1 else ""
        problem = f"the label is missing{held}{others}. Every row needs a class."
        return self.error_at(name, row, problem)

    def _called(self, name: str) -> list[str]:
        return called(name, self._cells)

    def _frame_of(self, names: list[str], read: Callable[[str], pd.Series]) -> pd.DataFrame:
        columns = by_column(read, names, len(self))
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)

    def parsed(self, name: str) -> TypedColumn:
        if name not in self._typed:
            with self._locating(name):
                typed = self._parse(self._cells[name])
            parsing = replace(typed.parsing, is_integer=typed.values.dtype.kind in "iu")
            self._typed[name] = replace(typed, parsing=parsing)
        return self._typed[name]

    def _parse(self, cells: Cells) -> TypedColumn:
        return self._reader.read(cells)

    def _unreadable(self, name: str, row: int, cell: UnreadableCell) -> ValueError:
        return self.error_at(name, row, f"{cell.text!r} {cell.problem}")

    @contextmanager
    def _locating(self, name: str) -> Iterator[None]:
        try:
            yield
        except UnreadableCell as error:
            cells = pc.utf8_trim_whitespace(self._cells[name].as_text)
            row = pc.index(cells, error.text).as_py()
            raise self._unreadable(name, row, error) from None


def by_column[Result](
    work: Callable[[str], Result], names: list[str], n_rows: int
) -> dict[str, Result]:
    with Workers(None if n_rows >= _WORTH_THREADS else 1) as workers:
        return dict(zip(names, workers.map(work, names), strict=True))
