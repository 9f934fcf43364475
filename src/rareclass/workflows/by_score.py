"""A sample of a large table's rows on which scores can be judged as on all of them.

The rows of each class are cut into bands of score, each with twice the rows of the band above.
Small bands are kept whole. Those hold the rare rows and the highest scores, which decide most.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass.samplers.large.labels import Packed, PackedLabels, shared_out
from rareclass.tables import Table
from rareclass.tables.memory import rows_to_hold
from rareclass.workflows.scanned import ScannedTable

#: Gives a batch's scores, and anything else about it that adds up over batches.
Score = Callable[[Table], tuple[Floats, Any]]

_SAMPLED_SHARE = 1 / 2  # of the rows that can be held
_MOST_SAMPLED, _BANDING_ROWS = 1_000_000, 100_000
_SHARES_BELOW = 1 - 0.5 ** np.arange(1, 15)
_SEED = 0


@dataclass(frozen=True)
class SampleByScore:
    positions: Integers
    #: How many rows each was drawn for. They add up to the exact count of each class and band.
    stands_for: Floats
    #: The sum of what else was found in each batch.
    found: Any

    @classmethod
    def of(
        cls, table: ScannedTable, score: Score, names: list[str] | None, threshold: float | None
    ) -> SampleByScore:
        """`score` reads the columns `names`. No band crosses the `threshold`."""
        n_rows = max(1, min(_MOST_SAMPLED, int(_SAMPLED_SHARE * rows_to_hold(table))))
        edges = _edges(table, score, min(n_rows, _BANDING_ROWS), threshold)
        work = partial(_banded, table.labels, score, edges)
        batches = table.scan.map(work, names, description="Scoring", only=True)
        spans, sizes, found = reduce(lambda a, b: tuple(map(add, a, b, strict=True)), batches)
        codes = np.arange(len(sizes))
        strata = PackedLabels(codes, sizes, [(spans, codes)])
        counts = shared_out(sizes, n_rows)
        positions, codes = strata.uniform_sample(counts, _SEED + 1)
        return cls(positions, sizes[codes] / counts[codes], found)


def _edges(table: ScannedTable, score: Score, n_rows: int, threshold: float | None) -> Floats:
    """Rows without a score sort past the last edge, into a band of their own."""
    labels = table.labels
    positions, _ = labels.uniform_sample(-(-labels.sizes * n_rows // len(labels)), _SEED)
    scores, _ = score(table.scan.take(positions))
    known = scores[~np.isnan(scores)]
    cuts = np.quantile(known, _SHARES_BELOW, method="higher") if len(known) else known
    return np.unique([*cuts, np.inf if threshold is None else threshold, np.inf])


def _banded(
    labels: PackedLabels, score: Score, edges: Floats, batch: Table
) -> tuple[list[Packed], Integers, Any]:
    scores, found = score(batch)
    n_bands, classes = len(edges) + 1, labels.codes(batch.start, batch.start + len(batch))
    strata = classes.astype(np.int64) * n_bands + edges.searchsorted(scores, "right")
    n_strata = len(labels.classes) * n_bands
    return Packed.spans(strata, n_strata), np.bincount(strata, minlength=n_strata), found
