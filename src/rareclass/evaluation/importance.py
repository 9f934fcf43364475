"""How much each column matters to a fitted model."""

from collections.abc import Callable, Hashable

import numpy as np

from rareclass._core.arrays import Floats, Integers, Mask
from rareclass.schema import TypedTable

_MOST_ROWS, _LEAST_ROWS = 100, 20  # of each side
_MOST_SCORED = 4000
_MOST_COLUMNS = 1000


def balanced_rows(is_rare: Mask, size: int) -> Integers:
    """So many rare rows and as many others, so that a column that marks few rows counts too."""
    rng = np.random.default_rng(0)
    return np.concatenate([rng.choice(np.flatnonzero(each), size) for each in (is_rare, ~is_rare)])


def shuffle_importance(
    predict_proba: Callable[[TypedTable], Floats], table: TypedTable, is_rare: Mask
) -> dict[Hashable, float]:
    """Each column's share of how far log probabilities move when columns are shuffled in turn."""
    positions = sorted([*table.schema.measured.tolist(), *table.codes, *table.texts])
    if table.is_sparse or len(positions) > _MOST_COLUMNS:
        return {}
    rng = np.random.default_rng(0)
    size = int(np.clip(_MOST_SCORED // (2 * len(positions)), _LEAST_ROWS, _MOST_ROWS))
    rows = balanced_rows(is_rare, size)
    donors, copies = rng.permutation(rows), table.take(np.tile(rows, len(positions) + 1))
    for turn, at in enumerate(positions, start=1):
        sources = np.tile(rows, (len(positions) + 1, 1))
        sources[turn] = donors
        if at in table.texts:
            copies.texts[at] = table.texts[at].take(sources.ravel())
        elif at in table.codes:
            copies.codes[at] = table.codes[at][sources.ravel()]
        else:
            place = table.schema.measured.searchsorted(at)
            copies.numbers[:, place] = table.numbers[sources.ravel(), place]
    logs = np.log(predict_proba(copies) + 1e-12).reshape(len(positions) + 1, -1)
    moves = abs(logs[1:] - logs[0]).mean(axis=1)
    shares = moves / (moves.sum() or 1)
    return {table.schema.names[at]: float(each) for at, each in zip(positions, shares, strict=True)}
