"""Where a random walk with jumps spends its time, on the complete graph of one class."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from rareclass._core.arrays import Floats
from rareclass._core.progress import progress
from rareclass._core.threads import spans
from rareclass._kernels.compiling import compiled
from rareclass._kernels.lanes import LANES, aligned_empty, dot, load, multiply_add, store
from rareclass._kernels.points import Points
from rareclass._kernels.radial import Radial
from rareclass._kernels.search import BoxTree
from rareclass._kernels.sums import STRIP_BYTES, Sources, steps_per_pair
from rareclass._kernels.tiles import block_distances, fours_up_to, padded

_TOLERANCE = 1e-8
_USUAL_PASSES = 12
_STORED_ROWS = 13_000  # half of their W takes 680 MB
_ROWS_A_COLUMN = 20  # half of W is then ten times the size of the rows themselves
_CACHED_ROWS, _WIDE = 2500, 24


def visit_shares(graph: Sources, alpha: float) -> Floats:
    """The z of z = (1 - alpha) P' z + alpha / m, where P is the edge weights W over their sums D.

    With z = D y this is (D - (1 - alpha) W) y = alpha / m, which is symmetric and well conditioned.
    """
    size = len(graph.points)
    if size == 1:
        return np.ones(1)
    with progress("Walking the graph", _USUAL_PASSES) as advance:
        times_weights = _stored(graph) if _is_worth_storing(graph.points) else graph.sums_among
        # The floor serves a row so remote that all its edges underflow.
        degrees = np.maximum(times_weights(np.ones(size)), 1e-280)

        def system(y: Floats) -> Floats:
            advance(1)
            return degrees * y - (1 - alpha) * times_weights(y)

        solution, _ = cg(
            LinearOperator((size, size), system, dtype=np.float64),
            np.full(size, alpha / size),
            rtol=_TOLERANCE,
            M=LinearOperator((size, size), lambda residual: residual / degrees, dtype=np.float64),
        )
    return degrees * solution


def _is_worth_storing(points: Points) -> bool:
    """On narrow rows, measuring the edges again at each pass is as quick as reading them."""
    most = max(_STORED_ROWS, _ROWS_A_COLUMN * points.width)
    most = most if points.width >= _WIDE else _CACHED_ROWS
    return len(points) <= most and not points.is_sparse


def _stored(graph: Sources) -> Callable[[Floats], Floats]:
    """Multiplication by W, held as the square blocks of its lower triangle, row after row."""
    assert isinstance(graph.index, BoxTree)
    tiles, size = graph.index.tiles, len(graph.points)
    ends = np.cumsum(np.arange(1, len(tiles) + 1))
    blocks = aligned_empty(ends[-1], LANES, LANES)
    strip = max(1, STRIP_BYTES // tiles[0].nbytes)

    def fill(span: tuple[int, int]) -> None:
        _fill_blocks(tiles, *span, strip, graph.points.n_numeric, graph.radial, blocks)

    def times(y: Floats) -> Floats:
        product = padded(np.zeros(size))
        _multiply(blocks, padded(y), product)
        return product[:size]

    tasks = spans(len(tiles), size * LANES * steps_per_pair(graph.points) / 2)
    graph.workers.run("Measuring edges", fill, tasks)
    blocks[ends[:, None] - 1, np.arange(LANES), np.arange(LANES)] = 0
    return times


@compiled
def _fill_blocks(
    tiles: Floats, first: int, last: int, strip: int, n_numeric: int, radial: Radial, blocks: Floats
) -> None:
    for start in range(first, last, strip):
        for source in range(start, len(tiles)):
            for tile in range(start, min(start + strip, last, source + 1)):
                block, fours = blocks[source * (source + 1) // 2 + tile], fours_up_to(LANES, LANES)
                block_distances(tiles, tile, tiles, source, fours, n_numeric, np.inf, block)
                for lane in range(LANES):
                    store(block, lane, radial.weigh(load(block, lane)))


@compiled
def _multiply(blocks: Floats, y: Floats, product: Floats) -> None:
    at = 0
    for source in range(len(y) // LANES):
        for tile in range(source + 1):
            partial = load(product, tile)
            for row in range(source * LANES, (source + 1) * LANES):
                weights, at = load(blocks, at), at + 1
                partial = multiply_add(weights, y[row], partial)
                if tile < source:
                    product[row] += dot(weights, load(y, tile))
            store(product, tile, partial)
