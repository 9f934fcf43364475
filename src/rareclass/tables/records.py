"""The body of a text table: parsed into cells, and written again from its own text."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass._core.threads import Workers
from rareclass.schema.strings import concatenate
from rareclass.schema.styles import NumberStyle
from rareclass.tables.dialect import Dialect, whole_text
from rareclass.tables.source import BATCH_ROWS, NewRows, Positions
from rareclass.tables.text import TextForm


def parse_batch(
    records: pa.RecordBatch, dialect: Dialect, width: int, wanted: Sequence[int]
) -> pa.Table:
    """The cells of the `wanted` columns. A ragged record is refused by its line."""
    try:
        return dialect.parse(records["text"], width, wanted)
    except pa.ArrowInvalid:
        widths = dialect.widths(records["text"])
        row = int(np.argmax(widths != width))
        line = records["line"][row].as_py()
        if widths[row] == width:
            raise TableError(
                f"There is a stray quote or line end, on or after line {line}."
            ) from None
        raise ragged(line, widths[row], width) from None


def parse_all(
    records: pa.Table, dialect: Dialect, width: int, wanted: Sequence[int]
) -> dict[int, pa.ChunkedArray]:
    """Whole columns, by position."""
    if len(records) == 0:
        raise TableError("The file has a header but no rows.")
    batches = [batch for batch in records.to_batches() if len(batch)]
    with Workers(None) as workers:
        parts = workers.map(lambda batch: parse_batch(batch, dialect, width, wanted), batches)
        return dict(zip(wanted, pa.concat_tables(parts).columns, strict=True))


def ragged(line: int, found: int, expected: int) -> TableError:
    advice = " Quote any value that holds the separator." if found > expected else ""
    cells = "1 cell" if found == 1 else f"{found} cells"
    return TableError(f"Line {line} has {cells} where {expected} are expected.{advice}")


@dataclass(frozen=True)
class RecordWriter:
    form: TextForm
    dialect: Dialect
    #: Gives all that comes before the data rows, with any further columns declared.
    head: Callable[[Mapping[str, pa.Array]], str]
    texts: pa.ChunkedArray
    missing_mark: str = ""
    #: How many empty fields end every row.
    n_spare: int = 0

    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        new = () if new_rows is None else self._composed(new_rows)
        self._write_batches(stream, {}, chain(self._take(rows).chunks, new))

    def write_with(self, stream: BinaryIO, columns: Mapping[str, pa.Array], decimal: str) -> None:
        first_row = self.dialect.raw_fields(self.texts[:1])[0].as_py()
        is_padded = all(field.startswith(" ") for field in first_row[1:] or [""])
        fields = []
        for values in columns.values():
            if pa.types.is_floating(values.type):
                values = NumberStyle(decimal).spell(values)
            fields.append(self._fields(values, " " * is_padded))
        extended = self.dialect.extended(self.texts, self.n_spare, fields)
        self._write_batches(stream, columns, extended.chunks)

    def _take(self, rows: Positions) -> pa.ChunkedArray:
        """Arrow's `take` joins all batches first, so it gets only the rows that it needs."""
        is_used = np.bincount(rows, minlength=len(self.texts)) > 0
        return self.texts.filter(is_used).take(np.cumsum(is_used)[rows] - 1)

    def _write_batches(
        self, stream: BinaryIO, added: Mapping[str, pa.Array], batches: Iterable[pa.Array]
    ) -> None:
        self.form.write(stream, chain([self.head(added)], map(whole_text, filter(len, batches))))

    def _fields(self, values: pa.Array, openings: pa.Array | str) -> pa.Array:
        texts = values.cast(pa.large_string()).fill_null(self.missing_mark)
        return self.dialect.fields(texts, openings)

    def _composed(self, new_rows: NewRows) -> Iterator[pa.Array]:
        seeds, seed_of_row = np.unique(new_rows.seeds, return_inverse=True)
        seed_fields = self.dialect.raw_fields(self._take(seeds).combine_chunks()).flatten()
        width = len(seed_fields) // len(seeds)
        openings = self.dialect.openings(seed_fields)
        for start in range(0, len(seed_of_row), BATCH_ROWS):
            batch = slice(start, start + BATCH_ROWS)
            firsts = seed_of_row[batch] * width
            columns = [seed_fields.take(firsts + position) for position in range(width)]
            for position, (where, values) in new_rows.changes.items():
                changed = self._fields(values[batch], openings.take(firsts + position))
                columns[position] = pc.if_else(where[batch], changed, columns[position])
            rows = concatenate(*columns, between=self.dialect.separator)
            yield concatenate(rows, self.form.newline)
