"""A file's table: typed on request, and written back in the file's own form."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from rareclass.errors import suggest
from rareclass.tables.atomic import PathLike, check_output, replacing
from rareclass.tables.categories import read_labels
from rareclass.tables.columns import ColumnReader, TypedColumn
from rareclass.tables.distinct import Distinct
from rareclass.tables.errors import TableError, UnreadableCell
from rareclass.tables.source import NewRows, Positions, Source


class Table:
    """The rows and columns of a file. `read_table` makes one.

    Attributes
    ----------
    names : list of str
        The columns' names, without stray spaces.
    target : str or None
        The class column, if the file names one, as KEEL files do.
    """

    def __init__(
        self, path: Path, source: Source, *, decimal: str | None, dates: str | None
    ) -> None:
        self.names = list(source.columns)
        self.target = source.target
        self._path = path
        self._real_path = path.resolve()
        self._source = source
        self._reader = ColumnReader(source, decimal, dates)
        self._typed: dict[str, TypedColumn] = {}
        self._labels: dict[str, TypedColumn] = {}

    def __len__(self) -> int:
        return len(self._source.lines)

    def find(self, name: str) -> str:
        """The column called `name`, exactly or else ignoring letter case and stray spaces."""
        if name in self._source.columns:
            return name
        found = [each for each in self.names if each.casefold().split() == name.casefold().split()]
        if len(found) == 1:
            return found[0]
        if found:
            raise TableError(f"{self._path}: {name!r} could be {' or '.join(map(repr, found))}.")
        raise TableError(f"{self._path} has no column {name!r}. {suggest(name, self.names)}")

    def line(self, row: int) -> int:
        """The line of the file, from 1, on which the row at this position starts."""
        return int(self._source.lines[row])

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        """These columns, typed. Other columns raise no error, whatever they hold."""
        columns = {name: self._column(name).values.copy() for name in map(self.find, names)}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)

    def labels(self, name: str) -> pd.Series:
        """This column as classes: categorical text, with the spellings of one class merged."""
        name = self.find(name)
        column = self._source.columns[name]
        labels = read_labels(Distinct.of(column.cells), column.categories)
        missing = np.flatnonzero(labels.isna())
        if len(missing):
            text = (column.cells[missing[0]].as_py() or "").strip()
            shown = f" ({text!r})" if text else ""
            others = f", the first of {len(missing)}" if len(missing) > 1 else ""
            raise self._error(
                name, missing[0], f"the label is missing{shown}{others}. Every row needs a class."
            )
        self._labels[name] = TypedColumn.of_text(labels)
        return pd.Series(labels, name=name, copy=True)

    def check_output(self, path: PathLike) -> None:
        """Raise now what `write` would raise about `path`, before any long work."""
        check_output(path, [self._real_path])

    def write(
        self,
        path: PathLike,
        rows: ArrayLike,
        new_rows: pd.DataFrame | None = None,
        seeds: ArrayLike | None = None,
    ) -> None:
        """Write some rows as they were in the input, and then new ones, whole or not at all.

        Parameters
        ----------
        path : str or path
            Replaced if it exists, unless it is the input.
        rows : array of int
            Positions of the rows to keep.
        new_rows : DataFrame, optional
            Any of the columns, typed as by `frame` or `labels`.
        seeds : array of int, optional
            For each new row, the position of the row that it derives from. Cells that
            `new_rows` lacks or leaves equal keep that row's text. Without seeds, cells
            that `new_rows` lacks are missing.
        """
        additions = None
        if new_rows is not None and len(new_rows):
            additions = self._spell_rows(new_rows.reset_index(drop=True), seeds)
        with replacing(path, [self._real_path]) as stream:
            self._source.writer.write(stream, self._positions(rows), additions)

    def _spell_rows(self, new_rows: pd.DataFrame, seeds: ArrayLike | None) -> NewRows:
        columns, n_rows = self._source.columns, len(new_rows)
        if seeds is None:
            positions = np.zeros(n_rows, np.intp)
            changes = {column.position: pa.repeat("", n_rows) for column in columns.values()}
        else:
            positions, changes = self._positions(seeds), {}
        if len(positions) != n_rows:
            raise ValueError(f"There are {n_rows} new rows but {len(positions)} seeds.")
        for given_name, values in new_rows.items():
            name = self.find(given_name)
            is_label = name in self._labels and not pd.api.types.is_numeric_dtype(values)
            column = self._labels[name] if is_label else self._column(name)
            unchanged = _equal(values, column.values.take(positions).reset_index(drop=True))
            if unchanged.all():
                changes.pop(columns[name].position, None)
                continue
            texts = column.spell(values).fill_null("")
            changes[columns[name].position] = pc.if_else(unchanged, None, texts)
        return NewRows(positions, changes)

    def _positions(self, rows: ArrayLike) -> Positions:
        positions = np.asarray(rows)
        if positions.size and not (
            positions.dtype.kind in "iu" and positions.min() >= 0 and positions.max() < len(self)
        ):
            raise ValueError(f"Row positions must be integers from 0 to {len(self) - 1}.")
        return positions.astype(np.intp)

    def _column(self, name: str) -> TypedColumn:
        if name not in self._typed:
            column = self._source.columns[name]
            try:
                self._typed[name] = self._reader.read(column)
            except UnreadableCell as error:
                row = pc.index(pc.utf8_trim_whitespace(column.cells), error.text).as_py()
                raise self._error(name, row, f"{error.text!r} {error.problem}") from None
        return self._typed[name]

    def _error(self, name: str, row: int, problem: str) -> TableError:
        return TableError(f"{self._path}, line {self.line(row)}, column {name!r}: {problem}")


def _equal(new: pd.Series, old: pd.Series) -> np.ndarray:
    """Cell by cell, with a missing value equal to another."""
    if isinstance(old.dtype, pd.CategoricalDtype):
        new, old = new.astype(object), old.astype(object)
    return ((new == old).fillna(False) | (new.isna() & old.isna())).to_numpy(bool)
