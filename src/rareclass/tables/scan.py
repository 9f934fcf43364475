"""A table on disk, read in batches."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rareclass.tables.atomic import PathLike
from rareclass.tables.formats import HeldReader
from rareclass.tables.header import HeaderChoice
from rareclass.tables.parts import Chunk, Reader
from rareclass.tables.passes import Cluster, Pass, Placed
from rareclass.tables.scan_writer import ScanWriter
from rareclass.tables.table import Origin, Table

BATCH_ROWS = 2**19


class Scan:
    """A table that is read in batches, any number of times. `scan_table` makes one.

    Iterating gives each batch as a `Table`, whose `start` is the position of its first row.

    Attributes
    ----------
    path : Path
        The file, folder or pattern that was named, or the first of several.
    paths : list of Path
        The files that have rows, in the order in which they are read.
    inputs : list of Path
        All files, folders and patterns that were named.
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
        scheduler: Any = None,
    ) -> None:
        self._reader, self._origin, self._choose_header = reader, origin, choose_header
        is_held = isinstance(reader, HeldReader)
        self._batch_rows = max(1, reader.most_rows) if is_held else batch_rows
        self._cluster = None if is_held or scheduler is None else Cluster(scheduler)
        self._is_gzipped = is_gzipped
        self.head = self._table(reader.head())
        self.path, self.paths, self.inputs = origin.path, list(origin.files), list(origin.inputs)
        self.names, self.target = self.head.names, self.head.target
        self.most_rows, self.n_bytes = reader.most_rows, reader.n_bytes

    @classmethod
    def of(cls, table: Table | Scan) -> Scan:
        """A table in memory, as a scan of one batch. A scan is returned as it is."""
        if isinstance(table, Scan):
            return table
        source = table.source
        reader, header = HeldReader(source, [], table.files), HeaderChoice(source.has_header)
        return cls(reader, table.origin, header, source.is_gzipped, len(table))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker's copy reads its own rows, and so has no scheduler."""
        given = self._origin, self._choose_header, self._is_gzipped, self._batch_rows
        return Scan, (self._reader, *given)

    @property
    def is_on_cluster(self) -> bool:
        return self._cluster is not None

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
        wanted = self._pass(names, only, description)
        with closing(wanted.batches()) as batches:
            yield from wanted.shown((len(each[0]), self._batch(each)) for each in batches)

    def map[Result](
        self,
        work: Callable[[Table], Result],
        names: Iterable[str] | None = None,
        *,
        description: str = "",
        only: bool = False,
    ) -> Generator[Result]:
        """What `work` makes of each batch, in order. It runs on threads, or on the cluster.

        The other parameters are as for `batches`.
        """
        return self._map(lambda each: work(self._batch(each)), self._pass(names, only, description))

    def map_pieces[Result](
        self,
        job: Callable[[Iterator[Table]], list[Result]],
        names: Iterable[str] | None,
        *,
        description: str,
    ) -> Generator[Result]:
        """As `map`, but `job` gets all batches that one worker reads in a row."""
        assert self._cluster
        wanted = self._pass(names, False, description)
        return self._cluster.run(wanted, lambda placed: job(map(self._batch, placed)))

    def take(self, positions: ArrayLike) -> Table:
        """The rows at these positions, in this order, as one table. They keep their lines."""
        given = np.asarray(positions)
        if given.size and not (given.dtype.kind in "iu" and given.min() >= 0):
            raise ValueError("Row positions must be integers from 0.")
        wanted, order = np.unique(given.astype(np.intp), return_inverse=True)

        def collect(placed: Placed) -> tuple[int, Chunk]:
            chunk, start = placed
            low, high = wanted.searchsorted([start, start + len(chunk)])
            return len(chunk), chunk.take(wanted[low:high] - start)

        found = self._map(collect, self._pass([], False, "Collecting rows"))
        sizes, parts = zip(*found, strict=True)
        rows = Chunk.joined(parts)
        if len(rows) < len(wanted):
            raise ValueError(f"Row positions must be integers from 0 to {sum(sizes) - 1}.")
        return self._batch((rows.take(order), 0))

    def read(self) -> Table:
        """All rows, as one table in memory."""
        # The labels, which are all that some work needs, are the column that was named, or most
        # likely the last.
        likely = [name for name in self.names[:-1] if self._choose_header.knows(name)]
        wanted = self._pass([*likely, self.names[-1]], False, "Reading")
        return self._table(Chunk.joined(list(self._map(lambda each: each[0].decoded(), wanted))))

    @contextmanager
    def writer(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[ScanWriter]:
        """Write batches to one output, whole or not at all.

        Parameters
        ----------
        path : str or path
            Replaced if it exists, unless it is among this table's files or `inputs`. Its suffix
            may ask for another format. `-` is standard output, and a name that ends with a slash
            is a new folder of parts.
        inputs : paths
        """
        with self.head.output(path, inputs) as output:
            writer = ScanWriter(output, self)
            yield writer
            if not writer.is_started:
                writer.write(self.head, [])

    def _pass(self, names: Iterable[str] | None, only: bool, description: str) -> Pass:
        wanted = self.names if names is None else list(dict.fromkeys(map(self.find, names)))
        return Pass(self._reader, self._batch_rows, wanted, only and bool(wanted), description)

    def _map[Result](self, work: Callable[[Placed], Result], wanted: Pass) -> Generator[Result]:
        if self._cluster:
            return self._cluster.run(wanted, lambda placed: list(map(work, placed)))
        return wanted.here(work)

    def _batch(self, placed: Placed) -> Table:
        batch = self._table(*placed)
        batch.judge_like(self.head)
        return batch

    def _table(self, chunk: Chunk, start: int = 0) -> Table:
        source = replace(
            self._reader.source(chunk),
            is_gzipped=self._is_gzipped,
            has_header=self._choose_header.has_header,
        )
        return Table(self._origin, source, chunk.files, start)
