"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rareclass._core.errors import TableError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Raise `TableError` if `path` is one of `inputs`, or is no place to write a file."""
    with _explaining_failure(path):
        target = _follow_links(path)
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise TableError(f"The output {path} is a folder. Give a file name.")
        if not target.parent.is_dir():
            raise TableError(f"Cannot write {path}: the folder {target.parent} does not exist.")
        if not os.access(target.parent, os.W_OK | os.X_OK):
            raise TableError(f"Cannot write {path}: the folder {target.parent} is not writable.")
        if not target.exists():
            return
        if any(Path(each).exists() and target.samefile(each) for each in inputs):
            raise TableError(f"The output {path} is the input file. Give another name.")
        if not target.is_file():
            raise TableError(f"Cannot write {path}: it is not an ordinary file.")
        if not os.access(target, os.W_OK):
            raise TableError(f"Cannot write {path}: it is read-only.")


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` only if the block ends without an exception."""
    check_output(path, inputs)
    target = _follow_links(path)
    # Not `tempfile`, whose files only their owner can read.
    draft = target.with_name(f".rareclass-{secrets.token_hex(8)}.tmp")
    with _explaining_failure(path):
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _follow_links(path: PathLike) -> Path:
    return Path(os.path.realpath(path))


@contextmanager
def _explaining_failure(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TableError(f"Cannot write {path}: {error.strerror or error}.") from error
