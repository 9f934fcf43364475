"""Resample a file: the work behind `rareclass resample`."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from rareclass.study.methods import DEFAULT_METHOD, find_method
from rareclass.tables import Table, TableError
from rareclass.workflows.labelled import Labelled


@dataclass(frozen=True)
class Resampled:
    """What `resample_file` did."""

    before: dict[str, int]  # rows by class, largest first
    after: dict[str, int]
    n_new: int  # these come last
    copy_fraction: float  # the share of them that, as written, equal a real row
    left_out: dict[str, str] | None  # the reason, by column; None if no distances were used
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
    sampler = find_method(method).build(**parameters)
    is_blind = getattr(sampler, "is_blind", False)
    if is_blind:
        X, unread = np.zeros((len(table), 1)), []
    else:
        # An ignored column is read if it can be, so that new rows do not repeat an identifier.
        unread = [name for name in data.ignored if not _is_readable(table, name)]
        X = table.frame(name for name in table.names if name not in (data.target, *unread))
        unused = [name for name in data.ignored if name not in unread]
        sampler.set_params(ignore=unused, categorical=data.categorical)
    with data.explaining():
        rows, resampled = sampler.fit_resample(X, data.y)
    kept = getattr(sampler, "sample_indices_", np.arange(len(table)))
    seeds = getattr(sampler, "seed_indices_", kept[:0])
    if is_blind or not len(seeds):
        copies = float(len(seeds) > 0)
        table.write(output, np.append(kept, seeds))
    else:
        new_rows, copies = table.round_like(rows.iloc[len(kept) :], seeds)
        table.write(output, kept, new_rows, seeds)
    after = resampled.value_counts().reindex(data.counts).to_dict()
    left_out = None if is_blind else sampler.left_out_ | dict.fromkeys(unread, "ignored")
    return Resampled(data.counts, after, len(seeds), copies, left_out, data.similar_labels, sampler)


def _is_readable(table: Table, name: str) -> bool:
    try:
        table.frame([name])
    except TableError:
        return False
    return True
