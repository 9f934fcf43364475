"""A weighted sample that stands for a table too large to learn from whole."""

from dataclasses import dataclass

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass.tables import Scan, Table
from rareclass.workflows.scanned import Columns, ScannedLabels
from rareclass.workflows.selection import rows_to_hold
from rareclass.workflows.streamed_samplers import guided

_MOST_ROWS, _SPREAD_ROWS = 400_000, 50_000
_RARER_SHARE = 1 / 3  # of the sample, for all classes but the largest


@dataclass(frozen=True)
class TrainingSample:
    #: All rare rows unless they are very many, and a guided sample of the others.
    table: Table
    #: The rows' positions in the scan, ascending.
    positions: Integers
    #: They undo the sampling. A column of weights in the table is not yet multiplied in.
    weights: Floats
    #: A uniform sample, whose shares of gaps and levels are those of the whole table.
    spread: Table
    #: The classes of all rows.
    labels: ScannedLabels


def sample_for_training(
    scan: Scan, columns: Columns, seed: int, n_jobs: int | None = None, n_rows: int = _MOST_ROWS
) -> TrainingSample:
    """Up to `n_rows` rows, or fewer if they are wide. They do not depend on the batches."""
    labels, n_rows = ScannedLabels(scan, columns.target), min(n_rows, rows_to_hold(scan))
    selection, _ = guided(scan, columns, labels, _quotas(labels.sizes, n_rows), seed, n_jobs)
    kept = selection.sample_indices_
    spread, _ = labels.uniform_sample(
        labels.sizes * min(n_rows, _SPREAD_ROWS) // len(labels), seed + 3
    )
    both = Scan.of(scan.take(np.append(kept, spread)))
    table, uniform = map(both.take, np.split(np.arange(both.most_rows), [len(kept)]))
    return TrainingSample(table, kept, selection.sample_weight_, uniform, labels)


def _quotas(sizes: Integers, n_rows: int) -> Integers:
    """What a small class leaves of its share goes to the larger ones."""
    if sizes.sum() <= n_rows:
        return sizes
    *rarer, largest = sizes.argsort(kind="stable")
    counts = np.zeros_like(sizes)
    for n_served, code in enumerate(rarer):
        share = (int(_RARER_SHARE * n_rows) - counts.sum()) // (len(rarer) - n_served)
        counts[code] = min(sizes[code], max(1, share))
    counts[largest] = np.clip(n_rows - counts.sum(), 1, sizes[largest])
    return counts
