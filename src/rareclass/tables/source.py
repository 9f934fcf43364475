"""What each file format provides to `Table`."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import BinaryIO, NamedTuple, Protocol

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


class Writer(Protocol):
    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        """Write the rows at these positions, then the new ones, in the input's format."""

    def write_with(self, stream: BinaryIO, columns: Mapping[str, pa.Array], decimal: str) -> None:
        """Write all rows, with further columns on the right."""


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
