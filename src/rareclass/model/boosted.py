"""The members that LightGBM fits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rareclass._core.arrays import Floats
from rareclass._core.boosters import BINARY_BOOSTER, import_lightgbm
from rareclass.model.features import Inputs
from rareclass.model.plain import LongText
from rareclass.model.splits import Split
from rareclass.model.task import Sample
from rareclass.trees.binned import Trees
from rareclass.trees.bins import GAP
from rareclass.trees.lightgbm_text import read_trees

_STEP, _PATIENCE, _MOST_ROUNDS = 10, 30, 800
_LEAST_GAIN = 3e-4  # of the loss; less is not worth more trees to score
_WIDE = 200  # features
_FINAL_ROUNDS = 1.2  # times those of a fold, which has fewer rows


@dataclass(frozen=True, eq=False)
class Boosted:
    text: LongText  # in LightGBM's format

    @cached_property
    def trees(self) -> Trees:
        return read_trees(self.text)

    def log_odds(self, inputs: Inputs) -> Floats:
        return self.trees.total(inputs.bins)


@dataclass(frozen=True)
class BoostedLearner:
    """Its setting is the number of rounds."""

    parameters: dict[str, Any]

    def tune(self, splits: list[Split]) -> tuple[float, list[Boosted]]:
        """The folds are boosted in step and stop together, so none is fitted to its own test."""
        boosters = [self.booster(split, is_checked=True) for split in splits]
        totals = [split.check.weights.sum() for split in splits]
        least_loss, best, rounds = np.inf, _STEP, 0
        while rounds < min(best + _PATIENCE, _MOST_ROUNDS):
            rounds += _STEP
            losses = [boost(each, _STEP).eval_valid()[0][2] for each in boosters]
            if (loss := np.dot(losses, totals)) < least_loss * (1 - _LEAST_GAIN):
                least_loss, best = loss, rounds
        return best, [Boosted(each.model_to_string(best)) for each in boosters]

    def fit(self, split: Split, setting: float) -> Boosted:
        rounds = int(setting * (1 if len(split.test) else _FINAL_ROUNDS))
        return Boosted(boost(self.booster(split), rounds).model_to_string())

    def booster(self, split: Split, is_checked: bool = False) -> Any:
        lightgbm = import_lightgbm()
        parameters = BINARY_BOOSTER | self.parameters | {"seed": split.task.seed}
        parameters["min_data_in_leaf"] = min(
            parameters["min_data_in_leaf"], len(split.fit) // 10 + 1
        )
        if len(split.inputs.bins) > _WIDE:  # the search for splits would take nearly all the time
            parameters |= {"max_bin": 63, "feature_fraction": parameters["feature_fraction"] / 2}

        def dataset(sample: Sample, reference: Any = None) -> Any:
            bins = split.inputs.bins.take(sample.rows, axis=1).T
            matrix = np.where(bins == GAP, np.float32(np.nan), bins)
            labels = sample.labels.astype(np.float32)
            return lightgbm.Dataset(matrix, labels, reference, sample.weights, params=parameters)

        training = dataset(split.sample)
        booster = lightgbm.Booster(parameters, training)
        if is_checked:
            booster.add_valid(dataset(split.check, training), "check")
        return booster


def boost(booster: Any, rounds: int) -> Any:
    for _ in range(rounds):
        booster.update()
    return booster
