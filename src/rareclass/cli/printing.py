"""Terminal output in which users' text stays text."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table


def printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def say(line: str) -> None:
    _console().print(line, soft_wrap=True)


def print_table(header: Sequence[str], rows: Sequence[Iterable[str | int]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title, cell in zip(header, rows[0], strict=True):
        table.add_column(
            title, justify="right" if isinstance(cell, int) else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row))
    _console().print(table)


def note_similar_labels(pairs: Iterable[tuple[str, str]]) -> None:
    for one, other in pairs:
        say(f"Check the labels {one!r} and {other!r}: they were treated as different classes.")
