"""The files that a name stands for: itself, a folder's files, or the matches of a pattern."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

from rareclass._core.errors import TableError

PathLike = str | os.PathLike[str]
#: The values of a file's Hive partition, by key. None is a missing value.
Keys = dict[str, str | None]

#: The name of standard input and of standard output.
STANDARD_STREAM = "-"
# Spark and Hive mark their own bookkeeping in this way, as in `_SUCCESS`.
_HIDDEN = (".", "_")
_MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"


def is_standard_stream(path: PathLike) -> bool:
    return os.fspath(path) == STANDARD_STREAM


def anchored(path: PathLike) -> Path:
    """A name that means the same after a change of the working directory."""
    return Path(path) if is_standard_stream(path) else Path(path).absolute()


def find_files(names: Sequence[Path]) -> dict[Path, Keys]:
    """Each file with the keys of its partition. Those of one folder or pattern come sorted."""
    if not names:
        raise TableError("Name a file to read.")
    files: dict[str, Path] = {}
    for name in names:
        if not (found := _files_of(name)):
            cause = "no file matches it" if _is_pattern(name) else "it is a folder without tables"
            raise TableError(f"Cannot read {name}: {cause}.")
        for file in found:
            if (real := os.path.realpath(file)) in files:
                raise TableError(f"{file} is given twice, so its rows would count twice.")
            files[real] = file
    root = Path(os.path.commonpath([_base(name) for name in names]))
    return {file: _keys(_absolute(file).relative_to(root)) for file in files.values()}


def is_input(output: PathLike, name: PathLike) -> bool:
    """Whether `output` is one of the files that `name` stands for, by any path or link."""
    with suppress(OSError):
        status = os.fstat(1) if is_standard_stream(output) else Path(output).stat()
        if is_standard_stream(name):  # A terminal is both input and output, and loses nothing.
            return os.path.samestat(status, os.fstat(0)) and status.st_size > 0
        return any(os.path.samestat(status, file.stat()) for file in _files_of(Path(name)))
    return False


def would_join(output: PathLike, name: PathLike) -> bool:
    """Whether `output` lies in the folder `name`, or is matched by the pattern `name`."""
    if is_standard_stream(output) or is_standard_stream(name):
        return False
    real, given = Path(os.path.realpath(output)), _absolute(output)
    places = [real, Path(os.path.realpath(given.parent), given.name)]
    if not _is_pattern(name):
        return any(Path(os.path.realpath(name)) in place.parents for place in places)
    fixed = _fixed_parts(Path(name))
    base, rest = Path(os.path.realpath(Path(*fixed))), Path(name).parts[len(fixed) :]
    inside = [place.relative_to(base) for place in places if base in place.parents]
    return any(_starts_like(place.parts, rest) for place in inside)


def _starts_like(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not (pattern and parts):
        return not pattern
    if pattern[0] == "**":
        return any(_starts_like(parts[at:], pattern[1:]) for at in range(len(parts)))
    return fnmatch(parts[0], pattern[0]) and _starts_like(parts[1:], pattern[1:])


def _is_pattern(name: PathLike) -> bool:
    return _fixed_parts(Path(name)) != Path(name).parts


def _fixed_parts(name: Path) -> tuple[str, ...]:
    """Those before the first wildcard. A name that exists means itself, whatever it holds."""
    for at, part in enumerate(name.parts):
        if set(part) & set("*?[") and not os.path.lexists(Path(*name.parts[: at + 1])):
            return name.parts[:at]
    return name.parts


def _is_folder(name: Path) -> bool:
    return not is_standard_stream(name) and os.path.isdir(name)  # noqa: PTH112


def _files_of(name: Path) -> list[Path]:
    if _is_pattern(name):
        depth = len(fixed := _fixed_parts(name))
        pattern = Path(*map(glob.escape, fixed), *name.parts[depth:])
        matches = map(Path, glob.glob(str(pattern), recursive=True))  # noqa: PTH207
        shown = [each for each in matches if not any(map(_is_hidden, each.parts[depth:]))]
        return sorted({file for each in shown for file in _files_of(each)})
    return sorted(_files_within(name)) if _is_folder(name) else [name]


def _is_hidden(name: str) -> bool:
    is_partition = name.startswith("_") and "=" in name
    return name.startswith(_HIDDEN) and not is_partition


def _files_within(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise TableError(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [each for each in folders if not _is_hidden(each)]
        yield from (Path(parent, each) for each in files if not _is_hidden(each))


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100


def _base(name: Path) -> Path:
    """The folder below which the names of folders may be partitions."""
    if _is_pattern(name):
        return _absolute(Path(*_fixed_parts(name)))
    return _absolute(name) if _is_folder(name) else _absolute(name).parent


def _keys(file: Path) -> Keys:
    pairs = (part.split("=", 1) for part in file.parent.parts if "=" in part[1:])
    return {unquote(key): None if text == _MISSING_KEY else unquote(text) for key, text in pairs}
