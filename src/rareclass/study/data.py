"""A user's data set, and the checked form in which it goes to the workers."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
from sklearn import get_config

from rareclass._core.containers import select_columns
from rareclass._core.errors import listed
from rareclass._core.inputs import read_input
from rareclass._core.labels import Labels, read_labels
from rareclass.classifiers.encoding import as_table, columns_of
from rareclass.classifiers.inspecting import columns_picked_by
from rareclass.classifiers.learner import split_params
from rareclass.diagnosis.leaks import leak_warnings
from rareclass.evaluation.copies import copy_groups
from rareclass.evaluation.folds import Design, Fold, make_folds
from rareclass.model.novelty import Novelty
from rareclass.model.shifts import find_shifts
from rareclass.schema import CODED, MEASURED, Role, Schema, TypedTable, type_table
from rareclass.schema.schema import WEIGHT_COLUMN
from rareclass.study.fingerprint import fingerprint
from rareclass.study.plan import Choice, Plan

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
    alike: bool | None = None
    cv: Any = None
    fit_params: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Beside:
    """The weights, groups and time that a data set came with, by their names in `compare`."""

    columns: dict[str, Hashable]
    arrays: dict[str, Any] = field(repr=False)
    labels: str = field(repr=False)  # a fingerprint, which tells whether `arrays` suit given rows
    fit_params: dict[str, Any] = field(repr=False)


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
    beside: Beside = field(compare=False)
    cautions: list[str]  # sentences on leaks, and on a split that was chosen for the user


@dataclass(frozen=True, eq=False)
class Prepared:
    table: TypedTable
    given: Any  # the user's own table, if a classifier or a sampler may need it
    unused: list[Hashable]
    labels: Labels
    focus: int | None  # the code of the positive class
    design: Design
    folds: list[Fold]
    params: dict[str, Any]  # for each classifier's `fit`
    transform_output: str  # scikit-learn's setting, which a worker process would not have


def prepare(dataset: Dataset, plan: Plan) -> tuple[Prepared, Facts]:
    """The schema is fitted once, since a resampled fold may not show an identifier as one."""
    protocol, seed = plan.protocol, plan.seed
    beside = {role: getattr(dataset, role) for role in ("sample_weight", "groups", "time")}
    table, columns, declared = _typed(dataset, plan, beside)
    n_rows, roles = len(table), {name: role.replace("_", " ") for role, name in columns.items()}
    left_out = _left_out(table.schema, plan) | roles
    if len(left_out) == table.shape[1] and columns_of(dataset.X):
        raise ValueError(f"No column is left to learn from. Left out: {listed(left_out)}.")
    unused = [name for name, why in left_out.items() if why not in (Role.CONSTANT, Role.TEXT)]
    if table.texts and not all(map(_reads_text, plan.classifiers)):
        partly = {table.schema.names[at]: f"{Role.TEXT}, by some classifiers" for at in table.texts}
        left_out = partly | left_out
    if isinstance(dataset.y, str):
        raise ValueError(f"y takes the labels themselves, not a name such as {dataset.y!r}.")
    labels = read_labels(dataset.y, n_rows)
    labels.refuse_stray_class("No fold could judge a stray label")
    is_focused = len(labels.classes) == 2 or dataset.positive is not None
    focus = labels.positive(dataset.positive) if is_focused else None
    by_row, params = split_params(dataset.fit_params or {}, n_rows)
    design = replace(Design.read(n_rows, **beside), others=by_row)
    given, cautions = design, []
    if protocol.guards_splits:
        cautions = leak_warnings(table, labels, labels.positive(dataset.positive))
    if protocol.guards_splits and isinstance(dataset.cv, int | None):
        design, notes = _guarded(dataset, table, labels, design, seed)
        cautions = notes + cautions
    counts = labels.take(design.counted(np.arange(n_rows))).counts
    n_folds, n_repeats = protocol.outer
    if dataset.cv is not None:
        n_folds, n_repeats = dataset.cv, 1
    elif counts.min() < _SCARCE:
        n_repeats = protocol.repeats_if_scarce
    folds = make_folds(labels, design, n_folds, n_repeats, seed)

    classes = labels.classes.tolist()
    read = {"sample_weight": given.weights, "groups": given.groups, "time": given.time}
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
        Beside(columns, arrays, fingerprint(labels.codes), dataset.fit_params or {}),
        cautions,
    )
    has_own_sampler = any(hasattr(each.source, "fit_resample") for each in plan.methods)
    is_needed = has_own_sampler or any(each.wants_table for each in plan.classifiers)
    own = dataset.X if is_needed and table is not dataset.X else None
    output = get_config()["transform_output"]
    return Prepared(table, own, unused, labels, focus, design, folds, params, output), facts


def _guarded(
    dataset: Dataset, table: TypedTable, labels: Labels, design: Design, seed: int
) -> tuple[Design, list[str]]:
    """The design with copies kept together and the most cautious split, and what to say of that."""
    is_settled = dataset.alike or design.groups is not None or design.time is not None
    design = design.linked(copy_groups(table))
    if is_settled or not table.schema.is_frame:
        return design, []
    tables = [table]
    for at in [] if table is dataset.X else table.schema.having(Role.IGNORED):
        with suppress(ValueError):  # it may have been ignored because it cannot be read
            tables.append(type_table(select_columns(dataset.X, [at])))
    shifts = find_shifts(tables, labels, labels.positive(dataset.positive), design, seed)
    notes = [f"The rate of the rare class drifts along {name!r}." for name in shifts.drifting]
    for place, shift in enumerate(shifts.found):
        lead = "Scores may also be lower" if place else "These scores are"
        notes.append(
            f"{lead} for {Novelty.of(shift.suspect).rows}. A quick model has a ROC AUC of "
            f"{shift.cautious:.3f} on those, and {shift.usual:.3f} on random folds."
        )
    notes += ["If new rows will be like these, say so with --alike."] * bool(shifts.found)
    return (shifts.found[0].design if shifts.found else design), notes


def _typed(
    dataset: Dataset, plan: Plan, beside: dict[str, Any]
) -> tuple[TypedTable, dict[str, Hashable], list[Hashable]]:
    """The table, the columns that `beside` names, and the declared categories.

    In `beside`, each such name gives way to its column.
    """
    if isinstance(dataset.X, TypedTable):
        return dataset.X, {}, []
    takes_sequences = all(each.wants_table for each in plan.classifiers)
    source, columns = read_input(as_table(dataset.X) if takes_sequences else dataset.X), {}
    ignored = source.positions(dataset.ignore, "ignore")
    is_weighted = source.is_frame and WEIGHT_COLUMN in source.names
    if (
        is_weighted
        and beside["sample_weight"] is None
        and source.names.index(WEIGHT_COLUMN) not in ignored
    ):
        beside["sample_weight"] = WEIGHT_COLUMN
    for role, given in beside.items():
        if isinstance(given, str | int):
            (at,) = source.positions(given, role)
            beside[role], columns[role] = source.column(at), source.names[at]
            ignored.append(at)
    declared = [
        at for at in source.positions(dataset.categorical, "categorical") if at not in ignored
    ]
    table = type_table(source, source.mask(ignored), source.mask(declared))
    return table, columns, [source.names[at] for at in declared]


def _left_out(schema: Schema, plan: Plan) -> dict[Hashable, str]:
    """The columns that no classifier gets."""
    used = [*MEASURED, *CODED] + [Role.TEXT] * any(map(_reads_text, plan.classifiers))
    picked = {name for each in plan.classifiers for name in columns_picked_by(each.source)}
    return {
        name: why
        for name, why in schema.left_out(used).items()
        if why == Role.IGNORED or name not in picked
    }


def _reads_text(classifier: Choice) -> bool:
    return classifier.wants_table or getattr(classifier.source, "reads_free_text", False)
