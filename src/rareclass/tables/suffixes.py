"""What an output's name promises about its content."""

from pathlib import Path

from rareclass._core.errors import TableError
from rareclass.tables.atomic import PathLike
from rareclass.tables.source import Format, Source

_SUFFIXES = {
    Format.DELIMITED: (".csv", ".tsv", ".tab", ".txt", ".dat", ".data"),
    Format.KEEL: (".dat", ".arff", ".txt", ".data"),
    Format.WORKBOOK: (".xlsx",),
    Format.PARQUET: (".parquet", ".pq", ".parq"),
}
_TELLING = {suffix for suffixes in _SUFFIXES.values() for suffix in suffixes} | {
    *(".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".xml", ".html", ".pdf"),
    *(".feather", ".arrow", ".pkl", ".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz"),
}


def conversion(path: Path, source: Source) -> tuple[Format, str] | None:
    """The format and separator that the name asks for, or None if the input's own will do."""
    suffix = _suffix(path)
    if suffix in (".tsv", ".tab"):
        return None if source.separator == "\t" else (Format.DELIMITED, "\t")
    if suffix not in _TELLING or suffix in _SUFFIXES[source.format]:
        return None
    for kind in (Format.DELIMITED, Format.WORKBOOK, Format.PARQUET):
        if suffix in _SUFFIXES[kind] and suffix not in _SUFFIXES[Format.KEEL]:
            return kind, ","
    raise TableError(
        f"{path} would be misnamed, as the table cannot be written in that format. "
        "End its name with .csv, .tsv, .xlsx or .parquet."
    )


def is_to_be_gzipped(path: Path, source: Source) -> bool:
    """As the name says, or else as the input was."""
    return path.suffix.lower() == ".gz" or (source.is_gzipped and _suffix(path) not in _TELLING)


def ending(path: Path, source: Source) -> str:
    """The end of a file name that says what `path` would be written as."""
    own = ".tsv" if source.separator == "\t" else _SUFFIXES[source.format][0]
    suffix = _suffix(path) if _suffix(path) in _TELLING else own
    return suffix + ".gz" * is_to_be_gzipped(path, source)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_csv_name(path: PathLike) -> None:
    """For output that is plain CSV whatever was read."""
    if Path(path).suffix.lower() in (_TELLING | {".gz"}) - {".csv", ".txt"}:
        raise TableError(f"This output is CSV, so {path} would be misnamed. End it with .csv.")
