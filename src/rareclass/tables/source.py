"""What each file format provides to `Table`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import BinaryIO, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class NewRows:
    """Rows to append, each a copy of its seed row but for the cells in `changes`.

    `changes` maps a column's position to its new texts: null keeps the seed's cell, and ""
    is a missing value.
    """

    seeds: Positions
    changes: Mapping[int, pa.Array]


class Writer(Protocol):
    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        """Write the rows at these positions, then the new ones, in the input's format."""


@dataclass(frozen=True)
class Column:
    """A column's cells as text, null where empty, with what the format declares about them."""

    position: int
    cells: pa.ChunkedArray
    is_numeric: bool = False
    categories: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Source:
    """A file that has been divided into cells, but not yet typed."""

    columns: Mapping[str, Column]
    lines: Positions = field(repr=False)
    writer: Writer = field(repr=False)
    target: str | None = None
    #: The decimal mark, if the format fixes it.
    decimal: str | None = None
    #: Whether 1.234 is a fraction when nothing in the file speaks against it.
    favours_point: bool = False
