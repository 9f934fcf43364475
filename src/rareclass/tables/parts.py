"""The rows of one or several files, as pieces that can be cut and joined in any format."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from rareclass._core.errors import TableError
from rareclass.schema.names import shown
from rareclass.tables.arrays import in_schema, take_rows
from rareclass.tables.files import InputFile
from rareclass.tables.source import Positions, Source


class NoRows(TableError):
    """Among several files, one without rows is passed over."""


class Piece(NamedTuple):
    """Rows of one file that can be read without the rows before them."""

    file: int
    n_rows: int
    #: The row groups of a Parquet file, or the blocks of a text file from `offset` on.
    span: range
    offset: int = 0
    #: Of the first row or line, from 1.
    line: int = 1


@dataclass(frozen=True)
class Chunk:
    """Rows in their reader's own form, and for each its line and the number of its file."""

    rows: pa.Table
    lines: Positions
    files: Positions
    #: The columns' own types, if `rows` holds repeated text as dictionaries to save time.
    schema: pa.Schema | None = None

    @classmethod
    def of(
        cls, rows: pa.Table, lines: Positions, file: int, schema: pa.Schema | None = None
    ) -> Chunk:
        return cls(rows, lines, np.broadcast_to(np.int32(file), len(lines)), schema)

    @classmethod
    def joined(cls, chunks: Sequence[Chunk]) -> Chunk:
        if len(chunks) == 1:
            return chunks[0]
        return cls(
            pa.concat_tables([each.rows for each in chunks]),
            np.concatenate([each.lines for each in chunks]),
            np.concatenate([each.files for each in chunks]),
            chunks[0].schema,
        )

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, span: slice) -> Chunk:
        return Chunk(self.rows[span], self.lines[span], self.files[span], self.schema)

    def take(self, positions: Positions) -> Chunk:
        rows = take_rows(self.rows, positions)
        return Chunk(rows, self.lines[positions], self.files[positions], self.schema).decoded()

    def decoded(self) -> Chunk:
        return replace(self, rows=in_schema(self.rows, self.schema), schema=None)


class Reader(Protocol):
    """Reads files of one format, in the form and column order of the first."""

    names: list[str]
    #: The files that have rows. `Chunk.files` holds positions in this list.
    files: list[InputFile]
    #: No fewer than there are. Blank lines and titles may be counted too.
    most_rows: int
    #: About what all cells take in memory, before they are typed.
    n_bytes: int

    def chunks(
        self, names: Collection[str], only: bool, piece: Piece | None = None
    ) -> Iterator[Chunk]:
        """All rows, or those of a piece, ready to give these columns.

        Unless `only` those are wanted, the chunks can also give the others, and be written.
        """

    def pieces(self, file: int, n_rows: int) -> list[Piece]:
        """One file, cut after about every `n_rows` where its form allows."""

    def head(self) -> Chunk:
        """Enough of the first rows to show how the table writes its numbers and dates."""

    def source(self, chunk: Chunk) -> Source: ...


def in_batches(chunks: Iterable[Chunk], n_rows: int, n_bytes: int) -> Iterator[Chunk]:
    """A batch ends when it has `n_rows`, or with the chunk that takes it past `n_bytes`."""
    held: list[Chunk] = []
    held_rows = held_bytes = 0
    for chunk in chunks:
        while len(chunk):
            part, chunk = chunk[: n_rows - held_rows], chunk[n_rows - held_rows :]
            held.append(part)
            held_rows, held_bytes = held_rows + len(part), held_bytes + part.rows.nbytes
            if held_rows == n_rows or held_bytes >= n_bytes:
                yield Chunk.joined(held)
                held, held_rows, held_bytes = [], 0, 0
    if held:
        yield Chunk.joined(held)


def check_same_columns(names: Collection[str], first: Collection[str], first_title: str) -> None:
    faults = []
    if absent := [name for name in first if name not in names]:
        faults.append(f"lacks {shown(absent)}")
    if further := [name for name in names if name not in first]:
        faults.append(f"also has {shown(further)}")
    if faults:
        raise TableError(
            f"Its columns are not those of {first_title}: it {', and '.join(faults)}. "
            "The files of one table need the same columns."
        )
