"""Resample a file: the work behind `rareclass resample`."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from rareclass.files.labelled import Labelled
from rareclass.study.methods import DEFAULT_METHOD, find_method
from rareclass.tables import Table, TableError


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
    data = Labelled.of(table, target, ignore, categorical)
    # An ignored column is still read if it can be, so that new rows do not repeat an identifier.
    unread = [name for name in data.ignored if not _is_readable(table, name)]
    X = table.frame(name for name in table.names if name not in (data.target, *unread))
    unused = [name for name in data.ignored if name not in unread]
    sampler = find_method(method).build(ignore=unused, categorical=data.categorical, **parameters)
    with data.explaining():
        rows, resampled = sampler.fit_resample(X, data.y)
    kept = getattr(sampler, "sample_indices_", range(len(X)))
    table.write(output, kept, rows.iloc[len(kept) :], getattr(sampler, "seed_indices_", None))
    after = resampled.value_counts().reindex(data.counts).to_dict()
    left_out = sampler.left_out_ | dict.fromkeys(unread, "ignored")
    return Resampled(data.counts, after, left_out, data.similar_labels, sampler)


def _is_readable(table: Table, name: str) -> bool:
    try:
        table.frame([name])
    except TableError:
        return False
    return True
