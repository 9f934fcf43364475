"""One pass over a table's batches: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from typing import Any

from rareclass._core.progress import progress
from rareclass._core.threads import Workers, thread_count
from rareclass.tables.parts import Chunk, Piece, Reader, in_batches

BATCH_BYTES = 2**25
_MOST_AT_ONCE = 4  # batches. Further cores share the work within a batch, so memory stays flat.

#: A batch's rows, and the position of the first in the whole table.
Placed = tuple[Chunk, int]


@dataclass(frozen=True)
class Pass:
    """What to read. Its `names` and `only` are as for `Reader.chunks`."""

    reader: Reader
    batch_rows: int
    names: list[str]
    only: bool
    description: str

    def batches(self, piece: Piece | None = None, start: int = 0) -> Generator[Placed]:
        chunks = self.reader.chunks(self.names, self.only, piece)
        batches = in_batches(chunks, self.batch_rows, BATCH_BYTES)
        for chunk in _read_ahead(batches) if thread_count(None) > 1 else batches:
            yield chunk, start
            start += len(chunk)

    def here[Result](self, work: Callable[[Placed], Result]) -> Generator[Result]:
        """The result for each batch, in order."""
        with Workers(None, _MOST_AT_ONCE, 1) as workers, closing(self.batches()) as batches:
            yield from self.shown(workers.map(lambda each: (len(each[0]), work(each)), batches))

    def shown[Result](self, sized: Iterable[tuple[int, Result]]) -> Iterator[Result]:
        """The results, under a progress bar that counts their rows."""
        bar = progress(self.description, self.reader.most_rows)
        with bar if self.description else nullcontext(lambda n_rows: None) as advance:
            for n_rows, result in sized:
                yield result
                advance(n_rows)


@dataclass
class Cluster:
    """Workers read pieces of the files themselves, and send back only their results."""

    scheduler: Any
    _pieces: list[Piece] = field(default_factory=list)

    def run[Result](
        self, wanted: Pass, job: Callable[[Iterator[Placed]], list[Result]]
    ) -> Generator[Result]:
        """What `job` makes of each piece's batches, in order."""
        from rareclass._core.cluster import on_cluster  # Dask is optional, and slow to import.

        if not self._pieces:
            cut = partial(wanted.reader.pieces, n_rows=wanted.batch_rows)
            by_file = on_cluster(self.scheduler, cut, range(len(wanted.reader.files)))
            self._pieces = list(chain.from_iterable(by_file))
        sizes = [piece.n_rows for piece in self._pieces]
        tasks = list(zip(self._pieces, accumulate(sizes, initial=0), strict=False))
        done = on_cluster(self.scheduler, lambda task: job(wanted.batches(*task)), tasks)
        with closing(done):
            yield from chain.from_iterable(wanted.shown(zip(sizes, done, strict=True)))


def _read_ahead(chunks: Iterator[Chunk]) -> Generator[Chunk]:
    read = partial(copy_context().run, next, chunks, None)  # under the caller's `thread_limit`
    with ThreadPoolExecutor(1, "rareclass") as pool:
        coming = pool.submit(read)
        while (chunk := coming.result()) is not None:
            coming = pool.submit(read)
            yield chunk
