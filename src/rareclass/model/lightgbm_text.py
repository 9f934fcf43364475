"""Read the trees in LightGBM's text format, for a model that was fitted on bins.

LightGBM's own reader trusts its input, and a damaged file can crash the process.
"""

import re

import numpy as np

from rareclass._kernels.scoring import N_BINS
from rareclass.model.checks import require
from rareclass.model.trees import Trees

_CATEGORICAL, _DEFAULT_LEFT, _MISSING_IS_NAN = 1, 2, 8  # bits of a split's `decision_type`


def read_trees(text: str) -> Trees:
    """The children of a tree's split s become its nodes 2s + 1 and 2s + 2."""

    def field(name: str, length: int | None, dtype: type = np.int64) -> np.ndarray:
        words = " ".join(re.findall(f"\n{name}=(.*)", text)).split()
        require(length in (None, len(words)), f"the trees' {name} fields")
        return np.array(words, dtype=dtype)

    n_leaves = field("num_leaves", None)
    is_plausible = len(n_leaves) and n_leaves.min() > 0 and n_leaves.max() < len(text)
    require(is_plausible, "the numbers of leaves")
    n_splits, total = n_leaves - 1, int(n_leaves.sum()) - len(n_leaves)
    leaf_values = field("leaf_value", total + len(n_leaves), np.float64)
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
    thresholds = np.nan_to_num(field("threshold", total, np.float64)).clip(0, N_BINS - 1)
    return Trees(
        starts,
        by_node(field("split_feature", total)),
        by_node(thresholds.astype(np.uint8)),
        by_node((kinds & (_MISSING_IS_NAN | _DEFAULT_LEFT) == _MISSING_IS_NAN).astype(np.uint8)),
        np.where(is_split, 2 * items + 1, np.arange(len(items)) - starts[tree]),
        values,
    )
