"""What a model, or any other tool, said about labelled rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rareclass._core.arrays import Floats, Integers, Mask
from rareclass._core.errors import CellError
from rareclass._core.inputs import factorize
from rareclass._core.labels import Labels, one_column
from rareclass._core.phrases import quoted
from rareclass.evaluation.drift import Finding
from rareclass.evaluation.intervals import Estimate
from rareclass.schema.categories import find_levels
from rareclass.schema.names import shown
from rareclass.schema.values import as_level


@dataclass(frozen=True, eq=False)
class Verdicts:
    positive: Any
    is_positive: Mask
    scores: Floats  # NaN where a row has none
    is_flagged: Mask | None = None
    threshold: float | None = None  # the one behind the flags, if it is known
    promised: dict[str, Estimate] = field(default_factory=dict)
    findings: list[Finding] | None = None  # None unless the rows were checked
    notes: list[str] = field(default_factory=list)


def positions_among(labels: Any, classes: Any) -> Integers:
    """Each label's class, by its text in any spelling. A position outside `classes` is none."""
    texts = pa.array([as_level(each).strip() for each in labels], pa.string())
    return find_levels(texts, [as_level(each) for each in classes])


def position_of(positive: Any, classes: list[Any], whose: str) -> int:
    (at,) = positions_among([positive], classes)
    if not 0 <= at < len(classes):
        raise ValueError(f"The positive class {positive!r} is not among {whose}: {shown(classes)}.")
    return int(at)


def of_scores(labels: Labels, scores: Any, positive: Any, predicted: Any) -> Verdicts:
    classes, n_rows = labels.classes.tolist(), len(labels.codes)
    code = labels.positive() if positive is None else position_of(positive, classes, "the labels")
    try:
        is_pandas = isinstance(scores, pd.Series | pd.DataFrame)
        values = scores.to_numpy(float, na_value=np.nan) if is_pandas else np.asarray(scores, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The scores must be numbers: {error}. A model goes in model=.") from None
    if values.shape in ((n_rows, len(classes)), (n_rows, 1)):
        values = values[:, min(code, values.shape[1] - 1)]
    if values.shape != (n_rows,):
        raise ValueError(
            f"Each of the {n_rows} rows needs one score, or one for each class, "
            f"but the scores have the shape {values.shape}."
        )
    if (is_infinite := np.isinf(values)).any():
        name = getattr(scores, "name", None) or "scores"
        raise CellError("an infinite value", name, int(is_infinite.argmax()))
    flags = None if predicted is None else _flags(predicted, classes, code, ~np.isnan(values))
    return Verdicts(classes[code], labels.codes == code, values, flags)


def _flags(predicted: Any, classes: list[Any], positive: int, is_scored: Mask) -> Mask:
    column = one_column(predicted, indicators=False)
    if len(column) != len(is_scored):
        raise ValueError(f"predicted has {len(column)} rows, but y has {len(is_scored)}.")
    codes, levels = factorize(column)
    places = np.append(positions_among(levels, classes), -1)[codes]
    # A model may know a class that these rows lack, so only a column of no known class is wrong.
    if (is_blank := (places < 0) & is_scored).any():
        raise CellError(
            "a missing class", getattr(column, "name", "predicted"), int(is_blank.argmax())
        )
    if (places[is_scored] == len(classes)).all():
        raise ValueError(
            f"The predicted classes, {shown(levels.tolist())}, are not the labels {shown(classes)}."
        )
    return places == positive


def of_model(labels: Labels, model: Any, X: Any, positive: Any) -> Verdicts:
    """Any fitted classifier will do. Only this package's say more than their scores."""
    if not hasattr(model, "predict_proba"):
        raise ValueError("The model has no predict_proba. Give its decision_function as scores.")
    shares, predicted, expected, checked = _answers(model, X)
    if len(shares) != len(labels.codes):
        raise ValueError(f"X has {len(shares)} rows, but y has {len(labels.codes)}.")
    classes, given = np.asarray(model.classes_).tolist(), labels.classes.tolist()
    own = getattr(model, "positive_", given[labels.positive()])
    code = position_of(own if positive is None else positive, classes, "the model's classes")
    places = positions_among(given, classes)
    if code not in places:
        raise ValueError(
            f"No row has the model's class {quoted(classes[code])}. The labels are {shown(given)}."
        )
    unknown = [label for label, at in zip(given, places, strict=True) if not 0 <= at < len(classes)]
    note = f"Labels that the model never saw count as negative: {shown(unknown)}."
    is_own = own == classes[code]
    return Verdicts(
        classes[code],
        (places == code)[labels.codes],
        shares[:, code],
        predicted == classes[code],
        getattr(model, "threshold_", None) if is_own else None,
        dict(expected) if is_own else {},
        model.check(checked) if hasattr(model, "check") else None,
        [note] * bool(unknown),
    )


def _answers(model: Any, X: Any) -> tuple[Floats, np.ndarray, dict[str, Estimate], Any]:
    """Probabilities, classes, promises, and the rows to check. Our models score them only once."""
    if hasattr(model, "scored"):
        found = model.scored(X)
        return found.probabilities, model.classes_[found.codes], found.expected, found.typed
    shares = np.asarray(model.predict_proba(X), dtype=np.float64)
    predicted = model.decide(shares) if hasattr(model, "decide_positions") else model.predict(X)
    return shares, np.asarray(predicted), {}, X
