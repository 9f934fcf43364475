"""What a diagnosis finds, as plain data.

Rows are given by position from 0 or, for a file, by the file's own line or row from 1.
"""

from dataclasses import dataclass
from typing import Any, Literal

Verdict = Literal["leak", "suspect", "related"]


@dataclass(frozen=True)
class Origin:
    """The file that was read, and the options that read it in the same way again."""

    file: str
    target: str
    reading: dict[str, str | bool]
    unit: str  # what the file counts rows in: "line" or "row"
    named: list[str]  # all files, folders and patterns that were named
    n_files: int


@dataclass(frozen=True)
class Column:
    name: Any
    read_as: str
    used: bool  # in distances, and in finding equal rows
    missing: int | None  # None if the column was not read


@dataclass(frozen=True)
class Types:
    """The types of the positive rows. Each is exact, even if only a sample of them was typed."""

    rows: dict[int, str]
    sampled: bool
    shares: dict[str, float]
    by_chance: dict[str, float]  # the shares that random labels would give
    allies: float  # the share of their neighbours that are positive
    beats_chance: bool


@dataclass(frozen=True)
class Conflict:
    """Equal rows that do not all have one label."""

    rows: list[int]
    labels: list[Any]  # row by row


@dataclass(frozen=True)
class Copies:
    repeats: int  # rows that equal an earlier row and have its label
    positive_repeats: int
    conflicting_rows: int
    conflicting_positives: int
    conflicts: list[Conflict]


@dataclass(frozen=True)
class Clue:
    """A rule on one column that finds a class more often than luck would."""

    column: Any  # None for the order of the rows
    verdict: Verdict
    rule: str
    picked: int  # rows that meet the rule
    hits: int  # those of them that are in the class
    is_grouping: bool  # related rows share their class, but no value is special
    about: Any  # the class
    partners: tuple[Any, ...] = ()  # columns that give it away together with this one


@dataclass(frozen=True)
class Facts:
    n_rows: int
    counts: dict[Any, int]  # rows by class, largest first
    positive: Any
    imbalance_ratio: float  # the largest other class to the positive one
    has_pattern: bool  # whether any check tells the positive rows from the rest
    types: Types | None  # None with five rows or fewer
    copies: Copies
    clues: list[Clue]  # strongest first
    clues_about: Any  # the positive class or, if that holds most rows, the rarest
    leaning: list[Any]  # where no rule serves, the columns in which the class runs high or low
    columns: list[Column]
    categorical: list[Any]  # the columns that the caller declared so
    similar_labels: list[tuple[str, str]]
    origin: Origin | None
    #: The rows that were checked, by class, if the table was too large to check them all.
    checked: dict[Any, int] | None = None

    @property
    def leaks(self) -> list[Clue]:
        """The clues that give the label away, or nearly do."""
        return [clue for clue in self.clues if clue.verdict != "related"]
