"""A table on disk, read in batches."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rareclass._core.progress import progress
from rareclass.tables.atomic import PathLike
from rareclass.tables.formats import HeldReader
from rareclass.tables.header import HeaderChoice
from rareclass.tables.parts import Chunk, Reader, in_batches
from rareclass.tables.scan_writer import ScanWriter
from rareclass.tables.table import Origin, Table

BATCH_ROWS = 2**19
BATCH_BYTES = 2**25


class Scan:
    """A table that is read in batches, any number of times. `scan_table` makes one.

    Iterating gives each batch as a `Table`, whose `start` is the position of its first row.

    Attributes
    ----------
    path : Path
        The file, folder or pattern that was named, or the first of several.
    paths : list of Path
        The files that have rows, in the order in which they are read.
    names : list of str
    target : str or None
        The class column, if the file names one, as KEEL files do.
    head : Table
        The first few rows of a text file. That of a Parquet file has none.
    most_rows : int
        The number of rows, but that of a text file also counts its header and blank lines.
    n_bytes : int
        About how much memory all cells would take, before they are typed.
    """

    def __init__(
        self,
        reader: Reader,
        origin: Origin,
        choose_header: HeaderChoice,
        is_gzipped: bool,
        batch_rows: int,
    ) -> None:
        self._reader, self._origin, self._choose_header = reader, origin, choose_header
        self._batch_rows = (
            max(1, reader.most_rows) if isinstance(reader, HeldReader) else batch_rows
        )
        self._is_gzipped = is_gzipped
        self.head = self._table(reader.head())
        self.path, self.paths = origin.path, list(origin.files)
        self.names, self.target = self.head.names, self.head.target
        self.most_rows, self.n_bytes = reader.most_rows, reader.n_bytes

    @classmethod
    def of(cls, table: Table) -> "Scan":
        """A table in memory, as a scan of one batch."""
        source = table.source
        reader, header = HeldReader(source, [], table.files), HeaderChoice(source.has_header)
        return cls(reader, table.origin, header, source.is_gzipped, len(table))

    def __contains__(self, name: str) -> bool:
        return name in self.head

    def find(self, name: str) -> str:
        """The column called `name`, exactly or else ignoring letter case and stray spaces."""
        return self.head.find(name)

    def find_all(self, names: Iterable[str]) -> list[str]:
        """As `find`, but a name that no column has may be several, with commas between."""
        return self.head.find_all(names)

    def check_output(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Raise now what writing would raise about `path`, before any long work."""
        self.head.check_output(path, inputs)

    def check_new_names(self, names: Iterable[str]) -> None:
        """Raise now what writing would raise about the names of further columns."""
        self.head.check_new_names(names)

    def __iter__(self) -> Iterator[Table]:
        return self.batches()

    def batches(
        self, names: Iterable[str] | None = None, *, description: str = "", only: bool = False
    ) -> Iterator[Table]:
        """All batches. The next one is read while the caller works on this one.

        Parameters
        ----------
        names : list of str, optional
            The columns that will be used, if not all. Others are parsed only on request.
        description : str, optional
            The title of a progress bar.
        only : bool
            Whether the batches may lack all other columns, and so cannot be written.
        """
        wanted = self.names if names is None else list(dict.fromkeys(map(self.find, names)))
        read = self._reader.chunks if only and wanted else self._reader.whole_chunks
        batches = _read_ahead(in_batches(read(wanted), self._batch_rows, BATCH_BYTES))
        bar = (
            progress(description, self.most_rows)
            if description
            else nullcontext(lambda n_rows: None)
        )
        with closing(batches), bar as advance:
            start = 0
            for chunk in batches:
                yield self._batch(chunk, start)
                start += len(chunk)
                advance(len(chunk))

    def take(self, positions: ArrayLike) -> Table:
        """The rows at these positions, in this order, as one table. They keep their lines."""
        given = np.asarray(positions)
        if given.size and not (given.dtype.kind in "iu" and given.min() >= 0):
            raise ValueError("Row positions must be integers from 0.")
        wanted, order = np.unique(given.astype(np.intp), return_inverse=True)
        parts, start = [], 0
        with progress("Collecting rows", self.most_rows) as advance:
            for chunk in _read_ahead(self._reader.whole_chunks([])):
                low, high = wanted.searchsorted([start, start + len(chunk)])
                parts.append(chunk.take(wanted[low:high] - start))
                start += len(chunk)
                advance(len(chunk))
        if given.size and wanted[-1] >= start:
            raise ValueError(f"Row positions must be integers from 0 to {start - 1}.")
        return self._batch(Chunk.joined(parts).take(order), 0)

    def read(self) -> Table:
        """All rows, as one table in memory."""
        # The labels, which are all that some work needs, are the column that was named, or most
        # likely the last.
        likely = [name for name in self.names[:-1] if self._choose_header.knows(name)]
        return self._table(Chunk.joined(list(self._reader.whole_chunks([*likely, self.names[-1]]))))

    @contextmanager
    def writer(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[ScanWriter]:
        """Write batches to one file, whole or not at all.

        Parameters
        ----------
        path : str or path
            Replaced if it exists, unless it is among this table's files or `inputs`. Its suffix
            may ask for another format. `-` is standard output.
        inputs : paths
        """
        with self.head.output(path, inputs) as output:
            writer = ScanWriter(output, self)
            yield writer
            if not output.is_started:
                writer.write(self.head, [])

    def _batch(self, chunk: Chunk, start: int) -> Table:
        batch = self._table(chunk, start)
        batch.judge_like(self.head)
        return batch

    def _table(self, chunk: Chunk, start: int = 0) -> Table:
        source = replace(
            self._reader.source(chunk),
            is_gzipped=self._is_gzipped,
            has_header=self._choose_header.has_header,
        )
        return Table(self._origin, source, chunk.files, start)


def _read_ahead(chunks: Iterator[Chunk]) -> Generator[Chunk, None, None]:
    with ThreadPoolExecutor(1, "rareclass") as pool:
        coming = pool.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield chunk
