"""What each file format provides to `Table`."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import Any, BinaryIO, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rareclass._core.arrays import Mask
from rareclass.schema.cells import Cells

Positions = NDArray[np.intp]

BATCH_ROWS = 2**17


class Format(StrEnum):
    DELIMITED = "CSV"
    KEEL = "KEEL"
    WORKBOOK = "Excel"
    PARQUET = "Parquet"


class Change(NamedTuple):
    """A column of the new rows. Its `values`, null if missing, count only `where` they differ."""

    where: Mask
    values: pa.Array


@dataclass(frozen=True)
class NewRows:
    """Rows to append, each a copy of its seed row but for `changes`, by column position."""

    seeds: Positions
    changes: Mapping[int, Change]


@dataclass(frozen=True)
class Edit:
    """What to write of a table. Further and replaced columns have a value for each row written."""

    #: The positions of the rows to keep, or None for all.
    rows: Positions | None = None
    new_rows: NewRows | None = None
    #: Further columns, on the right.
    added: Mapping[str, pa.Array] = field(default_factory=dict)
    #: The name and the values that take a column's place, by its position.
    replaced: Mapping[int, tuple[str, pa.Array]] = field(default_factory=dict)
    decimal: str = "."


class Writer(Protocol):
    """Each batch of a table renders its own piece, and the first batch opens the output."""

    def render(self, edit: Edit) -> Any:
        """These rows, in the form that the output takes."""

    def open(self, stream: BinaryIO, first: Any) -> AbstractContextManager[Callable[[Any], None]]:
        """A function that appends pieces like `first`. The file is complete when the block ends."""

    def take(self, rows: Positions) -> Writer:
        """The writer of a table that has these rows only."""


class LazyColumns(Mapping[str, Cells]):
    """Each is read, by its position, when it is needed, since some work needs the labels alone."""

    def __init__(self, positions: dict[str, int], read: Callable[[int], Cells]) -> None:
        self._positions, self._read = positions, cache(read)
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> Cells:
        with self._lock:
            return self._read(self._positions[name])

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


@dataclass(frozen=True)
class Source:
    """A file that has been divided into cells, but not yet typed."""

    format: Format
    columns: Mapping[str, Cells]
    lines: Positions = field(repr=False)
    writer: Writer = field(repr=False)
    target: str | None = None
    #: The decimal mark, if the format fixes it.
    decimal: str | None = None
    #: What separates cells, in a text file of several columns.
    separator: str | None = None
    is_gzipped: bool = False
    has_header: bool = True

    def take(self, rows: Positions) -> Source:
        by_position = {cells.position: cells for cells in self.columns.values()}
        positions = {name: cells.position for name, cells in self.columns.items()}
        columns = LazyColumns(positions, lambda position: by_position[position].take(rows))
        return replace(self, columns=columns, lines=self.lines[rows], writer=self.writer.take(rows))
