"""A quick model of how hard each common row is to tell from the rare ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from rareclass._core.arrays import Floats, Integers
from rareclass._core.boosters import BINARY_BOOSTER, import_lightgbm
from rareclass._core.threads import Workers
from rareclass.features.needs import Needs
from rareclass.features.trees import TreeFeatures
from rareclass.samplers.priority import row_uniforms
from rareclass.schema import TypedTable
from rareclass.trees.lightgbm_text import ValueTrees

_ROUNDS = 40
_PARAMETERS = BINARY_BOOSTER | {
    "num_leaves": 20,
    "learning_rate": 0.15,
    "lambda_l2": 5,
    "min_data_in_leaf": 10,
}


@dataclass(frozen=True)
class Pilot:
    """Two models. Each is fitted on one half of the common rows, and scores the other half.

    A model that scored its own rows would find them easier than they are.
    """

    view: TreeFeatures | None  # a sparse table needs none
    boosters: list[Any]  # `ValueTrees`, or LightGBM's own for a sparse table
    shift: float  # of the log odds, back to the true rate
    seed: int

    @classmethod
    def fit(
        cls,
        sample: TypedTable,
        positions: Integers,
        is_rare: np.ndarray,
        true_odds: float,
        seed: int,
        workers: Workers,
    ) -> Pilot:
        """`sample` holds rare rows and random common ones, from these positions in the table."""
        lightgbm, halves = import_lightgbm(), _halves(positions, seed)
        view = None if sample.is_sparse else TreeFeatures(sample, Needs("trees", takes_gaps=True))
        matrix = _matrix(view, sample)

        def fit_without(half: int) -> Any:
            rows = np.flatnonzero(is_rare | (halves != half))
            known = lightgbm.Dataset(matrix[rows], is_rare[rows])
            booster = lightgbm.train(_PARAMETERS, known, _ROUNDS)
            return booster if view is None else ValueTrees.read(booster.model_to_string())

        sampled_odds = is_rare.sum() / ((~is_rare).sum() / 2)
        boosters = list(workers.map(fit_without, [0, 1]))
        return cls(view, boosters, float(np.log(true_odds / sampled_odds)), seed)

    def hardness(self, batch: TypedTable, positions: Integers) -> Floats:
        """For each common row of a batch, the probability that a row like it is rare."""
        matrix, halves = _matrix(self.view, batch), _halves(positions, self.seed)
        log_odds = np.empty(len(batch))
        for half, booster in enumerate(self.boosters):
            rows = np.flatnonzero(halves == half)
            if self.view is not None:
                log_odds[rows] = booster.total(matrix.take(rows, axis=0))
            elif len(rows):
                log_odds[rows] = booster.predict(matrix[rows], raw_score=True, num_threads=1)
        return expit(log_odds + self.shift)


def _halves(positions: Integers, seed: int) -> np.ndarray:
    return row_uniforms(seed, positions) > 0.5


def _matrix(view: TreeFeatures | None, table: TypedTable) -> Any:
    return sparse.csr_matrix(table.numbers) if view is None else view.transform(table)
