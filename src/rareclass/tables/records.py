"""The body of a text table: parsed into cells, and written again from its own text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass.schema.strings import concatenate
from rareclass.schema.styles import NumberStyle
from rareclass.tables.arrays import Append, take_rows
from rareclass.tables.dialect import Dialect, whole_text
from rareclass.tables.source import BATCH_ROWS, Edit, NewRows, Positions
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


def ragged(line: int, found: int, expected: int) -> TableError:
    advice = " Quote any value that holds the separator." if found > expected else ""
    cells = "1 cell" if found == 1 else f"{found} cells"
    return TableError(f"Line {line} has {cells} where {expected} are expected.{advice}")


@dataclass(frozen=True)
class RecordWriter:
    form: TextForm
    dialect: Dialect
    #: Gives all that comes before the data rows, with further and replaced columns declared.
    head: Callable[[Edit], str]
    texts: pa.ChunkedArray
    #: The file's first data row. Further fields are padded if its fields are.
    first_row: pa.Array
    missing_mark: str = ""
    #: How many empty fields end every row.
    n_spare: int = 0

    def render(self, edit: Edit) -> pa.Table:
        """Whole rows of text, with the head as the table's metadata."""
        kept = self.texts if edit.rows is None else self._take(edit.rows)
        new = () if edit.new_rows is None else self._composed(edit.new_rows)
        batches = list(self._edited(filter(len, chain(kept.chunks, new)), edit))
        texts = pa.chunked_array(batches, pa.large_string())
        return pa.table({"text": texts}, metadata={"head": self.head(edit)})

    @contextmanager
    def open(self, stream: BinaryIO, first: pa.Table) -> Iterator[Append]:
        with self.form.writing(stream) as write:

            def append(rows: pa.Table) -> None:
                for run in filter(len, rows["text"].chunks):
                    write(whole_text(run))

            write(first.schema.metadata[b"head"].decode())
            yield append

    def take(self, rows: Positions) -> RecordWriter:
        return replace(self, texts=self._take(rows))

    def _edited(self, batches: Iterable[pa.Array], edit: Edit) -> Iterator[pa.Array]:
        def spelled(values: pa.Array) -> pa.Array:
            is_float = pa.types.is_floating(values.type)
            texts = NumberStyle(edit.decimal).spell(values) if is_float else values
            return texts.cast(pa.large_string()).fill_null(self.missing_mark)

        first_fields = self.dialect.raw_fields(self.first_row)[0].as_py()
        padding = " " * all(field.startswith(" ") for field in first_fields[1:] or [""])
        start = 0
        for records in batches:
            span = slice(start, start := start + len(records))
            for position, (_, values) in edit.replaced.items():
                records = self.dialect.swapped(records, position, spelled(values[span]))
            if edit.added:
                texts = [spelled(values[span]) for values in edit.added.values()]
                fields = [self.dialect.fields(each, padding) for each in texts]
                records = self.dialect.extended(records, self.n_spare, fields)
            yield records

    def _take(self, rows: Positions) -> pa.ChunkedArray:
        return take_rows(pa.table({"text": self.texts}), rows)["text"]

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
