"""The mutual class potential, on which both radial methods rest."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from rareclass._core.arrays import Floats
from rareclass._core.parameters import check_positive
from rareclass._core.threads import Workers, within_n_jobs
from rareclass._kernels.points import Points, stack
from rareclass._kernels.radial import gaussian
from rareclass._kernels.sums import Sources


@within_n_jobs
def mutual_class_potential(
    points: Any, majority: Any, minority: Any, gamma: float, *, n_jobs: int | None = None
) -> Floats:
    """How strongly each point belongs to the majority (above 0) or the minority (below 0).

    Each majority row adds ``exp(-(distance / gamma) ** 2)``, and each minority row subtracts it.
    Nothing is scaled. Terms under 1e-16 may be left out.

    Parameters
    ----------
    points : array-like or sparse matrix of shape (n_points, n_features)
    majority : array-like or sparse matrix of shape (n_majority, n_features)
    minority : array-like or sparse matrix of shape (n_minority, n_features)
    gamma : float
        The spread of each row's term, in the units of the features.
    n_jobs : int, optional
        Threads. By default, every core.

    Returns
    -------
    ndarray of shape (n_points,)

    Examples
    --------
    >>> mutual_class_potential([[0.0], [1.0], [2.0]], [[0.0]], [[2.0]], gamma=1.0).round(3)
    array([ 0.982,  0.   , -0.982])
    """
    check_positive(gamma, "gamma")
    given = {"points": points, "majority": majority, "minority": minority}
    matrices = [_matrix(values, name) for name, values in given.items()]
    widths = [matrix.shape[1] for matrix in matrices]
    if len(set(widths)) > 1:
        raise ValueError(f"points, majority and minority have {widths} features. They must agree.")
    if any(map(sparse.issparse, matrices)):
        matrices = [sparse.csr_array(matrix, copy=True) for matrix in matrices]
        for matrix in matrices:
            matrix.sum_duplicates()
    points, *classes = (Points(matrix, widths[0]) for matrix in matrices)
    signs = np.repeat([1.0, -1.0], [len(rows) for rows in classes])
    if not (len(signs) and len(points)):
        return np.zeros(len(points))
    with Workers(n_jobs) as workers:
        sources = Sources(stack(classes), gaussian(gamma), workers)
        return sources.sums_at(points, signs[sources.order])


def _matrix(values: Any, name: str) -> Any:
    return check_array(
        values, "csr", dtype=np.float64, order="C", ensure_min_samples=0, input_name=name
    )
