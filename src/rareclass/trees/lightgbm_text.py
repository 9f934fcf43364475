"""Read the trees in LightGBM's text format.

LightGBM's own reader trusts its input, and a damaged file can crash the process.
"""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.checks import require
from rareclass._kernels.scoring import N_BINS
from rareclass.trees.binned import Trees
from rareclass.trees.bins import Bins

_CATEGORICAL, _DEFAULT_LEFT, _MISSING_IS_NAN = 1, 2, 8  # bits of a split's `decision_type`


@dataclass(frozen=True, eq=False)
class ValueTrees:
    """A model that was fitted on plain values. Its own thresholds are the edges of the bins."""

    columns: Integers  # those that it splits on
    bins: Bins
    trees: Trees

    @classmethod
    def read(cls, text: str) -> ValueTrees:
        features = _field(text, "split_feature", None)
        thresholds = _field(text, "threshold", len(features), np.float64)
        has_gaps = _field(text, "decision_type", len(features)) & _MISSING_IS_NAN > 0
        columns = np.union1d(features, [0])  # A tree without splits still reads its first column.
        edges, gap_bins = np.full((len(columns), N_BINS), np.inf), np.zeros(len(columns), np.uint8)
        last_bins = np.zeros(len(features))
        for place, column in enumerate(columns):
            is_own = features == column
            cuts, ranks = np.unique(thresholds[is_own], return_inverse=True)
            edges[place, : len(cuts)], last_bins[is_own] = cuts, ranks + 1
            if not has_gaps[is_own].any():  # LightGBM then takes a gap for 0.
                gap_bins[place] = 1 + cuts.searchsorted(0)
        trees = _trees(text, columns.searchsorted(features), last_bins)
        return cls(columns, Bins(edges, gap_bins), trees)

    def total(self, matrix: Floats) -> Floats:
        """The raw score of each row of a matrix of shape (n_rows, n_columns)."""
        return self.trees.total(self.bins.of(matrix.T[self.columns]))


def read_trees(text: str) -> Trees:
    """Those of a model that was fitted on bins."""
    features = _field(text, "split_feature", None)
    return _trees(text, features, _field(text, "threshold", len(features), np.float64))


def _field(text: str, name: str, length: int | None, dtype: type = np.int64) -> np.ndarray:
    words = " ".join(re.findall(f"\n{name}=(.*)", text)).split()
    require(length in (None, len(words)), f"the trees' {name} fields")
    return np.array(words, dtype=dtype)


def _trees(text: str, features: Integers, thresholds: Floats) -> Trees:
    """The children of a tree's split s become its nodes 2s + 1 and 2s + 2."""
    field = partial(_field, text)
    n_leaves = field("num_leaves", None)
    is_plausible = len(n_leaves) and n_leaves.min() > 0 and n_leaves.max() < len(text)
    require(is_plausible, "the numbers of leaves")
    n_splits, total = n_leaves - 1, int(n_leaves.sum()) - len(n_leaves)
    leaf_values = field("leaf_value", total + len(n_leaves), np.float64)
    require(len(features) == total, "the trees' split_feature fields")
    kinds = field("decision_type", total)
    require(not (kinds & _CATEGORICAL).any(), "the kinds of split")

    # What each node is, in LightGBM's terms: split s as s, and leaf l as ~l.
    first_splits = np.cumsum(n_splits) - n_splits
    children = np.column_stack([field("left_child", total), field("right_child", total)]).ravel()
    items = np.insert(children, 2 * first_splits, np.where(n_splits > 0, 0, ~0))
    starts = np.append(0, np.cumsum(2 * n_splits + 1))
    tree = np.arange(len(n_leaves)).repeat(2 * n_splits + 1)
    require(((-n_leaves[tree] <= items) & (items < n_splits[tree])).all(), "the children")
    is_split = items >= 0
    splits = (first_splits[tree] + items)[is_split]

    def by_node(of_splits: np.ndarray) -> np.ndarray:
        spread = np.zeros(len(items), of_splits.dtype)
        spread[is_split] = of_splits[splits]
        return spread

    values = by_node(field("internal_value", total, np.float64))
    values[~is_split] = leaf_values[(first_splits[tree] + tree + ~items)[~is_split]]
    return Trees(
        starts,
        by_node(features),
        by_node(np.nan_to_num(thresholds).clip(0, N_BINS - 1).astype(np.uint8)),
        by_node((kinds & (_MISSING_IS_NAN | _DEFAULT_LEFT) == _MISSING_IS_NAN).astype(np.uint8)),
        np.where(is_split, 2 * items + 1, np.arange(len(items)) - starts[tree]),
        values,
    )
