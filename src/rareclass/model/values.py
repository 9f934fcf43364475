"""A typed table's numbers, parts of dates, lengths of text and codes, as one matrix."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from rareclass._core.arrays import Floats
from rareclass.features.calendar import calendar_part, repeating_parts
from rareclass.schema import Role, TypedTable

_LARGEST = 1e100  # so that products and squares stay finite
_MOST_COLUMNS, _MOST_SPARSE_CELLS = 10_000, 200_000_000


@dataclass(frozen=True)
class Source:
    """One row of the matrix of values: a `part` of the user's column at `position`."""

    position: int
    #: "value", "unused", "code", "date" (without its time), "length", or a part of the calendar.
    part: str

    @property
    def is_number(self) -> bool:
        return self.part not in ("code", "date")


def find_sources(table: TypedTable) -> list[Source]:
    """The measured columns come first, in their order."""
    n_rows, width = table.numbers.shape
    if table.shape[1] > _MOST_COLUMNS:
        raise ValueError(f"X has {table.shape[1]:,} columns, but the limit is {_MOST_COLUMNS:,}.")
    if table.is_sparse and n_rows * width > _MOST_SPARSE_CELLS:
        raise ValueError(
            f"This sparse matrix would have {n_rows * width:,} cells once dense, but the limit is "
            f"{_MOST_SPARSE_CELLS:,}. Give text and categories as they are, in a data frame."
        )
    return [
        *(
            Source(at, "value" if table.schema[at].has_trend else "unused")
            for at in table.schema.measured.tolist()
        ),
        *(Source(at, part) for at, part in repeating_parts(table)),
        *(Source(at, "length") for at in table.texts),
        *(Source(at, "code") for at in table.codes),
        *(Source(at, "date") for at in table.schema.having(Role.DATE)),
    ]


def read_values(table: TypedTable, sources: list[Source]) -> Floats:
    """Of shape (n_sources, n_rows). NaN is a gap."""
    values, n_measured = np.empty((len(sources), len(table))), table.numbers.shape[1]
    numbers = table.numbers.toarray() if table.is_sparse else table.numbers
    np.clip(numbers.T, -_LARGEST, _LARGEST, out=values[:n_measured])
    values[[place for place, source in enumerate(sources) if source.part == "unused"]] = 0
    for place, source in enumerate(sources[n_measured:], n_measured):
        if source.part == "code":
            values[place] = table.codes[source.position]
        elif source.part == "length":
            lengths = pc.utf8_length(table.texts[source.position])
            values[place] = lengths.to_numpy(zero_copy_only=False)
        elif source.part == "date":
            values[place] = np.floor(table.values(source.position))
        else:
            values[place] = calendar_part(table.values(source.position), source.part)
    return values
