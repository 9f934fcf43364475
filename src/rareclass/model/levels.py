"""Categories, and crosses of two columns, with the rate and the count of each level."""

from dataclasses import dataclass

import numpy as np

from rareclass._core.arrays import Bytes, Floats, Integers
from rareclass._core.checks import require
from rareclass.model.privacy import LEAST_ROWS
from rareclass.trees.bins import Bins

LARGEST_CROSSED = 2**25 - 1  # two integers of this size fit in one float
#: Trees can single out this many levels by their order alone.
FEW_LEVELS = 12
_PRIOR_ROWS = 20


@dataclass(frozen=True, eq=False)
class Levels:
    """The combinations of one or two sources that enough training rows have."""

    sources: list[int]
    keys: Floats  # ascending, and then infinity, which stands for every other combination

    def __post_init__(self) -> None:
        is_ascending = self.keys.ndim == 1 and (self.keys[1:] > self.keys[:-1]).all()
        require(is_ascending and self.keys[-1] == np.inf, "the levels")

    @classmethod
    def learn(cls, sources: list[int], values: Floats) -> Levels:
        keys, counts = np.unique(_keys(sources, values), return_counts=True)
        return cls(sources, np.append(keys[counts >= LEAST_ROWS], np.inf))

    def __len__(self) -> int:
        return len(self.keys)

    def codes(self, values: Floats) -> Integers:
        keys = _keys(self.sources, values)
        places = self.keys.searchsorted(keys)
        return np.where(self.keys[places] == keys, places, len(self) - 1)


def _keys(sources: list[int], values: Floats) -> Floats:
    keys = np.fmax(values[sources[0]], -LARGEST_CROSSED - 1)  # a gap is a level too
    for source in sources[1:]:
        keys = keys * 2**26 + np.fmax(values[source], -LARGEST_CROSSED - 1)
    return keys


def encode_levels(
    codes: Integers, n_levels: int, residuals: Floats, weights: Floats, blocks: Integers
) -> tuple[Bytes, Bytes]:
    """The bins of each level, of shape (1 or 2, n_levels), and those of the training rows.

    The first feature is the level's shrunken excess of rare rows. With many levels, a training
    row's comes from the other `blocks`, so that it never holds the row's own label, and a second
    feature is the level's count.
    """
    n_blocks = int(blocks.max()) + 1
    cells, shape = codes * n_blocks + blocks, (n_levels, n_blocks)
    excess, counts = (
        np.bincount(cells, each, n_levels * n_blocks).reshape(shape)
        for each in (weights * residuals, weights)
    )
    all_excess, all_counts = excess.sum(axis=1), counts.sum(axis=1)
    rates = all_excess / (all_counts + _PRIOR_ROWS)
    if n_levels <= FEW_LEVELS:
        ranks = 1 + np.unique(rates, return_inverse=True)[1].astype(np.uint8)[None]
        return ranks, ranks[:, codes]
    held_out = (all_excess[:, None] - excess) / (all_counts[:, None] - counts + _PRIOR_ROWS)
    own_counts = all_counts[codes]
    if np.ptp(weights):  # A row's own weight may tell its class, so this leaves it out too.
        own_counts = (own_counts - counts.ravel()[cells]) * n_blocks / max(n_blocks - 1, 1)
    of_rows = np.array([held_out.ravel()[cells], own_counts])
    bins = Bins.learn(of_rows)
    return bins.of(np.array([rates, all_counts])), bins.of(of_rows)
