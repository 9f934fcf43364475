"""Send rows down fitted decision trees."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rareclass._kernels.compiling import compiled
from rareclass._kernels.lanes import Floats

_BATCH, _LEVELS = 256, 6
_DENSE_CELLS = 200_000  # they stay in cache


class Tree(NamedTuple):
    """Arrays with one entry a node. A leaf is its own child. Unsigned indices need no checks."""

    children: np.ndarray  # uint32, (2 * n_nodes,): left, then right
    feature: np.ndarray  # uint32
    threshold: Floats
    shares: Floats  # (n_nodes, n_classes)

    @classmethod
    def with_room(cls, n_nodes: int, n_classes: int) -> "Tree":
        children, feature = np.empty(2 * n_nodes, np.uint32), np.zeros(n_nodes, np.uint32)
        return cls(children, feature, np.zeros(n_nodes), np.empty((n_nodes, n_classes)))

    def first(self, n_nodes: int) -> "Tree":
        others = (each[:n_nodes].copy() for each in self[1:])
        return Tree(self.children[: 2 * n_nodes].copy(), *others)


def mean_shares(trees: list[Tree], matrix: Any) -> Floats:
    """For each row of a float32 matrix, the class shares of its leaves, averaged over the trees."""
    sums = np.zeros((matrix.shape[0], trees[0].shares.shape[1]))
    blocks: Iterable[tuple[int, np.ndarray]] = [(0, matrix)]
    if sparse.issparse(matrix):  # a few rows at a time are made dense, in the columns that count
        used = np.unique(np.concatenate([tree.feature for tree in trees]))
        trees = [
            tree._replace(feature=used.searchsorted(tree.feature).astype(np.uint32))
            for tree in trees
        ]
        matrix, size = matrix[:, used], max(_BATCH // 8, _DENSE_CELLS // len(used))
        blocks = ((at, matrix[at : at + size].toarray()) for at in range(0, len(sums), size))
    scratch = np.empty((3, _BATCH), dtype=np.uint32)
    for start, block in blocks:
        block = np.ascontiguousarray(block)
        for tree in trees:
            _add_leaf_shares(tree, block, scratch, sums[start : start + len(block)])
    return sums / len(trees)


@compiled
def _add_leaf_shares(tree: Tree, rows: np.ndarray, scratch: np.ndarray, sums: Floats) -> None:
    """A batch descends level by level, so no step waits for the last and no branch is guessed."""
    nodes, moving, leaves = scratch[0], scratch[1], scratch[2]
    for start in range(0, len(sums), _BATCH):
        batch = rows[start : start + _BATCH]
        n_moving = len(batch)
        for i in range(n_moving):
            nodes[i], moving[i] = 0, i
        while n_moving:
            for _ in range(_LEVELS):
                for i in range(n_moving):
                    node = nodes[i]
                    goes_right = batch[moving[i], tree.feature[node]] > tree.threshold[node]
                    nodes[i] = tree.children[np.uint64(2 * node + goes_right)]
            n_left = 0
            for i in range(n_moving):  # rows that have reached a leaf drop out
                node, row = nodes[i], moving[i]
                nodes[np.uint64(n_left)], moving[np.uint64(n_left)], leaves[row] = node, row, node
                n_left += tree.children[np.uint64(2 * node)] != node
            n_moving = n_left
        for i in range(len(batch)):
            for code in range(sums.shape[1]):
                sums[start + i, code] += tree.shares[leaves[i], code]
