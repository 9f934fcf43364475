"""Score the rows of a file: the work behind `rareclass predict`, and half of `classify`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass._core.parameters import check_count
from rareclass.features.reading import read_new_rows
from rareclass.model.trained import Fit, TrainedModel, in_order
from rareclass.schema import TypedTable
from rareclass.tables import Table
from rareclass.tables.atomic import PathLike
from rareclass.workflows.labelled import by_line
from rareclass.workflows.reasons import reason_texts
from rareclass.workflows.top import TopRows

_DIGITS = 6


@dataclass(frozen=True)
class Predicted:
    """What `predict_file` did."""

    counts: dict[Any, int]  # rows by predicted class
    fits: list[tuple[Fit, int]]  # each that some rows called for, with their number; most first
    findings: list[Any]  # how the rows differ from the training rows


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
    table: Table,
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
    table : Table
        From `rareclass.tables.read_table`. Its columns are matched by name.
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
    positive = trained.classes_.tolist().index(trained.positive_)
    with by_line(table):
        usual = read_new_rows(trained, table)
        parts = list(trained.parts(table, usual))
    shares, codes = _scored(parts)
    if top is not None:
        leaders = TopRows(top, per)
        leaders.add(table, 0, shares[:, positive])
        codes = _with_flags(shares / trained.class_prior_, positive, leaders.positions)
    columns = [trained.classes_[codes], rounded(shares[:, positive])]
    columns += list(rounded(shares).T) if probabilities else []
    if reasons:
        texts = [
            (rows, reason_texts(fit.model, typed, table, rows, reasons))
            for fit, rows, typed in parts
        ]
        columns += list(in_order(texts).T)
    table.write_with(output, dict(zip(names, map(pd.Series, columns), strict=True)), inputs)
    counts = np.bincount(codes, minlength=len(trained.classes_)).tolist()
    fits = sorted(((fit, len(rows)) for fit, rows, _ in parts), key=lambda pair: -pair[1])
    return Predicted(dict(zip(trained.classes_.tolist(), counts, strict=True)), fits, [])


def _scored(parts: list[tuple[Fit, Integers, TypedTable]]) -> tuple[Floats, Integers]:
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
