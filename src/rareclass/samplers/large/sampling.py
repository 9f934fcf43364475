"""Guided undersampling and herding, for tables that are not held in memory."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import Workers
from rareclass.samplers.guide import (
    MOST_PILOT_RARE,
    PILOT_COMMON_PER_RARE,
    Guide,
    merged_as_they_come,
)
from rareclass.samplers.large.labels import PackedLabels, shared_out
from rareclass.samplers.large.selection import Selection
from rareclass.samplers.large.table import LargeTable
from rareclass.samplers.priority import PrioritySample
from rareclass.schema import TypedTable
from rareclass.tables.memory import check_memory, rows_to_hold, working_bytes

_SCHEMA_ROWS = 100_000
_POOLED_SHARE = 1 / 3  # of the rows that can be held, which leaves room to collect them
_LEAST_POOLED_PER_KEPT = 2
TRAINING_ROWS, _SPREAD_ROWS = 400_000, 50_000
_RARER_SHARE = 1 / 3  # of a sample for training, for all classes but the largest


def guided(table: LargeTable, counts: Integers, seed: int, n_jobs: int | None) -> Selection:
    """`counts` rows of each class. The smallest has no rarer rows to guide it, so is random."""
    labels, sizes = table.labels, table.labels.sizes
    is_guided = (counts < sizes) & (sizes > sizes.min())
    n_spread = min(_SCHEMA_ROWS, rows_to_hold(table))
    least = MOST_PILOT_RARE * np.where(is_guided, PILOT_COMMON_PER_RARE, 1)
    wanted = np.maximum(least, sizes * n_spread // len(labels))
    positions, codes = labels.uniform_sample(wanted, seed + 1)
    typed = table.typed_rows(positions)

    def take(rows: Integers) -> TypedTable:
        return typed.take(positions.searchsorted(rows))

    guides = {}
    with Workers(n_jobs) as workers:
        for code in np.flatnonzero(is_guided).tolist():
            is_smaller = sizes < sizes[code]
            rows = positions[codes == code], positions[is_smaller[codes]]
            totals = int(sizes[code]), int(sizes[is_smaller].sum())
            guides[code] = Guide.fit(take, *rows, totals, int(counts[code]), seed, workers)
    scored = table.map_typed(typed.schema, partial(_sampled, labels, guides)) if guides else []
    samples = merged_as_they_come(scored)
    listed = np.concatenate([positions[:0], *(each.positions for each in samples)])
    weights = np.concatenate([[], *(each.weights for each in samples)])
    order, cutoffs = listed.argsort(), labels.cutoffs(counts * ~is_guided, seed)
    left_out = typed.schema.left_out()
    return Selection(labels, counts, seed, cutoffs, listed[order], weights[order], left_out)


def _sampled(
    labels: PackedLabels, guides: dict[int, Guide], batch: TypedTable, start: int
) -> list[PrioritySample]:
    codes = labels.codes(start, start + len(batch))
    return [
        each.sample(batch, np.flatnonzero(codes == code), start) for code, each in guides.items()
    ]


def from_a_pool(table: LargeTable, counts: Integers, seed: int, sampler: Any) -> Selection:
    """`counts` rows of each class, which a copy of `sampler` chooses from a uniform sample."""
    labels = table.labels
    shrinks = counts < labels.sizes
    shares = np.maximum(1, labels.sizes * int(_POOLED_SHARE * rows_to_hold(table)) // len(labels))
    pooled = np.minimum(labels.sizes, np.maximum(shares, _LEAST_POOLED_PER_KEPT * counts * shrinks))
    check_memory(
        working_bytes(table) * int(pooled.sum()) / len(labels),
        f"Herding to {counts.sum():,} rows",
        "Keep fewer rows, or use the method guided or rus.",
    )
    positions, codes = labels.uniform_sample(pooled, seed)
    targets = dict(enumerate(np.where(shrinks, counts, pooled).tolist()))
    sampler = clone(sampler).set_params(ratio=1.0, sampling_strategy=targets)
    sampler.set_params(ignore=table.ignore, categorical=table.categorical)
    with table.holding(positions) as pool:
        sampler.fit_resample(pool, pd.Series(codes))
    kept = sampler.sample_indices_[shrinks[codes[sampler.sample_indices_]]]
    cutoffs = (~shrinks).astype(float)
    return Selection(labels, counts, seed, cutoffs, positions[kept], left_out=sampler.left_out_)


@dataclass(frozen=True)
class TrainingRows:
    """A weighted sample that stands for a table too large to learn from whole."""

    #: Ascending: all rare rows unless they are very many, and a guided sample of the others.
    positions: Integers
    #: They undo the sampling. A column of weights in the table is not yet multiplied in.
    weights: Floats
    #: A uniform sample, whose shares of gaps and levels are those of the whole table.
    spread: Integers

    @classmethod
    def of(cls, table: LargeTable, seed: int, n_jobs: int | None) -> TrainingRows:
        labels, n_rows = table.labels, min(TRAINING_ROWS, rows_to_hold(table))
        selection = guided(table, _quotas(labels.sizes, n_rows), seed, n_jobs)
        shares = labels.sizes * min(n_rows, _SPREAD_ROWS) // len(labels)
        return cls(*selection.within(0, len(labels)), labels.uniform_sample(shares, seed + 3)[0])


def _quotas(sizes: Integers, n_rows: int) -> Integers:
    if sizes.sum() <= n_rows:
        return sizes
    *rarer, largest = sizes.argsort(kind="stable")
    counts = np.zeros_like(sizes)
    counts[rarer] = shared_out(sizes[rarer], int(_RARER_SHARE * n_rows))
    counts[largest] = np.clip(n_rows - counts.sum(), 1, sizes[largest])
    return counts
