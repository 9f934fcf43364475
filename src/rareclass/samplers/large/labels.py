"""The class of every row of a large table, packed. Where one class is common, it takes little."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rareclass._core.arrays import Floats, Integers
from rareclass._core.labels import Labels
from rareclass._core.threads import Workers
from rareclass.samplers.priority import margin_of, row_uniforms

SPAN_ROWS = 2**16  # Arrays of this size stay in the processor's cache.
_CODEC = "zstd"


class Packed(NamedTuple):
    """Some rows' positions in their batch's own list of labels."""

    content: bytes
    n_rows: int
    dtype: np.dtype

    @classmethod
    def spans(cls, places: Integers, n_labels: int) -> list[Packed]:
        small = places.astype(np.min_scalar_type(n_labels), copy=False)
        parts = (small[start : start + SPAN_ROWS] for start in range(0, len(small), SPAN_ROWS))
        return [
            cls(pa.compress(each, _CODEC, asbytes=True), len(each), each.dtype) for each in parts
        ]

    def unpacked(self) -> Integers:
        n_bytes = self.n_rows * self.dtype.itemsize
        return np.frombuffer(pa.decompress(self.content, n_bytes, _CODEC), self.dtype)


class PackedLabels:
    """A class's code is its position in `classes`, and `sizes` counts the rows by code."""

    def __init__(
        self, classes: np.ndarray, sizes: Integers, batches: Iterable[tuple[list[Packed], Integers]]
    ) -> None:
        """Each batch comes with the code of each of its own labels."""
        self.classes, self.sizes = classes, sizes
        self._packed = [(span, codes) for spans, codes in batches for span in spans]
        self._starts = list(accumulate((span.n_rows for span, _ in self._packed), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def codes(self, start: int, stop: int) -> Integers:
        first, last = (bisect_right(self._starts, at) - 1 for at in (start, stop - 1))
        parts = [codes.take(span.unpacked()) for span, codes in self._packed[first : last + 1]]
        return np.concatenate(parts)[start - self._starts[first] :][: stop - start]

    def codes_at(self, positions: Integers) -> Integers:
        """For ascending positions."""
        ends = positions.searchsorted(self._starts[1:-1])
        by_span = zip(self.spans(), np.split(positions, ends), strict=True)
        return np.concatenate([codes[rows - start] for (start, codes), rows in by_span])

    def as_labels(self, with_codes: bool = False) -> Labels:
        """Without the codes, it serves only to count and to name the classes."""
        codes = self.codes(0, len(self)) if with_codes else np.arange(0)
        return Labels(self.classes, codes, self.sizes)

    def spans(self) -> Iterator[tuple[int, Integers]]:
        """The position of each span's first row, and its rows' codes."""
        for start, (span, codes) in zip(self._starts, self._packed, strict=False):
            yield start, codes.take(span.unpacked())

    def cutoffs(self, counts: Integers, seed: int) -> Floats:
        """For each class, the bound that the `row_uniforms` of just so many rows stay within.

        Those are the rows of `uniform_sample`. Only numbers near the bound are held to find it.
        """
        cutoffs, margins = (counts >= self.sizes).astype(float), margin_of(counts)
        while (is_open := (counts > 0) & (cutoffs == 0)).any():
            low, high = ((counts + side * margins) / self.sizes for side in (-1, 1))
            n_below, near = np.zeros_like(counts), []
            for _, codes, numbers in self._within(high * is_open, seed):
                is_below = numbers < low[codes]
                n_below += np.bincount(codes[is_below], minlength=len(counts))
                near.append((numbers[~is_below], codes[~is_below]))
            numbers, codes = map(np.concatenate, zip(*near, strict=True))
            for code in np.flatnonzero(is_open):
                candidates, rank = np.sort(numbers[codes == code]), counts[code] - n_below[code]
                cutoffs[code] = candidates[rank - 1] if 0 < rank <= len(candidates) else 0
            margins *= 2
        return cutoffs

    def uniform_sample(self, counts: Integers, seed: int) -> tuple[Integers, Integers]:
        """The ascending positions of up to so many rows of each class, and their codes."""
        counts, margins = np.minimum(counts, self.sizes), margin_of(counts)
        while True:
            likely = self._within(
                (counts + margins) / np.maximum(self.sizes, 1) * (counts > 0), seed
            )
            positions, codes, numbers = map(np.concatenate, zip(*likely, strict=True))
            found = np.bincount(codes, minlength=len(counts))
            if (found >= counts).all():
                break
            margins *= 2
        order = np.lexsort([numbers, codes])
        ranks = np.arange(len(order)) - (found.cumsum() - found).repeat(found)
        kept = np.sort(order[ranks < counts.repeat(found)])
        return positions[kept], codes[kept]

    def _within(self, bounds: Floats, seed: int) -> Iterator[tuple[Integers, Integers, Floats]]:
        """The positions, codes and random numbers of the rows within their class's bound."""

        def search(at: int) -> tuple[Integers, Integers, Floats]:
            (span, own), start = self._packed[at], self._starts[at]
            places, numbers = (
                span.unpacked(),
                row_uniforms(seed, np.arange(start, start + span.n_rows)),
            )
            # Most rows are of the largest class, and one comparison settles those.
            common = int(self.sizes[own].argmax())
            rows = np.flatnonzero((numbers <= bounds[own[common]]) | (places != common))
            rows = rows[numbers[rows] <= bounds[own].take(places[rows])]
            return start + rows, own.take(places[rows]), numbers[rows]

        with Workers(None) as workers:
            yield from workers.map(search, range(len(self._packed)))


def shared_out(sizes: Integers, n_rows: int) -> Integers:
    """Equal shares of `n_rows`. What a small class leaves of its share goes to the larger ones."""
    counts = np.zeros_like(sizes)
    for n_served, code in enumerate(sizes.argsort(kind="stable")):
        share = (n_rows - counts.sum()) // (len(sizes) - n_served)
        counts[code] = min(int(sizes[code]), max(1, int(share)))
    return counts
