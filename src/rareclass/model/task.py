"""One class against the rest: the labels, the folds, and the samples that members are fitted on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from rareclass._core.arrays import Floats, Integers, Mask
from rareclass.evaluation.folds import Fold
from rareclass.samplers.priority import PrioritySample, guided_sizes

_COMMON_PER_RARE = 4
_MOST_RARE, _MOST_COMMON = 60_000, 140_000


@dataclass(frozen=True)
class Sample:
    rows: Integers
    labels: Mask
    weights: Floats  # they undo the choice of rows

    def without(self, rows: Integers) -> Sample:
        kept = ~np.isin(self.rows, rows)
        return Sample(self.rows[kept], self.labels[kept], self.weights[kept])

    def loss(self, log_odds: Floats) -> float:
        """The weighted sum of log losses."""
        return float((self.weights * (np.logaddexp(0, log_odds) - self.labels * log_odds)).sum())


@dataclass(frozen=True, eq=False)
class Task:
    is_rare: Mask
    weights: Floats  # scaled so that penalties weigh as much as they do without weights
    folds: list[Fold]
    blocks: Integers  # for cross-fitting within a fold; no group spans two
    seed: int
    pilot: Floats | None = None  # out-of-fold log odds, which guide the samples

    @property
    def everyone(self) -> Integers:
        return np.arange(len(self.is_rare))

    @cached_property
    def tested(self) -> Integers:
        return np.sort(np.concatenate([test for _, test in self.folds]))

    @cached_property
    def covering_folds(self) -> list[Fold]:
        """The folds and, since folds in time never test the earliest rows, one more for those."""
        untested = np.delete(self.everyone, self.tested)
        return [*self.folds, (self.tested, untested)] if len(untested) else self.folds

    def sample(self, rows: Integers, least_common: int) -> Sample:
        """The rare rows, and common rows chosen mostly among those that the pilot finds hard."""
        rare, common = rows[self.is_rare[rows]], rows[~self.is_rare[rows]]
        sizes = self.weights[common]
        if self.pilot is not None:
            hardness = np.sqrt(expit(self.pilot[common]))
            sizes = sizes * guided_sizes(hardness, np.average(hardness, weights=sizes))
        count = min(max(least_common, _COMMON_PER_RARE * len(rare)), _MOST_COMMON)
        parts = [
            PrioritySample.of_batch(_MOST_RARE, rare, self.weights[rare], self.seed),
            PrioritySample.of_batch(count, common, sizes, self.seed),
        ]
        kept = np.concatenate([part.positions for part in parts])
        weights = self.weights[kept] * np.concatenate([part.weights for part in parts])
        return Sample(kept, self.is_rare[kept], weights)
