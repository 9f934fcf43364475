"""Send rows down fitted decision trees."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Floats
from rareclass._kernels.compiling import compiled

_BATCH, _LEVELS = 256, 6
_CACHED_CELLS = 200_000


# One record a node, so that a step costs one cache line. Unsigned indices need no checks.
_NODE = np.dtype([("feature", "u4"), ("threshold", "f4"), ("left", "u4"), ("outcome", "u4")])


class Tree(NamedTuple):
    """Rows above a node's threshold go to `left + 1`. At a leaf, every row stays."""

    nodes: np.ndarray
    shares: Floats  # of the classes, by a leaf's outcome. While it grows, by node

    @classmethod
    def of_leaves(cls, n_nodes: int, n_classes: int) -> "Tree":
        nodes = np.zeros(n_nodes, _NODE)
        nodes["threshold"], nodes["left"] = np.inf, np.arange(n_nodes)
        return cls(nodes, np.empty((n_nodes, n_classes)))

    def finished(self, n_nodes: int) -> "Tree":
        """Its first nodes. Nearly all leaves are pure, and those of one class share an outcome."""
        nodes, n_classes = self.nodes[:n_nodes].copy(), self.shares.shape[1]
        _number_outcomes(nodes, self.shares)
        mixed = self.shares[np.flatnonzero(nodes["outcome"] >= n_classes)]
        return Tree(nodes, np.concatenate([np.eye(n_classes), mixed]))


@compiled
def _number_outcomes(nodes: np.ndarray, shares: Floats) -> None:
    n_outcomes = shares.shape[1]
    for place in range(len(nodes)):
        if nodes[place].left == place:
            outcome = n_outcomes
            for code in range(shares.shape[1]):
                outcome = code if shares[place, code] == 1 else outcome
            nodes[place].outcome = outcome
            n_outcomes += outcome == n_outcomes


def mean_shares(trees: list[Tree], matrix: Any) -> Floats:
    """For each row of a float32 matrix, the class shares of its leaves, averaged over the trees."""
    sums = np.zeros((matrix.shape[0], trees[0].shares.shape[1]))
    if sparse.issparse(matrix):  # a few rows at a time are made dense, in the columns that count
        used = np.unique(np.concatenate([tree.nodes["feature"] for tree in trees]))
        trees = [tree._replace(nodes=tree.nodes.copy()) for tree in trees]
        for tree in trees:
            tree.nodes["feature"] = used.searchsorted(tree.nodes["feature"])
        matrix = matrix[:, used]
    scratch = np.empty((3, _BATCH), dtype=np.uint32)
    size = max(_BATCH // 8, _CACHED_CELLS // matrix.shape[1])
    for start in range(0, len(sums), size):
        block = matrix[start : start + size]
        block = block.toarray() if sparse.issparse(block) else np.ascontiguousarray(block)
        for tree in trees:
            _add_leaf_shares(tree, block, scratch, sums[start : start + len(block)])
    return sums / len(trees)


@compiled
def _add_leaf_shares(tree: Tree, rows: np.ndarray, scratch: np.ndarray, sums: Floats) -> None:
    """A batch descends level by level, so no step waits for the last and no branch is guessed."""
    places, moving, outcomes = scratch[0], scratch[1], scratch[2]
    for start in range(0, len(sums), _BATCH):
        batch = rows[start : start + _BATCH]
        n_moving = len(batch)
        for i in range(n_moving):
            places[i], moving[i] = 0, i
        while n_moving:
            for _ in range(_LEVELS):
                for i in range(n_moving):
                    node = tree.nodes[places[i]]
                    places[i] = node.left + (batch[moving[i], node.feature] > node.threshold)
            n_left = 0
            for i in range(n_moving):  # rows that have reached a leaf drop out
                place, row, at = places[i], moving[i], np.uint64(n_left)
                places[at], moving[at], outcomes[row] = place, row, tree.nodes[place].outcome
                n_left += tree.nodes[place].left != place
            n_moving = n_left
        for i in range(len(batch)):
            for code in range(sums.shape[1]):
                sums[start + i, code] += tree.shares[outcomes[i], code]
