"""Guided undersampling and herding, for tables that are not held in memory."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Integers
from rareclass._core.threads import Workers
from rareclass.samplers.pilot import Pilot
from rareclass.samplers.priority import PrioritySample, guided_sizes, uniform_sample
from rareclass.schema import TypedTable, apply_schema, type_file
from rareclass.tables import Scan
from rareclass.tables.memory import check_memory
from rareclass.workflows.labelled import by_line
from rareclass.workflows.scanned import Columns, ScannedLabels
from rareclass.workflows.selection import Selection, rows_to_hold, working_bytes

_MOST_PILOT_RARE, _LEAST_PILOT_COMMON, _PILOT_COMMON_PER_RARE = 10_000, 4000, 6
_SCHEMA_ROWS = 100_000
_SCORED_ROWS = 2**15
_HERDED_SHARE = 1 / 3  # of the rows that can be held, which leaves room to collect them
_LEAST_HERDED_PER_KEPT = 2


@dataclass(frozen=True)
class _Guide:
    """What is needed to sample any rows of one class."""

    pilot: Pilot
    mean_hardness: float
    count: int
    seed: int

    def sample(self, batch: TypedTable, start: int, rows: Integers) -> PrioritySample:
        hardness = self.pilot.hardness(batch.take(rows), start + rows)
        sizes = guided_sizes(hardness, self.mean_hardness)
        return PrioritySample.of_batch(self.count, start + rows, sizes, self.seed)


def guided(
    scan: Scan,
    columns: Columns,
    labels: ScannedLabels,
    counts: Integers,
    seed: int,
    n_jobs: int | None,
) -> tuple[Selection, dict[Any, str]]:
    """`counts` rows of each class, and the reason for each column that played no part.

    The smallest class has no rarer rows to guide it, so it is drawn at random.
    """
    sizes = labels.sizes
    is_guided = (counts < sizes) & (sizes > sizes.min())
    n_spread = min(_SCHEMA_ROWS, rows_to_hold(scan))
    least = _MOST_PILOT_RARE * np.where(is_guided, _PILOT_COMMON_PER_RARE, 1)
    # Each use of random numbers has its own seed, or the pilot's rows would be kept most often.
    wanted = np.maximum(least, sizes * n_spread // len(labels))
    positions, codes = labels.uniform_sample(wanted, seed + 1)
    sample = scan.take(positions)
    with by_line(sample):
        typed = type_file(sample, columns.features, [], columns.categorical)
    left_out = typed.schema.left_out()
    with Workers(n_jobs) as workers:
        guides = {
            code: _fit_guide(typed, positions, codes, sizes, code, int(counts[code]), seed, workers)
            for code in np.flatnonzero(is_guided).tolist()
        }
        samples = _score(scan, typed, labels, guides, workers) if guides else []
    listed = np.concatenate([positions[:0], *(each.positions for each in samples)])
    weights = np.concatenate([[], *(each.weights for each in samples)])
    order, cutoffs = listed.argsort(), labels.cutoffs(counts * ~is_guided, seed)
    return Selection(labels, counts, seed, cutoffs, listed[order], weights[order]), left_out


def _fit_guide(
    sample: TypedTable,
    positions: Integers,
    codes: Integers,
    sizes: Integers,
    code: int,
    count: int,
    seed: int,
    workers: Workers,
) -> _Guide:
    """`sample` holds the rows that `guided_sample` would fit its pilot on, among others."""
    is_smaller = sizes < sizes[code]
    rare = uniform_sample(_MOST_PILOT_RARE, positions[is_smaller[codes]], seed + 1).positions
    n_common = max(_LEAST_PILOT_COMMON, _PILOT_COMMON_PER_RARE * len(rare))
    common = uniform_sample(n_common, positions[codes == code], seed + 1).positions
    known, odds = np.append(rare, common), sizes[is_smaller].sum() / sizes[code]
    is_rare = np.arange(len(known)) < len(rare)
    rows = positions.searchsorted(known)
    pilot = Pilot.fit(sample.take(rows), known, is_rare, odds, seed + 2, workers)
    return _Guide(pilot, pilot.hardness(sample.take(rows[~is_rare]), common).mean(), count, seed)


def _score(
    scan: Scan,
    typed: TypedTable,
    labels: ScannedLabels,
    guides: dict[int, _Guide],
    workers: Workers,
) -> list[PrioritySample]:
    schema = typed.schema
    found: dict[int, list[PrioritySample]] = {code: [] for code in guides}
    for batch in scan.batches(map(str, schema.names), description="Scoring", only=True):
        with by_line(batch):
            table = apply_schema(schema, batch)
        codes = labels.codes(batch.start, batch.start + len(batch))
        for code, guide in guides.items():
            rows = np.flatnonzero(codes == code)
            tasks = [rows[at : at + _SCORED_ROWS] for at in range(0, len(rows), _SCORED_ROWS)]
            found[code] += workers.map(partial(guide.sample, table, batch.start), tasks)
            if sum(len(each.positions) for each in found[code]) > 2 * guide.count:
                found[code] = [PrioritySample.merged(found[code])]
    return [PrioritySample.merged(each) for each in found.values()]


def herded(
    scan: Scan, columns: Columns, labels: ScannedLabels, counts: Integers, seed: int, sampler: Any
) -> tuple[Selection, dict[Any, str]]:
    """`counts` rows of each class, which `sampler` chooses from a uniform sample."""
    shrinks = counts < labels.sizes
    shares = np.maximum(1, labels.sizes * int(_HERDED_SHARE * rows_to_hold(scan)) // len(labels))
    pooled = np.minimum(labels.sizes, np.maximum(shares, _LEAST_HERDED_PER_KEPT * counts * shrinks))
    check_memory(
        working_bytes(scan) * int(pooled.sum()) / len(labels),
        f"Herding to {counts.sum():,} rows",
        "Keep fewer rows, or use --method guided or rus.",
    )
    positions, codes = labels.uniform_sample(pooled, seed)
    pool = scan.take(positions)
    targets = dict(enumerate(np.where(shrinks, counts, pooled).tolist()))
    sampler.set_params(ratio=1.0, sampling_strategy=targets, categorical=columns.categorical)
    with by_line(pool):
        sampler.fit_resample(pool.frame(columns.features), pd.Series(codes))
    kept = sampler.sample_indices_[shrinks[codes[sampler.sample_indices_]]]
    cutoffs = (~shrinks).astype(float)
    return Selection(labels, counts, seed, cutoffs, positions[kept]), sampler.left_out_
