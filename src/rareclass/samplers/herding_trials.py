"""Choose among herded subsets, when so few rows are kept that the choice matters.

Each trial herds toward the class tilted a little: toward or away from its dense part, and toward
or away from the smaller classes. Three quick classifiers are fitted on the subset and the smaller
classes, and scored on the rows at hand, most of which the subset leaves out.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from scipy.stats import rankdata

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import Workers
from rareclass._kernels.descent import mean_shares
from rareclass._kernels.herding import Herd, typical_distance
from rareclass._kernels.pairs import pair_distances, weigh_in_place
from rareclass._kernels.points import Points, stack
from rareclass._kernels.radial import power_law
from rareclass._kernels.search import build_index
from rareclass._kernels.splitting import best_tree
from rareclass.classifiers.extra_trees import as_tree_input

FEW_KEPT = 256
_MOST_RIVALS = 1024
_ROWS_AT_ONCE = 96
_THREADED_CELLS = 20_000  # with fewer, the time is spent in Python, and threads only contend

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
    if (n_rows + len(rivals)) * rivals.width < _THREADED_CELLS:
        workers = Workers(1)
    judges = _Judges(herd.candidates, rivals.part(0, _MOST_RIVALS), workers)
    nearness = _ranks(judges.rival_density[:n_rows])
    tilts = np.array([_ranks(herd.mean), nearness]) / n_rows
    effects = np.array([herd.embed(tilt) for tilt in tilts])
    random_error = max(0.0, 1 - herd.mean.mean()) / quota  # squared, like `error` below

    goal = herd.mean.copy()
    n_barred = int(_BARRED_SHARE * min(1, _BARRED_FADE / quota) * (n_rows - quota))
    goal[np.argsort(-nearness, kind="stable")[:n_barred]] = -np.inf
    goals = []
    for amounts in rng.normal(_MEAN_TILT, _TILT_SPREAD, size=(n_trials, 2)):
        error = (amounts @ effects) @ (amounts @ tilts)
        if error > _MOST_TILT**2 * random_error:
            amounts = amounts * _MOST_TILT * np.sqrt(random_error / error)
        goals.append(goal + amounts @ effects)
    subsets = list(workers.map(herd.pick, goals))
    return subsets[int(judges.scores(np.array(subsets)).round(6).argmax())]


def _ranks(values: Floats) -> Floats:
    """Centred on 0 with a range of 1. Values that differ only by rounding share a rank."""
    return (rankdata(values.astype(np.float32)) - 0.5) / len(values) - 0.5


class _Judges:
    """A density vote, naive Bayes and a decision tree, for subsets of `own` against `rivals`."""

    def __init__(self, own: Points, rivals: Points, workers: Workers) -> None:
        self._points, self._n_own = stack([own, rivals]), len(own)
        self._map = workers.map
        self._rivals = np.arange(len(own), len(self._points))
        self._radial = power_law(_DENSITY_SPREAD * typical_distance(own), _DENSITY_POWER)
        values = self._points.values
        if not own.is_sparse:  # float32 trees and sums of squares need numbers near the origin
            values = values - values.mean(axis=0)
        self._features = as_tree_input(values)
        self._numbers = values[:, : own.n_numeric]
        self._squares = self._numbers * self._numbers
        self._index = build_index(self._points)
        self.rival_density = self._densities(self._rivals[None])[0]

    def scores(self, subsets: Integers) -> Floats:
        """One for each row of `subsets`."""
        odds = (self.rival_density / self._densities(subsets)) ** 3
        bayes = expit(2 * (self._likelihoods(self._rivals[None]) - self._likelihoods(subsets)))
        return (
            self._g_means(1 - 1 / (1 + odds))
            + _BAYES_WEIGHT * self._g_means(bayes)
            + _TREE_WEIGHT * self._g_means(np.array([*self._map(self._tree_votes, [*subsets])]))
        )

    def _g_means(self, votes_for_rivals: Floats) -> Floats:
        own, rivals = np.hsplit(votes_for_rivals, [self._n_own])
        return np.sqrt((1 - own.mean(axis=1)) * rivals.mean(axis=1))

    def _tree_votes(self, subset: Integers) -> Floats:
        rows = np.append(subset, self._rivals)
        tree = best_tree(self._features[rows], rows >= self._n_own)
        return mean_shares([tree], self._features)[:, 1]

    def _densities(self, subsets: Integers) -> Floats:
        """The mean weight of each subset at every point, a row's own weight apart."""
        n_points, used = len(self._points), np.unique(subsets)
        members = np.zeros((len(subsets), n_points))
        np.put_along_axis(members, subsets, 1, axis=1)

        def sums_from(rows: Integers) -> Floats:
            weights = pair_distances(self._points.take(rows), self._index, Workers(1))
            weigh_in_place(weights, self._radial)
            weights[np.arange(len(rows)), rows] = 0
            return sparse.csr_array(members[:, rows]) @ weights

        parts = [
            used[start : start + _ROWS_AT_ONCE] for start in range(0, len(used), _ROWS_AT_ONCE)
        ]
        sums = sum(self._map(sums_from, parts), np.zeros(1))[:, :n_points]
        return np.maximum(sums / np.maximum(1, subsets.shape[1] - members), 1e-100)

    def _likelihoods(self, subsets: Integers) -> Floats:
        """The log density of every point under independent Gaussians fitted to each subset."""
        means, squares = (
            np.array([each[rows].sum(axis=0) for rows in subsets]) / subsets.shape[1]
            for each in (self._numbers, self._squares)
        )
        variances = np.maximum(squares - means**2, 0) + 1e-9
        constants = (means**2 / variances + np.log(variances)).sum(axis=1)
        linear, square = self._numbers @ (means / variances).T, self._squares @ (1 / variances).T
        return (linear - (square + constants) / 2).T
