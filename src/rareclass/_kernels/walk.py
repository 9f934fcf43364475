"""Where a random walk with jumps spends its time, on the complete graph of one class."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from rareclass._kernels.lanes import Floats
from rareclass._kernels.sums import Sources
from rareclass._progress import progress

_TOLERANCE = 1e-8
_USUAL_PASSES = 12


def visit_shares(graph: Sources, alpha: float) -> Floats:
    """The z of z = (1 - alpha) P' z + alpha / m, where P is the edge weights W over their sums D.

    With z = D y this is (D - (1 - alpha) W) y = alpha / m, which is symmetric and well conditioned.
    Each pass of conjugate gradients measures the edges anew, so W is never stored.
    """
    size = len(graph.points)
    if size == 1:
        return np.ones(1)
    with progress("Walking the graph", _USUAL_PASSES) as advance:
        # The floor serves a row so remote that all its edges underflow.
        degrees = np.maximum(graph.sums_among(np.ones(size)), 1e-280)

        def system(y: Floats) -> Floats:
            advance(1)
            return degrees * y - (1 - alpha) * graph.sums_among(y)

        solution, _ = cg(
            LinearOperator((size, size), system, dtype=np.float64),
            np.full(size, alpha / size),
            rtol=_TOLERANCE,
            M=LinearOperator((size, size), lambda residual: residual / degrees, dtype=np.float64),
        )
    return degrees * solution
