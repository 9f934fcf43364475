"""The rows that an undersampler keeps of a table that is read in batches."""

from dataclasses import dataclass, field

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass.samplers.priority import row_uniforms
from rareclass.tables import Scan, memory
from rareclass.workflows.scanned import ScannedLabels

#: The largest table that is sampled in memory, if a method can do without that.
MOST_CELLS, MOST_BYTES = 30 * 10**6, 10**9
#: Each cell is typed, and a sampler makes two further copies.
_WORKING_BYTES_A_CELL = 24


@dataclass(frozen=True)
class Selection:
    """Each class is drawn at random, or else its rows are listed."""

    labels: ScannedLabels
    #: The number of rows kept, by class.
    counts: Integers
    seed: int
    #: By class, as `ScannedLabels.cutoffs` gives them. A listed class has 0.
    cutoffs: Floats
    #: In ascending order.
    listed: Integers = field(default_factory=lambda: np.arange(0))
    #: By default, a row stands for an equal share of its class.
    listed_weights: Floats | None = None

    @classmethod
    def uniform(cls, labels: ScannedLabels, counts: Integers, seed: int) -> "Selection":
        return cls(labels, counts, seed, labels.cutoffs(counts, seed))

    def within(self, start: int, stop: int) -> tuple[Integers, Floats]:
        """The kept rows of this span, counted from `start`, and their weights."""
        codes = self.labels.codes(start, stop)
        is_kept = row_uniforms(self.seed, np.arange(start, stop)) <= self.cutoffs.take(codes)
        span = slice(*self.listed.searchsorted([start, stop]))
        is_kept[listed := self.listed[span] - start] = True
        rows = np.flatnonzero(is_kept)
        weights = (self.labels.sizes / np.maximum(self.counts, 1)).take(codes[rows])
        if self.listed_weights is not None:
            weights[rows.searchsorted(listed)] = self.listed_weights[span]
        return rows, weights

    @property
    def sample_indices_(self) -> Integers:
        return np.concatenate(
            [start + self.within(start, stop)[0] for start, stop in self._spans()]
        )

    @property
    def sample_weight_(self) -> Floats:
        return np.concatenate([self.within(start, stop)[1] for start, stop in self._spans()])

    def _spans(self, size: int = 2**20) -> list[tuple[int, int]]:
        n_rows = len(self.labels)
        return [(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def working_bytes(scan: Scan) -> int:
    """About how much memory a sampler needs to hold the whole table."""
    return scan.n_bytes + _WORKING_BYTES_A_CELL * scan.most_rows * len(scan.names)


def rows_to_hold(scan: Scan) -> int:
    """How many rows to sample in memory. It is the same on any machine, and so is the sample."""
    by_bytes = MOST_BYTES * scan.most_rows // max(scan.n_bytes, 1)
    return max(1, min(MOST_CELLS // len(scan.names), by_bytes))


def is_large(scan: Scan) -> bool:
    """Whether a method that can stream the table should."""
    return scan.most_rows > rows_to_hold(scan) or working_bytes(scan) > memory.available_memory()
