"""The body of a text table: parsed into cells, and written again from its own bytes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass.tables.dialect import Dialect
from rareclass.tables.errors import TableError
from rareclass.tables.source import NewRows, Positions
from rareclass.tables.strings import concatenate
from rareclass.tables.text import Text, joined


@dataclass(frozen=True)
class Records:
    """The data rows of a file, as they were written, and the `head` that comes before them."""

    text: Text
    dialect: Dialect
    head: bytes
    rows: pa.Array
    lines: Positions
    missing_mark: str = ""

    def parse(self, n_names: int, *, spare_separators: bool = False) -> list[pa.ChunkedArray]:
        """The columns, at least `n_names`. Spare separators must end every row alike."""
        if len(self.rows) == 0:
            raise TableError("The file has a header but no rows.")
        width = max(n_names, self._widths(self.rows[:1])[0]) if spare_separators else n_names
        try:
            columns = self.dialect.parse(self.rows, width).columns
        except pa.ArrowInvalid:
            widths = self._widths(self.rows)
            usual = max(n_names, int(np.bincount(widths).argmax())) if spare_separators else n_names
            row = int(np.argmax(widths != usual))
            raise ragged(self.lines[row], widths[row], usual) from None
        return columns

    def _widths(self, rows: pa.Array) -> Positions:
        return pc.list_value_length(self.dialect.raw_fields(rows)).to_numpy()

    def write(self, stream: BinaryIO, rows: Positions, new_rows: NewRows | None) -> None:
        parts = [self.head, joined(self.rows.take(rows))]
        if new_rows is not None:
            parts.append(joined(self._compose(new_rows)))
        stream.write(self.text.encode(b"".join(parts)))

    def _compose(self, new_rows: NewRows) -> pa.Array:
        seeds, seed_of_row = np.unique(new_rows.seeds, return_inverse=True)
        seed_fields = self.dialect.raw_fields(self.rows.take(seeds)).flatten()
        width = len(seed_fields) // len(seeds)
        columns = [seed_fields.take(seed_of_row * width + position) for position in range(width)]
        for position, texts in new_rows.changes.items():
            texts = pc.if_else(pc.equal(texts, ""), self.missing_mark, texts)
            fields = self.dialect.fields_like(texts, columns[position])
            columns[position] = pc.coalesce(fields, columns[position])
        return concatenate(concatenate(*columns, between=self.dialect.separator), self.text.newline)


def select(records: pa.Array, positions: Positions) -> pa.Array:
    """The records at ascending `positions`, without a copy if they are adjacent."""
    if len(positions) and positions[-1] - positions[0] == len(positions) - 1:
        return records.slice(positions[0], len(positions))
    return records.take(positions)


def ragged(line: int, found: int, expected: int) -> TableError:
    advice = " Quote any value that holds the separator." if found > expected else ""
    cells = "1 cell" if found == 1 else f"{found} cells"
    return TableError(f"Line {line} has {cells} where {expected} are expected.{advice}")


def check_names(names: Sequence[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise TableError(f"{count} columns are named {name!r}. Give each a name of its own.")
