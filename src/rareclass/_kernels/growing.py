"""Grow an extremely randomised tree (Geurts, Ernst and Wehenkel, 2006) to pure leaves."""

from typing import NamedTuple

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.descent import Tree
from rareclass._kernels.draws import below, next_state, uniform


class _Scratch(NamedTuple):
    rows: np.ndarray  # (2, n_rows): each node's rows in a run, sorted by class; and spare room
    values: np.ndarray  # (2, n_rows): a node's values of the best feature, and of the one on trial
    features: Integers  # a permutation; those that are constant in the present node come first
    pending: Integers  # (n_rows, 4): node, start, stop and number of constant features
    left: Floats  # (2, n_classes): rows to the left of the best split, and of the one on trial


def grown_tree(
    columns: np.ndarray, codes: Integers, n_classes: int, key: np.uint64, n_tries: int | None = None
) -> tuple[Tree, int]:
    """A tree that is yet to be `finished`, and its number of nodes.

    `columns` is float32, of shape (n_features, n_rows). Rows are in order of their `codes`. By
    default, each node tries as many splits as the root of the number of features.
    """
    width, n_rows = columns.shape
    tree = Tree.of_leaves(2 * n_rows, n_classes)
    tree.shares[0] = np.bincount(codes, minlength=n_classes)
    scratch = _Scratch(
        np.tile(np.arange(n_rows, dtype=np.uint32), (2, 1)),
        np.empty((2, n_rows), np.float32),
        np.arange(width),
        np.empty((n_rows + 1, 4), np.int64),
        np.empty((2, n_classes)),
    )
    return tree, _grow(columns, n_tries or max(1, int(np.sqrt(width))), key, scratch, tree)


@compiled
def _grow(
    columns: np.ndarray, n_tries: int, state: np.uint64, scratch: _Scratch, tree: Tree
) -> int:
    """Each node takes the best of `n_tries` random splits. Its shares are counts until then."""
    rows, values, features, pending, left = scratch
    width, n_classes = len(features), tree.shares.shape[1]
    n_pending, size = _push(pending, 0, 0, 0, columns.shape[1], 0), 1
    while n_pending:
        n_pending -= 1
        node, start, stop = pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2]
        n_constant, n_tried, best, kept = pending[n_pending, 3], 0, -1.0, 0
        is_mixed = True
        for code in range(n_classes):
            is_mixed &= tree.shares[node, code] < stop - start
        while is_mixed and n_tried < n_tries and n_constant + n_tried < width:
            state = next_state(state)
            first = n_constant + n_tried
            _swap(features, first, first + below(state, width - first))
            feature, trial = features[first], 1 - kept
            low, high = _gather(columns, feature, rows, start, stop, values, trial)
            if low == high:
                _swap(features, first, n_constant)
                n_constant += 1
                continue
            state, n_tried = next_state(state), n_tried + 1
            threshold = np.float32(low + uniform(state) * (np.float64(high) - low))
            threshold = threshold if threshold < high else low
            purity = _purity(values, trial, threshold, tree.shares, node, left)
            if purity > best:
                best, kept = purity, trial
                tree.nodes[node].feature, tree.nodes[node].threshold = feature, threshold

        if n_tried:
            middle = _partition(rows, start, stop, values, kept, tree.nodes[node].threshold)
            tree.nodes[node].left = size
            for code in range(n_classes):
                tree.shares[size, code] = left[kept, code]
                tree.shares[size + 1, code] = tree.shares[node, code] - left[kept, code]
            n_pending = _push(pending, n_pending, size, start, middle, n_constant)
            n_pending = _push(pending, n_pending, size + 1, middle, stop, n_constant)
            size += 2
        for code in range(n_classes):
            tree.shares[node, code] /= stop - start
        tree.nodes[node].outcome = stop - start
    return size


@inlined
def _push(pending: Integers, at: int, node: int, start: int, stop: int, n_constant: int) -> int:
    pending[at, 0], pending[at, 1], pending[at, 2], pending[at, 3] = node, start, stop, n_constant
    return at + 1


@inlined
def _swap(features: Integers, one: int, other: int) -> None:
    features[one], features[other] = features[other], features[one]


@inlined
def _gather(
    columns: np.ndarray,
    feature: int,
    rows: np.ndarray,
    start: int,
    stop: int,
    values: np.ndarray,
    trial: int,
) -> tuple[np.float32, np.float32]:
    low = high = columns[feature, rows[0, start]]
    for i in range(stop - start):
        value = values[trial, np.uint64(i)] = columns[feature, rows[0, np.uint64(start + i)]]
        low, high = value if value < low else low, value if value > high else high
    return low, high


@inlined
def _purity(
    values: np.ndarray, trial: int, threshold: np.float32, counts: Floats, node: int, left: Floats
) -> float:
    """It rises as Gini impurity falls. Each class is a run, so counting it is one vector loop."""
    start, n_left, left_squares, right_squares = 0, 0, 0.0, 0.0
    for code in range(counts.shape[1]):
        count, below_threshold = int(counts[node, code]), 0
        for i in range(count):
            below_threshold += values[trial, np.uint64(start + i)] <= threshold
        left[trial, code] = below_threshold
        left_squares += below_threshold * below_threshold
        right_squares += (count - below_threshold) * (count - below_threshold)
        start, n_left = start + count, n_left + below_threshold
    return left_squares / n_left + right_squares / (start - n_left)


@inlined
def _partition(
    rows: np.ndarray, start: int, stop: int, values: np.ndarray, kept: int, threshold: float
) -> int:
    """Stable, and without a branch: each row is written to both sides, and one side moves on."""
    middle, n_right = start, 0
    for i in range(stop - start):
        row, goes_left = rows[0, np.uint64(start + i)], values[kept, np.uint64(i)] <= threshold
        rows[0, np.uint64(middle)] = rows[1, np.uint64(n_right)] = row
        middle, n_right = middle + goes_left, n_right + 1 - goes_left
    for i in range(n_right):
        rows[0, np.uint64(middle + i)] = rows[1, np.uint64(i)]
    return middle
