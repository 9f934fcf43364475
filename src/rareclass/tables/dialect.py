"""How separators and quotes divide text into records and fields."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from rareclass._core.arrays import Mask
from rareclass._core.errors import TableError
from rareclass.schema.strings import concatenate, joined, matches, substitute
from rareclass.tables.text import Text, cut, find_all


@dataclass(frozen=True)
class Dialect:
    """A quote opens a field only at its start, spaces aside: the one in `5" nail` is a letter."""

    separator: str
    quote: str = '"'

    @property
    def _separator(self) -> str:
        return f"\\x{ord(self.separator):02x}"

    @property
    def _unclosed(self) -> str:
        return f"{self.quote}(?:[^{self.quote}]|{self.quote}{self.quote})*"

    @property
    def _field(self) -> str:
        quote, separator = self.quote, self._separator
        quoted = f"{self._unclosed}{quote}(?:[^{quote}{separator}][^{separator}]*)?"
        return f" *(?:{quoted}|[^ {quote}{separator}][^{separator}]*)?"

    def records(self, text: Text, offsets: NDArray[np.int64]) -> tuple[pa.Array, NDArray[np.intp]]:
        """Group the lines at `offsets` into records. Also gives each one's first line, from 0."""
        lines = cut(text.content, offsets)
        is_open = np.zeros(len(lines), bool)
        # Often only the header has quotes, and no line after the last quote changes the state.
        n_quoted = np.searchsorted(offsets, text.content.rfind(self.quote.encode()), side="right")
        if n_quoted:
            is_open[:n_quoted] = self._ends_inside_quotes(lines[:n_quoted])
            is_open[n_quoted:] = is_open[n_quoted - 1]
        bounds = np.concatenate([[0], np.flatnonzero(~is_open) + 1])
        if bounds[-1] < len(lines):
            line = np.searchsorted(text.line_offsets(), offsets[bounds[-1]]) + 1
            raise TableError(f"A quote that opens on line {line} is never closed.")
        return cut(text.content, offsets[bounds]), bounds[:-1]

    def _ends_inside_quotes(self, lines: pa.Array) -> Mask:
        pattern = f"(?:{self._field}{self._separator})* *{self._unclosed}"
        from_outside = matches(lines, pattern)
        if not from_outside.any():
            return from_outside
        from_inside = matches(concatenate(self.quote, lines), pattern)
        # A line keeps the state, flips it or sets it, so count the flips since it was last set.
        sets = np.concatenate([[True], from_outside == from_inside])
        value = np.concatenate([[False], from_outside])
        last_set = np.maximum.accumulate(np.arange(len(sets)) * sets)
        flips = np.cumsum(value & ~sets)
        return (value[last_set] ^ ((flips - flips[last_set]) % 2 == 1))[1:]

    def are_empty(self, records: pa.Array) -> Mask:
        return matches(
            records, rf"(?:[\s\pZ\x1a\x{{feff}}{self._separator}]|{self.quote}{self.quote})*"
        )

    def raw_fields(self, records: pa.Array) -> pa.Array:
        """A list of fields for each record, with their quotes and padding."""
        closed = concatenate(pc.utf8_rtrim(records, "\r\n"), self.separator)
        marked = substitute(closed, f"({self._field}){self._separator}", "\\1\0")
        return pc.split_pattern(pc.utf8_slice_codeunits(marked, 0, -1), "\0")

    def extended(self, records: pa.Array, n_spare: int, fields: list[pa.Array]) -> pa.Array:
        """The records with further `fields`, in place of their last `n_spare` empty ones."""
        bodies = pc.utf8_rtrim(records, "\r\n")
        endings = substitute(records, r"(?s)^.*[^\r\n]", "")
        for _ in range(n_spare):
            bodies = substitute(bodies, f"{self._separator}[^{self._separator}]*$", "")
        return concatenate(concatenate(bodies, *fields, between=self.separator), endings)

    def split(self, record: str) -> list[str]:
        """The stripped values of one record."""
        reader = csv.reader(
            [record], delimiter=self.separator, quotechar=self.quote, skipinitialspace=True
        )
        try:
            return [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            raise TableError(f"The row that starts {record[:30]!r} is broken: {error}.") from None

    def parse(self, records: pa.Array, width: int, wanted: Sequence[int]) -> pa.Table:
        """These columns as strings, null where empty. Arrow raises if a record is ragged."""
        codes = np.frombuffer(joined(records), np.uint8)
        quotes = find_all(codes, ord(self.quote))
        if (codes[quotes - 1] == ord(" ")).any():  # Arrow does not see a quote after spaces
            quoted = f"(^|{self._separator}) *({self._unclosed}{self.quote})"
            records = substitute(records, quoted, r"\1\2")
        names = [str(position) for position in range(width)]
        content = joined(records)
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(content), use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, quote_char=self.quote, newlines_in_values=len(quotes) > 0
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[position] for position in wanted],
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    def openings(self, fields: pa.Array) -> pa.Array:
        """What comes before the value of each raw field: its padding and its quote."""
        return pc.extract_regex(fields, f"^(?P<opening> *{self.quote}?)").field(0)

    def fields(self, values: pa.Array, openings: pa.Array | str = "") -> pa.Array:
        """`values` as raw fields that open in these ways, and with a quote if they need one."""
        quote, values = self.quote, values.cast(pa.large_string())
        is_quoted, content = pc.ends_with(openings, quote), joined(values).to_pybytes()
        if any(each.encode() in content for each in (quote, self.separator, "\r", "\n")):
            is_quoted = pc.or_(is_quoted, ~matches(values, rf"[^{quote}{self._separator}\r\n]*"))
        elif not pc.max(pc.binary_length(openings)).as_py():
            return values
        quoted = concatenate(quote, pc.replace_substring(values, quote, quote * 2), quote)
        return concatenate(pc.ascii_rtrim(openings, quote), pc.if_else(is_quoted, quoted, values))
