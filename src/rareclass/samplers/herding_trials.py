"""Choose among herded subsets, when so few rows are kept that the choice matters.

Each trial herds toward the class tilted a little: toward or away from its dense part, and toward
or away from the smaller classes. Three quick classifiers are fitted on the subset and the smaller
classes, and scored on the rows at hand, most of which the subset leaves out.
"""

from typing import Any

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier

from rareclass._kernels.descent import mean_shares
from rareclass._kernels.herding import Herd, typical_distance
from rareclass._kernels.lanes import Floats, Integers
from rareclass._kernels.points import Points, stack
from rareclass._kernels.radial import power_law
from rareclass._kernels.sums import Sources
from rareclass._threads import Workers
from rareclass._trees import as_tree_input, grow

FEW_KEPT = 256
_MOST_RIVALS = 1024

# Chosen on the 20 preliminary KEEL sets.
_MEAN_TILT, _TILT_SPREAD = np.array([0.7, -0.3]), 1.3  # toward density, and toward the rivals
_MOST_TILT = 0.6  # as a share of a random sample's kernel distance from the class
_BARRED_SHARE, _BARRED_FADE = 0.1, 32  # of rows nearest the rivals; less above this many kept
_DENSITY_SPREAD, _DENSITY_POWER = 0.15, 6
_BAYES_WEIGHT, _TREE_WEIGHT = 0.5, 0.7


def best_of_trials(
    herd: Herd, rivals: Points, n_trials: int, rng: Any, workers: Workers
) -> Integers:
    """Positions among the herd's candidates. `rivals` must be in random order."""
    n_rows, quota = len(herd.candidates), herd.quota
    judges = _Judges(herd.candidates, rivals.part(0, _MOST_RIVALS), workers)
    nearness = _ranks(judges.rival_density[:n_rows])
    tilts = np.array([_ranks(herd.mean), nearness]) / n_rows
    effects = np.array([herd.embed(tilt) for tilt in tilts])
    random_error = max(0.0, 1 - herd.mean.mean()) / quota  # squared, like `error` below

    goal = herd.mean.copy()
    n_barred = int(_BARRED_SHARE * min(1, _BARRED_FADE / quota) * (n_rows - quota))
    goal[np.argsort(-nearness, kind="stable")[:n_barred]] = -np.inf
    subsets = []
    for amounts in rng.normal(_MEAN_TILT, _TILT_SPREAD, size=(n_trials, 2)):
        error = (amounts @ effects) @ (amounts @ tilts)
        if error > _MOST_TILT**2 * random_error:
            amounts = amounts * _MOST_TILT * np.sqrt(random_error / error)
        subsets.append(herd.pick(goal + amounts @ effects))
    scores = [judges.score(subset) for subset in subsets]
    return subsets[int(np.argmax(np.round(scores, 6)))]


def _ranks(values: Floats) -> Floats:
    """Centred on 0 with a range of 1. Values that differ only by rounding share a rank."""
    return (rankdata(values.astype(np.float32)) - 0.5) / len(values) - 0.5


class _Judges:
    """A density vote, naive Bayes and a decision tree, for subsets of `own` against `rivals`."""

    def __init__(self, own: Points, rivals: Points, workers: Workers) -> None:
        self._points, self._n_own, self._workers = stack([own, rivals]), len(own), workers
        self._rivals = np.arange(len(own), len(self._points))
        self._radial = power_law(_DENSITY_SPREAD * typical_distance(own), _DENSITY_POWER)
        values = self._points.values
        if not own.is_sparse:  # float32 trees and sums of squares need numbers near the origin
            values = values - values.mean(axis=0)
        self._features = as_tree_input(values)
        self._numbers = values[:, : own.n_numeric]
        self._squares = self._numbers * self._numbers
        self.rival_density = self._density(self._rivals)
        self._rival_likelihood = self._likelihood(self._rivals)
        self._tree = DecisionTreeClassifier(random_state=np.random.RandomState(0))

    def score(self, subset: Integers) -> float:
        density = expit(3 * np.log(self.rival_density / self._density(subset)))
        bayes = expit(2 * (self._rival_likelihood - self._likelihood(subset)))
        rows = np.append(subset, self._rivals)
        grown = grow(self._tree, self._features[rows], (rows >= self._n_own).astype(np.int64))
        tree = mean_shares([grown], self._features)[:, 1]
        return (
            self._g_mean(density)
            + _BAYES_WEIGHT * self._g_mean(bayes)
            + _TREE_WEIGHT * self._g_mean(tree)
        )

    def _g_mean(self, votes_for_rivals: Floats) -> float:
        own, rivals = votes_for_rivals[: self._n_own], votes_for_rivals[self._n_own :]
        return float(np.sqrt((1 - own.mean()) * rivals.mean()))

    def _density(self, rows: Integers) -> Floats:
        """The mean weight of `rows` at every point, a row's own weight apart."""
        sources = Sources(self._points.take(rows), self._radial, self._workers)
        means = sources.sums_at(self._points, np.ones(len(rows))) / len(rows)
        means[rows] = sources.sums_among(np.ones(len(rows))) / max(1, len(rows) - 1)
        return np.maximum(means, 1e-100)

    def _likelihood(self, rows: Integers) -> Floats:
        """The log density of every point under independent Gaussians fitted to `rows`."""
        mean = self._numbers[rows].mean(axis=0)
        variance = np.maximum(self._squares[rows].mean(axis=0) - mean**2, 0) + 1e-9
        constant = (mean**2 / variance + np.log(variance)).sum()
        return self._numbers @ (mean / variance) - (self._squares @ (1 / variance) + constant) / 2
