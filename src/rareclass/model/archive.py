"""A zip of one JSON document, with arrays and texts beside it."""

import io
import json
import zipfile
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from rareclass._core.errors import ModelFileError
from rareclass.model.plain import Attachments
from rareclass.tables.atomic import PathLike, replacing

FORMAT, VERSION = "rareclass model", 1
MOST_BYTES = 10**9  # unpacked
MOST_JSON_BYTES = 10**8  # as Python objects, it takes many times as much
MOST_ENTRIES = 100_000
_DOCUMENT = "model.json"
_STORED_TYPES = ("|u1", "<u2", "<i8", "<f8")


def write_archive(path: PathLike, document: dict[str, Any], attachments: Attachments) -> None:
    """The same content always gives the same bytes."""
    header = {"format": FORMAT, "version": VERSION}
    entries = {_DOCUMENT: json.dumps(header | document, separators=(",", ":")).encode()}
    for name, content in attachments.items():
        entries[name] = content.encode() if isinstance(content, str) else _array_bytes(content)
    _check_size(path, {name: len(content) for name, content in entries.items()})
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, encoded in entries.items():
            archive.writestr(zipfile.ZipInfo(name), encoded, zipfile.ZIP_DEFLATED, 1)


def read_archive(path: PathLike) -> tuple[dict[str, Any], Attachments]:
    """Raises `ModelFileError` for a foreign, newer or oversized file, and any error for damage."""
    foreign = ModelFileError(f"{path} is not a rareclass model. `rareclass train` writes one.")
    with Path(path).open("rb") as stream:
        if stream.read(2) != b"PK":
            raise foreign
        archive = zipfile.ZipFile(stream)
        entries = {entry.filename: entry for entry in archive.infolist()}
        if _DOCUMENT not in entries:
            raise foreign
        _check_size(path, {name: entry.file_size for name, entry in entries.items()})
        document = json.loads(_unpacked(archive, entries.pop(_DOCUMENT)))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise foreign
        if document["version"] > VERSION:
            raise ModelFileError(
                f"{path} has format version {document['version']}, but this release reads only up "
                f"to version {VERSION}. Upgrade rareclass."
            )
        attachments: Attachments = {}
        for name, entry in entries.items():
            content = _unpacked(archive, entry)
            attachments[name] = _array(content) if name.endswith(".npy") else content.decode()
    return document, attachments


def _check_size(path: PathLike, sizes: dict[str, int]) -> None:
    is_large = sum(sizes.values()) > MOST_BYTES or sizes[_DOCUMENT] > MOST_JSON_BYTES
    if is_large or len(sizes) > MOST_ENTRIES:
        raise ModelFileError(
            f"{path} is too large for a model. The limits are {MOST_BYTES / 1e6:,.0f} MB unpacked, "
            f"{MOST_JSON_BYTES / 1e6:,.0f} MB of JSON and {MOST_ENTRIES:,} entries."
        )


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """No more is unpacked than the entry declares. Python can promise that only for deflate."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename!r} has an unknown compression")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)


def _array_bytes(array: np.ndarray) -> bytes:
    if array.dtype == np.int64 and array.size and array.min() >= 0 and array.max() < 2**16:
        array = array.astype(np.uint16)  # the nodes of a forest are most of a file
    stream = io.BytesIO()
    npy.write_array(stream, np.ascontiguousarray(array, array.dtype.newbyteorder("<")), (1, 0))
    return stream.getvalue()


def _array(content: bytes) -> np.ndarray:
    """Unlike `numpy.load`, it allocates nothing on the word of the header."""
    stream = io.BytesIO(content)
    npy.read_magic(stream)
    shape, is_transposed, dtype = npy.read_array_header_1_0(stream)
    if is_transposed or dtype.str not in _STORED_TYPES:
        raise ValueError(f"an array has the type {dtype}")
    cells = np.frombuffer(content, dtype, offset=stream.tell())
    if prod(shape) != len(cells) or max(shape, default=0) > MOST_BYTES:
        raise ValueError("an array is not of its stated shape")
    return cells.reshape(shape).astype(np.int64 if dtype.str == "<u2" else dtype.type)
