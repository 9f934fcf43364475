"""One input file, which can be read any number of times."""

import gzip
import os
import shutil
import stat
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import pyarrow as pa

from rareclass._core.errors import TableError
from rareclass.tables import limits
from rareclass.tables.paths import Keys, is_standard_stream

_GZIP_SIGNATURE = b"\x1f\x8b"
_PIECE_BYTES = 2**20


class InputFile:
    """A pipe can be read only once, so it is copied to a temporary file first."""

    def __init__(self, path: Path, keys: Keys, is_held: bool) -> None:
        self.path, self.keys = path, keys
        #: Whether all of it will be in memory at once, so that the limits apply to all of it.
        self.is_held = is_held
        self.title = title_of(path)
        with self.explaining():
            is_regular = not is_standard_stream(path) and stat.S_ISREG(path.stat().st_mode)
            self._location = path.absolute() if is_regular else self._spool()
            self._version = self._current_version()
            with self._location.open("rb") as stream:
                self.is_gzipped = stream.read(2) == _GZIP_SIGNATURE

    def open(self) -> BinaryIO:
        """The content, unpacked."""
        self._check_unchanged()
        opener = gzip.open if self.is_gzipped else open
        return cast(BinaryIO, opener(self._location, "rb"))

    def open_seekable(self) -> pa.NativeFile:
        """The content, for a format that is not read from start to end."""
        self._check_unchanged()
        if self.is_gzipped:
            return pa.BufferReader(self.read())
        return pa.OSFile(os.fsencode(self._location))

    def read(self, size: int = -1, start: int = 0) -> bytes:
        if size < 0:
            self.check_unpacked_size()
        with self.open() as stream:
            stream.seek(start)
            return stream.read(size)

    def check_unpacked_size(self) -> None:
        """Measure the content before all of it is kept."""
        for _ in self.pieces(is_limited=True) if self.is_gzipped else ():
            pass

    def pieces(self, is_limited: bool) -> Iterator[bytes]:
        with self.open() as stream:
            while piece := stream.read(_PIECE_BYTES):
                if is_limited and self.is_gzipped:
                    limits.check_unpacked(stream.tell(), limits.MOST_GZIP_BYTES)
                yield piece

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Errors inside the block name this file."""
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise TableError(f"{self.title}: This gzip file is damaged: {error}.") from None
        except OSError as error:
            raise TableError(f"Cannot read {self.title}: {error.strerror or error}.") from None
        except TableError as error:
            raise TableError(f"{self.title}: {error}") from None

    def _spool(self) -> Path:
        if is_standard_stream(self.path) and (sys.stdin is None or sys.stdin.isatty()):
            raise TableError("Nothing is piped in. Pipe a table in, or name a file.")
        descriptor, name = tempfile.mkstemp(prefix="rareclass-")
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as copy:
            if is_standard_stream(self.path):
                shutil.copyfileobj(sys.stdin.buffer, copy)
            else:
                with self.path.open("rb") as stream:
                    shutil.copyfileobj(stream, copy)
        return Path(name)

    def _current_version(self) -> tuple[int, int]:
        status = self._location.stat()
        return status.st_size, status.st_mtime_ns

    def _check_unchanged(self) -> None:
        if self._current_version() != self._version:
            raise TableError("The file has changed while it was being read.")


def title_of(path: Path) -> str:
    return "standard input" if is_standard_stream(path) else str(path)
