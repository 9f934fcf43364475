"""Send rows down fitted decision trees."""

from typing import Any, NamedTuple

import numpy as np

from rareclass._kernels.compiling import compiled
from rareclass._kernels.lanes import Floats
from rareclass._kernels.points import Points
from rareclass._kernels.rows import rows_of

_BATCH = 16


class Tree(NamedTuple):
    """Arrays with one entry a node. A leaf is its own child. Unsigned indices need no checks."""

    children: np.ndarray  # uint32, (2 * n_nodes,): left, then right
    feature: np.ndarray  # uint32
    threshold: Floats
    shares: Floats  # (n_nodes, n_classes)


def mean_shares(trees: list[Tree], points: Points) -> Floats:
    """For each row, the class shares of its leaves, averaged over the trees."""
    rows, sums = rows_of(points), np.zeros((len(points), trees[0].shares.shape[1]))
    nodes = np.empty(_BATCH, dtype=np.uint32)
    for tree in trees:
        _add_leaf_shares(tree, rows, nodes, sums)
    return sums / len(trees)


@compiled
def _add_leaf_shares(tree: Tree, rows: Any, nodes: np.ndarray, sums: Floats) -> None:
    """A batch descends level by level, so no step waits for the last and no branch is guessed."""
    for start in range(0, len(sums), _BATCH):
        size = min(_BATCH, len(sums) - start)
        for i in range(size):
            nodes[i] = 0
        moved = True
        while moved:
            moved = False
            for i in range(size):
                node = nodes[i]
                value = np.float32(
                    rows.cell(np.uint64(start + i), tree.feature[node])
                )  # as in training
                nodes[i] = tree.children[np.uint64(2 * node + (value > tree.threshold[node]))]
                moved |= nodes[i] != node
        for i in range(size):
            for code in range(sums.shape[1]):
                sums[start + i, code] += tree.shares[nodes[i], code]
