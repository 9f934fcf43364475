"""SMOTE (Chawla et al., 2002) on our own distances, so that categories and seeds come for free."""

from typing import Any

import numpy as np

from rareclass._kernels.lanes import Integers
from rareclass._kernels.neighbours import nearest_others
from rareclass._kernels.points import Points
from rareclass._threads import Workers


def smote(own: Points, n_new: int, k: int, rng: Any, workers: Workers) -> tuple[Integers, Points]:
    """The seeds of new points among a class's own, and those points.

    Each lies between its seed and one of the seed's `k` neighbours, who vote on its categories.
    It draws as imbalanced-learn does, so on numbers the two make the same rows.
    """
    neighbours = nearest_others(own, np.arange(len(own)), k, workers)
    seeds, which = np.divmod(rng.randint(neighbours.size, size=n_new), k)
    steps = rng.uniform(size=(n_new, 1))
    starts, made = own.take(seeds).values, own.take(neighbours[seeds, which]).values
    if own.is_sparse:
        return seeds, Points((starts + (made - starts) * steps).tocsr(), own.n_numeric)
    made -= starts
    made *= steps
    made += starts
    for column in range(own.n_numeric, own.width):
        made[:, column] = _commonest(own.values[neighbours, column])[seeds]
    return seeds, Points(made, own.n_numeric)


def _commonest(votes: np.ndarray) -> np.ndarray:
    """In each row. Of equals, the first, which is the nearest neighbour's."""
    counts = np.array([(votes == each[:, None]).sum(axis=1) for each in votes.T])
    return votes[np.arange(len(votes)), counts.argmax(axis=0)]
