"""Extra trees on sparse rows. A split moves only the rows that have a value in its column."""

from typing import Any, NamedTuple

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.descent import Tree
from rareclass._kernels.draws import below, next_state, uniform
from rareclass._kernels.rows import Compressed, compressed

_LOOKUP_STEPS = 8  # to find one cell in its row, against one to pass an entry of its column


class SparseRows(NamedTuple):
    """A float32 matrix both ways, in just the columns that hold something."""

    by_row: Compressed
    by_column: Compressed
    used: Integers
    codes: Integers

    @classmethod
    def of(cls, matrix: Any, codes: Integers) -> SparseRows:
        used = np.flatnonzero(np.bincount(np.append(matrix.indices, 0)))
        narrow = matrix[:, used].sorted_indices()
        return cls(compressed(narrow), compressed(narrow.tocsc()), used, codes)


class _Scratch(NamedTuple):
    rows: Integers  # each node's rows in a run
    places: Integers  # by row: its place among those
    features: Integers  # (2, width): all features, and those that a small node's rows have
    seen: Integers  # by feature: the last node that listed it
    held: Integers  # (2, n_rows): the rows with a value in the best feature, and the one on trial
    values: np.ndarray  # (2, n_rows): those values
    moved: Floats  # (2, n_classes): rows that leave the side of zero
    spans: Integers  # (n_nodes, 2): where each node's run starts and stops


def grown_sparse_tree(
    data: SparseRows, n_classes: int, key: np.uint64, n_tries: int
) -> tuple[Tree, int]:
    """As `grown_tree`."""
    n_rows, width = len(data.codes), len(data.used)
    tree = Tree.of_leaves(2 * n_rows, n_classes)
    tree.shares[0] = np.bincount(data.codes, minlength=n_classes)
    scratch = _Scratch(
        np.arange(n_rows),
        np.arange(n_rows),
        np.tile(np.arange(width), (2, 1)),
        np.full(width, -1),
        np.empty((2, n_rows + 1), np.int64),
        np.empty((2, n_rows + 1), np.float32),
        np.empty((2, n_classes)),
        np.tile([0, n_rows], (2 * n_rows, 1)),
    )
    return tree, _grow(data, n_tries, key, scratch, tree)


@compiled
def _grow(data: SparseRows, n_tries: int, state: np.uint64, scratch: _Scratch, tree: Tree) -> int:
    """Each node takes the best of `n_tries` random splits. Its shares are counts until then."""
    node, size = 0, 1
    while node < size:
        start, stop, counts = scratch.spans[node, 0], scratch.spans[node, 1], tree.shares[node]
        is_mixed = True
        for count in counts:
            is_mixed &= count < stop - start
        kind, n_features = _candidates(data, scratch, node) if is_mixed else (0, 0)
        features = scratch.features[kind, :n_features]
        n_tried, best, kept, n_kept = 0, -1.0, 0, 0
        for first in range(len(features)):
            state = next_state(state)
            other = first + below(state, len(features) - first)
            features[first], features[other] = features[other], features[first]
            n_held = _gather(data, scratch, features[first], start, stop, 1 - kept)
            low = high = scratch.values[1 - kept, 0] if n_held == stop - start else np.float32(0)
            for value in scratch.values[1 - kept, :n_held]:
                low, high = min(low, value), max(high, value)
            if low == high:
                continue
            state, n_tried = next_state(state), n_tried + 1
            threshold = np.float32(low + uniform(state) * (np.float64(high) - low))
            threshold = threshold if threshold < high else low
            purity = _purity(data.codes, scratch, 1 - kept, n_held, threshold, counts)
            if purity > best:
                best, kept, n_kept = purity, 1 - kept, n_held
                tree.nodes[node].feature = data.used[features[first]]
                tree.nodes[node].threshold = threshold
            if n_tried == n_tries:
                break
        if n_tried:
            threshold = tree.nodes[node].threshold
            middle = _move_out(scratch, kept, n_kept, threshold, stop)
            stay, leave = size + (threshold < 0), size + (threshold >= 0)
            scratch.spans[stay, 0], scratch.spans[stay, 1] = start, middle
            scratch.spans[leave, 0], scratch.spans[leave, 1] = middle, stop
            for code, moved in enumerate(scratch.moved[kept]):
                tree.shares[stay, code], tree.shares[leave, code] = counts[code] - moved, moved
            tree.nodes[node].left, size = size, size + 2
        for code in range(len(counts)):
            counts[code] /= stop - start
        tree.nodes[node].outcome, node = stop - start, node + 1
    return size


