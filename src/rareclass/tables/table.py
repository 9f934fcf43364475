"""A file's table: typed on request, and written back in the file's own form."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from rareclass._core.errors import TableError, suggest
from rareclass.schema.cells import Conventions
from rareclass.schema.names import shown
from rareclass.schema.raw import RawTable, by_column
from rareclass.schema.stored import as_arrow
from rareclass.tables.arrays import ArrayWriter
from rareclass.tables.atomic import PathLike, check_output, replacing
from rareclass.tables.changes import differs, rounded
from rareclass.tables.compression import packing
from rareclass.tables.converting import saver, typed_cells
from rareclass.tables.source import Change, Format, NewRows, Positions, Source
from rareclass.tables.suffixes import conversion, is_to_be_gzipped


class Table(RawTable):
    """The rows and columns of a file. `read_table` makes one.

    Attributes
    ----------
    path : Path
    names : list of str
        The columns' names, without stray spaces.
    target : str or None
        The class column, if the file names one, as KEEL files do.
    """

    def __init__(
        self, path: Path, source: Source, *, decimal: str | None, dates: str | None
    ) -> None:
        given = Conventions(str(source.format), source.separator, source.decimal or decimal, dates)
        super().__init__(str(path), source.columns, len(source.lines), given)
        self.target = source.target
        self.path = path
        self._real_path = path.resolve()
        self._source = source

    @property
    def lines(self) -> Positions:
        """The `line` of every row."""
        return self._source.lines

    @property
    def unit(self) -> str:
        """What `line` counts in this format: "line" or "row"."""
        return "row" if self._source.format in (Format.WORKBOOK, Format.PARQUET) else "line"

    def line(self, row: int) -> int:
        """Where the row at this position starts: a line of text or a row of a sheet, from 1."""
        return int(self._source.lines[row])

    def find_all(self, names: Iterable[str]) -> list[str]:
        """As `find`, but a name that no column has may be several, with commas between."""
        parts = (
            [name] if self._called(name) else filter(str.strip, name.split(",")) for name in names
        )
        return list(dict.fromkeys(self.find(part) for each in parts for part in each))

    def check_output(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Raise now what writing would raise about `path`, before any long work."""
        check_output(path, [self._real_path, *inputs])
        conversion(Path(path), self._source)

    def check_new_names(self, names: Iterable[str]) -> None:
        """Raise now what `write_with` would raise about the names of its columns."""
        if taken := [each for name in names for each in self._called(name)]:
            raise TableError(
                f"{self.path} already has a column {' and a column '.join(map(repr, taken))}. "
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
        arrays = {name: as_arrow(pd.Series(values)) for name, values in columns.items()}
        for name, values in arrays.items():
            if len(values) != len(self):
                raise ValueError(f"{name!r} has {len(values)} values for {len(self)} rows.")
        with self._replacing(path, inputs) as stream:
            (self._converter(path) or self._source.writer).write_with(stream, arrays, self.decimal)

    def round_like(self, new_rows: pd.DataFrame, seeds: ArrayLike) -> tuple[pd.DataFrame, float]:
        """New rows rounded as their columns are, and the share that then copy their seeds.

        If that would make copies of over a tenth of the rows that were none, the floats get as
        few further digits as prevent it.
        """
        columns = {name: self.parsed(self.find(name)).values for name in new_rows}
        fixed = {name for name in new_rows if self._source.columns[self.find(name)].is_fixed_point}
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
        with self._replacing(path, ()) as stream:
            converter, additions = self._converter(path), None
            if new_rows is not None and len(new_rows):
                additions = self._spell_rows(new_rows.reset_index(drop=True), seeds, converter)
            (converter or self._source.writer).write(stream, self._positions(rows), additions)

    def _converter(self, path: PathLike) -> ArrayWriter | None:
        """A writer of typed values, if the name asks for another format than the input's."""
        if (wanted := conversion(Path(path), self._source)) is None:
            return None

        def typed(name: str) -> pa.ChunkedArray:
            return typed_cells(self._source.columns[name], lambda: self.parsed(name).values)

        table = pa.table(by_column(typed, self.names, len(self)))
        return ArrayWriter(table, saver(*wanted, self._source.has_header))

    @contextmanager
    def _replacing(self, path: PathLike, inputs: Iterable[PathLike]) -> Iterator[BinaryIO]:
        self.check_output(path, inputs)
        is_gzipped = is_to_be_gzipped(Path(path), self._source)
        with replacing(path) as file, packing(file) if is_gzipped else nullcontext(file) as stream:
            yield stream

    def _lacks(self, names: list[str]) -> TableError:
        advice = suggest(names[0], self.names)
        if len(self.names) == 1 and self._source.format is Format.DELIMITED:
            advice = (
                f"It has one column only, {self.names[0]!r}. "
                "Separate columns with commas, semicolons, tabs or bars."
            )
        elif len(names) > 1:
            advice = f"It has {shown(self.names)}."
        plural = "s" * (len(names) > 1)
        return TableError(f"{self.path} has no column{plural} {shown(names)}. {advice}")

    def _spell_rows(
        self, new_rows: pd.DataFrame, seeds: ArrayLike | None, converter: ArrayWriter | None
    ) -> NewRows:
        n_rows = len(new_rows)
        places = {
            name: at if converter else self._source.columns[name].position
            for at, name in enumerate(self.names)
        }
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

    def error_at(self, name: str, row: int, problem: str) -> TableError:
        """An error that names the file, the column, and the line of the row at this position."""
        return TableError(f"{self.path}, {self.unit} {self.line(row)}, column {name!r}: {problem}")
