"""Options that several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

if TYPE_CHECKING:
    from rareclass.tables import Scan, Table

Target = Annotated[str | None, Parameter(help="The column of classes. A KEEL file names its own.")]
Positive = Annotated[str | None, Parameter(help="The class that matters. By default, the rarest.")]
Group = Annotated[
    str | None,
    Parameter(help="A column, such as the patient, whose rows must stay on one side of each fold."),
]
Time = Annotated[
    str | None,
    Parameter(
        help="A column of dates or numbers. Each fold then tests on later rows than it fits on."
    ),
]
Weight = Annotated[
    str | None,
    Parameter(help="A column of weights for the rows. By default, one named sample_weight."),
]
Alike = Annotated[
    bool,
    Parameter(help="New rows are like these, so do not look for repeated people or drift in time."),
]
Output = Annotated[str, Parameter(name=["--output", "-o"])]
_Share = Annotated[float | None, Parameter(validator=validators.Number(gte=0, lte=1))]
_Columns = Annotated[Sequence[str], Parameter(show_default=False)]
Ignore = Annotated[
    _Columns, Parameter(help="Columns to leave out of models and distances, with commas between.")
]
Categorical = Annotated[
    _Columns,
    Parameter(help="Columns to treat as categories, such as numeric codes. Likewise with commas."),
]
Report = Annotated[
    str | None, Parameter(help="Also write a self-contained HTML page to this file.")
]
Scheduler = Annotated[
    str | None,
    Parameter(help="The address of a Dask cluster, whose workers then read and write the files."),
]
Files = Annotated[Path, Parameter(name="FILE")]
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
    no_header
        The file has no header. Its columns are called "column 1", "column 2" and so on.
    """

    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    encoding: str | None = None
    sheet: str | None = None
    no_header: bool = False

    def read(self, path: Path | Sequence[Path], target: str | Sequence[str] | None) -> Table:
        from rareclass.tables import read_table

        return read_table(path, target=target, **self._options())

    def scan(
        self,
        path: Path | Sequence[Path],
        target: str | Sequence[str] | None,
        scheduler: str | None = None,
    ) -> Scan:
        from rareclass.tables import scan_table

        return scan_table(path, target=target, scheduler=scheduler, **self._options())

    def _options(self) -> dict[str, Any]:
        options = dict(vars(self))
        return {"header": not options.pop("no_header"), **options}

    def read_new_rows(self, path: Sequence[Path], known: Scan, target: str | None) -> Scan:
        """Rows with the columns of `known`, whose target they may lack."""
        new = self.scan(path, known.names)
        is_shorter = self.no_header and len(new.names) < len(known.names)
        if is_shorter and target and known.find(target) != known.names[-1]:
            raise ValueError(
                f"{new.path} has fewer columns than {known.path}. Without a header they match "
                f"by position, so fill the place of {target!r} with any text."
            )
        return new


AS_FOUND = Reading()


@Parameter(name="*", group="Where to set the threshold")
@dataclass(frozen=True, kw_only=True)
class Deciding:
    """What the threshold is for.

    Parameters
    ----------
    metric
        What the threshold between the classes maximises.
    miss_cost
        How many false alarms are as bad as one miss. The threshold then minimises the cost.
    recall
        Find this share of the true cases, such as 0.9.
    precision
        Be right for this share of the flagged rows.
    flag_rate
        Flag this share of all rows.
    threshold
        Flag the rows from this probability up.
    """

    metric: Literal["balanced_accuracy", "g_mean", "f1", "mcc"] = "balanced_accuracy"
    miss_cost: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None
    recall: _Share = None
    precision: _Share = None
    flag_rate: _Share = None
    threshold: _Share = None


@Parameter(name="*", group="Scoring new rows")
@dataclass(frozen=True, kw_only=True)
class Scoring:
    """What to flag and to write.

    Parameters
    ----------
    top
        Flag this many rows, those of highest probability, whatever the threshold.
    per
        With --top, flag so many for each value of this column, such as a branch or a day.
    reasons
        Add this many reasons to each row: the columns that raise its probability most.
    probabilities
        Add the probability of every class.
    force
        Score the rows even if a column that matters is plainly broken.
    """

    top: Annotated[int | None, Parameter(validator=validators.Number(gt=0))] = None
    per: str | None = None
    reasons: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=100))] = 0
    probabilities: bool = False
    force: bool = False


BY_METRIC, PLAINLY = Deciding(), Scoring()