@inlined
def _candidates(data: SparseRows, scratch: _Scratch, node: int) -> tuple[int, int]:
    """Which list of features to draw from, and its length. In a small node, most are zero."""
    start, stop, by_row = scratch.spans[node, 0], scratch.spans[node, 1], data.by_row
    if (stop - start) * len(by_row.data) > len(data.used) * len(data.codes):
        return 0, len(data.used)
    count = 0
    for row in scratch.rows[start:stop]:
        for feature in by_row.indices[by_row.starts[row] : by_row.starts[row + 1]]:
            if scratch.seen[feature] != node:
                scratch.features[1, count], scratch.seen[feature] = feature, node
                count += 1
    return 1, count


@inlined
def _gather(
    data: SparseRows, scratch: _Scratch, feature: int, start: int, stop: int, trial: int
) -> int:
    """List the node's rows that have a value in this feature, and return their number."""
    column, held, values, count = data.by_column, scratch.held[trial], scratch.values[trial], 0
    by_row, first, last = data.by_row, column.starts[feature], column.starts[feature + 1]
    if (stop - start) * _LOOKUP_STEPS < last - first:
        for row in scratch.rows[start:stop]:
            held[count], values[count] = row, by_row.cell(row, feature)
            count += values[count] != 0
        return count
    for entry in range(first, last):
        row = column.indices[entry]
        held[count], values[count] = row, column.data[entry]
        count += (start <= scratch.places[row]) & (scratch.places[row] < stop)
    return count


@inlined
def _leaves_zero(value: np.float32, threshold: np.float32) -> bool:
    return (value > threshold) != (threshold < 0)


@inlined
def _purity(
    codes: Integers,
    scratch: _Scratch,
    trial: int,
    n_held: int,
    threshold: np.float32,
    counts: Floats,
) -> float:
    """It rises as Gini impurity falls."""
    moved = scratch.moved[trial]
    for code in range(len(moved)):
        moved[code] = 0
    for at in range(n_held):
        moved[codes[scratch.held[trial, at]]] += _leaves_zero(scratch.values[trial, at], threshold)
    n_moved = n_staying = moved_squares = staying_squares = 0.0
    for code, count in enumerate(moved):
        n_moved, moved_squares = n_moved + count, moved_squares + count * count
        n_staying += counts[code] - count
        staying_squares += (counts[code] - count) ** 2
    return moved_squares / n_moved + staying_squares / n_staying


@inlined
def _move_out(scratch: _Scratch, kept: int, n_held: int, threshold: np.float32, stop: int) -> int:
    """Swap the rows that leave the side of zero to their run's end. Return where they start."""
    rows, places = scratch.rows, scratch.places
    for at in range(n_held):
        if _leaves_zero(scratch.values[kept, at], threshold):
            stop -= 1
            row, other = scratch.held[kept, at], rows[stop]
            rows[places[row]], places[other] = other, places[row]
            rows[stop], places[row] = row, stop
    return stop


def mean_shares_by_column(trees: list[Tree], columns: Any) -> Floats:
    """`mean_shares` for a CSC matrix, which reads only its entries in the splits' columns."""
    sums = np.zeros((columns.shape[0], trees[0].shares.shape[1]))
    by_column, ends = compressed(columns), np.empty(len(sums), np.uint32)
    for tree in trees:
        _add_by_column(tree, by_column, np.empty(len(tree.nodes), np.uint32), ends, sums)
    return sums / len(trees)


@compiled
def _add_by_column(
    tree: Tree, columns: Compressed, zero_ends: np.ndarray, ends: np.ndarray, sums: Floats
) -> None:
    """Each row is bound for the leaf that zeros would lead to, until one of its values turns it.

    Parents come before their children, so a row that is bound for a node's leaf passes that node.
    """
    for at in range(len(tree.nodes) - 1, -1, -1):
        node = tree.nodes[at]
        zero_ends[at] = at if node.left == at else zero_ends[node.left + (node.threshold < 0)]
    for row in range(len(ends)):
        ends[row] = zero_ends[0]
    for at in range(len(tree.nodes)):
        node = tree.nodes[at]
        if node.left != at:
            here, turned = zero_ends[at], zero_ends[node.left + (node.threshold >= 0)]
            for entry in range(columns.starts[node.feature], columns.starts[node.feature + 1]):
                holder = np.uint64(columns.indices[entry])
                if ends[holder] == here and _leaves_zero(columns.data[entry], node.threshold):
                    ends[holder] = turned
    for row in range(len(ends)):
        for code in range(sums.shape[1]):
            sums[row, code] += tree.shares[tree.nodes[ends[row]].outcome, code]
