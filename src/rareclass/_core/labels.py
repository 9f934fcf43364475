"""Class labels, checked and coded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from rareclass._core.arrays import Integers
from rareclass._core.errors import CellError
from rareclass._core.inputs import factorize, ordinary, pandas_frame, pandas_series

_MOST_COMPARED = 200
_STRAY_BELOW = 5
_MANY_CLASSES = 20
_is_fold = ContextVar("is_fold", default=False)


@dataclass(frozen=True)
class Labels:
    classes: np.ndarray  # sorted
    codes: Integers  # for each row, its position in `classes`
    counts: Integers

    def describe(self, code: int) -> str:
        count = self.counts[code]
        return f"class {self.classes.tolist()[code]!r} has {count} row{'s' * int(count != 1)}"

    def code_of(self, label: Any, parameter: str = "sampling_strategy") -> int:
        classes = self.classes.tolist()
        if label not in classes:
            raise ValueError(f"{parameter} names {label!r}, but the classes are {classes}.")
        return classes.index(label)

    def positive(self, label: Any = None) -> int:
        """The code of `label` or, by default, of the rarest class: the later one on a tie."""
        if label is not None:
            return self.code_of(label, "positive")
        return len(self.counts) - 1 - int(self.counts[::-1].argmin())

    def take(self, rows: Integers) -> Labels:
        codes = self.codes[rows]
        return Labels(self.classes, codes, np.bincount(codes, minlength=len(self.classes)))

    def refuse_stray_class(
        self, harm: str = "The other classes would be cut down for the sake of a stray label"
    ) -> None:
        """One mistyped label must not shrink every class to a row or two."""
        if len(self.counts) > 2 and self.counts.min() < _STRAY_BELOW and not is_within_folds():
            stray = self.describe(int(self.counts.argmin()))
            raise ValueError(f"{harm}: {stray}. Correct that label, or remove its rows.")


@contextmanager
def within_folds() -> Iterator[None]:
    """A fold holds only a part of each class, so stray labels and a lack of borderline rows are
    no errors within it."""
    token = _is_fold.set(True)
    try:
        yield
    finally:
        _is_fold.reset(token)


def is_within_folds() -> bool:
    return _is_fold.get()


def read_labels(y: Any, n_rows: int, indicators: bool = True) -> Labels:
    """Accepts one column of labels or, as samplers do, `indicators`: a matrix with one 1 a row."""
    column = one_column(y, indicators)
    check_length(len(column), n_rows)
    name = getattr(column, "name", None) or "y"
    codes, classes = factorize(column)
    if codes.min() < 0:
        raise CellError("a missing label (NaN)", name, int(codes.argmin()))
    try:
        found = distinct_labels(classes, np.bincount(codes), name)
    except CellError as error:
        raise CellError(error.problem, name, int((codes == error.row).argmax())) from None
    return Labels(found.classes, found.codes[codes], found.counts)


def check_length(n_labels: int, n_rows: int) -> None:
    if n_labels != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {n_labels}.")


def distinct_labels(labels: np.ndarray, counts: Integers, name: Any) -> Labels:
    """Check and sort labels that have so many rows each. The codes are those of these labels."""
    if labels.dtype == object:
        labels = pd.Series(labels, dtype=object).infer_objects().to_numpy()
    _refuse_measurements(labels, name)
    if labels.dtype.kind in "iuf":
        refuse_quantities(labels, counts, name)
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in labels}))
        raise ValueError(f"Unknown label type: {name!r} mixes {kinds}.") from None
    found = Labels(classes, codes, np.bincount(codes, counts).astype(np.int64))
    if len(classes) < 2:
        raise ValueError(
            f"Two or more classes are needed, but there is one class: {found.describe(0)}."
        )
    return found


def one_column(y: Any, indicators: bool) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series):
        return ordinary(y)
    if (frame := pandas_frame(y)) is not None and frame.shape[1] == 1:
        return frame.iloc[:, 0]
    if isinstance(series := nw.from_native(y, series_only=True, pass_through=True), nw.Series):
        is_plain = series.dtype in (nw.Int64, nw.Boolean) and not series.null_count()
        return series.to_numpy() if is_plain else pandas_series(series)
    array = y.toarray() if sparse.issparse(y) else ordinary(np.asarray(y))
    if array.dtype.kind == "U" and isinstance(y, list | tuple):
        array = np.asarray(y, dtype=object)  # or NaN would become the class "nan"
    if array.ndim == 1 or array.shape[1:] == (1,):
        if indicators:
            return array.ravel()
        from sklearn.utils import column_or_1d  # only estimators wait for scikit-learn

        return column_or_1d(array, warn=True)
    if (
        indicators
        and array.ndim == 2
        and np.isin(array, (0, 1)).all()
        and (array.sum(1) == 1).all()
    ):
        return array.argmax(axis=1)
    raise ValueError("Multilabel and multioutput targets are not supported.")


def _refuse_measurements(classes: np.ndarray, name: Any) -> None:
    if classes.dtype.kind == "c":
        raise ValueError("Complex data not supported, in the labels.")
    if classes.dtype.kind != "f":
        return
    if np.isinf(classes).any():
        raise CellError("a label of infinity", name, int(np.isinf(classes).argmax()))
    if (classes % 1).any():
        raise ValueError(f"Unknown label type: continuous. {name!r} holds fractions, not classes.")


def refuse_quantities(numbers: np.ndarray, counts: Integers, name: Any) -> None:
    """Many numbers are classes only if few of them are rare, and they look like codes.

    Codes are numbered from 0 or 1, or else lie far apart. Ages and prices do neither.
    """
    if len(numbers) <= _MANY_CLASSES:
        return
    ascending = np.sort(numbers).astype(np.float64)
    steps = np.diff(ascending)
    are_numbered = ascending[0] in (0, 1) and (steps == 1).all()
    are_codes = not (ascending % 1).any() and (are_numbered or np.median(steps) > 2 * steps.min())
    if not are_codes or np.mean(counts < _STRAY_BELOW) > 0.25:
        raise ValueError(
            f"{name!r} holds {len(numbers):,} different numbers, so it is a measurement and not a "
            "column of classes. Make classes of it first, such as above and below a limit."
        )


def similar_labels(counts: dict[str, int]) -> list[tuple[str, str]]:
    """Pairs that look like two spellings of one class, the commoner first."""
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)[:_MOST_COMPARED]
    return [
        (one, other)
        for one, other in combinations(commonest, 2)
        if _bare(one) == _bare(other) or (counts[other] * 10 < counts[one] and _is_typo(one, other))
    ]


def _bare(label: str) -> str:
    """Without what only decorates: quotes, a closing stop, and breaks between words."""
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)", "", label.casefold().rstrip(".,;:!").strip("\"' "))


def _is_typo(one: str, other: str) -> bool:
    same_signs = re.findall(r"[^\w\s]|\d", one) == re.findall(r"[^\w\s]|\d", other)
    close = abs(len(one) - len(other)) < 2 and SequenceMatcher(a=one, b=other).ratio() >= 0.8
    return same_signs and close
