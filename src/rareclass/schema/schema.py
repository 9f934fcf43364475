"""What a table's columns are. It is fitted once, and is plain data."""

from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from rareclass._core.arrays import Integers
from rareclass.schema.cells import Conventions, Parsing


class Role(StrEnum):
    NUMBER = "number"
    DATE = "date"
    TIME = "time"
    DURATION = "duration"
    FLAG = "flag"
    CATEGORY = "category"
    TEXT = "free text"
    # No model reads the rest, so new rows need not have them.
    IDENTIFIER = "identifier"
    NESTED = "nested values"
    CONSTANT = "constant"
    IGNORED = "ignored"


#: Such a column gives the label away, so it is never a feature.
WEIGHT_COLUMN = "sample_weight"
MEASURED = (Role.NUMBER, Role.DATE, Role.TIME, Role.DURATION)
CODED = (Role.FLAG, Role.CATEGORY)
QUANTILES = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Column:
    """One column's role, how its text is parsed, and what it held in training.

    Two columns that hold the same values are equal, however their sources spelled them.
    """

    name: Hashable
    role: Role
    parsing: Parsing = field(default=Parsing(), compare=False)
    origin: int = 0  # subtracted from huge integers, so that floats keep their differences
    levels: tuple[str, ...] = ()  # in the order of their first rows
    shares: tuple[float, ...] = ()  # of the rows, for each level
    missing: float = 0.0  # the share of rows with no value
    low: float | None = None  # dates, times and durations are in days
    high: float | None = None
    has_trend: bool = True  # if not, only the parts of a date that repeat are learned from
    n_rows: int = 0  # that were described, or 0 if that is unknown
    zeros: float = 0.0  # the share of a sample of the rows that hold 0
    quantiles: tuple[float, ...] = ()  # of a sample of the values, at `QUANTILES`
    magnitudes: tuple[float, ...] = ()  # the same of the absolute values, without the zeros
    #: The share of the last rows whose level no earlier row has. It depends on the rows' order.
    novelty: float = field(default=0.0, compare=False)

    def __post_init__(self) -> None:
        if {len(self.quantiles), len(self.magnitudes)} - {0, len(QUANTILES)}:
            raise ValueError(f"column {self.name!r} has a wrong number of quantiles")

    @property
    def level_names(self) -> list[str]:
        """A name for each of the codes that `TypedTable.levels` gives."""
        return [*self.levels, "missing", "unseen"]

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}


@dataclass(frozen=True)
class Schema:
    """The columns of a table, by position. One that `columns` does not list holds plain numbers."""

    names: Sequence[Hashable]  # positions, unless the table was a frame or a file
    columns: dict[int, Column]
    is_frame: bool
    conventions: Conventions = field(default=Conventions(), compare=False)
    #: Whether new rows need the columns of free text, which most learners have no use for.
    needs_text: bool = field(default=True, compare=False)

    def __getitem__(self, position: int) -> Column:
        return self.columns.get(position) or Column(self.names[position], Role.NUMBER)

    def having(self, *roles: Role) -> list[int]:
        """Positions of the listed columns that have one of these roles."""
        return sorted(at for at, column in self.columns.items() if column.role in roles)

    @cached_property
    def measured(self) -> Integers:
        """Positions of the numbers, dates, times and durations."""
        others = [at for at, column in self.columns.items() if column.role not in MEASURED]
        return np.delete(np.arange(len(self.names)), others)

    def left_out(self, used: Sequence[Role] = (*MEASURED, *CODED)) -> dict[Hashable, str]:
        """The reason for each column that is of no use to a learner of the `used` roles."""
        unused = self.having(*(role for role in Role if role not in used))
        return {self.names[at]: str(self.columns[at].role) for at in unused}

    def to_dict(self) -> dict[str, Any]:
        """The schema in the types that JSON has."""
        names = [name if isinstance(name, str | int) else str(name) for name in self.names]
        columns = [
            asdict(column) | {"position": at, "name": names[at], "role": str(column.role)}
            for at, column in sorted(self.columns.items())
        ]
        return {
            "names": names if self.is_frame else len(names),
            "columns": columns,
            "conventions": asdict(self.conventions),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Schema:
        columns = {}
        for fields in map(dict, data["columns"]):
            position = fields.pop("position")
            fields |= {key: tuple(each) for key, each in fields.items() if isinstance(each, list)}
            fields |= {"role": Role(fields["role"]), "parsing": Parsing(**fields["parsing"])}
            columns[position] = Column(**fields)
        is_frame = isinstance(data["names"], list)
        names = data["names"] if is_frame else range(data["names"])
        return cls(names, columns, is_frame, Conventions(**data["conventions"]))
