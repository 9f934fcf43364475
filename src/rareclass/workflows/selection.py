"""The rows that an undersampler keeps of a table that is read in batches."""

from dataclasses import dataclass, field

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass.samplers.priority import row_uniforms
from rareclass.tables import Scan, memory
from rareclass.workflows.scanned import SPAN_ROWS, ScannedLabels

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
    def at_random(
        cls, labels: ScannedLabels, counts: Integers, seed: int, width: int
    ) -> "Selection":
        """Of a table that can be held, the rows that `rus` keeps in `compare` and `classify`."""
        if len(labels) * width > MOST_CELLS:
            return cls(labels, counts, seed, labels.cutoffs(counts, seed))
        rng, codes = np.random.RandomState(seed), labels.codes(0, len(labels))
        shrinks = counts < labels.sizes
        drawn = [
            rng.permutation(np.flatnonzero(codes == code))[: counts[code]]
            for code in np.flatnonzero(shrinks)
        ]
        listed = np.sort(np.concatenate([np.arange(0), *drawn]))
        return cls(labels, counts, seed, (~shrinks).astype(float), listed)

    def within(self, start: int, stop: int) -> tuple[Integers, Floats]:
        """The kept rows of this span, counted from `start`, and their weights."""
        firsts = range(start, stop, SPAN_ROWS)
        parts = [self._kept(first, min(first + SPAN_ROWS, stop)) for first in firsts]
        positions, weights = map(np.concatenate, zip(*parts, strict=True))
        return positions - start, weights

    @property
    def sample_indices_(self) -> Integers:
        return self.within(0, len(self.labels))[0]

    @property
    def sample_weight_(self) -> Floats:
        return self.within(0, len(self.labels))[1]

    def _kept(self, start: int, stop: int) -> tuple[Integers, Floats]:
        codes = self.labels.codes(start, stop)
        is_kept = row_uniforms(self.seed, np.arange(start, stop)) <= self.cutoffs.take(codes)
        span = slice(*self.listed.searchsorted([start, stop]))
        is_kept[listed := self.listed[span] - start] = True
        rows = np.flatnonzero(is_kept)
        weights = (self.labels.sizes / np.maximum(self.counts, 1)).take(codes[rows])
        if self.listed_weights is not None:
            weights[rows.searchsorted(listed)] = self.listed_weights[span]
        return start + rows, weights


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
