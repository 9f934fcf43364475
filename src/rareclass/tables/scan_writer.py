"""Writing the batches of a scan to one output."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
from numpy.typing import ArrayLike

from rareclass.tables.atomic import draft_folder, replacing
from rareclass.tables.common_types import CommonTypes
from rareclass.tables.output import Output, part_in
from rareclass.tables.source import Format
from rareclass.tables.table import Table

_RENDERED = ".arrows"  # Arrow's stream format, which is read back without parsing


@dataclass(frozen=True)
class Written:
    """What to write of a batch. Its fields are the arguments of `ScanWriter.write`."""

    rows: ArrayLike | None = None
    columns: Mapping[str, ArrayLike] = field(default_factory=dict)
    instead_of: Mapping[str, str] | None = None


type Render[Result] = Callable[[Table], tuple[Any, Result]]


class Batches(Protocol):
    """What a writer needs of its `Scan`."""

    head: Table

    @property
    def is_on_cluster(self) -> bool: ...

    def map[Result](
        self, work: Callable[[Table], Result], names: Iterable[str] | None, *, description: str
    ) -> Generator[Result]: ...

    def map_pieces[Result](
        self,
        job: Callable[[Iterator[Table]], list[Result]],
        names: Iterable[str] | None,
        *,
        description: str,
    ) -> Generator[Result]: ...


class ScanWriter:
    """Appends batches, in the order of the calls. `Scan.writer` makes one."""

    def __init__(self, output: Output, scan: Batches) -> None:
        self._output, self._scan = output, scan
        self.is_started = False

    def write_with(self, batch: Table, columns: Mapping[str, ArrayLike]) -> None:
        """All rows of the batch as they were, with further columns on the right."""
        self.write(batch, None, columns)

    def write(
        self,
        batch: Table,
        rows: ArrayLike | None,
        columns: Mapping[str, ArrayLike] | None = None,
        instead_of: Mapping[str, str] | None = None,
    ) -> None:
        """Some rows of the batch as they were.

        Parameters
        ----------
        batch : Table
        rows : array of int
            Positions within the batch.
        columns : mapping of name to Series, optional
            Further columns, with a value for each of `rows`. All batches need the same names.
        instead_of : mapping of name to name, optional
            For any of `columns`, the column of the input whose place it takes.
        """
        self.is_started = True
        self._output.append(self._render(batch, Written(rows, columns or {}, instead_of)))

    def write_all[Result](
        self,
        work: Callable[[Table], tuple[Written, Result]],
        names: Iterable[str] | None,
        description: str,
    ) -> Iterator[Result]:
        """Write what `work` says of every batch, and yield what else it found in each."""
        self.is_started, render = True, partial(_rendered, self._render, work)
        scan, output = self._scan, self._output
        if not scan.is_on_cluster:
            with closing(scan.map(render, names, description=description)) as batches:
                for rendered, result in batches:
                    output.append(rendered)
                    yield result
        elif output.folder:
            job = partial(_write_part, render, output.folder, output.ending)
            yield from scan.map_pieces(job, names, description=description)
        else:
            with draft_folder(output.path) as folder:
                job = partial(_write_part, render, folder, _RENDERED)
                yield from scan.map_pieces(job, names, description=description)
                for part in sorted(folder.glob(f"*{_RENDERED}")):
                    self._append(part)

    @cached_property
    def _render(self) -> Callable[[Table, Written], Any]:
        save, typed = self._output.save, None
        if save and self._scan.head.source.format is Format.DELIMITED:
            typed = CommonTypes.of(partial(self._scan.map, names=None, description="Typing")).cells
        return lambda batch, written: batch.render(save, **vars(written), typed=typed)

    def _append(self, part: Path) -> None:
        with part.open("rb") as stream:
            while stream.peek(1):
                self._output.append(pa.ipc.open_stream(stream).read_all())
        part.unlink()


def _rendered[Result](
    render: Callable[[Table, Written], Any],
    work: Callable[[Table], tuple[Written, Result]],
    batch: Table,
) -> tuple[Any, Result]:
    written, result = work(batch)
    return render(batch, written), result


def _write_part[Result](
    render: Render[Result], folder: Path, ending: str, batches: Iterator[Table]
) -> list[Result]:
    """A part appears whole or not at all, so another worker can take over from one that dies."""
    first, results = next(batches), []
    path, is_final = part_in(folder, first.start, ending), ending != _RENDERED
    target: Any = Output(path, first.source) if is_final else replacing(path)
    with target as output:
        for rendered, result in map(render, chain([first], batches)):
            results.append(result)
            if is_final:
                output.append(rendered)
            else:
                with pa.ipc.new_stream(output, rendered.schema) as writer:
                    writer.write_table(rendered)
    return results
