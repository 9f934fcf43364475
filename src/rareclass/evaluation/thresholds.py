"""From probabilities to decisions."""

from dataclasses import dataclass

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.parameters import check_positive
from rareclass.evaluation.metrics import Ranking, decision_metrics

THRESHOLD_METRICS = ("balanced_accuracy", "g_mean", "f1", "mcc")


@dataclass(frozen=True)
class Goal:
    """What a threshold is for. A cost, if either is given, takes the place of the metric."""

    metric: str = "balanced_accuracy"
    miss_cost: float | None = None
    false_alarm_cost: float | None = None

    def check(self, n_classes: int) -> None:
        if self.metric not in THRESHOLD_METRICS:
            raise ValueError(f"metric must be one of {THRESHOLD_METRICS}, not {self.metric!r}.")
        for name in ("miss_cost", "false_alarm_cost"):
            if (cost := getattr(self, name)) is not None:
                check_positive(cost, name)
                if n_classes > 2:
                    raise ValueError(f"{name} needs two classes, but there are {n_classes}.")

    def threshold(
        self, probabilities: Floats, codes: Integers, positive: int, weights: Floats | None
    ) -> float | None:
        """The best one on these held-out rows. There is none with more than two classes."""
        if probabilities.shape[1] > 2:
            return None
        ranking = Ranking.of(codes == positive, probabilities[:, positive], weights)
        matrices = ranking.confusions()
        if self.miss_cost is None and self.false_alarm_cost is None:
            merits = decision_metrics(matrices)[self.metric]
        else:
            costs = np.array([[0, self.false_alarm_cost or 1], [self.miss_cost or 1, 0]])
            merits = -(matrices * costs).sum(axis=(1, 2)) / matrices[0].sum()
        best, bounds = merits.round(12).argmax(), np.append(ranking.thresholds.clip(max=1), 0)
        return float(bounds[best : best + 2].mean())  # midway to the next score


def decide(
    probabilities: Floats, prior: Floats, positive: int, threshold: float | None
) -> Integers:
    """Each row's class: by the threshold, or else the one most probable relative to its rate."""
    if threshold is None:
        return (probabilities / prior).argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
