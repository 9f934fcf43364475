"""Finding tags in a workbook's XML by the million, where a parser would call Python for each."""

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rareclass._core.threads import Workers
from rareclass.tables.source import Positions
from rareclass.tables.text import cut, find_all

_BLOCK_TAGS = 100_000
_ENDS_A_NAME = np.isin(np.arange(256), list(b" \t\r\n/>"))
_NOT_MARKUP = re.compile(rb"<!(?:--.*?(?:-->|\Z)|\[CDATA\[.*?(?:\]\]>|\Z))", re.DOTALL)


def plain(xml: bytes) -> bytes:
    """With no `<` that opens no tag, and without the prefix that some programs give every tag."""
    if b"!" in xml:
        xml = _NOT_MARKUP.sub(lambda found: found[0].replace(b"<", b" "), xml)
    if re.search(rb":(?:c|si)[\s/>]", xml):
        xml = re.sub(rb"(</?)[\w.-]+:", rb"\1", xml)
    return xml


class Markup:
    """The tags of `plain` XML. Whether it is well formed is for a parser to say."""

    def __init__(self, xml: bytes) -> None:
        self._xml = xml
        self._codes = np.frombuffer(xml, np.uint8)
        self._opens = find_all(self._codes, ord("<"))
        self._initials = self._codes[1:].take(self._opens, mode="clip")

    def starts(self, name: str) -> Positions:
        """Where the elements of this name open."""
        found = self._opens[self._initials == ord(name[0])]
        for at, letter in enumerate(name[1:], 2):
            found = found[self._codes.take(found + at, mode="clip") == ord(letter)]
        return found[_ENDS_A_NAME[self._codes.take(found + len(name) + 1, mode="clip")]]

    def pieces(self, starts: Positions) -> pa.Array:
        """The text from each start to the next."""
        return cut(self._xml, np.append(starts, len(self._xml)))

    def attributes(self, starts: Positions, **patterns: str) -> pa.StructArray:
        """The named groups of these attributes' patterns, empty where a tag lacks one."""
        wanted = [rf"""{name}\s*=\s*["']{value}["']""" for name, value in patterns.items()]
        # No two choices start alike, so the regex engine reads each tag once.
        other = rf"""[^\s/>{"".join(patterns)}][^=]*=\s*(?:"[^"]*"|'[^']*')"""
        pattern = rf"^<[a-z]+(?:\s(?:\s|{'|'.join(wanted)}|{other})*)?/?>"
        tags = self.pieces(starts)
        blocks = [tags[at : at + _BLOCK_TAGS] for at in range(0, len(tags) or 1, _BLOCK_TAGS)]
        with Workers(None) as workers:
            extract = partial(pc.extract_regex, pattern=pattern)
            found = pa.concat_arrays(workers.map(extract, blocks))
        if found.null_count:
            raise ValueError("a cell has a wrong address or style")
        return found


def integers(digits: pa.Array) -> NDArray[np.int64]:
    """Empty and missing texts are 0."""
    return pc.if_else(pc.equal(digits, ""), None, digits).cast(pa.int64()).fill_null(0).to_numpy()
