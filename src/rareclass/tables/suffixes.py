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


def check_suffix(path: Path, source: Source) -> None:
    """The output has the input's format, so its name must not announce another."""
    suffix, own = _suffix(path), _SUFFIXES[source.format]
    if source.format is Format.DELIMITED and source.separator != "\t":
        own = tuple(each for each in own if each not in (".tsv", ".tab"))
    if suffix in _TELLING and suffix not in own:
        raise TableError(
            f"The output keeps the input's format, {source.format}, so {path} would be misnamed. "
            f"End its name with {own[0]}."
        )


def is_to_be_gzipped(path: Path, source: Source) -> bool:
    """As the name says, or else as the input was."""
    return path.suffix.lower() == ".gz" or (source.is_gzipped and _suffix(path) not in _TELLING)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_csv_name(path: PathLike) -> None:
    """For output that is plain CSV whatever was read."""
    if Path(path).suffix.lower() in (_TELLING | {".gz"}) - {".csv", ".txt"}:
        raise TableError(f"This output is CSV, so {path} would be misnamed. End it with .csv.")
