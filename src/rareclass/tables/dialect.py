"""How separators and quotes divide text into records and fields.

Arrow reads every value. It does not say where in the text a record or a field lies, which line
numbers and exact copies need, so one pattern here finds those bounds.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rareclass._core.arrays import Mask
from rareclass._core.errors import TableError
from rareclass.schema.strings import concatenate, joined, matches, substitute
from rareclass.tables import limits

_STARTS_A_VALUE = np.array([bytes([code]).isalnum() or code == ord("-") for code in range(256)])
# By their length, but for a lone carriage return.
_LINE_ENDS = pa.array(["\r", "\n", "\r\n", "\r\r\n"], pa.large_string())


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

    @property
    def _quoted(self) -> str:
        return f"(^|{self._separator}) *({self._unclosed}{self.quote})"

    def records(self, blocks: Iterable[pa.Array], line: int) -> Iterator[pa.RecordBatch]:
        """Each record's `text` and first `line`, from blocks of lines that start at `line`."""
        unfinished: list[pa.Array] = []
        for lines in blocks:
            n_carried = sum(map(len, unfinished))
            ends = n_carried + 1 + np.flatnonzero(~self._end_in_quotes(lines, n_carried > 0))
            unfinished.append(lines)
            if len(ends):
                lines, bounds = (
                    pa.concat_arrays(unfinished) if n_carried else lines,
                    np.append(0, ends),
                )
                _, offsets, content = lines.buffers()
                starts = np.frombuffer(offsets, np.int64)[lines.offset + bounds]
                texts = pa.LargeStringArray.from_buffers(len(ends), pa.py_buffer(starts), content)
                yield pa.record_batch({"text": texts, "line": line + bounds[:-1]})
                line, unfinished = line + ends[-1], [lines[ends[-1] :]]
            elif sum(each.nbytes for each in unfinished) > limits.MOST_RECORD_BYTES:
                raise TableError(
                    f"A quote that opens on line {line} is not closed within "
                    f"{limits.MOST_RECORD_BYTES / 1e6:g} MB."
                )
        if any(map(len, unfinished)):
            raise TableError(f"A quote that opens on line {line} is never closed.")

    def _end_in_quotes(self, lines: pa.Array, starts_in_quotes: bool) -> Mask:
        if self.quote not in whole_text(lines):
            return np.full(len(lines), starts_in_quotes)
        pattern = f"(?:{self._field}{self._separator})* *{self._unclosed}"
        from_outside = matches(lines, pattern)
        if not (starts_in_quotes or from_outside.any()):
            return from_outside
        from_inside = matches(concatenate(self.quote, lines), pattern)
        is_inside = starts_in_quotes
        outcomes = zip(from_outside.tolist(), from_inside.tolist(), strict=True)
        return np.array([is_inside := outcome[is_inside] for outcome in outcomes])

    def are_empty(self, records: pa.Array) -> Mask:
        """The pattern is slow, so it skips records that start with a letter, digit or minus."""
        _, offsets, content = records.buffers()
        starts = np.frombuffer(offsets, np.int64)[records.offset :][: len(records)]
        doubtful = ~_STARTS_A_VALUE[np.frombuffer(content, np.uint8)[starts]]
        doubtful |= self.separator == "-"
        blank = rf"(?:[\s\pZ\x1a\x{{feff}}{self._separator}]|{self.quote}{self.quote})*"
        doubtful[doubtful] = matches(records.filter(doubtful), blank)
        return doubtful

    def widths(self, records: pa.Array) -> np.ndarray:
        unquoted = substitute(records, self._quoted, r"\1")
        return 1 + pc.count_substring(unquoted, self.separator).to_numpy()

    def raw_fields(self, records: pa.Array) -> pa.Array:
        """A list of fields for each record, with their quotes and padding."""
        closed = concatenate(pc.utf8_rtrim(records, "\r\n"), self.separator)
        marked = substitute(closed, f"({self._field}){self._separator}", "\\1\0")
        return pc.split_pattern(pc.utf8_slice_codeunits(marked, 0, -1), "\0")

    def split(self, records: pa.Array) -> list[list[str]]:
        """The stripped values of records that may differ in width."""
        fields = self.raw_fields(records)
        # Each field becomes a row. The separator keeps Arrow from skipping an empty one.
        column = self.parse(concatenate(fields.flatten(), self.separator + "\n"), 2, [0])[0]
        values = (value.strip() for value in column.fill_null("").to_pylist())
        return [list(islice(values, width)) for width in fields.value_lengths().to_pylist()]

    def parse(self, records: pa.Array, width: int, wanted: Sequence[int]) -> pa.Table:
        """These columns as strings, null where empty. Raises `ArrowInvalid` for a ragged record."""
        text = whole_text(records)
        if self.quote in text and f" {self.quote}" in text:  # Arrow sees no quote after a space.
            records = substitute(records, self._quoted, r"\1\2")
        names = [str(position) for position in range(width)]
        content = joined(records)
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(content), use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, quote_char=self.quote, newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[position] for position in wanted],
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if len(table) != len(records):
            raise pa.ArrowInvalid("A stray quote or line end has changed the number of rows.")
        return table

    def extended(self, records: pa.Array, n_spare: int, fields: list[pa.Array]) -> pa.Array:
        """The records with further `fields`, in place of their last `n_spare` empty ones."""
        bodies, endings = _without_ends(records)
        for _ in range(n_spare):
            bodies = substitute(bodies, f"{self._separator}[^{self._separator}]*$", "")
        return concatenate(concatenate(bodies, *fields, between=self.separator), endings)

    def swapped(self, records: pa.Array, position: int, values: pa.Array) -> pa.Array:
        """The records with `values` as their field at this position."""
        fields = self.raw_fields(records)
        padding = pc.ascii_rtrim(self.openings(pc.list_element(fields, position)), self.quote)
        columns = [pc.list_element(fields, at) for at in range(len(fields[0]))]
        columns[position] = self.fields(values, padding)
        return concatenate(concatenate(*columns, between=self.separator), _without_ends(records)[1])

    def openings(self, fields: pa.Array) -> pa.Array:
        """What comes before the value of each raw field: its padding and its quote."""
        return pc.extract_regex(fields, f"^(?P<opening> *{self.quote}?)").field(0)

    def fields(self, values: pa.Array, openings: pa.Array | str = "") -> pa.Array:
        """`values` as raw fields that open in these ways, and with a quote if they need one."""
        quote, values = self.quote, values.cast(pa.large_string())
        if isinstance(openings, str) and quote not in openings:
            text = whole_text(values)  # One search of it all is much quicker than one for each.
            if not any(mark in text for mark in (quote, self.separator, "\r", "\n")):
                return concatenate(openings, values) if openings else values
        needs_quotes = ~matches(values, rf"[^{quote}{self._separator}\r\n]*")
        is_quoted = pc.or_(pc.ends_with(openings, quote), needs_quotes)
        quoted = concatenate(quote, pc.replace_substring(values, quote, quote * 2), quote)
        return concatenate(pc.ascii_rtrim(openings, quote), pc.if_else(is_quoted, quoted, values))


def _without_ends(records: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each record without its line end, and that line end."""
    bodies = pc.ascii_rtrim(records, "\r\n")
    lengths = pc.subtract(pc.binary_length(records), pc.binary_length(bodies))
    return bodies, _LINE_ENDS.take(pc.if_else(pc.ends_with(records, "\n"), lengths, 0))


def whole_text(pieces: pa.Array) -> str:
    return str(joined(pieces), "utf-8")
