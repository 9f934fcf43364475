"""Labelled rows on their way to a classifier, with their weights, groups and time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.containers import take_rows
from rareclass._core.labels import Labels
from rareclass.classifiers.estimators import fit_weighted
from rareclass.evaluation.folds import Design
from rareclass.samplers.origins import resample_weighted


@dataclass(frozen=True)
class Rows:
    X: Any
    y: np.ndarray
    design: Design

    @property
    def weights(self) -> Floats | None:
        return self.design.weights

    def take(self, rows: Integers) -> "Rows":
        return Rows(take_rows(self.X, rows), self.y[rows], self.design.take(rows))

    def resampled(self, sampler: Any, labels: Labels) -> "Rows":
        """`labels` are those of these rows."""
        X, y, weights = resample_weighted(sampler, self.X, self.y, self.weights)
        for code, label in enumerate(labels.classes):
            if not np.any(y == label):
                raise ValueError(f"The sampler removed a whole class: {labels.describe(code)}.")
        return Rows(X, y, Design(weights))

    def fit(self, model: Any) -> Any:
        design = self.design
        return fit_weighted(model, self.X, self.y, design.weights, design.groups, design.time)
