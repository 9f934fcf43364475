"""Which of the given rows each resampled row is, or derives from."""

from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_array

from rareclass._core.arrays import Integers


def origins(old: Any, old_y: np.ndarray, new: Any, new_y: np.ndarray) -> Integers:
    """For a sampler that does not say: each row derives from the nearest given row of its class."""
    old, new = (check_array(each, accept_sparse="csr") for each in (old, new))
    # Oversamplers put the given rows first, and duplicates among those must keep their places.
    is_first = len(new_y) >= len(old_y) and not (old != new[: len(old_y)]).sum()
    first = np.arange(len(old_y) if is_first else 0)
    return np.append(first, nearest_in_class(old, old_y, new[len(first) :], new_y[len(first) :]))


def nearest_in_class(old: Any, old_y: np.ndarray, new: Any, new_y: np.ndarray) -> Integers:
    nearest = np.empty(len(new_y), dtype=np.int64)
    for label in np.unique(new_y):
        rows, own = np.flatnonzero(old_y == label), np.flatnonzero(new_y == label)
        search = NearestNeighbors(n_neighbors=1).fit(old[rows])
        nearest[own] = rows[search.kneighbors(new[own], return_distance=False).ravel()]
    return nearest
