"""Score the rows of a file: the work behind `rareclass predict`, and half of `classify`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass._core.parameters import check_count
from rareclass.evaluation.drift import Finding
from rareclass.model.trained import Fit, ScoredRows, TrainedModel, in_order
from rareclass.tables import Scan, Table
from rareclass.tables.atomic import PathLike
from rareclass.tables.scan_writer import Written
from rareclass.workflows.inspecting import Inspection
from rareclass.workflows.labelled import at_lines
from rareclass.workflows.reasons import reason_texts
from rareclass.workflows.top import TopRows

_DIGITS = 6


@dataclass(frozen=True)
class Predicted:
    """What `predict_file` did."""

    counts: dict[Any, int]  # rows by predicted class
    fits: list[tuple[Fit, int]]  # each that some rows called for, with their number; most first
    findings: list[Finding]  # how the rows differ from the training rows


@dataclass(frozen=True)
class Output:
    """Which rows to flag, and what to write beside `predicted` and `probability`."""

    top: int | None = None
    per: str | None = None
    reasons: int = 0
    probabilities: bool = False

    def __post_init__(self) -> None:
        check_count(self.reasons, "reasons", least=0)
        if self.top is not None:
            check_count(self.top, "top")
        elif self.per is not None:
            raise ValueError("--per needs --top, the number of rows to flag for each value.")

    def names(self, classes: Sequence[Any]) -> list[str]:
        by_class = [f"probability_{label}" for label in classes] * self.probabilities
        reasons = [f"reason_{number + 1}" for number in range(self.reasons)]
        return ["predicted", "probability", *by_class, *reasons]


def predict_file(
    model: Any,
    table: Table | Scan,
    output: PathLike,
    *,
    top: int | None = None,
    per: str | None = None,
    reasons: int = 0,
    probabilities: bool = False,
    force: bool = False,
    inputs: Sequence[PathLike] = (),
) -> Predicted:
    """Write a table with each row's `predicted` class and its `probability`.

    Parameters
    ----------
    model : RareClassifier or TrainedModel
        Fitted, or from `rareclass.load`.
    table : Table or Scan
        From `rareclass.tables.read_table` or `scan_table`. Its columns are matched by name.
    output : path
        Written whole or not at all, and never over the table or one of `inputs`.
    top, per : optional
        Flag this many rows, those of highest probability, or so many for each value of a column.
    reasons : int
        How many columns to name for each row, as `reason_1`, `reason_2`, ...
    probabilities : bool
        Whether to write the probability of every class.
    force : bool
        Whether to score rows that are plainly broken in a column that matters.
    """
    wanted, scan = Output(top, per, reasons, probabilities), Scan.of(table)
    trained = TrainedModel.around(model)
    scan.check_output(output, inputs)
    scan.check_new_names(wanted.names(trained.classes_))
    if per is not None:
        scan.find(per)
    run = _Run(trained, wanted)
    with scan.writer(output, inputs) as writer:
        if top is not None:
            run.leaders = reduce(
                add, scan.map(partial(run.rank, top), description="Ranking")
            ).positions
        tally = reduce(add, writer.write_all(run.write, None, "Scoring"))
        found = tally.inspection.findings(trained)
        if not force:  # Nothing is written if the rows are refused.
            tally.inspection.refuse_faults(found, str(scan.path))
    counts = dict(zip(trained.classes_.tolist(), tally.counts.tolist(), strict=True))
    return Predicted(counts, [(trained.fits_[at], n) for at, n in tally.uses.most_common()], found)


@dataclass(frozen=True, eq=False)
class _Tally:
    counts: Integers  # rows by predicted class
    uses: Counter[int]  # rows by the position of their fit
    inspection: Inspection

    def __add__(self, later: _Tally) -> _Tally:
        return _Tally(*map(add, vars(self).values(), vars(later).values(), strict=True))


class _Run:
    """The work on each batch of one table."""

    def __init__(self, model: TrainedModel, wanted: Output) -> None:
        self._model, self._wanted = model, wanted
        self._positive = list(model.classes_).index(model.positive_)
        self._first: ScoredRows | None = None  # so that a table of one batch is scored once
        #: The positions of the rows to flag, if no threshold decides.
        self.leaders: Integers | None = None

    def _scored(self, batch: Table) -> ScoredRows:
        with at_lines(batch):
            return self._model.scored(batch)

    def rank(self, count: int, batch: Table) -> TopRows:
        scored = self._scored(batch)
        if batch.start == 0:
            self._first = scored
        return TopRows.of(count, self._wanted.per, batch, scored.probabilities[:, self._positive])

    def write(self, batch: Table) -> tuple[Written, _Tally]:
        model, leaders, start = self._model, self.leaders, batch.start
        scored = self._first if start == 0 and self._first else self._scored(batch)
        shares, codes = scored.probabilities, scored.codes
        if leaders is not None:
            own = leaders[slice(*leaders.searchsorted([start, start + len(batch)]))]
            codes = _with_flags(shares / model.class_prior_, self._positive, own - start)
        labels = pd.Categorical.from_codes(codes, model.classes_)
        columns = [labels, rounded(shares[:, self._positive])]
        columns += list(rounded(shares).T) if self._wanted.probabilities else []
        if count := self._wanted.reasons:
            texts = [
                (rows, reason_texts(fit.model, typed, batch, rows, count))
                for fit, rows, typed in scored.parts
            ]
            columns += [pd.array(each, "string") for each in in_order(texts).T]
        tally = _Tally(
            np.bincount(codes, minlength=len(model.classes_)),
            Counter({model.fits_.index(fit): len(rows) for fit, rows, _ in scored.parts}),
            Inspection.of(batch, scored.typed),
        )
        return Written(
            None, dict(zip(self._wanted.names(model.classes_), columns, strict=True))
        ), tally


def _with_flags(lifts: Floats, positive: int, flagged: Integers) -> Integers:
    """The positive class for the flagged rows, and the likeliest of the others for the rest."""
    lifts[:, positive] = -1
    lifts[flagged, positive] = np.inf
    return lifts.argmax(axis=1)


def rounded(probabilities: Floats) -> Floats:
    """To six decimals, or to three significant digits where that takes more."""
    with np.errstate(divide="ignore"):
        places = np.clip(2 - np.floor(np.log10(probabilities)), _DIGITS, 15)
    scale = 10.0 ** np.nan_to_num(places)
    return np.rint(probabilities * scale) / scale
