"""Teams of classifiers, each member fitted on a draw of its own from the same rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from rareclass._core.arrays import Floats
from rareclass._core.labels import Labels
from rareclass.classifiers.estimators import parameters_named, seeded
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.calibration import class_scores, log_odds
from rareclass.samplers.counts import with_enough_neighbours


@dataclass(frozen=True)
class Trainer:
    estimator: Any
    sampler: Any
    prepare: Callable[[Any], Any]  # from the X that the sampler draws to the classifier's
    n_draws: int
    rng: np.random.Generator

    def team(self, rows: Rows, labels: Labels) -> list[Any]:
        draws = [rows] if self.sampler is None else self._draws(rows, labels)
        return [replace(each, X=self.prepare(each.X)).fit(clone(self.estimator)) for each in draws]

    def _draws(self, rows: Rows, labels: Labels) -> Iterator[Rows]:
        """Together they have no more rows than were given, unless there is only one."""
        sampler, rarest = seeded(self.sampler, self._next_seed()), labels.positive()
        try:
            with_enough_neighbours(sampler, int(labels.counts[rarest]))
            first = rows.resampled(sampler, labels)
        except ValueError as error:
            error.add_note(f"In this fold, {labels.describe(rarest)}.")
            raise
        yield first
        if names := parameters_named(sampler, "random_state"):
            for _ in range(1, min(self.n_draws, len(rows.y) // len(first.y))):
                sampler.set_params(**dict.fromkeys(names, self._next_seed()))
                yield rows.resampled(sampler, labels)

    def _next_seed(self) -> int:
        return int(self.rng.integers(2**31))


def team_scores(team: list[Any], X: Any) -> Floats:
    """The members' mean probabilities or, with two classes, the log odds of that mean."""
    n_classes = len(team[0].classes_)

    def scores_of(member: Any) -> Floats:
        return class_scores(member, X, n_classes) if n_classes > 2 else log_odds(member, X)

    first = scores_of(team[0])
    if len(team) == 1:
        return first
    with config_context(assume_finite=True):  # the first member has looked
        scores = [first, *map(scores_of, team[1:])]
    if n_classes > 2:
        return np.mean(scores, axis=0)
    odds = np.exp(np.clip(scores, -700, 700))
    against = 1 / (1 + odds)
    return np.log((odds * against).sum(axis=0)) - np.log(against.sum(axis=0))
