"""The member that is a forest of fully grown extra trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from rareclass._core.arrays import Floats
from rareclass._core.checks import require
from rareclass._kernels.growing import grown_tree
from rareclass.model.features import Inputs
from rareclass.model.splits import Split
from rareclass.samplers.priority import PrioritySample
from rareclass.trees.binned import Trees

_TREES, _TREES_IN_FOLD, _TREES_A_SAMPLE = 100, 40, 10
_MOST_RARE, _LEAST_COMMON, _MOST_COMMON, _COMMON_PER_RARE = 2500, 4000, 6000, 4
_SMOOTHING = 0.05  # toward the sample's rate, since votes are often unanimous


@dataclass(frozen=True, eq=False)
class Forest:
    trees: Trees  # their values are shares of rare rows
    sampled_rate: float
    true_rate: float

    def __post_init__(self) -> None:
        are_shares = self.trees.values.min() >= 0 and self.trees.values.max() <= 1
        require(are_shares and 1e-9 < self.sampled_rate < 1 - 1e-9, "the forest's shares")

    def log_odds(self, inputs: Inputs) -> Floats:
        return self.from_total(self.trees.total(inputs.bins))

    def from_total(self, total: Any) -> Any:
        """The log odds that a sum over the trees stands for."""
        smoothed = (1 - _SMOOTHING) * total / len(self.trees) + _SMOOTHING * self.sampled_rate
        return logit(smoothed) + (logit(self.true_rate) - logit(self.sampled_rate))


class ForestLearner:
    """It has no setting. The trees take no weights, so heavier rows are drawn more often."""

    def tune(self, splits: list[Split]) -> tuple[float, list[Forest]]:
        return 0, [self.fit(split, 0) for split in splits]

    def fit(self, split: Split, setting: float) -> Forest:
        task, rng = split.task, np.random.default_rng(split.task.seed)
        labels = task.is_rare[split.fit]
        common, rare = split.fit[~labels], split.fit[labels]
        n_common = min(max(_LEAST_COMMON, _COMMON_PER_RARE * len(rare)), _MOST_COMMON)
        grown = []
        for _ in range((_TREES_IN_FOLD if len(split.test) else _TREES) // _TREES_A_SAMPLE):
            seed = int(rng.integers(2**31))
            rows = np.append(
                *(
                    PrioritySample.of_batch(count, own, task.weights[own], seed).positions
                    for count, own in ((n_common, common), (_MOST_RARE, rare))
                )
            )
            columns = split.inputs.bins.take(rows, axis=1).astype(np.float32)
            codes = task.is_rare[rows].astype(np.int64)
            for key in rng.integers(2**64, size=_TREES_A_SAMPLE, dtype=np.uint64):
                tree, size = grown_tree(columns, codes, 2, key)
                grown.append((tree.nodes[:size].copy(), tree.shares[:size, 1].copy()))
        nodes, shares = map(np.concatenate, zip(*grown, strict=True))
        trees = Trees(
            np.cumsum([0, *(len(each) for each, _ in grown)]),
            nodes["feature"].astype(np.int64),
            nodes["threshold"].clip(max=255).astype(np.uint8),
            np.zeros(len(nodes), np.uint8),
            nodes["left"].astype(np.int64),
            shares,
        )
        true_rate = np.average(labels, weights=task.weights[split.fit])
        return Forest(trees, float(codes.mean()), float(true_rate))
