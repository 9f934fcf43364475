"""What each file format provides to `Table`."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property
from typing import BinaryIO, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rareclass.tables.strings import Mask, as_text

Positions = NDArray[np.intp]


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


class Writer(Protocol):
    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        """Write the rows at these positions, then the new ones, in the input's format."""

    def write_with(self, stream: BinaryIO, columns: Mapping[str, pa.Array], decimal: str) -> None:
        """Write all rows, with further columns on the right."""


@dataclass(frozen=True)
class Column:
    """A column's cells, with what the format declares about them.

    A cell is in `texts` if its type has yet to be judged, and in `stored` if the format holds it
    with a type. It is null in the other, and in both if it is empty.
    """

    position: int
    texts: pa.ChunkedArray | None = None
    is_numeric: bool = False
    categories: tuple[str, ...] | None = None
    stored: pa.ChunkedArray | None = None
    #: Whether the stored 0.5 is shown as 50%.
    is_percentage: bool = False

    @property
    def is_fixed_point(self) -> bool:
        return self.stored is not None and pa.types.is_decimal(self.stored.type)

    @cached_property
    def cells(self) -> pa.ChunkedArray:
        """Every cell as text."""
        if self.stored is None:
            return self.texts
        shown = as_text(self.stored)
        return shown if self.texts is None else pc.coalesce(self.texts, shown)


class LazyColumns(Mapping[str, Column]):
    """Each is read, by its position, when it is needed, since some work needs the labels alone."""

    def __init__(self, positions: dict[str, int], read: Callable[[int], Column]) -> None:
        self._positions, self._read = positions, cache(read)
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> Column:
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
    columns: Mapping[str, Column]
    lines: Positions = field(repr=False)
    writer: Writer = field(repr=False)
    target: str | None = None
    #: The decimal mark, if the format fixes it.
    decimal: str | None = None
    #: What separates cells, in a text file of several columns.
    separator: str | None = None
    is_gzipped: bool = False

    def is_like(self, other: "Source") -> bool:
        """Whether one program, with the same settings, may have saved both."""
        separators = {self.separator, other.separator} - {None}
        return self.format is other.format and len(separators) < 2
