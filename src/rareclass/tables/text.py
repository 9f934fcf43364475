"""A text file as blocks of lines, and the way back to its own bytes."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

import chardet
import numpy as np
import pyarrow as pa

from rareclass._core.errors import TableError
from rareclass.tables.header import SAMPLE_ROWS

BLOCK_BYTES = 2**22
_CONTEXT_BYTES = 2000
_MARK = "\ufeff"
_LF, _CR = b"\n\r"
# Rare encodings win by chance: text with plus signs passes for UTF-7, and a euro sign for cp866.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (850, 874, 932, 949, *range(1250, 1259))),
    *(f"iso8859-{part}" for part in (1, 2, 5, 7, 9, 15)),
    *("mac-roman", "koi8-r", "koi8-u", "gb18030", "big5hkscs", "euc_jis_2004", "iso2022_jp_2"),
]
# Python's codecs of these names would write the machine's byte order, not the file's.
_BIG_ENDIAN_MARKS = {"utf-16": codecs.BOM_UTF16_BE, "utf-32": codecs.BOM_UTF32_BE}


@dataclass(frozen=True)
class TextForm:
    """How a file stores its text."""

    codec: str
    mark: str
    newline: str
    ends_with_newline: bool

    @classmethod
    def of(cls, data: bytes, encoding: str | None, start: int = 0) -> "TextForm":
        """Unless it is given, the encoding is judged by the text from `start` on."""
        is_given = bool(encoding)
        if not encoding:
            encoding = chardet.detect(data[start:], include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise TableError("This is not a text file. Save the table as CSV.")
        try:
            codec = _plain_codec(encoding, data)
            text = data.decode(codec)
        except LookupError:
            raise TableError(f"--encoding {encoding} is not a known encoding.") from None
        except UnicodeDecodeError as error:
            if encoding == "ascii" and not (is_given or start):  # The first accent comes late.
                return cls.of(data, None, max(1, error.start - _CONTEXT_BYTES))
            line = data[: error.start].decode(codec).count("\n") + 1
            raise TableError(
                f"Line {line} is not {encoding} text. Name the file's encoding with --encoding."
            ) from None
        if (nul := text.find("\0")) >= 0:
            line = text.count("\n", 0, nul) + 1
            raise TableError(f"Line {line} holds a NUL character. Remove it, or check --encoding.")
        first_end = re.search(r"\r*\n|\r", text)
        newline = first_end[0] if first_end else "\n"
        return cls(codec, _MARK * text.startswith(_MARK), newline, text.endswith(("\n", "\r")))

    def read(self, file: pa.NativeFile) -> Iterator[pa.Array]:
        """Blocks of lines, each with its line end. The first block is enough to find a header."""
        stream = io.BufferedReader(pa.transcoding_input_stream(file, self.codec, "utf-8"))
        stream.read(len(self.mark.encode()))
        while block := b"".join([stream.read(BLOCK_BYTES), *islice(stream, SAMPLE_ROWS)]):
            yield _lines(block if block[-1] in (_LF, _CR) else block + self.newline.encode())

    def write(self, stream: BinaryIO, parts: Iterable[str]) -> None:
        """Write runs of whole lines as a file with this one's encoding, mark and ending."""
        last = self.mark
        try:
            for part in filter(None, parts):
                stream.write(last.encode(self.codec))
                last = part
            stream.write(
                (last if self.ends_with_newline else last.rstrip("\r\n")).encode(self.codec)
            )
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            raise TableError(f"{letters!r} cannot be written in {self.codec}.") from None


def _lines(block: bytes) -> pa.Array:
    codes = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(codes == _LF)
    if _CR in block:
        returns = np.flatnonzero(codes == _CR)
        second, third = (codes.take(returns + step, mode="clip") for step in (1, 2))
        # Windows programs that translate line ends twice write CR CR LF.
        before_feed = (second == _LF) | ((second == _CR) & (third == _LF))
        ends = np.sort(np.concatenate([ends, returns[~before_feed]]))
    offsets = np.concatenate([[0], ends + 1], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(codes))


def _plain_codec(encoding: str, data: bytes) -> str:
    """The codec that treats a byte-order mark as any other character."""
    name = codecs.lookup(encoding).name
    if name in _BIG_ENDIAN_MARKS:
        return name + ("-be" if data.startswith(_BIG_ENDIAN_MARKS[name]) else "-le")
    return "utf-8" if name in ("ascii", "utf-8-sig") else name
