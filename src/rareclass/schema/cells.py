"""A column as its source holds it, before any parsing."""

from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Integers
from rareclass.schema.strings import as_text


@dataclass(frozen=True)
class Cells:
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
    def as_text(self) -> pa.ChunkedArray:
        """Every cell as text."""
        if self.stored is None:
            return self.texts
        shown = as_text(self.stored)
        return shown if self.texts is None else pc.coalesce(self.texts, shown)

    def take(self, rows: Integers) -> Cells:
        parts = (self.texts, self.stored)
        texts, stored = (None if each is None else each.take(rows) for each in parts)
        return replace(self, texts=texts, stored=stored)


@dataclass(frozen=True)
class Conventions:
    """How a table was saved, as far as its format or the user says."""

    format: str | None = None  # None for a data frame
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None  # "dmy" or "mdy"

    def is_like(self, other: Conventions) -> bool:
        """Whether one program, with the same settings, may have saved both.

        A frame may have been read from any file.
        """
        separators = {self.separator, other.separator} - {None}
        return self.format is None or (self.format == other.format and len(separators) < 2)


@dataclass(frozen=True)
class Parsing:
    """How one column's cells became values."""

    is_integer: bool = False
    unit: str = ""
    decimal: str | None = None
    dates: str | None = None
    first_year: int | None = None  # of the hundred that two digits stand for
    is_hashed: bool = False  # its levels are kept only as digests, since they name people
