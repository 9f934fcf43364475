"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

if TYPE_CHECKING:
    from rareclass.tables import Table

Seed = Annotated[
    int,
    Parameter(
        validator=validators.Number(gte=0, lt=2**32), help="The same seed gives the same result."
    ),
]


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a file may leave ambiguous.

    Parameters
    ----------
    decimal
        The decimal mark, if the file does not show it.
    dates
        The order of day and month, if the file does not show it.
    encoding
        The text encoding, if it is misjudged.
    sheet
        The name or number of the sheet, if a workbook has several tables.
    """

    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    encoding: str | None = None
    sheet: str | None = None

    def read(self, path: Path) -> "Table":
        from rareclass.tables import read_table

        return read_table(path, **vars(self))


AS_FOUND = Reading()
