"""How a fitted model does on held-out rows."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from rareclass._core.arrays import Floats
from rareclass.classifiers.encoding import Encoding
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.calibration import class_scores, raw_scores
from rareclass.evaluation.metrics import Ranking, confusion, decision_metrics
from rareclass.study.protocols import METRICS

#: Where curves are read off: false alarm rates, closer together near 0, and recalls.
FALSE_ALARM_RATES, RECALLS = np.linspace(0, 1, 41) ** 2, np.linspace(0, 1, 41)
_BIN_EDGES = expit(np.arange(-7, 4.1, 0.5))
_OF_RANKINGS = {"roc_auc": Ranking.roc_auc, "average_precision": Ranking.average_precision}


@dataclass(frozen=True)
class Trial:
    """Asks the model only for what the metrics need. Without a `focus`, classes count equally."""

    model: Any
    encoding: Encoding
    rows: Rows
    focus: int | None

    def scores(self, metrics: Collection[str] = METRICS) -> dict[str, float]:
        return {name: float(self._score(name)) for name in metrics}

    def _score(self, name: str) -> Any:
        if name in _OF_RANKINGS:
            return np.mean([_OF_RANKINGS[name](ranking) for ranking in self._rankings])
        if name != "brier":
            return self._decisions[name]
        if not hasattr(self.model, "predict_proba"):
            return np.nan
        errors = (self._shares[:, self._judged] - self._memberships) ** 2
        return np.average(errors.sum(axis=1), weights=self.rows.design.weights)

    def curves(self) -> dict[str, list[Any]]:
        """Enough to draw the curves again: the mean over the judged classes, and sums by bin."""
        roc, precision = [], []
        for ranking in self._rankings:
            roc.append(np.interp(FALSE_ALARM_RATES, ranking.false_alarm_rate, ranking.recall))
            reached = np.searchsorted(ranking.recall[1:-1], RECALLS.clip(1e-9))
            precision.append(ranking.precision[1:][reached])
        curves = {"roc": np.mean(roc, axis=0), "precision_recall": np.mean(precision, axis=0)}
        if hasattr(self.model, "predict_proba"):
            shares = self._shares[:, self._judged]
            weights = (
                np.ones(len(shares))
                if self.rows.design.weights is None
                else self.rows.design.weights
            )
            bins, weights = np.searchsorted(_BIN_EDGES, shares.ravel()), weights / weights.mean()
            curves["calibration"] = np.array(
                [
                    np.bincount(bins, (each * weights[:, None]).ravel(), len(_BIN_EDGES) + 1)
                    for each in (np.ones_like(shares), shares, self._memberships)
                ]
            )
        return {name: values.round(4).tolist() for name, values in curves.items()}

    @property
    def _n_classes(self) -> int:
        return len(self.rows.labels.classes)

    @cached_property
    def _judged(self) -> list[int]:
        return list(range(self._n_classes)) if self.focus is None else [self.focus]

    @cached_property
    def _memberships(self) -> np.ndarray:
        return self.rows.labels.codes[:, None] == self._judged

    @cached_property
    def _X(self) -> Any:
        return self.rows.features(self.encoding)

    @cached_property
    def _decisions(self) -> dict[str, Any]:
        truth = self.rows.labels.codes
        predicted = np.searchsorted(self.model.classes_, self.model.predict(self._X))
        if self.focus is not None:
            truth, predicted = (
                (each == self.focus).astype(np.int64) for each in (truth, predicted)
            )
        n_classes = self._n_classes if self.focus is None else 2
        return decision_metrics(confusion(truth, predicted, n_classes, self.rows.design.weights))

    @cached_property
    def _rankings(self) -> list[Ranking]:
        has_margins = self._n_classes == 2 and hasattr(self.model, "decision_function")
        scores = (
            np.outer(raw_scores(self.model, self._X, 2), [-1, 1]) if has_margins else self._shares
        )
        scores = scores[:, self._judged]
        if np.isnan(scores).any():
            raise ValueError("The classifier gave scores that are not numbers.")
        pairs = zip(self._memberships.T, scores.T, strict=True)
        return [Ranking.of(truth, column, self.rows.design.weights) for truth, column in pairs]

    @cached_property
    def _shares(self) -> Floats:
        return class_scores(self.model, self._X, self._n_classes)
