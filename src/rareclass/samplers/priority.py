"""Priority sampling (Duffield, Lund and Thorup, 2007): an exact count with unbiased weights.

A row's priority depends only on its size, its position and the seed, so a table gives the same
sample however it is cut into batches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareclass._core.arrays import Floats, Integers

_UNIFORM_SHARE = 0.2  # of the sample; it bounds the weights
DEVIATIONS = 8


def row_uniforms(seed: int, positions: Integers) -> Floats:
    """A random number in (0, 1] for each position: that output of the SplitMix64 generator."""
    bits = positions.astype(np.uint64)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits += np.random.SeedSequence(seed).generate_state(1, np.uint64)
    shifted = np.empty_like(bits)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= np.right_shift(bits, np.uint64(shift), out=shifted)
        bits *= np.uint64(multiplier)
    bits ^= np.right_shift(bits, np.uint64(31), out=shifted)
    bits >>= np.uint64(11)
    bits += np.uint64(1)
    return np.multiply(bits.view(np.int64), 2.0**-53, out=shifted.view(np.float64))


def guided_sizes(hardness: Floats, mean_hardness: float) -> Floats:
    """Sizes that follow each row's hardness, apart from a uniform share."""
    return (1 - _UNIFORM_SHARE) * hardness / mean_hardness + _UNIFORM_SHARE


def margin_of(count: Any) -> Any:
    """How far a random number of rows may stray from the `count` that is expected."""
    return DEVIATIONS * (np.sqrt(count) + DEVIATIONS)


def guided_floor(count: int, n_rows: int) -> float:
    """A priority that over `count` of `n_rows` exceed, even if none of them is hard."""
    return _UNIFORM_SHARE / min(1.0, (count + margin_of(count)) / n_rows) * (1 - 1e-9)


@dataclass(frozen=True)
class PrioritySample:
    """The `count` rows of highest priority so far, in order of position."""

    count: int
    positions: Integers
    sizes: Floats
    priorities: Floats
    cutoff: float = 0.0  # the highest priority of a row that was dropped

    @classmethod
    def of_batch(
        cls, count: int, positions: Integers, sizes: Floats, seed: int, floor: float = 0.0
    ) -> PrioritySample:
        """A row's chance is in proportion to its size, up to certainty.

        Rows below the `floor` are dropped at once, so over `count` of all batches must reach it.
        """
        priorities = sizes / row_uniforms(seed, positions)
        kept = np.flatnonzero(priorities >= floor)
        return cls(count, positions[kept], sizes[kept], priorities[kept])._trimmed()

    @classmethod
    def merged(cls, samples: Sequence[PrioritySample]) -> PrioritySample:
        """The sample of several batches together. It can be merged again."""
        return cls(
            samples[0].count,
            np.concatenate([each.positions for each in samples]),
            np.concatenate([each.sizes for each in samples]),
            np.concatenate([each.priorities for each in samples]),
            max(each.cutoff for each in samples),
        )._trimmed()

    @property
    def weights(self) -> Floats:
        """The inverse of each row's chance."""
        return np.maximum(1, self.cutoff / self.sizes)

    def _trimmed(self) -> PrioritySample:
        kept, cutoff = np.arange(len(self.positions)), self.cutoff
        if len(kept) > self.count:
            order = np.argpartition(-self.priorities, self.count)
            kept, cutoff = order[: self.count], max(cutoff, self.priorities[order[self.count]])
        kept = kept[self.positions[kept].argsort()]
        return PrioritySample(
            self.count, self.positions[kept], self.sizes[kept], self.priorities[kept], cutoff
        )


def uniform_sample(count: int, positions: Integers, seed: int) -> PrioritySample:
    return PrioritySample.of_batch(count, positions, np.ones(len(positions)), seed)
