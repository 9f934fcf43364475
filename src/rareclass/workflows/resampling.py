"""Resample a file: the work behind `rareclass resample`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from rareclass._core.arrays import Integers
from rareclass._core.parameters import check_share
from rareclass._core.threads import within_n_jobs
from rareclass.samplers.large.selection import Selection
from rareclass.study.methods import DEFAULT_METHOD, find_method
from rareclass.tables import Scan, Table
from rareclass.tables.memory import check_memory, is_large, working_bytes
from rareclass.tables.scan_writer import Written
from rareclass.workflows.columns import Columns
from rareclass.workflows.labelled import Labelled
from rareclass.workflows.scanned import ScannedTable
from rareclass.workflows.weights import WeightColumn


@dataclass(frozen=True)
class Resampled:
    """What `resample_file` did."""

    before: dict[str, int]  # rows by class, largest first
    after: dict[str, int]
    n_new: int  # these come last
    copy_fraction: float  # the share of them that, as written, equal a real row
    left_out: dict[str, str] | None  # the reason, by column; None if no distances were used
    similar_labels: list[tuple[str, str]]  # pairs that may be one class
    sampler: Any  # for a table that was streamed, it has only the kept rows and their weights
    weight_column: str | None = None


@within_n_jobs
def resample_file(
    table: Table | Scan,
    output: str | PathLike[str],
    *,
    target: str | None = None,
    method: str = DEFAULT_METHOD,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    weight_column: str | None = None,
    **parameters: Any,
) -> Resampled:
    """Resample a table from `read_table` or `scan_table`, and write it in its own format.

    Parameters
    ----------
    table : Table or Scan
        The methods `rus`, `guided` and `herding` take a scan of any size.
    output : path
        Written whole or not at all. It replaces an earlier output, but never the input.
    target : str, optional
        The column of classes. A KEEL file names its own.
    method : str
        A name from `rareclass methods`.
    ignore, categorical : lists of column names
    weight_column : str, optional
        The name of a column for the weights that undo undersampling. `guided` always writes one,
        by default `sample_weight`.
    **parameters
        For the sampler, such as `ratio`, `gamma` and `random_state`.
    """
    scan = Scan.of(table)
    scan.check_output(output)
    columns, chosen = Columns.of(scan, target, ignore, categorical), find_method(method)
    weights = WeightColumn.of(scan, columns, chosen, weight_column)
    parameters = {name: value for name, value in parameters.items() if value is not None}
    if chosen.name == "rus" and parameters.keys() <= {"ratio", "random_state"}:
        return _stream(scan, output, columns, weights, None, parameters)
    sampler = chosen.build(**parameters)
    if isinstance(table, Scan):
        can_stream = hasattr(sampler, "select_from") and "sampling_strategy" not in parameters
        if can_stream and is_large(scan):
            return _stream(scan, output, columns, weights, sampler, parameters)
        check_memory(
            scan.n_bytes if getattr(sampler, "is_blind", False) else working_bytes(scan),
            f"{chosen.name} holds the whole table, which",
            "Use --method guided, herding or rus, which read it in batches.",
        )
        table = scan.read()
    return _hold(Labelled.of(table, target, ignore, categorical), output, weights, sampler)


def _hold(
    data: Labelled, output: str | PathLike[str], weights: WeightColumn | None, sampler: Any
) -> Resampled:
    table, is_blind = data.table, getattr(sampler, "is_blind", False)
    if is_blind:
        X, unread = np.zeros((len(table), 1)), []
    else:
        # An ignored column is read if it can be, so that new rows do not repeat an identifier.
        unread = [name for name in data.ignored if not data.is_readable(name)]
        X = table.frame(name for name in table.names if name not in (data.target, *unread))
        unused = [name for name in data.ignored if name not in unread]
        sampler.set_params(ignore=unused, categorical=data.categorical)
    with data.explaining():
        rows, resampled = sampler.fit_resample(X, data.y)
    kept = getattr(sampler, "sample_indices_", np.arange(len(table)))
    seeds = getattr(sampler, "seed_indices_", kept[:0])
    after, sources = resampled.value_counts().reindex(data.counts).to_dict(), np.append(kept, seeds)
    added = {}
    if weights:
        shares = {label: count / max(after[label], 1) for label, count in data.counts.items()}
        by_class = resampled.map(shares).to_numpy(float)
        added = weights.values(table, sources, getattr(sampler, "sample_weight_", by_class))
    if is_blind or not len(seeds):
        kept, new_rows, copies = sources, None, float(len(seeds) > 0)
    else:
        new_rows, copies = table.round_like(rows.iloc[len(kept) :], seeds)
    with table.output(output) as file:
        instead_of = weights.instead_of if weights else None
        edits: dict[str, Any] = {"instead_of": instead_of, "new_rows": new_rows, "seeds": seeds}
        file.append(table.render(file.save, kept, added, **edits))
    left_out = None if is_blind else sampler.left_out_ | dict.fromkeys(unread, "ignored")
    name = weights.name if weights else None
    return Resampled(
        data.counts, after, len(seeds), copies, left_out, data.similar_labels, sampler, name
    )


def _stream(
    scan: Scan,
    output: str | PathLike[str],
    columns: Columns,
    weights: WeightColumn | None,
    sampler: Any,
    parameters: dict[str, Any],
) -> Resampled:
    """Without a sampler, rows are drawn at random, which waits for no library of models."""
    check_share(ratio := parameters.get("ratio", 1.0), "ratio")
    table = ScannedTable(scan, columns)
    counts, left_out = _counts_at(ratio, table), None
    if sampler is None:
        seed = _seed(parameters.get("random_state"))
        selection = Selection.at_random(table.labels, counts, seed, len(scan.names))
    else:
        selection = sampler.select_from(table, counts)
        left_out = selection.left_out | dict.fromkeys(columns.ignored, "ignored")
    read = [weights.earlier] if weights and weights.earlier else []
    with scan.writer(output) as writer:
        list(writer.write_all(partial(_kept_of, selection, weights), read, "Writing"))
    kept = dict(zip(table.labels.classes, counts.tolist(), strict=True))
    after, name = {label: kept[label] for label in table.counts}, weights.name if weights else None
    return Resampled(table.counts, after, 0, 0.0, left_out, table.similar_labels, selection, name)


def _kept_of(
    selection: Selection, weights: WeightColumn | None, batch: Table
) -> tuple[Written, None]:
    rows, shares = selection.within(batch.start, batch.start + len(batch))
    if weights is None:
        return Written(rows), None
    return Written(rows, weights.values(batch, rows, shares), weights.instead_of), None


def _counts_at(ratio: float, table: ScannedTable) -> Integers:
    """What `target_counts` gives by default, without the wait for imbalanced-learn."""
    sizes = table.labels.sizes
    counts = sizes + np.rint(float(ratio) * (sizes.min() - sizes)).astype(np.int64)
    if (counts < sizes).any():
        table.refuse_stray_class()
    return counts


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    from rareclass._core.estimators import as_seed

    return as_seed(random_state)
