"""Find the rows that have any other within reach. Where few do, only those need a sum."""

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import Workers, spans
from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.lanes import LANES, at_most, first_lane
from rareclass._kernels.search import BoxTree, Scratch, append_children, scratch_for


def rows_within(
    tree: BoxTree, rows: Floats, are_own: bool, cutoff: float, steps: float, workers: Workers
) -> Integers:
    """The tree's rows within `cutoff` of any of `rows`, with some spare lanes perhaps.

    If those `are_own` rows, in the tree's order, each looks only at the later ones, which halves
    the search. `steps` is the cost of one row's.
    """
    is_near = np.zeros(tree.n_tiles * LANES, bool)  # Threads only ever write true.

    def run(span: tuple[int, int]) -> None:
        _mark(tree, rows, *span, are_own, cutoff, scratch_for(tree), is_near)

    workers.run("Looking for neighbours", run, spans(len(rows), steps))
    return np.flatnonzero(is_near)


@compiled
def _mark(
    tree: BoxTree,
    rows: Floats,
    start: int,
    stop: int,
    are_own: bool,
    cutoff: float,
    scratch: Scratch,
    is_near: np.ndarray,
) -> None:
    nodes = scratch.nodes
    for row in range(start, stop):
        own = tree.first_tile + row // LANES if are_own else 0
        nodes[0], position, count = 0, 0, 1
        while position < count:
            node, position = nodes[position], position + 1
            if node < tree.first_tile:
                near = tree.near_children(node, rows, row, cutoff) & _from_own_branch(node, own)
                count = append_children(nodes, count, node, near)
                continue
            tile = node - tree.first_tile
            near = at_most(tree.distances(rows, row, tile, cutoff, scratch), cutoff)
            near &= -2 << row % LANES if node == own else -1
            if near and are_own:
                is_near[row] = True
            while near:
                is_near[tile * LANES + first_lane(near)], near = True, near & (near - 1)


@inlined
def _from_own_branch(parent: int, own: int) -> int:
    """A bit for each child, but for those before the one that leads to the node `own`."""
    while own > parent:
        own, lane = divmod(own - 1, LANES)
        if own == parent:
            return -1 << lane
    return -1
