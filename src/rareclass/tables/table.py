"""A file's table: typed on request, and written back in the file's own form."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from rareclass._core.errors import TableError, suggest
from rareclass.schema.cells import Conventions
from rareclass.schema.names import shown
from rareclass.schema.raw import RawTable, by_column
from rareclass.schema.stored import as_arrow
from rareclass.tables.arrays import ArrayWriter, Save
from rareclass.tables.atomic import PathLike, check_output
from rareclass.tables.changes import differs, rounded
from rareclass.tables.converting import typed_cells
from rareclass.tables.files import title_of
from rareclass.tables.output import Output
from rareclass.tables.source import Change, Edit, Format, NewRows, Positions, Source
from rareclass.tables.suffixes import conversion


@dataclass(frozen=True)
class Origin:
    """Where a table comes from, and what the user has said about it."""

    path: Path
    #: The files, folders and patterns that were named, as absolute paths.
    inputs: Sequence[Path]
    #: The same, as they were written.
    named: Sequence[Path]
    files: Sequence[Path]
    decimal: str | None
    dates: str | None


class Table(RawTable):
    """Rows and columns in memory. `read_table` makes one, and a `Scan` one for each batch.

    Attributes
    ----------
    path : Path
        The file, folder or pattern that was named, or the first of several.
    start : int
        In a batch of a `Scan`, the position of its first row among all rows. Otherwise 0.
    names : list of str
        The columns' names, without stray spaces.
    target : str or None
        The class column, if the file names one, as KEEL files do.
    """

    def __init__(self, origin: Origin, source: Source, files: Positions, start: int = 0) -> None:
        """`files` holds each row's position in `origin.files`."""
        decimal = source.decimal or origin.decimal
        given = Conventions(str(source.format), source.separator, decimal, origin.dates)
        super().__init__(title_of(origin.path), source.columns, len(source.lines), given)
        self.target, self.path, self.start = source.target, origin.path, start
        self.origin, self.source, self.files = origin, source, files

    def judge_like(self, head: Table) -> None:
        """Let the first rows of the whole table settle what a column here leaves ambiguous."""
        self._reader = head._reader

    @property
    def lines(self) -> Positions:
        """The `line` of every row."""
        return self.source.lines

    @property
    def unit(self) -> str:
        """What `line` counts in this format: "line" or "row"."""
        return "row" if self.source.format in (Format.WORKBOOK, Format.PARQUET) else "line"

    def line(self, row: int) -> int:
        """Where the row at this position starts: a line of text or a row of a sheet, from 1."""
        return int(self.source.lines[row])

    def find_all(self, names: Iterable[str]) -> list[str]:
        """As `find`, but a name that no column has may be several, with commas between."""
        parts = (
            [name] if self._called(name) else filter(str.strip, name.split(",")) for name in names
        )
        return list(dict.fromkeys(self.find(part) for each in parts for part in each))

    def check_output(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Raise now what writing would raise about `path`, before any long work."""
        check_output(path, [*self.origin.inputs, *inputs], in_parts=True)
        conversion(Path(path), self.source)

    def check_new_names(self, names: Iterable[str]) -> None:
        """Raise now what `write_with` would raise about the names of its columns."""
        if taken := [each for name in names for each in self._called(name)]:
            raise TableError(
                f"{self._title} already has a column {' and a column '.join(map(repr, taken))}. "
                "The output would have two of one name. Rename or remove it."
            )

    def write_with(
        self, path: PathLike, columns: Mapping[str, pd.Series], inputs: Iterable[PathLike] = ()
    ) -> None:
        """Write all rows as they were, with further columns on the right, whole or not at all.

        Parameters
        ----------
        path : str or path
            Replaced if it exists, unless it is this table's file or one of `inputs`.
        columns : mapping of name to Series
            Text or numbers, one for each row, in order. Floats are not rounded.
        inputs : paths
        """
        self.check_new_names(columns)
        with self.output(path, inputs) as output:
            output.append(self.render(output.save, None, columns))

    def round_like(self, new_rows: pd.DataFrame, seeds: ArrayLike) -> tuple[pd.DataFrame, float]:
        """New rows rounded as their columns are, and the share that then copy their seeds.

        If that would make copies of over a tenth of the rows that were none, the floats get as
        few further digits as prevent it.
        """
        columns = {name: self.parsed(self.find(name)).values for name in new_rows}
        fixed = {name for name in new_rows if self.source.columns[self.find(name)].is_fixed_point}
        return rounded(new_rows, columns, self._positions(seeds), fixed)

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
            Replaced if it exists, unless it is the input. Its suffix may ask for another format.
        rows : array of int
            Positions of the rows to keep.
        new_rows : DataFrame, optional
            Any of the columns, typed as by `frame` or `labels`.
        seeds : array of int, optional
            For each new row, the position of the row that it derives from. Cells that
            `new_rows` lacks or leaves equal keep that row's text. Without seeds, cells
            that `new_rows` lacks are missing.
        """
        with self.output(path) as output:
            output.append(self.render(output.save, rows, {}, new_rows=new_rows, seeds=seeds))

    def output(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> Output:
        """A context manager that takes this table's rows, and those of further batches."""
        self.check_output(path, inputs)
        return Output(path, self.source)

    def render(
        self,
        save: Save | None,
        rows: ArrayLike | None,
        columns: Mapping[str, ArrayLike],
        *,
        instead_of: Mapping[str, str] | None = None,
        new_rows: pd.DataFrame | None = None,
        seeds: ArrayLike | None = None,
        typed: Callable[[Table, str], pa.ChunkedArray] | None = None,
    ) -> Any:
        """What `write` or `write_with` would append to an output. `rows` is None for all rows.

        `instead_of` maps any of `columns` to the column whose place it takes. `typed` stands in
        for `typed_cells`.
        """
        instead_of = instead_of or {}
        self.check_new_names(name for name in columns if not self._is_replaced(name, instead_of))
        converter = None
        if save:
            read = partial(typed or Table.typed_cells, self)
            converter = ArrayWriter(pa.table(by_column(read, self.names, len(self))), save)
        kept, additions = None if rows is None else self._positions(rows), None
        n_rows = len(self if kept is None else kept)
        if new_rows is not None and len(new_rows):
            additions = self._spell_rows(new_rows.reset_index(drop=True), seeds, converter)
            n_rows += len(new_rows)
        added = {name: as_arrow(pd.Series(values)) for name, values in columns.items()}
        for name, values in added.items():
            if len(values) != n_rows:
                raise ValueError(f"{name!r} has {len(values)} values for {n_rows} rows.")
        replaced = {
            self._place(old, converter): (name, added.pop(name)) for name, old in instead_of.items()
        }
        has_floats = any(pa.types.is_floating(each.type) for each in added.values()) or replaced
        edit = Edit(kept, additions, added, replaced, self.decimal if has_floats else ".")
        return (converter or self.source.writer).render(edit)

    def typed_cells(self, name: str) -> pa.ChunkedArray:
        """A column as it is written in another format."""
        return typed_cells(self.source.columns[name], lambda: self.parsed(name).values)

    def _is_replaced(self, name: str, instead_of: Mapping[str, str]) -> bool:
        return self._called(name) == [instead_of.get(name)]

    def _place(self, name: str, converter: ArrayWriter | None) -> int:
        """The column's position in the output."""
        return self.names.index(name) if converter else self.source.columns[name].position

    def _lacks(self, names: list[str]) -> TableError:
        advice = suggest(names[0], self.names)
        if len(self.names) == 1 and self.source.format is Format.DELIMITED:
            advice = (
                f"It has one column only, {self.names[0]!r}. "
                "Separate columns with commas, semicolons, tabs or bars."
            )
        elif len(names) > 1:
            advice = f"It has {shown(self.names)}."
        plural = "s" * (len(names) > 1)
        return TableError(f"{self._title} has no column{plural} {shown(names)}. {advice}")

    def _spell_rows(
        self, new_rows: pd.DataFrame, seeds: ArrayLike | None, converter: ArrayWriter | None
    ) -> NewRows:
        n_rows = len(new_rows)
        places = {name: self._place(name, converter) for name in self.names}
        if seeds is None:
            positions = np.zeros(n_rows, np.intp)
            blank = Change(np.ones(n_rows, bool), pa.nulls(n_rows))
            changes = dict.fromkeys(places.values(), blank)
        else:
            positions, changes = self._positions(seeds), {}
        if len(positions) != n_rows:
            raise ValueError(f"There are {n_rows} new rows but {len(positions)} seeds.")

        def change(given_name: str) -> Change | None:
            name, values = self.find(given_name), new_rows[given_name]
            is_label = name in self._labels and not pd.api.types.is_numeric_dtype(values)
            column = self._labels[name] if is_label else self.parsed(name)
            where = differs(values, column.values.take(positions))
            is_typed = converter is not None and converter.table[name].type != pa.string()
            spell = as_arrow if is_typed else column.spell
            return Change(where, spell(values)) if where.any() else None

        for name, found in by_column(change, list(new_rows), n_rows).items():
            position = places[self.find(name)]
            changes.pop(position, None)
            if found:
                changes[position] = found
        return NewRows(positions, changes)

    def _positions(self, rows: ArrayLike) -> Positions:
        positions = np.asarray(rows)
        if positions.size and not (
            positions.dtype.kind in "iu" and positions.min() >= 0 and positions.max() < len(self)
        ):
            raise ValueError(f"Row positions must be integers from 0 to {len(self) - 1}.")
        return positions.astype(np.intp)

    def place(self, row: int) -> str:
        """The file and the line of the row at this position."""
        return f"{title_of(self.origin.files[self.files[row]])}, {self.unit} {self.line(row)}"

    def error_at(self, name: str, row: int, problem: str) -> TableError:
        """An error that names the file, the column, and the line of the row at this position."""
        return TableError(f"{self.place(row)}, column {name!r}: {problem}")
