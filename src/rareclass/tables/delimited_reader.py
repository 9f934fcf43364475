"""CSV and TSV files as chunks of records, all laid out as the first file is."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import pyarrow as pa

from rareclass._core.threads import Workers
from rareclass.schema.cells import Cells
from rareclass.schema.strings import concatenate, joined
from rareclass.tables.delimited import Layout, find_layout
from rareclass.tables.files import InputFile
from rareclass.tables.header import HeaderChoice
from rareclass.tables.parts import Chunk, NoRows, Piece, check_same_columns, in_batches
from rareclass.tables.records import RecordWriter, parse_batch
from rareclass.tables.source import Edit, Format, LazyColumns, Source
from rareclass.tables.text import TextForm

_HEAD_ROWS, _HEAD_BYTES = 1000, 2**26


class DelimitedPart:
    """One file, whose columns are those of `first`."""

    layout: Layout
    positions: dict[str, int]

    def __init__(
        self,
        file: InputFile,
        form: TextForm,
        choose_header: HeaderChoice,
        first: DelimitedPart | None = None,
    ) -> None:
        self.file, self.form = file, form
        if first:
            choose_header = replace(choose_header, known_names=list(first.positions))
        self.layout = find_layout(form.read(file), choose_header, first.layout if first else None)
        if next(self.records(), None) is None:
            raise NoRows("The file has a header but no rows.")
        self.positions = self.layout.name_columns(self.records())
        self.keys = {key: text for key, text in file.keys.items() if key not in self.positions}
        self.names = dict.fromkeys([*self.positions, *self.keys])
        if first:
            check_same_columns(self.names, first.names, first.file.title)

    def records(self, piece: Piece | None = None) -> Iterator[pa.RecordBatch]:
        if piece is None:
            return self.layout.data_rows(self.form.read(self.file))
        blocks = islice(self.form.read(self.file, piece.offset), len(piece.span))
        return self.layout.data_rows(blocks, piece.line)

    def pieces(self, number: int, n_rows: int) -> list[Piece]:
        """Quotes may hold line ends, so only a pass from the start shows where records begin."""
        starts = [(0, 1)]  # the offset and the first line of each block

        def blocks() -> Iterator[pa.Array]:
            for lines in self.form.read(self.file):
                offset, line = starts[-1]
                starts.append((offset + len(joined(lines)), line + len(lines)))
                yield lines

        firsts, sizes = [0], [0]
        for records in self.layout.data_rows(blocks()):
            block = len(starts) - 2
            opens_block = records["line"][0].as_py() == starts[block][1]
            if sizes[-1] >= n_rows and opens_block and self.form.can_skip(self.file):
                firsts.append(block)
                sizes.append(0)
            sizes[-1] += len(records)
        spans = map(range, firsts, [*firsts[1:], len(starts) - 1], strict=True)
        return [
            Piece(number, size, span, *starts[span.start])
            for size, span in zip(sizes, spans, strict=True)
        ]

    def is_laid_out_as(self, other: DelimitedPart) -> bool:
        mine, theirs = (
            (each.layout.dialect, each.layout.width, each.positions) for each in (self, other)
        )
        return mine == theirs


class DelimitedReader:
    """A chunk has each record's `text`, and the cells that were asked for, by position.

    The keys of a partition become further fields of its records.
    """

    def __init__(self, parts: Sequence[DelimitedPart]) -> None:
        self._parts, first = parts, parts[0]
        self.files, self.names = [part.file for part in parts], list(first.names)
        self.most_rows = sum(part.form.most_lines for part in parts)
        n_characters = sum(part.form.n_characters for part in parts)
        self.n_bytes = 2 * n_characters + 4 * self.most_rows * len(self.names)
        self._layout, self._dialect = first.layout, first.layout.dialect
        n_own = max(first.positions.values()) + 1
        self._positions = first.positions | {key: at for at, key in enumerate(first.keys, n_own)}
        self._n_used, self._n_spare = n_own + len(first.keys), first.layout.width - n_own
        if first.keys:
            named = Edit(added=dict.fromkeys(first.keys))
            header = replace(first.layout, above="").head(named, n_own)
            titles = [*first.layout.titles[:n_own], *first.keys]
            self._layout = replace(first.layout, header=header, titles=titles, width=self._n_used)
        self._is_checked = False
        self._head = next(in_batches(self._chunks([], 1), _HEAD_ROWS, _HEAD_BYTES))

    def chunks(
        self, names: Collection[str], only: bool, piece: Piece | None = None
    ) -> Iterator[Chunk]:
        return self._chunks([self._positions[name] for name in names], None, piece)

    def pieces(self, file: int, n_rows: int) -> list[Piece]:
        with self._parts[file].file.explaining():
            return self._parts[file].pieces(file, n_rows)

    def head(self) -> Chunk:
        return self._head

    def source(self, chunk: Chunk) -> Source:
        layout, rows = self._layout, chunk.rows
        ready = set(rows.column_names)
        unparsed = [at for at in self._positions.values() if str(at) not in ready]

        @cache
        def rest() -> pa.Table:
            parse = partial(self._dialect.parse, width=layout.width, wanted=unparsed)
            if not (texts := list(filter(len, rows["text"].chunks))):
                return pa.table({str(at): pa.array([], pa.string()) for at in unparsed})
            with Workers(None) as workers:
                return pa.concat_tables(workers.map(parse, texts))

        columns = LazyColumns(
            self._positions, lambda at: Cells(at, (rows if str(at) in ready else rest())[str(at)])
        )
        writer = RecordWriter(
            self._parts[0].form,
            self._dialect,
            partial(layout.head, n_used=self._n_used),
            rows["text"],
            self._head.rows["text"][:1],
            n_spare=layout.width - self._n_used,
        )
        separator = self._dialect.separator if layout.width > 1 else None
        return Source(Format.DELIMITED, columns, chunk.lines, writer, separator=separator)

    def _chunks(
        self, wanted: list[int], n_jobs: int | None, piece: Piece | None = None
    ) -> Iterator[Chunk]:
        """Parsing finds ragged rows, so a column is parsed until one pass has reached the end."""
        wanted = wanted if wanted or self._is_checked else [self._n_used - 1]
        with Workers(n_jobs, ahead=1) as workers:
            for number in [piece.file] if piece else range(len(self._parts)):
                with (part := self._parts[number]).file.explaining():
                    yield from workers.map(
                        partial(self._chunk, number, wanted), part.records(piece)
                    )
        self._is_checked |= piece is None

    def _chunk(self, number: int, wanted: list[int], records: pa.RecordBatch) -> Chunk:
        part = self._parts[number]
        if part.keys or not part.is_laid_out_as(self._parts[0]):
            records = records.set_column(0, "text", self._rewritten(part, records))
        columns = {"text": records["text"]}
        if wanted:
            parsed = parse_batch(records, self._dialect, self._layout.width, wanted)
            columns |= dict(zip(parsed.column_names, parsed.columns, strict=True))
        return Chunk.of(pa.table(columns), records["line"].to_numpy(), number)

    def _rewritten(self, part: DelimitedPart, records: pa.RecordBatch) -> pa.Array:
        """The records in the first file's layout, with their partition's keys."""
        first, dialect, own = self._parts[0], self._dialect, part.layout
        is_alike = part.is_laid_out_as(first)
        names = list(part.positions)[: 1 if is_alike else None]  # Any column shows a ragged row.
        parsed = parse_batch(records, own.dialect, own.width, [part.positions[n] for n in names])
        keys = {
            key: pa.repeat(dialect.fields(pa.array([text or ""]))[0], len(records))
            for key, text in part.keys.items()
        }
        if is_alike:
            fields = [keys[key] for key in first.keys]
            return dialect.extended(records["text"], self._n_spare, fields)
        values = (cells.combine_chunks().fill_null("") for cells in parsed.columns)
        by_name = keys | dict(zip(names, map(dialect.fields, values), strict=True))
        by_position = {at: by_name[name] for name, at in self._positions.items()}
        fields = [by_position.get(at, "") for at in range(self._layout.width)]
        return concatenate(concatenate(*fields, between=dialect.separator), first.form.newline)
