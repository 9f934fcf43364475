"""Writing a file whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rareclass._core.errors import TableError
from rareclass.tables.paths import PathLike as PathLike
from rareclass.tables.paths import is_input, is_standard_stream, would_join


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), in_parts: bool = False) -> None:
    """Raise `TableError` if `path` is among `inputs`, or is no place to write a file.

    An output that can be written `in_parts` may also be a new folder.
    """
    with _explaining_failure(path):
        target = _follow_links(path)
        if in_parts and names_a_folder(path):
            if target.exists() and (not target.is_dir() or any(target.iterdir())):
                raise TableError(
                    f"The output {path} is a folder's name, and is taken. "
                    "Give a file name, or a new folder."
                )
        elif (target.is_dir() or names_a_folder(path)) and not is_standard_stream(path):
            raise TableError(f"The output {path} is a folder. Give a file name.")
        for name in inputs:
            if is_input(path, name):
                raise TableError(f"The output {path} is the input file. Give another name.")
            if would_join(path, name):
                raise TableError(
                    f"The output {path} would become part of the input {name}. Put it elsewhere."
                )
        if is_stream(path) and not target.is_dir():
            return
        if not target.parent.is_dir():
            raise TableError(f"Cannot write {path}: the folder {target.parent} does not exist.")
        if not os.access(target.parent, os.W_OK | os.X_OK):
            raise TableError(f"Cannot write {path}: the folder {target.parent} is not writable.")
        if target.exists() and not os.access(target, os.W_OK):
            raise TableError(f"Cannot write {path}: it is read-only.")


def check_outputs(outputs: dict[str, PathLike | None], inputs: Iterable[PathLike]) -> None:
    """`check_output` for each, by what it is for. No two may be one file."""
    inputs = list(inputs)
    used: dict[str, str] = {}
    for role, path in outputs.items():
        if path is None:
            continue
        check_output(path, inputs)
        if (other := used.setdefault(os.path.realpath(path), role)) != role:
            raise TableError(f"The {other} and the {role} cannot both go to {path}.")


def names_a_folder(path: PathLike) -> bool:
    return os.fspath(path).endswith(("/", os.sep))


def is_stream(path: PathLike) -> bool:
    """Whether `path` is a pipe, a device or a file that the shell has opened for this process."""
    return open_descriptor(path) is not None or (Path(path).exists() and not Path(path).is_file())


def open_descriptor(path: PathLike) -> int | None:
    """The descriptor that leads to `path`: 1 for standard output, 2, or 3 for `/dev/fd/3`."""
    if is_standard_stream(path):
        return 1
    name = Path(path).name
    named = [int(name)] if name.isdecimal() and Path(path).parent.match("*/fd") else []
    for descriptor in (1, 2, *named):
        with suppress(OSError):
            if os.path.samestat(Path(path).stat(), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[BinaryIO]:
    """A stream whose content goes to `path` only if the block ends without an exception."""
    check_output(path, inputs)
    with _explaining_failure(path), (_appending if is_stream(path) else _renaming)(path) as stream:
        yield stream


@contextmanager
def draft_folder(path: PathLike, keep: bool = False) -> Iterator[Path]:
    """A hidden folder beside `path`. To `keep` it is to name it so, if the block ends well."""
    is_nowhere = is_stream(path) and not keep
    target = Path(tempfile.gettempdir(), "output") if is_nowhere else _follow_links(path)
    draft = _draft_beside(target)
    with _explaining_failure(path):
        draft.mkdir()
        try:
            yield draft
            if keep:
                for unfinished in draft.glob(".*"):  # left by a worker that was killed
                    unfinished.unlink()
                draft.replace(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _draft_beside(target: Path) -> Path:
    """Not from `tempfile`, whose files only their owner can read."""
    return target.with_name(f".rareclass-{secrets.token_hex(8)}.tmp")


@contextmanager
def _renaming(path: PathLike) -> Iterator[BinaryIO]:
    target = _follow_links(path)
    draft = _draft_beside(target)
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


@contextmanager
def _appending(path: PathLike) -> Iterator[BinaryIO]:
    """What a pipe has received cannot be taken back, so it gets nothing until all is ready."""
    descriptor = open_descriptor(path)
    # Opening /dev/stdout anew would lose the shell's place in the file behind it.
    file = path if descriptor is None else os.dup(descriptor)
    with open(file, "wb") as stream, tempfile.TemporaryFile() as draft:  # noqa: PTH123
        yield draft
        draft.seek(0)
        shutil.copyfileobj(draft, stream)


def _follow_links(path: PathLike) -> Path:
    return Path(os.path.realpath(path))


@contextmanager
def _explaining_failure(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader has had enough, as `head` does, which needs no message.
        raise
    except OSError as error:
        raise TableError(f"Cannot write {path}: {error.strerror or error}.") from error
