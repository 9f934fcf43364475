"""A user's data set, and the checked form in which it goes to the workers."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import narwhals as nw
import numpy as np

from rareclass._core.errors import listed
from rareclass._core.inputs import pandas_frame, read_input
from rareclass._core.labels import Labels, read_labels
from rareclass.evaluation.folds import Design, Fold, make_folds
from rareclass.features.distances import Encoder
from rareclass.study.fingerprint import fingerprint
from rareclass.study.protocols import Protocol

_SCARCE = 200  # rare rows


@dataclass(frozen=True, eq=False)
class Dataset:
    """One of several data sets for `compare`, where each needs options of its own.

    The options mean what they do in `compare`, and replace those given there.
    """

    X: Any
    y: Any
    _: KW_ONLY
    groups: Any = None
    time: Any = None
    sample_weight: Any = None
    positive: Any = None
    ignore: Any = None
    categorical: Any = None
    cv: Any = None


@dataclass(frozen=True, eq=False)
class Beside:
    """The weights, groups and time that a data set came with, by their names in `compare`."""

    columns: dict[str, Hashable]
    arrays: dict[str, Any] = field(repr=False)
    labels: str = field(repr=False)  # a fingerprint, which tells whether `arrays` suit given rows


@dataclass(frozen=True)
class Facts:
    """What a comparison remembers of a data set."""

    counts: dict[Any, int]  # rows by class, largest first
    positive: Any  # None where three or more classes count equally
    left_out: dict[Hashable, str]  # the reason, by column
    n_folds: int
    test_ratio: float  # rows tested for each row fitted on
    by_group: bool
    by_time: bool
    unused: list[Hashable]  # columns to keep from any model
    categorical: list[Hashable]
    is_frame: bool
    beside: Beside = field(compare=False)


@dataclass(frozen=True, eq=False)
class Prepared:
    plain: Any  # floats, neither filled in nor scaled
    code_columns: list[int]
    table: Any  # the user's own, less the unused columns; None unless a pipeline needs it
    categorical: list[Hashable]  # of `table`
    labels: Labels
    focus: int | None  # the code of the positive class
    design: Design
    folds: list[Fold]


def prepare(
    dataset: Dataset, protocol: Protocol, seed: int, keeps_table: bool
) -> tuple[Prepared, Facts]:
    table = read_input(dataset.X)
    n_rows, names = table.values.shape[0], table.names
    beside, columns = {}, {}
    for role in ("sample_weight", "groups", "time"):
        beside[role] = given = getattr(dataset, role)
        if isinstance(given, str | int):
            (at,) = table.positions(given, role)
            beside[role], columns[role] = table.column(at), names[at]
    roles = {name: role.replace("_", " ") for role, name in columns.items()}
    ignored = [names[at] for at in table.positions(dataset.ignore, "ignore")]

    # Which columns to use is settled once: a resampled fold may not show an identifier as one.
    encoder = Encoder(ignore=[*ignored, *roles], categorical=dataset.categorical)
    encoder.fit(table, once=True, warns=False)
    left_out = encoder.left_out | roles
    if not (len(encoder.measured) or encoder.levels):
        raise ValueError(f"No column is left to learn from. Left out: {listed(left_out)}.")
    unused = [name for name, why in left_out.items() if why != "constant"]
    declared = [names[at] for at in table.positions(dataset.categorical, "categorical")]
    declared = [name for name in declared if name not in unused]

    if isinstance(dataset.y, str):
        raise ValueError(f"y takes the labels themselves, not a name such as {dataset.y!r}.")
    labels = read_labels(dataset.y, n_rows)
    labels.refuse_stray_class("No fold could judge a stray label")
    is_focused = len(labels.classes) == 2 or dataset.positive is not None
    focus = labels.positive(dataset.positive) if is_focused else None
    design = Design.read(n_rows, **beside)
    counts = labels.take(design.counted(np.arange(n_rows))).counts
    n_folds, n_repeats = protocol.outer
    if dataset.cv is not None:
        n_folds, n_repeats = dataset.cv, 1
    elif counts.min() < _SCARCE:
        n_repeats = protocol.repeats_if_scarce
    folds = make_folds(labels, design, n_folds, n_repeats, seed)

    classes = labels.classes.tolist()
    read = {"sample_weight": design.weights, "groups": design.groups, "time": design.time}
    arrays = {role: each for role, each in read.items() if each is not None and role not in columns}
    facts = Facts(
        {classes[code]: int(counts[code]) for code in np.argsort(-counts)},
        None if focus is None else classes[focus],
        left_out,
        len(folds),
        float(np.mean([len(test) / len(fit) for fit, test in folds])),
        design.groups is not None,
        design.time is not None,
        unused,
        declared,
        table.is_frame,
        Beside(columns, arrays, fingerprint(labels.codes)),
    )
    own = without_columns(dataset.X, unused) if keeps_table else None
    still_there = remaining(declared, unused, table.is_frame)
    return Prepared(*encoder.plain(table), own, still_there, labels, focus, design, folds), facts


def without_columns(X: Any, columns: list[Any]) -> Any:
    """Names in a frame, and positions in anything else."""
    if not columns:
        return X
    if pandas_frame(X) is not None:
        return nw.from_native(X).drop(columns).to_native()
    X = np.asarray(X) if isinstance(X, list) else X
    return X[:, np.delete(np.arange(X.shape[1]), columns)]


def remaining(columns: list[Any], dropped: list[Any], is_frame: bool) -> list[Any]:
    """How `columns` are known once `dropped` are gone."""
    return columns if is_frame else [at - sum(each < at for each in dropped) for at in columns]
