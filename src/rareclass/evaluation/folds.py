"""Folds that keep the class rates, and respect groups and time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import RepeatedStratifiedKFold, check_cv
from sklearn.utils import check_random_state

from rareclass._core.arrays import Floats, Integers
from rareclass._core.containers import take_rows
from rareclass._core.errors import CellError
from rareclass._core.inputs import Input, factorize
from rareclass._core.labels import Labels, one_column
from rareclass._core.parameters import check_count
from rareclass.schema import type_table
from rareclass.schema.values import as_moments

Fold = tuple[Integers, Integers]  # the rows to fit on, and the rows to test on


@dataclass(frozen=True)
class Design:
    """What is known of each row beside its features and label."""

    weights: Floats | None = None
    groups: Integers | None = None  # codes
    time: Integers | None = None  # ranks
    others: dict[str, Any] = field(default_factory=dict)  # fit parameters with a value a row

    @classmethod
    def read(cls, n_rows: int, sample_weight: Any, groups: Any, time: Any) -> Design:
        return cls(
            None if sample_weight is None else _read_weights(sample_weight, n_rows),
            None if groups is None else _read_groups(read_beside(groups, n_rows, "groups")),
            None if time is None else _read_time(read_beside(time, n_rows, "time")),
        )

    def take(self, rows: Integers) -> Design:
        arrays: tuple[Any, ...] = (self.weights, self.groups, self.time)
        weights, groups, time = (None if each is None else each[rows] for each in arrays)
        others = {key: take_rows(each, rows) for key, each in self.others.items()}
        return Design(weights, groups, time, others)

    def reweighted(self, factors: Floats) -> Design:
        return replace(self, weights=factors if self.weights is None else factors * self.weights)

    def linked(self, groups: Integers | None) -> Design:
        """With these groups kept together as well as its own."""
        if groups is None or self.groups is None:
            return self if groups is None else replace(self, groups=groups)
        size = self.groups.max() + groups.max() + 2
        ends = self.groups, groups + self.groups.max() + 1
        links = sparse.coo_array((np.ones(len(groups), bool), ends), (size, size))
        return replace(self, groups=connected_components(links)[1][self.groups].astype(np.int64))

    def counted(self, rows: Integers) -> Integers:
        """A row with no weight is as good as absent."""
        return rows if self.weights is None else rows[self.weights[rows] > 0]


def read_beside(values: Any, n_rows: int, name: str) -> pd.Series:
    if (np.ndim(values) == 0 and not hasattr(values, "__len__")) or len(values) != n_rows:
        raise ValueError(f"{name} needs one value for each of the {n_rows} rows.")
    column = pd.Series(one_column(values, indicators=False))
    return column.rename(name) if column.name in (None, "") else column


def _read_weights(values: Any, n_rows: int) -> Floats:
    name = getattr(values, "name", None) or "sample_weight"
    try:
        weights = np.asarray(values, dtype=np.float64)
    except TypeError, ValueError:
        raise ValueError(f"Weights must be numbers, unlike those of {name!r}.") from None
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not (usable := np.isfinite(weights) & (weights >= 0)).all():
        raise CellError("a missing, infinite or negative value", name, int(usable.argmin()))
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return weights


def _read_groups(column: pd.Series) -> Integers:
    codes, _ = factorize(column)
    if codes.min() < 0:
        raise CellError("a missing group", column.name, int(codes.argmin()))
    return codes


def _read_time(column: pd.Series) -> Integers:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        column = column.cat.codes.where(column.notna())
    # As in an array, integers are never identifiers here.
    table = type_table(Input(column.to_frame(), [column.name]), describe=False)
    is_measured = len(table.schema.measured) > 0  # other text would sort by its spelling
    moments = table.values(0) if is_measured else as_moments(column, "coerce")
    if (unknown := np.isnan(moments)).any():
        raise CellError("a time that is no date or number", column.name, int(unknown.argmax()))
    return np.unique(moments, return_inverse=True)[1]


def make_folds(
    labels: Labels,
    design: Design,
    cv: Any,
    n_repeats: int,
    seed: Any,
    tests_each_class: bool = True,
) -> list[Fold]:
    """`cv` is a number of folds, a splitter or the folds themselves.

    A number is lowered if a class is too small for it. Each fold fits on every class, and tests on
    every class too, unless the tests will be pooled.
    """
    rows = design.counted(np.arange(len(labels.codes)))
    if not (counts := labels.take(rows).counts).all():
        unweighted = labels.describe(int(counts.argmin()))
        raise ValueError(f"A class needs a sample weight above zero: {unweighted}, with none.")
    cv = 5 if cv is None else cv  # as in scikit-learn
    if not isinstance(cv, Integral):
        return _given(labels, design, cv, tests_each_class)
    check_count(cv, "cv", least=2)
    folds = _made(labels.take(rows), design.take(rows), int(cv), n_repeats, seed)
    return [(rows[fit], rows[test]) for fit, test in folds]


def _made(labels: Labels, design: Design, most: int, n_repeats: int, seed: Any) -> list[Fold]:
    rarest, rng = labels.positive(), check_random_state(seed)
    for n_folds in range(min(most, labels.counts[rarest]), 1, -1):
        if design.time is not None:
            folds = _forward(labels.codes == rarest, design.time, design.groups, n_folds, rng)
        elif design.groups is not None:
            folds = _by_group(labels, design.groups, n_folds, n_repeats, rng)
        else:
            splitter = RepeatedStratifiedKFold(
                n_splits=n_folds, n_repeats=n_repeats, random_state=rng
            )
            folds = splitter.split(labels.codes, labels.codes)
        usable = [fold for fold in folds if _absent_class(labels, fold) is None]
        # Two periods, such as two years, make a single fold.
        if len(usable) > 1 or (usable and design.time is not None and n_folds == 2):
            return usable
    apart = {"different groups": design.groups, "two or more periods": design.time}
    where = " and".join(f" in {name}" for name, each in apart.items() if each is not None)
    raise ValueError(
        f"Cross-validation needs two or more rows of each class{where}, "
        f"but {labels.describe(rarest)}{', which are not spread so' if where else ''}."
    )


def _absent_class(labels: Labels, fold: Fold) -> int | None:
    least = np.minimum(*(labels.take(rows).counts for rows in fold))
    return None if least.all() else int(least.argmin())


def _given(labels: Labels, design: Design, cv: Any, tests_each_class: bool) -> list[Fold]:
    everyone = np.arange(len(labels.codes))
    splits = check_cv(cv).split(everyone[:, None], labels.codes, design.groups)
    folds = [
        (design.counted(everyone[fit]), design.counted(everyone[test])) for fit, test in splits
    ]
    if not folds:
        raise ValueError("cv gives no folds.")
    units = everyone if design.groups is None else design.groups
    pooled = np.concatenate([test for _, test in folds])
    for number, (fit, test) in enumerate(folds):
        if np.isin(units[test], units[fit]).any():
            shared = "rows" if design.groups is None else "groups"
            raise ValueError(f"Fold {number} of cv tests on {shared} that it also fits on.")
        absent = _absent_class(labels, (fit, test if tests_each_class else pooled))
        if absent is not None:
            raise ValueError(
                f"Fold {number} of cv lacks a class on one side: {labels.describe(absent)}."
            )
        if design.time is not None and design.time[fit].max() > design.time[test].min():
            raise ValueError(f"Fold {number} of cv fits on rows that are later than its tests.")
    return folds


def _by_group(
    labels: Labels, groups: Integers, n_folds: int, n_repeats: int, rng: Any
) -> Iterator[Fold]:
    """Deal out the groups like cards, those richest in the rare classes first.

    StratifiedGroupKFold does much the same in a Python loop, which takes minutes on many groups.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    n_groups = groups.max() + 1
    richness = [
        -np.bincount(groups[labels.codes == code], minlength=n_groups)
        for code in np.argsort(-labels.counts, kind="stable")
    ]
    for _ in range(n_repeats):
        rounds = rng.random_sample((-(-n_groups // n_folds), n_folds)).argsort(axis=1)
        dealt = np.empty(n_groups, dtype=np.int64)
        dealt[np.lexsort([rng.permutation(n_groups), *richness])] = rounds.ravel()[:n_groups]
        for fold in range(n_folds):
            tested = dealt[groups] == fold
            yield np.flatnonzero(~tested), np.flatnonzero(tested)


def _forward(
    is_rare: np.ndarray, time: Integers, groups: Integers | None, n_folds: int, rng: Any
) -> Iterator[Fold]:
    """Test each period on all that came before. The first two are never tested."""
    rare_times = np.sort(time[is_rare])
    ends = rare_times[len(rare_times) * np.arange(2, n_folds + 2) // (n_folds + 2) - 1]
    ends = np.unique(np.minimum(ends, rare_times[-1] - 1))  # the last rare rows are always tested
    periods = np.searchsorted(ends, time)
    for period in range(1, len(ends) + 1):
        fit, test = periods < period, periods == period
        if groups is not None:  # a group on both sides goes to one of them, by lot
            shared = rng.permutation(np.intersect1d(groups[fit], groups[test]))
            tested, fitted = np.split(shared, [(len(shared) + 1) // 3])
            fit, test = fit & ~np.isin(groups, tested), test & ~np.isin(groups, fitted)
        yield np.flatnonzero(fit), np.flatnonzero(test)
