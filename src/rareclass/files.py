"""Resample a file: the work behind `rareclass resample`."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from rareclass._labels import similar_labels
from rareclass.errors import CellError, LeftOutWarning
from rareclass.study.methods import DEFAULT_METHOD, find_method
from rareclass.tables import Table, TableError

_MANY_CLASSES = 20


@dataclass(frozen=True)
class Resampled:
    """What `resample_file` did."""

    before: dict[str, int]  # rows by class, largest first
    after: dict[str, int]
    left_out: dict[str, str]  # the reason, by column
    similar_labels: list[tuple[str, str]]  # pairs that may be one class
    sampler: Any


def resample_file(
    table: Table,
    output: str | PathLike[str],
    *,
    target: str | None = None,
    method: str = DEFAULT_METHOD,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    **parameters: Any,
) -> Resampled:
    """Resample a table from `rareclass.tables.read_table`, and write it in its own format.

    Parameters
    ----------
    table : Table
    output : path
        Written whole or not at all. It replaces an earlier output, but never the input.
    target : str, optional
        The column of classes. A KEEL file names its own.
    method : str
        A name from `rareclass methods`.
    ignore, categorical : lists of column names
    **parameters
        For the sampler, such as `ratio`, `gamma` and `random_state`.
    """
    table.check_output(output)
    target = _find_target(table, target)
    ignored = [name for name in map(table.find, ignore) if name != target]
    declared = [name for name in map(table.find, categorical) if name not in (target, *ignored)]
    if not set(table.names) - {target, *ignored}:
        raise TableError(f"There is no column to measure besides the target, {target!r}.")
    # An ignored column is still read if it can be, so that new rows do not repeat an identifier.
    unread = [name for name in ignored if not _is_readable(table, name)]
    X = table.frame(name for name in table.names if name not in (target, *unread))
    y = table.labels(target)
    unused = [name for name in ignored if name not in unread]
    sampler = find_method(method).build(ignore=unused, categorical=declared, **parameters)
    before = y.value_counts().to_dict()
    if len(before) > max(_MANY_CLASSES, len(y) / 2):
        raise TableError(
            f"{target!r} has {len(before):,} different values in {len(y):,} rows, "
            "so it is not a column of classes."
        )
    similar = similar_labels(before)
    try:
        with warnings.catch_warnings(action="ignore", category=LeftOutWarning):
            rows, resampled = sampler.fit_resample(X, y)
    except CellError as error:
        where = f"Line {table.line(error.row)}, column {error.column!r}"
        raise TableError(
            f"{where} has {error.problem}. Correct it, or ignore the column."
        ) from None
    except ValueError as error:
        for one, other in similar:
            error.add_note(f"The labels {one!r} and {other!r} may be one class.")
        raise
    kept = getattr(sampler, "sample_indices_", range(len(X)))
    table.write(output, kept, rows.iloc[len(kept) :], getattr(sampler, "seed_indices_", None))
    after = resampled.value_counts().reindex(before).to_dict()
    left_out = sampler.left_out_ | dict.fromkeys(unread, "ignored")
    return Resampled(before, after, left_out, similar, sampler)


def _is_readable(table: Table, name: str) -> bool:
    try:
        table.frame([name])
    except TableError:
        return False
    return True


def _find_target(table: Table, target: str | None) -> str:
    if name := target or table.target:
        return table.find(name)
    shown = ", ".join(map(repr, table.names[:30])) + ", ..." * (len(table.names) > 30)
    raise TableError(f"Name the column of classes with --target. The columns are {shown}.")
