"""What is raised when a file cannot be read or written as asked."""

from collections.abc import Iterable
from difflib import get_close_matches


class TableError(ValueError):
    """A fault in a file, or in how it was asked for. The message is meant for the user."""


class CellError(Exception):
    """A fault in one cell, raised by code that knows the cell's text but not its line."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(text, problem)
        self.text = text
        self.problem = problem


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence with the known names nearest to `name`, or else the first few of them."""
    by_folded = {each.casefold(): each for each in known}
    near = get_close_matches(name.casefold(), by_folded)
    if near:
        return f"Did you mean {' or '.join(repr(by_folded[each]) for each in near)}?"
    names = [repr(each) for each in by_folded.values()]
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from {', '.join(names[:20])}{more}."
