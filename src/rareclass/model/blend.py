"""A fitted model, as plain data: from a typed table to probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, softmax

from rareclass._core.arrays import Floats
from rareclass._core.checks import require, require_moderate
from rareclass.model.additive import Additive
from rareclass.model.boosted import Boosted
from rareclass.model.features import Features
from rareclass.model.forest import Forest
from rareclass.model.terms import Terms
from rareclass.model.values import Source, read_values
from rareclass.schema import TypedTable

Member = Additive | Boosted | Forest


@dataclass(frozen=True, eq=False)
class Blend:
    """The log odds of one class: a weighted sum of its members' log odds."""

    features: Features
    names: list[str]
    members: list[Member]
    weights: list[float]
    intercept: float

    def log_odds(self, values: Floats, terms: list[Any]) -> Floats:
        inputs, total = self.features.of(values, terms), np.full(values.shape[1], self.intercept)
        for member, weight in zip(self.members, self.weights, strict=True):
            total += weight * member.log_odds(inputs)
        return total

    def check(self) -> None:
        """Refuse parts that disagree in ways that only some rows would show."""
        sizes = [len(levels) for levels in self.features.categories]
        require(sizes == [each.shape[1] for each in self.features.level_bins], "the levels")
        for member in self.members:
            if isinstance(member, Additive):
                require(
                    [each.shape for each in member.effects] == [(n,) for n in sizes], "the levels"
                )
                require(member.curves.shape == self.features.bins.edges.shape, "the curves")
                require_moderate(member.curves, *member.effects)
            else:
                require_moderate(member.trees.values)
        require_moderate(np.array(self.weights))
        require_moderate(*(each.coefficients for each in self.features.text_scores))


@dataclass(frozen=True, eq=False)
class Scorer:
    sources: list[Source]
    terms: list[Terms]
    #: With two classes there is one, for the rarer. With more there is one for each.
    blends: list[Blend]
    rarest: int

    def log_odds(self, table: TypedTable) -> Floats:
        """Of shape (n_blends, n_rows)."""
        values = read_values(table, self.sources)
        terms = [each.matrix(table.texts[each.position]) for each in self.terms]
        return np.array([blend.log_odds(values, terms) for blend in self.blends])

    def probabilities(self, log_odds: Floats) -> Floats:
        """Of shape (n_rows, n_classes)."""
        if len(log_odds) > 1:
            return softmax(log_expit(log_odds.T), axis=1)
        return expit(np.outer(log_odds[0], [-1, 1] if self.rarest else [1, -1]))
