"""The member that adds up a smooth curve for each number and an effect for each level."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rareclass._core.arrays import Floats
from rareclass._kernels.scoring import N_BINS
from rareclass.features.indicators import with_indicators
from rareclass.model.features import Inputs
from rareclass.model.logistic import Design, fit_logistic, tune_logistic
from rareclass.model.splits import Prepared, Split
from rareclass.model.task import Sample
from rareclass.trees.bins import GAP

_PATH = (0.003, 0.015, 0.08, 0.4, 2.0)
_KNOTS = np.linspace(0.005, 0.995, 6)  # quantiles; a curve is flat beyond the outer two
_MOST_CURVED = 100  # numbers; with more, each gets only a slope
_MOST_DEVIATIONS = 4
_DENSE_FROM = 1 / 3  # of the cells
_SINGLE_FROM = 3_000_000  # cells; from here, single precision saves much memory


@dataclass(frozen=True, eq=False)
class Additive:
    curves: Floats  # (n_numbers, N_BINS)
    effects: list[Floats]  # for each category, by level
    intercept: float

    def log_odds(self, inputs: Inputs) -> Floats:
        total = np.full(inputs.bins.shape[1], self.intercept)
        for curve, bins in zip(self.curves, inputs.bins, strict=False):
            total += curve.take(bins)
        for effects, codes in zip(self.effects, inputs.codes, strict=True):
            total += effects.take(codes)
        return total


class AdditiveLearner:
    """Logistic regression on linear splines and indicators. Its setting is the inverse penalty."""

    def __init__(self, prepared: Prepared) -> None:
        is_curved = len(prepared.centres) <= _MOST_CURVED
        self._bases = [
            _basis(centres, counts, is_curved)
            for centres, counts in zip(prepared.centres, prepared.counts, strict=True)
        ]
        self._n_levels = [len(each) for each in prepared.categories]

    def tune(self, splits: list[Split]) -> tuple[float, list[Additive]]:
        folds = [
            (self._design(each, each.sample), self._design(each, each.check)) for each in splits
        ]
        setting, models = tune_logistic(folds, _PATH)
        return setting, [self._tabulated(model) for model in models]

    def fit(self, split: Split, setting: float) -> Additive:
        return self._tabulated(fit_logistic(self._design(split, split.sample), setting))

    def _design(self, split: Split, sample: Sample) -> Design:
        inputs, n_rows = split.inputs.take(sample.rows), len(sample.rows)
        blocks = (basis[bins] for basis, bins in zip(self._bases, inputs.bins, strict=False))
        if not inputs.codes:
            return np.hstack([np.empty((n_rows, 0)), *blocks]), sample
        width = sum(basis.shape[1] for basis in self._bases)
        dtype = np.float32 if n_rows * width > _SINGLE_FROM else np.float64
        matrix = with_indicators(blocks, width, inputs.codes, self._n_levels, n_rows, dtype)
        is_dense = matrix.nnz > _DENSE_FROM * n_rows * matrix.shape[1]
        return matrix.toarray() if is_dense else matrix, sample

    def _tabulated(self, model: Any) -> Additive:
        widths = [*(basis.shape[1] for basis in self._bases), *self._n_levels]
        parts = np.split(model.coef_[0], np.cumsum(widths)[:-1])
        curves = [basis @ part for basis, part in zip(self._bases, parts, strict=False)]
        effects = parts[len(curves) :]
        return Additive(np.reshape(curves, (-1, N_BINS)), effects, float(model.intercept_[0]))


def _basis(centres: Floats, counts: Floats, is_curved: bool) -> Floats:
    """By bin, and centred: the clipped z-score, ramps between the knots, and a flag for gaps."""
    is_gap = np.arange(len(counts)) == GAP
    seen = np.flatnonzero((counts > 0) & ~is_gap)
    columns = [is_gap.astype(np.float64)] if counts[GAP] or len(seen) < 2 else []
    if len(seen) > 1:
        shares = counts[seen] / counts[seen].sum()
        median, *knots = centres[seen[np.cumsum(shares).searchsorted([0.5, *_KNOTS])]]
        knots = np.unique(knots if knots[0] < knots[-1] else centres[seen[[0, -1]]]).tolist()
        values = np.where((counts > 0) & ~is_gap, centres, median).clip(knots[0], knots[-1])
        deviations = values - values[seen] @ shares
        scores = deviations / (np.sqrt(deviations[seen] ** 2 @ shares) or 1)
        columns.append(scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS) / 2)
        if is_curved and len(knots) > 2:
            columns += list(((values - np.c_[knots[:-1]]) / np.c_[np.diff(knots)]).clip(0, 1))
    basis = np.column_stack(columns)
    return basis - np.average(basis, axis=0, weights=counts)
