"""A file's table as features and labels, with errors that point into the file."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rareclass._core.errors import CellError, LeftOutWarning
from rareclass._core.labels import similar_labels
from rareclass.schema.names import called
from rareclass.tables import Scan, Table, TableError
from rareclass.tables.memory import check_memory, working_bytes
from rareclass.workflows.columns import Columns, check_classes


@dataclass(frozen=True)
class Labelled:
    """Column names here are the table's own, however the user spelled them."""

    table: Table
    target: str
    y: pd.Series
    features: list[str]  # all columns but the target and the ignored ones
    ignored: list[str]
    categorical: list[str]
    counts: dict[str, int]  # rows by class, largest first
    weight: str | None  # it gives the label away, so it is among the ignored columns

    @classmethod
    def of(
        cls,
        table: Table,
        target: str | None,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        weight: str | None = None,
    ) -> Labelled:
        return cls.by(table, Columns.of(table, target, ignore, categorical, weight))

    @classmethod
    def by(cls, table: Table, columns: Columns) -> Labelled:
        y = table.labels(columns.target)
        check_classes(counts := y.value_counts().to_dict(), columns.target)
        return cls(table=table, y=y, counts=counts, **vars(columns))

    @property
    def similar_labels(self) -> list[tuple[str, str]]:
        return similar_labels(self.counts)

    def find_class(self, label: str | None) -> str | None:
        """The class that the user means, whatever the letter case and spacing."""
        return label and next(iter(called(label, self.counts)), label)

    def beside(self, group: str | None, time: str | None) -> dict[str, str]:
        """The columns that the user has named, by their parameters in `compare`."""
        given = {"sample_weight": self.weight, "groups": group, "time": time}
        found = {role: self.table.find(name) for role, name in given.items() if name}
        if self.target in found.values():
            raise TableError(
                f"The target, {self.target!r}, cannot also be the group, the time or the weight."
            )
        return found

    def is_readable(self, name: str) -> bool:
        """A column may have been ignored because it cannot be read."""
        try:
            self.table.frame([name])
        except TableError:
            return False
        return True

    def left_out(self, found: dict[Any, str], beside: dict[str, str]) -> dict[Any, str]:
        """The reason for each column that is no feature, given those that a schema has `found`."""
        roles = {name: role.replace("_", " ") for role, name in beside.items()}
        return dict.fromkeys(self.ignored, "ignored") | found | roles

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Errors inside the block name lines of the file, and labels that may be mistyped."""
        try:
            with by_line(self.table):
                yield
        except ValueError as error:
            for one, other in self.similar_labels:
                error.add_note(f"The labels {one!r} and {other!r} may be one class.")
            raise


def held(
    table: Table | Scan,
    work: str,
    advice: str = "Take a sample first, as `rareclass resample --method guided` does.",
) -> Table:
    """All rows, or an early refusal if `work` on them cannot fit in memory."""
    if isinstance(table, Table):
        return table
    check_memory(working_bytes(table), f"{work} holds the whole table, which", advice)
    return table.read()


@contextmanager
def at_lines(table: Table) -> Iterator[None]:
    """An error about a cell gives its line in place of its position."""
    try:
        yield
    except CellError as error:
        problem = f"it has {error.problem}. Correct it, or leave the column out."
        raise table.error_at(str(error.column), error.row, problem) from None


@contextmanager
def by_line(table: Table) -> Iterator[None]:
    """`at_lines`, with left-out columns left for the caller to report. It is not for threads."""
    with at_lines(table), warnings.catch_warnings(action="ignore", category=LeftOutWarning):
        yield
