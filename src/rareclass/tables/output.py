"""One output file, which takes a table's batches in turn."""

import gzip
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, Self

from rareclass.tables.atomic import PathLike, replacing
from rareclass.tables.converting import saver
from rareclass.tables.source import Edit, Source, Writer
from rareclass.tables.suffixes import conversion, is_to_be_gzipped


class Output:
    """The file gets its name only if the block ends without an exception."""

    def __init__(self, path: PathLike, source: Source) -> None:
        wanted = conversion(Path(path), source)
        #: How typed columns are saved, if the name asks for another format than the input's.
        self.save = saver(*wanted, source.has_header) if wanted else None
        #: The decimal mark of further columns. The first batch settles it for all.
        self.decimal: str | None = None
        self._path, self._is_gzipped = path, is_to_be_gzipped(Path(path), source)
        self._append: Callable[[Any], None] | None = None
        self._stack = ExitStack()

    @property
    def is_started(self) -> bool:
        return self._append is not None

    def append(self, writer: Writer, edit: Edit) -> None:
        piece = writer.render(edit)
        if self._append is None:
            stream = self._file
            if self._is_gzipped:  # Without a name or a time, the same table gives the same bytes.
                packing: Any = gzip.GzipFile("", "wb", 6, stream, mtime=0)
                stream = self._stack.enter_context(packing)
            self._append = self._stack.enter_context(writer.open(stream, piece))
        self._append(piece)

    def __enter__(self) -> Self:
        self._file: BinaryIO = self._stack.enter_context(replacing(self._path))
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)
