"""Score the rows of a file: the work behind `rareclass predict`, and half of `classify`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass._core.parameters import check_count
from rareclass.evaluation.drift import Finding
from rareclass.features.reading import read_new_rows
from rareclass.model.trained import Fit, TrainedModel, in_order
from rareclass.schema import TypedTable
from rareclass.tables import Scan, Table
from rareclass.tables.atomic import PathLike
from rareclass.tables.scan_writer import ScanWriter
from rareclass.workflows.inspecting import Inspector
from rareclass.workflows.labelled import by_line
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
    wanted = Output(top, per, reasons, probabilities)
    trained = model if isinstance(model, TrainedModel) else TrainedModel.around(model)
    names = wanted.names(trained.classes_)
    table.check_output(output, inputs)
    table.check_new_names(names)
    if per is not None:
        table.find(per)
    run = _Run(trained, table, wanted)
    with _writer(table, output, inputs) as writer:
        leaders = None if top is None else run.leaders(top)
        for scored in run.scored("Scoring"):
            columns = map(pd.Series, run.columns(scored, leaders))
            writer.write_with(scored.batch, dict(zip(names, columns, strict=True)))
        found = run.inspector.findings(force)  # it may refuse, and then nothing is written
    counts = dict(zip(trained.classes_.tolist(), run.counts.tolist(), strict=True))
    fits = [(trained.fits_[at], count) for at, count in run.uses.most_common()]
    return Predicted(counts, fits, found)


@contextmanager
def _writer(
    table: Table | Scan, path: PathLike, inputs: Sequence[PathLike]
) -> Iterator[ScanWriter]:
    if isinstance(table, Scan):
        with table.writer(path, inputs) as writer:
            yield writer
    else:
        with table.output(path, inputs) as output:
            yield ScanWriter(output, [table])


@dataclass(frozen=True)
class _Scored:
    batch: Table
    typed: TypedTable
    parts: list[tuple[Fit, Integers, TypedTable]]
    probabilities: Floats
    codes: Integers  # of the predicted classes


class _Run:
    """One scoring of a table, batch by batch."""

    def __init__(self, model: TrainedModel, table: Table | Scan, wanted: Output) -> None:
        self._model, self._table, self._wanted = model, table, wanted
        self._positive = list(model.classes_).index(model.positive_)
        self._last: _Scored | None = None
        self.inspector = Inspector(model)
        self.counts, self.uses = np.zeros(len(model.classes_), np.int64), Counter[int]()

    def scored(self, description: str) -> Iterator[_Scored]:
        """A table of one batch is scored once, however often it is read."""
        if self._last is not None and self._last.batch.start == 0:
            yield self._last
            return
        table = self._table
        for batch in table.batches(description=description) if isinstance(table, Scan) else [table]:
            with by_line(batch):
                typed = read_new_rows(self._model, batch)
                parts = list(self._model.parts(batch, typed))
            self._last = _Scored(batch, typed, parts, *_decided(parts))
            yield self._last

    def leaders(self, count: int) -> Integers:
        top = TopRows(count, self._wanted.per)
        for each in self.scored("Ranking"):
            top.add(each.batch, each.batch.start, each.probabilities[:, self._positive])
        return top.positions

    def columns(self, scored: _Scored, leaders: Integers | None) -> list[np.ndarray]:
        """In the order of `Output.names`. The batch is counted and checked too."""
        batch, shares, codes, model = scored.batch, scored.probabilities, scored.codes, self._model
        if leaders is not None:
            own = leaders[slice(*leaders.searchsorted([batch.start, batch.start + len(batch)]))]
            codes = _with_flags(shares / model.class_prior_, self._positive, own - batch.start)
        self.inspector.add(batch, scored.typed)
        self.counts += np.bincount(codes, minlength=len(self.counts))
        self.uses.update({model.fits_.index(fit): len(rows) for fit, rows, _ in scored.parts})
        labels = pd.Categorical.from_codes(codes, model.classes_)
        columns = [labels, rounded(shares[:, self._positive])]
        columns += list(rounded(shares).T) if self._wanted.probabilities else []
        if count := self._wanted.reasons:
            texts = [
                (rows, reason_texts(fit.model, typed, batch, rows, count))
                for fit, rows, typed in scored.parts
            ]
            columns += [pd.array(each, "string") for each in in_order(texts).T]
        return columns


def _decided(parts: list[tuple[Fit, Integers, TypedTable]]) -> tuple[Floats, Integers]:
    """Each row's probabilities, and the position of its class."""
    shares, codes = [], []
    for fit, rows, table in parts:
        shares.append((rows, own := fit.model.predict_proba(table)))
        codes.append((rows, fit.model.decide_positions(own)))
    return in_order(shares), in_order(codes)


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
