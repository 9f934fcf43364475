"""Scores of predictions, from counts and one sort, so that thousands of them cost little."""

from typing import Any, NamedTuple

import numpy as np

from rareclass._core.arrays import Floats, Integers


def confusion(truth: Integers, predicted: Integers, n_classes: int, weights: Any = None) -> Floats:
    """A row for each true class, and a column for each predicted one."""
    cells = np.bincount(truth * n_classes + predicted, weights, minlength=n_classes**2)
    return cells.reshape(n_classes, n_classes).astype(np.float64)


def decision_metrics(matrix: Floats) -> dict[str, Any]:
    """Of one confusion matrix, or of a stack of them.

    With two classes the second is the positive one. With more, each class counts equally.
    """
    hits, actual, called = matrix.diagonal(0, -2, -1), matrix.sum(axis=-1), matrix.sum(axis=-2)
    recalls, total = _share(hits, actual), actual.sum(axis=-1)
    judged = slice(1 if matrix.shape[-1] == 2 else 0, None)
    spreads = (total**2 - (actual**2).sum(axis=-1)) * (total**2 - (called**2).sum(axis=-1))
    agreement = hits.sum(axis=-1) * total - (actual * called).sum(axis=-1)
    return {
        "precision": _share(hits, called)[..., judged].mean(axis=-1),
        "recall": recalls[..., judged].mean(axis=-1),
        "f1": _share(2 * hits, actual + called)[..., judged].mean(axis=-1),
        "g_mean": recalls.prod(axis=-1) ** (1 / matrix.shape[-1]),
        "balanced_accuracy": recalls.mean(axis=-1),
        "mcc": _share(agreement, np.sqrt(np.maximum(spreads, 0))),
    }


def _share(part: Any, whole: Any) -> Any:
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)


class Ranking(NamedTuple):
    """The weight of the positives, and of the others, at or above each distinct score."""

    thresholds: Floats  # falling, from infinity
    hits: Floats
    false_alarms: Floats

    @classmethod
    def of(cls, is_positive: np.ndarray, scores: Floats, weights: Any = None) -> Ranking:
        order = np.argsort(-scores)
        if weights is not None:
            order = order[weights[order] > 0]
        scores, is_positive = scores[order], is_positive[order]
        weights = 1.0 if weights is None else weights[order]
        last = np.append(scores[1:] != scores[:-1], True)
        sums = (np.cumsum(weights * side)[last] for side in (is_positive, ~is_positive))
        return cls(np.append(np.inf, scores[last]), *(np.append(0.0, each) for each in sums))

    @property
    def recall(self) -> Floats:
        return _share(self.hits, self.hits[-1])

    @property
    def false_alarm_rate(self) -> Floats:
        return _share(self.false_alarms, self.false_alarms[-1])

    @property
    def precision(self) -> Floats:
        return _share(self.hits, self.hits + self.false_alarms)

    def roc_auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_alarm_rate))

    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])

    def confusions(self) -> Floats:
        """The confusion matrix that each threshold would give."""
        hits, alarms = self.hits, self.false_alarms
        return np.column_stack([alarms[-1] - alarms, alarms, hits[-1] - hits, hits]).reshape(
            -1, 2, 2
        )
