"""One output, which takes a table's batches in turn: a file, or a new folder of parts."""

import gzip
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, Self

from rareclass.tables.arrays import saving
from rareclass.tables.atomic import PathLike, draft_folder, names_a_folder, replacing
from rareclass.tables.converting import saver
from rareclass.tables.source import Source
from rareclass.tables.suffixes import conversion, ending, is_to_be_gzipped


class Output:
    """It gets its name only if the block ends without an exception."""

    def __init__(self, path: PathLike, source: Source) -> None:
        wanted = conversion(Path(path), source)
        #: How typed columns are saved, if the name asks for another format than the input's.
        self.save = saver(*wanted, source.has_header) if wanted else None
        #: Where the parts go until all are written, if the output is a folder.
        self.folder: Path | None = None
        self.path, self.ending = path, ending(Path(path), source)
        self._writer, self._is_gzipped = source.writer, is_to_be_gzipped(Path(path), source)
        self._append: Callable[[Any], None] | None = None
        self._stack = ExitStack()

    def append(self, rendered: Any) -> None:
        """Add what `Table.render` gave."""
        if self._append is None:
            self._append = self._open(rendered)
        self._append(rendered)

    def _open(self, first: Any) -> Callable[[Any], None]:
        path = part_in(self.folder, 0, self.ending) if self.folder else self.path
        stream: BinaryIO = self._stack.enter_context(replacing(path))
        if self._is_gzipped:  # Without a name or a time, the same table gives the same bytes.
            packing: Any = gzip.GzipFile("", "wb", 6, stream, mtime=0)
            stream = self._stack.enter_context(packing)
        opened = saving(self.save, stream, first) if self.save else self._writer.open(stream, first)
        return self._stack.enter_context(opened)

    def __enter__(self) -> Self:
        if names_a_folder(self.path):
            self.folder = self._stack.enter_context(draft_folder(self.path, keep=True))
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)


def part_in(folder: Path, start: int, ending: str) -> Path:
    """A part is named for its first row in the input, so the names sort as the rows do."""
    return folder / f"part-{start:012d}{ending}"
