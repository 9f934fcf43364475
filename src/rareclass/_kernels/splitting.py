"""Grow a two-class decision tree to pure leaves, each node by its best split (CART)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Integers
from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.descent import Tree


class _Cells(NamedTuple):
    """Stored cells, by feature and then by value. Those of a node are a run, in that order."""

    feature: np.ndarray  # uint32
    row: np.ndarray  # uint32
    value: np.ndarray  # float32


def best_tree(matrix: Any, is_positive: np.ndarray) -> Tree:
    """`matrix` is float32, dense or sparse. Of equally good splits, the first is taken."""
    if sparse.issparse(matrix):
        stored = matrix.tocoo()
        order = np.lexsort((stored.data, stored.col))
        feature, row, value = stored.col[order], stored.row[order], stored.data[order]
    else:
        columns = np.ascontiguousarray(matrix.T)
        feature = np.arange(len(columns), dtype=np.uint32).repeat(len(matrix))
        row, value = columns.argsort().ravel(), np.sort(columns).ravel()
    cells = _Cells(feature.astype(np.uint32), row.astype(np.uint32), value)
    spare, most = _Cells(*map(np.empty_like, cells)), 2 * len(is_positive)
    tree = Tree.of_leaves(most, 2)
    tree.shares[0] = np.bincount(is_positive, minlength=2)
    runs, marks = np.empty((most, 2), np.int64), np.full(len(is_positive), -1)
    return tree.finished(_grow(cells, spare, is_positive, runs, marks, tree))


@compiled
def _grow(
    cells: _Cells,
    spare: _Cells,
    is_positive: np.ndarray,
    runs: Integers,
    marks: Integers,
    tree: Tree,
) -> int:
    """A node's shares are counts until its turn."""
    runs[0, 0], runs[0, 1], node, size = 0, len(cells.row), 0, 1
    while node < size:
        start, stop, positives = runs[node, 0], runs[node, 1], tree.shares[node, 1]
        count = tree.shares[node, 0] + positives
        tree.shares[node, 0], tree.shares[node, 1] = 1 - positives / count, positives / count
        split, best, first, chosen = tree.nodes[node], 0.0, start, (start, start)
        while first < stop and best < positives < count:  # a perfect split scores `positives`
            last, score, threshold, n_left, positives_left = _scan(
                cells, first, stop, is_positive, count, positives, best
            )
            if score > best:
                best, chosen = score, (first, last)
                split.feature, split.threshold = cells.feature[first], threshold
                tree.shares[size, 0], tree.shares[size, 1] = n_left - positives_left, positives_left
            first = last
        if best:
            split.left = size
            tree.shares[size + 1, 0] = count - positives - tree.shares[size, 0]
            tree.shares[size + 1, 1] = positives - tree.shares[size, 1]
            zeros_go_left = split.threshold >= 0
            for at in range(*chosen):
                if (cells.value[at] <= split.threshold) != zeros_go_left:
                    marks[cells.row[at]] = node
            middle = _partition(cells, spare, start, stop, marks, node, zeros_go_left)
            runs[size, 0], runs[size, 1] = start, middle
            runs[size + 1, 0], runs[size + 1, 1] = middle, stop
            size += 2
        node += 1
    return size


@inlined
def _scan(
    cells: _Cells,
    first: int,
    stop: int,
    is_positive: np.ndarray,
    count: float,
    positives: float,
    best: float,
) -> tuple[int, float, float, float, float]:
    """Where one feature's cells end; and the score, threshold and left side of a better split."""
    last, positive_zeros = first + int(count), positives
    if last > stop or cells.feature[last - 1] != cells.feature[first]:  # some cells are not stored
        last = first
        while last < stop and cells.feature[last] == cells.feature[first]:
            positive_zeros, last = positive_zeros - is_positive[cells.row[last]], last + 1
    at, n_zeros, n_left, left, previous = first, count - (last - first), 0.0, 0.0, np.inf
    split = (0.0, 0.0, 0.0)
    while at < last or n_zeros:
        if n_zeros and (at == last or cells.value[at] > 0):
            value, n_passed, passed, n_zeros = 0.0, n_zeros, positive_zeros, 0.0
        else:
            value, n_passed = np.float64(cells.value[np.uint64(at)]), 1.0
            passed, at = np.float64(is_positive[cells.row[np.uint64(at)]]), at + 1
        n_right, right = count - n_left, positives - left
        # The score, which rises as Gini impurity falls, times the sizes of both sides.
        scaled = left * left * n_right + right * right * n_left
        if value > previous and scaled > best * n_left * n_right:
            middle = np.float64(np.float32((previous + value) / 2))  # it may round up to `value`
            best = scaled / (n_left * n_right)
            split = (middle if middle < value else previous, n_left, left)
        n_left, left, previous = n_left + n_passed, left + passed, value
    return last, best, split[0], split[1], split[2]


@inlined
def _partition(
    cells: _Cells, spare: _Cells, start: int, stop: int, marks: Integers, node: int, usual: bool
) -> int:
    """Stable. Rows go left if that is `usual`, but for those marked with this node."""
    middle, n_right = start, 0
    for at in range(start, stop):
        source, left, right = np.uint64(at), np.uint64(middle), np.uint64(n_right)
        row = cells.row[left] = spare.row[right] = cells.row[source]
        cells.feature[left] = spare.feature[right] = cells.feature[source]
        cells.value[left] = spare.value[right] = cells.value[source]
        goes_left = (marks[row] == node) != usual
        middle, n_right = middle + goes_left, n_right + 1 - goes_left
    for at in range(n_right):
        source, right = np.uint64(at), np.uint64(middle + at)
        cells.row[right], cells.feature[right] = spare.row[source], spare.feature[source]
        cells.value[right] = spare.value[source]
    return middle
