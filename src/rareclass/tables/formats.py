"""Choosing the reader that a table's files need, by their content."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa

from rareclass._core.errors import TableError
from rareclass._core.progress import progress
from rareclass.tables.delimited_reader import DelimitedPart, DelimitedReader
from rareclass.tables.files import InputFile
from rareclass.tables.header import HeaderChoice
from rareclass.tables.keel import is_keel, read_keel
from rareclass.tables.parts import Chunk, NoRows, Piece, Reader
from rareclass.tables.source import Format, Source
from rareclass.tables.text import TextForm

_UNREAD_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password",
    b"ARROW1\0\0": "a Feather file",
    b"%PDF-": "a PDF document",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"BZh91AY": "a bzip2 archive",
}


class HeldReader:
    """The reader of a table that is in memory already. Its chunks hold positions in `whole`."""

    def __init__(self, whole: Source, files: list[InputFile], file_of_row: np.ndarray) -> None:
        self.names, self.files, self.most_rows = list(whole.columns), files, len(whole.lines)
        self.n_bytes = 0
        self._whole = whole
        self._all = Chunk(pa.table({"row": np.arange(self.most_rows)}), whole.lines, file_of_row)

    def chunks(
        self, names: Collection[str], only: bool, piece: Piece | None = None
    ) -> Iterator[Chunk]:
        yield self._all

    def pieces(self, file: int, n_rows: int) -> list[Piece]:
        return [Piece(file, self.most_rows, range(1))]

    def head(self) -> Chunk:
        return self._all

    def source(self, chunk: Chunk) -> Source:
        rows = chunk.rows["row"].to_numpy()
        is_all = np.array_equal(rows, np.arange(self.most_rows))
        return self._whole if is_all else self._whole.take(rows)


def open_reader(
    files: Sequence[InputFile], encoding: str | None, sheet: str | None, choose_header: HeaderChoice
) -> Reader:
    texts: list[DelimitedPart] = []
    parquets: list[InputFile] = []
    lacks: list[TableError] = []
    with progress("Checking files", len(files)) as advance:
        for file in files:
            with file.explaining():
                try:
                    kind, form = _format_of(file, encoding)
                    if kind in (Format.WORKBOOK, Format.KEEL):
                        _check_alone(kind, files)
                        return _hold(file, form, sheet, choose_header)
                    if others := parquets if form else [each.file for each in texts[:1]]:
                        raise TableError(
                            f"This is a {kind} file, and {others[0].title} is not. "
                            "The files of one table need one format."
                        )
                    if form:
                        texts.append(DelimitedPart(file, form, choose_header, *texts[:1]))
                    else:
                        parquets.append(file)
                except NoRows as error:
                    lacks.append(TableError(f"{file.title}: {error}"))
            advance(1)
    if parquets:
        # Imported here, so that no format waits for the libraries of another.
        from rareclass.tables.parquet_reader import ParquetReader

        return ParquetReader(parquets)
    if not texts:
        raise lacks[0]
    return DelimitedReader(texts)


def _format_of(file: InputFile, encoding: str | None) -> tuple[Format, TextForm | None]:
    """Also gives the form of a text file."""
    if not (start := file.read(8)):
        raise NoRows("The file is empty.")
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Format.WORKBOOK, None
    if start.startswith(b"PAR1\x15") or (start.startswith(b"PAR1") and _ends_as_parquet(file)):
        return Format.PARQUET, None
    for signature, kind in _UNREAD_FORMATS.items():
        if start.startswith(signature):
            raise TableError(f"This is {kind}. Save the table as CSV, .xlsx or Parquet.")
    form = TextForm.of(file, encoding)
    if (first := next(form.read(file), None)) is None:
        raise NoRows("The file is empty.")
    return Format.KEEL if is_keel(first) else Format.DELIMITED, form


def _ends_as_parquet(file: InputFile) -> bool:
    with file.open_seekable() as stream:
        return stream.read_at(4, stream.size() - 4) == b"PAR1"


def _check_alone(kind: Format, files: Sequence[InputFile]) -> None:
    if len(files) > 1 or files[0].keys:
        raise TableError(
            f"{kind} files are read one at a time. Only CSV or Parquet files can be one table."
        )


def _hold(
    file: InputFile, form: TextForm | None, sheet: str | None, choose_header: HeaderChoice
) -> HeldReader:
    if form:
        file.check_unpacked_size()
        source = read_keel(form, form.read(file))
    else:
        from rareclass.tables.workbook import read_workbook

        source = read_workbook(file.read(), None if sheet is None else str(sheet), choose_header)
    return HeldReader(source, [file], np.zeros(len(source.lines), np.int32))
