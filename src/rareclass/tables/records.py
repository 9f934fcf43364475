"""The body of a text table: parsed into cells, and written again from its own bytes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import BinaryIO, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass._core.threads import Workers
from rareclass.schema.strings import concatenate, joined
from rareclass.schema.styles import NumberStyle
from rareclass.tables.dialect import Dialect
from rareclass.tables.source import NewRows, Positions
from rareclass.tables.text import Text


class Head(Protocol):
    """All that comes before the data rows."""

    @property
    def content(self) -> bytes: ...

    def declaring(self, columns: Mapping[str, pa.Array]) -> bytes:
        """The content, with further columns."""


@dataclass(frozen=True)
class Records:
    """The data rows of a file, as they were written, and the `head` that comes before them."""

    text: Text
    dialect: Dialect
    head: Head
    rows: pa.Array
    lines: Positions
    missing_mark: str = ""
    #: How many empty fields end every row.
    n_spare: int = 0

    def __post_init__(self) -> None:
        if len(self.rows) == 0:
            raise TableError("The file has a header but no rows.")

    def first_width(self) -> int:
        return int(self._widths(self.rows[:1])[0])

    def parse(
        self, width: int, wanted: Sequence[int], n_names: int | None = None
    ) -> dict[int, pa.ChunkedArray]:
        """Columns by position. With `n_names`, spare separators may end every row alike."""
        parse = partial(self.dialect.parse, width=width, wanted=wanted)
        blocks = [self.rows[block] for block in self._blocks(len(self.rows))]
        try:
            with Workers(None) as workers:
                columns = pa.concat_tables(workers.map(parse, blocks)).columns
        except pa.ArrowInvalid:
            widths = self._widths(self.rows)
            usual = max(n_names, int(np.bincount(widths).argmax())) if n_names else width
            row = int(np.argmax(widths != usual))
            raise ragged(self.lines[row], widths[row], usual) from None
        return dict(zip(wanted, columns, strict=True))

    def _widths(self, rows: pa.Array) -> Positions:
        return pc.list_value_length(self.dialect.raw_fields(rows)).to_numpy()

    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        with Workers(None) as workers:
            kept = (self.rows.take(rows[block]) for block in self._blocks(len(rows)))
            new = () if new_rows is None else self._composed(new_rows, workers)
            self.text.write(stream, chain([self.head.content], map(joined, chain(kept, new))))

    def write_with(self, stream: BinaryIO, columns: Mapping[str, pa.Array], decimal: str) -> None:
        first_row = self.dialect.raw_fields(self.rows[:1]).flatten().to_pylist()
        is_padded = all(field.startswith(" ") for field in first_row[1:] or [""])
        fields = []
        for values in columns.values():
            if pa.types.is_floating(values.type):
                values = NumberStyle(decimal).spell(values)
            fields.append(self._fields(values, " " * is_padded))
        rows = self.dialect.extended(self.rows, self.n_spare, fields)
        self.text.write(stream, [self.head.declaring(columns), joined(rows)])

    def _fields(self, values: pa.Array, openings: pa.Array | str) -> pa.Array:
        texts = values.cast(pa.large_string()).fill_null(self.missing_mark)
        return self.dialect.fields(texts, openings)

    def _blocks(self, n_rows: int) -> list[slice]:
        """A few megabytes each, which reuses memory, or more if wide rows would leave crumbs."""
        n_bytes = max(2**22, 2**14 * min(self.first_width(), 2**12))
        step = 1 + n_bytes * len(self.rows) // self.rows.nbytes
        return [slice(start, start + step) for start in range(0, n_rows, step)]

    def _composed(self, new_rows: NewRows, workers: Workers) -> Iterator[pa.Array]:
        seeds, seed_of_row = np.unique(new_rows.seeds, return_inverse=True)
        seed_fields = self.dialect.raw_fields(self.rows.take(seeds)).flatten()
        width = len(seed_fields) // len(seeds)
        models = [seed_fields[position::width] for position in range(width)]
        openings = {at: self.dialect.openings(models[at]) for at in new_rows.changes}

        def column(position: int, block: slice) -> pa.Array:
            own = seed_of_row[block]
            if position not in new_rows.changes:
                return models[position].take(own)
            where, values = new_rows.changes[position]
            opening = openings[position].take(own) if len(joined(openings[position])) else ""
            fields = self._fields(values[block], opening)
            unchanged = models[position].take(pa.array(own, mask=where[block]))
            return pc.coalesce(unchanged, fields)

        def compose(block: slice) -> pa.Array:
            *columns, last = (column(position, block) for position in range(width))
            last = concatenate(last, self.text.newline)
            return concatenate(*columns, last, between=self.dialect.separator)

        return workers.map(compose, self._blocks(len(seed_of_row)))


def select(records: pa.Array, positions: Positions) -> pa.Array:
    """The records at ascending `positions`, without a copy if they are adjacent."""
    if len(positions) and positions[-1] - positions[0] == len(positions) - 1:
        return records.slice(positions[0], len(positions))
    return records.take(positions)


def ragged(line: int, found: int, expected: int) -> TableError:
    advice = " Quote any value that holds the separator." if found > expected else ""
    cells = "1 cell" if found == 1 else f"{found} cells"
    return TableError(f"Line {line} has {cells} where {expected} are expected.{advice}")
