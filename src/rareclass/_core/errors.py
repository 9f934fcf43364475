"""Errors and warnings that callers may want to catch by type."""

import sys
import traceback
import warnings
from collections.abc import Hashable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any


class CellError(ValueError):
    """A value that cannot be used, with its `column` and the position of its `row`."""

    def __init__(self, problem: str, column: Hashable, row: int) -> None:
        super().__init__(problem, column, row)
        self.problem, self.column, self.row = problem, column, row

    def __str__(self) -> str:
        return f"Column {self.column!r} has {self.problem}, first in row {self.row} (from 0)."


class TableError(ValueError):
    """A fault in a file, or in how it was asked for. The message is meant for the user."""


class ModelFileError(TableError):
    """A saved model is missing, damaged, foreign, too large, or of a newer format."""


class UnreadableCell(Exception):
    """A fault in one cell, raised by code that knows the cell's text but not its line."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(text, problem)
        self.text = text
        self.problem = problem


class LeftOutWarning(UserWarning):
    """A column looks like an identifier or free text, and plays no part in distances."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into this package."""
    caller = sys._getframe(1)
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(caller)]
    inside = next(i for i, name in enumerate([*modules, ""]) if not name.startswith("rareclass."))
    warnings.warn(message, category, stacklevel=inside + 2)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence with the known names nearest to `name`, or else the first few of them."""
    by_folded = {each.casefold(): each for each in known}
    near = get_close_matches(name.casefold(), by_folded)
    if near:
        return f"Did you mean {' or '.join(repr(by_folded[each]) for each in near)}?"
    names = [repr(each) for each in by_folded.values()]
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from {', '.join(names[:20])}{more}."


def listed(reasons: Mapping[Any, str], most: int = 12) -> str:
    """Columns with their reasons, as part of a sentence."""
    named = [f"{name!r} ({reason})" for name, reason in reasons.items()]
    if len(named) > most:
        named[most:] = [f"and {len(named) - most} more"]
    return ", ".join(named) or "no columns"
