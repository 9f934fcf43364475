"""SMOTE (Chawla et al., 2002) on our own distances, so that categories and seeds come for free."""

from typing import Any

import numpy as np

from rareclass._features.scaling import row_blocks
from rareclass._kernels.lanes import Integers
from rareclass._kernels.neighbours import nearest_others
from rareclass._kernels.points import Points
from rareclass._threads import Workers


def smote(own: Points, n_new: int, k: int, rng: Any, workers: Workers) -> tuple[Integers, Points]:
    """The seeds of new points among a class's own, and those points.

    Each lies between a row and one of its `k` neighbours, who vote on its categories. The nearer
    end is its seed. It draws as imbalanced-learn does, so on numbers the two make the same rows.
    """
    neighbours = nearest_others(own, np.arange(len(own)), k, workers)
    rows, which = np.divmod(rng.randint(neighbours.size, size=n_new), k)
    others, steps = neighbours[rows, which], rng.uniform(size=(n_new, 1))
    seeds = np.where(steps[:, 0] > 0.5, others, rows)
    made = own.take(others).values
    if own.is_sparse:
        starts = own.take(rows).values
        return seeds, Points((starts + (made - starts) * steps).tocsr(), own.n_numeric)
    for block in row_blocks(made):
        starts = own.take(rows[block]).values
        made[block] = starts + (made[block] - starts) * steps[block]
    for column in range(own.n_numeric, own.width):
        made[:, column] = _commonest(own.values[neighbours, column])[rows]
    return seeds, Points(made, own.n_numeric)


def _commonest(votes: np.ndarray) -> np.ndarray:
    """In each row. Of equals, the first, which is the nearest neighbour's."""
    counts = np.array([(votes == each[:, None]).sum(axis=1) for each in votes.T])
    return votes[np.arange(len(votes)), counts.argmax(axis=0)]
