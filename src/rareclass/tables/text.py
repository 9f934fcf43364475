"""A text file as blocks of lines, and the way back to its own bytes."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from rareclass._core.errors import TableError
from rareclass.tables.files import InputFile
from rareclass.tables.header import SAMPLE_ROWS

BLOCK_BYTES = 2**22
_SAMPLE_BYTES, _CONTEXT_BYTES = 2**20, 2000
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
    #: No fewer than the file has.
    most_lines: int
    n_characters: int

    @classmethod
    def of(cls, file: InputFile, encoding: str | None, start: int = 0) -> TextForm:
        """Checks all of the text. An encoding that is not given is judged from `start` on."""
        is_given, sample = bool(encoding), file.read(_SAMPLE_BYTES, start)
        if not encoding:
            import chardet  # Imported here, so that no other format waits for it.

            encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise TableError("This is not a text file. Save the table as CSV.")
        try:
            codec = _plain_codec(encoding, file.read(4))
        except LookupError:
            raise TableError(f"--encoding {encoding} is not a known encoding.") from None
        try:
            return cls._measured(file, codec)
        except _NotDecoded as fault:
            if encoding == "ascii" and not (is_given or start):  # The first accent comes late.
                return cls.of(file, None, max(1, fault.offset - _CONTEXT_BYTES))
            raise TableError(
                f"Line {fault.line} is not {encoding} text. "
                "Name the file's encoding with --encoding."
            ) from None

    @classmethod
    def _measured(cls, file: InputFile, codec: str) -> TextForm:
        decoder = codecs.getincrementaldecoder(codec)()
        opening = ending = newline = ""
        n_bytes = n_characters = n_lines = 0
        for piece in chain(file.pieces(file.is_held), [b""]):
            n_bytes += len(piece)
            try:
                text = decoder.decode(piece, final=not piece)
            except UnicodeDecodeError as error:
                n_lines += error.object[: error.start].decode(codec, "replace").count("\n")
                raise _NotDecoded(n_bytes - len(error.object) + error.start, n_lines + 1) from None
            if (nul := text.find("\0")) >= 0:
                line = n_lines + text.count("\n", 0, nul) + 1
                raise TableError(
                    f"Line {line} holds a NUL character. Remove it, or check --encoding."
                )
            if not newline and (first_end := re.search(r"\r*\n|\r", text)):
                newline = first_end[0]
            opening, ending = opening or text[:1], text[-1:] or ending
            n_lines += text.count("\r" if newline == "\r" else "\n")
            n_characters += len(text)
        mark, is_ended = _MARK * (opening == _MARK), ending in ("\n", "\r")
        return cls(codec, mark, newline or "\n", is_ended, n_lines + 1, n_characters)

    def read(self, file: InputFile, offset: int = 0) -> Iterator[pa.Array]:
        """Blocks of lines, each with its line end. The first block is enough to find a header.

        In a file that `can_skip`, `offset` may be the size of any number of earlier blocks.
        """
        with file.open() as stream:
            if self.codec != "utf-8":
                recoded = pa.transcoding_input_stream(
                    pa.PythonFile(stream, "r"), self.codec, "utf-8"
                )
                stream = io.BufferedReader(recoded)
            stream.read(len(self.mark.encode()))
            if offset:
                stream.seek(offset, io.SEEK_CUR)
            lines = _ending_in_returns(stream) if self.newline == "\r" else stream
            while block := b"".join([stream.read(BLOCK_BYTES), *islice(lines, SAMPLE_ROWS)]):
                yield split_lines(
                    block if block[-1] in (_LF, _CR) else block + self.newline.encode()
                )

    def can_skip(self, file: InputFile) -> bool:
        """Whether a block can be read without decoding or unpacking those before it."""
        return self.codec == "utf-8" and not file.is_gzipped

    @contextmanager
    def writing(self, stream: BinaryIO) -> Iterator[Callable[[str], None]]:
        """A function that writes runs of whole lines, with this encoding, mark and ending."""
        last = self.mark

        def write(part: str) -> None:
            nonlocal last
            if part:
                stream.write(self._encoded(last))
                last = part

        yield write
        stream.write(self._encoded(last if self.ends_with_newline else last.rstrip("\r\n")))

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode(self.codec)
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            raise TableError(f"{letters!r} cannot be written in {self.codec}.") from None


class _NotDecoded(Exception):
    def __init__(self, offset: int, line: int) -> None:
        self.offset, self.line = offset, line


def _ending_in_returns(stream: Any) -> Iterator[bytes]:
    """The lines of a buffered file from an old Mac, which Python would take for one line."""
    line = b""
    while ahead := stream.peek(1):
        line += stream.read(ahead.find(b"\r") + 1 or len(ahead))
        if line.endswith(b"\r") and stream.peek(1)[:1] not in (b"\r", b"\n"):
            yield line
            line = b""
    yield line


def split_lines(block: bytes) -> pa.Array:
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
    "".encode(name)  # This refuses a codec that is not for text, such as hex.
    if name in _BIG_ENDIAN_MARKS:
        return name + ("-be" if data.startswith(_BIG_ENDIAN_MARKS[name]) else "-le")
    return "utf-8" if name in ("ascii", "utf-8-sig") else name
