"""A text file as UTF-8 lines, and the way back to its own bytes."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import BinaryIO

import chardet
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rareclass._core.errors import TableError

# Python's codecs of these names would write the machine's byte order, not the file's.
_BIG_ENDIAN_MARKS = {"utf-16": codecs.BOM_UTF16_BE, "utf-32": codecs.BOM_UTF32_BE}
_LF, _CR = b"\n\r"
_CACHED_BYTES = 2**18


@dataclass(frozen=True)
class Text:
    """`content` is UTF-8 without a byte-order mark, and always ends with a line end."""

    content: bytes
    codec: str
    mark: bytes
    newline: str
    ends_with_newline: bool

    @classmethod
    def decode(cls, data: bytes, encoding: str | None) -> "Text":
        # The first accent may come on the last line, so only ASCII files are judged by their start.
        is_ascii = data.isascii()
        encoding = (
            encoding
            or chardet.detect(data[:4096] if is_ascii else data, max_bytes=len(data))["encoding"]
        )
        if encoding is None:
            raise TableError("This is not a text file. Save the table as CSV.")
        try:
            codec = _plain_codec(encoding, data)
            content = data if is_ascii and codec == "utf-8" else data.decode(codec).encode()
        except LookupError:
            raise TableError(f"--encoding {encoding} is not a known encoding.") from None
        except UnicodeDecodeError as error:
            line = data[: error.start].decode(codec).count("\n") + 1
            raise TableError(
                f"Line {line} is not {encoding} text. Name the file's encoding with --encoding."
            ) from None
        if (nul := content.find(b"\0")) >= 0:
            line = content.count(b"\n", 0, nul) + 1
            raise TableError(f"Line {line} holds a NUL character. Remove it, or check --encoding.")
        mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        content = content.removeprefix(mark)
        first_end = re.search(rb"\r*\n|\r", content)
        newline = first_end[0] if first_end else b"\n"
        ended = content.endswith((b"\n", b"\r"))
        return cls(content if ended else content + newline, codec, mark, newline.decode(), ended)

    def write(self, stream: BinaryIO, parts: Iterable[bytes | pa.Buffer]) -> None:
        """Write runs of whole UTF-8 lines as a file with this one's encoding, mark and ending."""
        last = self.mark
        for part in filter(len, parts):
            stream.write(self._encode(last))
            last = part
        stream.write(self._encode(last if self.ends_with_newline else bytes(last).rstrip(b"\r\n")))

    def _encode(self, content: bytes | pa.Buffer) -> bytes | pa.Buffer:
        try:
            return content if self.codec == "utf-8" else str(content, "utf-8").encode(self.codec)
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            raise TableError(f"{letters!r} cannot be written in {self.codec}.") from None

    def line_offsets(self) -> NDArray[np.int64]:
        """Where each line starts, and where the last one ends."""
        codes = np.frombuffer(self.content, np.uint8)
        ends = find_all(codes, _LF)
        if _CR in self.content:
            returns = find_all(codes, _CR)
            second, third = (codes.take(returns + step, mode="clip") for step in (1, 2))
            # Windows programs that translate line ends twice write CR CR LF.
            before_feed = (second == _LF) | ((second == _CR) & (third == _LF))
            ends = np.sort(np.concatenate([ends, returns[~before_feed]]), kind="stable")
        return np.concatenate([[0], ends + 1], dtype=np.int64)


def cut(content: bytes, offsets: NDArray[np.int64]) -> pa.Array:
    """The pieces between `offsets`, without a copy."""
    buffers = pa.py_buffer(offsets), pa.py_buffer(content)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)


def find_all(codes: NDArray[np.uint8], code: int) -> NDArray[np.intp]:
    """Where `code` occurs. In pieces, since a mask as long as the file is slow to set aside."""
    starts = range(0, len(codes) or 1, _CACHED_BYTES)
    found = [np.flatnonzero(codes[at : at + _CACHED_BYTES] == code) + at for at in starts]
    return np.concatenate(found)


def _plain_codec(encoding: str, data: bytes) -> str:
    """The codec that treats a byte-order mark as any other character."""
    name = codecs.lookup(encoding).name
    if name in _BIG_ENDIAN_MARKS:
        return name + ("-be" if data.startswith(_BIG_ENDIAN_MARKS[name]) else "-le")
    return "utf-8" if name in ("ascii", "utf-8-sig") else name
