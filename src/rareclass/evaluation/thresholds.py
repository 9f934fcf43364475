"""From probabilities to decisions."""

from dataclasses import dataclass

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.parameters import check_positive, check_share
from rareclass._core.phrases import percent
from rareclass.evaluation.metrics import Ranking, decision_metrics

THRESHOLD_METRICS = ("balanced_accuracy", "g_mean", "f1", "mcc")
_COSTS = ("miss_cost", "false_alarm_cost")
_POINTS = ("recall", "precision", "flag_rate", "threshold")
_LEAST_HITS = 10
_MOST_RATE_ERROR = 1.5  # as a factor


class UnreachableError(ValueError):
    """No threshold gives the operating point that was asked for."""


@dataclass(frozen=True)
class Goal:
    """What a threshold is for. Costs, or one operating point, take the place of the metric."""

    metric: str = "balanced_accuracy"
    miss_cost: float | None = None
    false_alarm_cost: float | None = None
    recall: float | None = None
    precision: float | None = None
    flag_rate: float | None = None
    threshold: float | None = None

    def check(self, n_classes: int) -> None:
        if self.metric not in THRESHOLD_METRICS:
            raise ValueError(f"metric must be one of {THRESHOLD_METRICS}, not {self.metric!r}.")
        given = [name for name in (*_COSTS, *_POINTS) if getattr(self, name) is not None]
        for name in given:
            if name in _POINTS:
                check_share(getattr(self, name), name)
            if name != "threshold":
                check_positive(getattr(self, name), name)
            if n_classes > 2:
                raise ValueError(f"{name} needs two classes, but there are {n_classes}.")
        if len(given) > 1 and given != list(_COSTS):
            raise ValueError(f"{' and '.join(given)} would each set the threshold. Give only one.")

    def choose(
        self, probabilities: Floats, codes: Integers, positive: int, weights: Floats | None
    ) -> float | None:
        """The best threshold on these held-out rows. There is none with more than two classes."""
        if probabilities.shape[1] > 2 or self.threshold is not None:
            return self.threshold
        ranking = Ranking.of(codes == positive, probabilities[:, positive], weights)
        best = self._merits(ranking, int(np.sum(codes == positive))).round(12).argmax()
        bounds = np.append(ranking.thresholds.clip(max=1), 0)
        return float(bounds[best : best + 2].mean())  # midway to the next score

    def _merits(self, ranking: Ranking, n_positive: int) -> Floats:
        """One for each threshold of the ranking, from the highest down."""
        if self.recall is not None:
            # Of n rows, the k-th highest leaves k / (n + 1) of new ones above it on average.
            wanted = min(1.0, self.recall * (1 + 0.5 / n_positive))
            return (ranking.recall >= wanted - 1e-12).astype(float)
        if self.precision is not None:
            return _most_recall_at(ranking, self.precision, n_positive)
        if self.flag_rate is not None:
            return _nearest_flag_rate(ranking, self.flag_rate)
        matrices = ranking.confusions()
        if self.miss_cost is None and self.false_alarm_cost is None:
            return decision_metrics(matrices)[self.metric]
        costs = np.array([[0, self.false_alarm_cost or 1], [self.miss_cost or 1, 0]])
        return -(matrices * costs).sum(axis=(1, 2)) / matrices[0].sum()


def _most_recall_at(ranking: Ranking, precision: float, n_positive: int) -> Floats:
    """A precision counts only where it rests on several cases, as the first few may be luck."""
    is_founded = ranking.recall * n_positive >= min(_LEAST_HITS, n_positive / 2)
    if not (meets := is_founded & (ranking.precision >= precision - 1e-12)).any():
        best = np.where(is_founded, ranking.precision, 0).argmax()
        raise UnreachableError(
            f"A precision of {percent(precision)} cannot be reached. The best on held-out rows is "
            f"{percent(ranking.precision[best])}, at a recall of {percent(ranking.recall[best])}."
        )
    return ranking.recall * meets


def _nearest_flag_rate(ranking: Ranking, wanted: float) -> Floats:
    flagged = ranking.hits + ranking.false_alarms
    rates = flagged[1:] / flagged[-1]
    misses = abs(np.log(rates / wanted))
    if misses.min() > np.log(_MOST_RATE_ERROR):
        raise UnreachableError(
            f"A flag rate of {percent(wanted)} cannot be reached, as the rows are too few or too "
            f"many share one score. The nearest is {percent(rates[misses.argmin()])}."
        )
    return np.append(-np.inf, -misses)


def decide(
    probabilities: Floats, prior: Floats, positive: int, threshold: float | None
) -> Integers:
    """Each row's class: by the threshold, or else the one most probable relative to its rate."""
    if threshold is None:
        return (probabilities / prior).argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
