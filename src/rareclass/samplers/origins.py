"""Which of the given rows each resampled row is, or derives from."""

from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_array

from rareclass._core.arrays import Floats, Integers
from rareclass.samplers.base import TableSampler


def resample_weighted(
    sampler: Any, X: Any, y: np.ndarray, weights: Floats | None
) -> tuple[Any, np.ndarray, Floats | None]:
    """Weights follow their rows, and a new row takes its seed's."""
    new_X, new_y = _fit_resample(sampler, X, y)
    return new_X, new_y, None if weights is None else weights[_origins(sampler, X, y, new_X, new_y)]


def _fit_resample(sampler: Any, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
    """imbalanced-learn's samplers fail on any frame but a pandas one."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    is_other_frame = isinstance(frame, nw.DataFrame) and not frame.implementation.is_pandas()
    if not is_other_frame or isinstance(sampler, TableSampler):
        return sampler.fit_resample(X, y)
    rows, labels = sampler.fit_resample(frame.to_pandas(), y)
    arrow = pa.Table.from_pandas(rows, preserve_index=False)
    return nw.from_arrow(arrow, backend=frame.implementation).to_native(), labels


def _origins(sampler: Any, X: Any, y: np.ndarray, new_X: Any, new_y: np.ndarray) -> Integers:
    """For any sampler that has just turned `X` and `y` into `new_X` and `new_y`.

    Where the sampler does not say, a row derives from the nearest given row of its class.
    """
    everyone = np.arange(len(y))
    if hasattr(sampler, "sample_indices_") or hasattr(sampler, "seed_indices_"):
        kept = getattr(sampler, "sample_indices_", everyone)
        return np.append(kept, getattr(sampler, "seed_indices_", kept[:0]))
    old, new = (check_array(each, accept_sparse="csr") for each in (X, new_X))
    # Oversamplers put the given rows first, and duplicates among those must keep their places.
    is_first = len(new_y) >= len(y) and not (old != new[: len(y)]).sum()
    n_first = len(y) if is_first else 0
    return np.append(everyone[:n_first], nearest_in_class(old, y, new[n_first:], new_y[n_first:]))


def nearest_in_class(old: Any, old_y: np.ndarray, new: Any, new_y: np.ndarray) -> Integers:
    nearest = np.empty(len(new_y), dtype=np.int64)
    for label in np.unique(new_y):
        rows, own = np.flatnonzero(old_y == label), np.flatnonzero(new_y == label)
        search = NearestNeighbors(n_neighbors=1).fit(old[rows])
        nearest[own] = rows[search.kneighbors(new[own], return_distance=False).ravel()]
    return nearest
