"""A titled part of a result, ready to be shown as text or on a page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill

from rich.cells import cell_len

_WIDTH = 80
_FIGURE = re.compile(r"[-+<>]?\d[\d,.]*%?|-?")


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    points: Sequence[str] = ()

    @classmethod
    def cut(
        cls, title: str, note: str, header: Sequence[str], rows: Sequence[Sequence[str]], most: int
    ) -> Section:
        """A section with at most `most` rows, which says so if there were more."""
        if len(rows) > most:
            note += f" These are {most:,} of {len(rows):,}."
        return cls(title, note, header, rows[:most])

    @property
    def figures(self) -> list[bool]:
        """For each column, whether it holds figures, which line up on the right."""
        return [all(map(_FIGURE.fullmatch, cells)) for cells in zip(*self.rows, strict=True)]

    def text(self) -> str:
        lines = [self.title, "-" * cell_len(self.title), _wrapped(self.note)]
        lines += [_wrapped(point, "* ") for point in self.points]
        return "\n".join([*filter(None, lines), *self._table()])

    def _table(self) -> list[str]:
        if not self.rows:
            return []
        columns = []
        for is_figure, *cells in zip(self.figures, self.header, *self.rows, strict=True):
            width = max(map(cell_len, cells))
            pad = str.rjust if is_figure else str.ljust
            columns.append([pad(cell, width + len(cell) - cell_len(cell)) for cell in cells])
        return ["", *("  ".join(["", *row]).rstrip() for row in zip(*columns, strict=True))]


def _wrapped(text: str, bullet: str = "") -> str:
    indents = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    return fill(text, _WIDTH, break_on_hyphens=False, **indents)  # type: ignore[arg-type]
