"""Send rows down fitted decision trees."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Floats
from rareclass._kernels.compiling import compiled, inlined

_LEAST_ROWS = 32
_CACHED_CELLS = 200_000


# One record a node, so that a step costs one cache line. Unsigned indices need no checks.
_NODE = np.dtype([("feature", "u4"), ("threshold", "f4"), ("left", "u4"), ("outcome", "u4")])


class Tree(NamedTuple):
    """Rows above a node's threshold go to `left + 1`. At a leaf, every row stays."""

    nodes: np.ndarray
    shares: Floats  # of the classes, by a leaf's outcome. While it grows, by node

    @classmethod
    def of_leaves(cls, n_nodes: int, n_classes: int) -> Tree:
        nodes = np.zeros(n_nodes, _NODE)
        nodes["threshold"], nodes["left"] = np.inf, np.arange(n_nodes)
        return cls(nodes, np.empty((n_nodes, n_classes)))

    @property
    def split_features(self) -> np.ndarray:
        return self.nodes["feature"][self.nodes["left"] != np.arange(len(self.nodes))]

    def finished(self, n_nodes: int, shrinkage: float = 0.0) -> Tree:
        """Its first nodes. Pure leaves of one class share an outcome.

        While it grows, a node's `outcome` is its number of rows. A split of `shrinkage` rows then
        counts half (hierarchical shrinkage; Agarwal and others, 2022).
        """
        nodes, n_classes = self.nodes[:n_nodes].copy(), self.shares.shape[1]
        if shrinkage:
            _shrink(nodes, self.shares[:n_nodes].copy(), shrinkage, self.shares)
        _number_outcomes(nodes, self.shares)
        is_leaf = nodes["left"] == np.arange(n_nodes)
        mixed = self.shares[np.flatnonzero(is_leaf & (nodes["outcome"] >= n_classes))]
        return Tree(nodes, np.concatenate([np.eye(n_classes), mixed]))


@compiled
def _shrink(nodes: np.ndarray, plain: Floats, shrinkage: float, shares: Floats) -> None:
    for place in range(len(nodes)):
        left, trust = nodes[place].left, nodes[place].outcome / (nodes[place].outcome + shrinkage)
        for child in range(left, left + 2 * (left != place)):
            for code in range(shares.shape[1]):
                step = plain[child, code] - plain[place, code]
                shares[child, code] = shares[place, code] + trust * step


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
        matrix = matrix[:, used].tocsr()
    size = max(_LEAST_ROWS, _CACHED_CELLS // matrix.shape[1])
    for start in range(0, len(sums), size):
        block = matrix[start : start + size]
        block = block.toarray() if sparse.issparse(block) else np.ascontiguousarray(block)
        for tree in trees:
            _add_leaf_shares(tree, block, sums[start : start + len(block)])
    return sums / len(trees)


@compiled
def _add_leaf_shares(tree: Tree, rows: np.ndarray, sums: Floats) -> None:
    """Eight rows descend side by side, so that no step waits for the last."""
    nodes, last = tree.nodes, len(sums) - 1
    for start in range(0, len(sums), 8):
        p, q = rows[start], rows[min(start + 1, last)]
        r, s = rows[min(start + 2, last)], rows[min(start + 3, last)]
        t, u = rows[min(start + 4, last)], rows[min(start + 5, last)]
        v, w = rows[min(start + 6, last)], rows[min(start + 7, last)]
        a = b = c = d = e = f = g = h = np.uint64(0)
        while True:
            before = a + b + c + d + e + f + g + h
            a, b, c, d = (
                _child(nodes, a, p),
                _child(nodes, b, q),
                _child(nodes, c, r),
                _child(nodes, d, s),
            )
            e, f, g, h = (
                _child(nodes, e, t),
                _child(nodes, f, u),
                _child(nodes, g, v),
                _child(nodes, h, w),
            )
            if a + b + c + d + e + f + g + h == before:  # all have reached a leaf
                break
        for i, place in enumerate((a, b, c, d, e, f, g, h)):
            for code in range(sums.shape[1] * (start + i <= last)):
                sums[start + i, code] += tree.shares[nodes[place].outcome, code]


@inlined
def _child(nodes: np.ndarray, place: np.uint64, row: np.ndarray) -> np.uint64:
    node = nodes[place]
    return np.uint64(node.left) + np.uint64(row[node.feature] > node.threshold)
