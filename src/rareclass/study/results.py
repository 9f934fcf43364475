"""What `compare` returns."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.errors import suggest
from rareclass._core.reportable import Reportable
from rareclass.stats import mean_ranks
from rareclass.study import summary
from rareclass.study.data import Facts
from rareclass.study.evaluate import Outcome
from rareclass.study.plan import Cell, Plan
from rareclass.study.protocols import METRICS, find_metric, sign
from rareclass.study.recipe import assemble
from rareclass.study.scoring import FALSE_ALARM_RATES, RECALLS
from rareclass.study.significance import LEVEL, Evidence, Pair, p_of_chance

_PAIR = ["method", "classifier"]
_LEAST_IN_BIN = 20


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Reportable):
    """The result of `compare`. Print it for the summary.

    Attributes
    ----------
    scores : DataFrame
        A row for each `dataset`, `method`, `classifier` and `fold`. It has a column for each
        metric, the `time` in seconds, the `parameters` that tuning chose, and any `error`.
    metric : str
        What it recommends by. `by` gives the same results under another.
    design : dict
        For each data set: its class `counts`, `positive` class, `left_out` columns and `n_folds`.
    n_reused : int
        How many rows of `scores` came from the store.
    """

    plan: Plan
    design: dict[str, Facts]
    _outcomes: dict[Cell, Outcome] = field(repr=False)
    metric: str
    n_reused: int = 0

    @cached_property
    def scores(self) -> pd.DataFrame:
        rows = [
            self.plan.names(cell, each.chosen)
            | each.scores
            | {"time": each.seconds, "error": each.error}
            | ({"parameters": ""} if each.error else {})
            for cell, each in self._outcomes.items()
        ]
        return pd.DataFrame(rows, columns=[*Cell._fields, *METRICS, "time", "parameters", "error"])

    def by(self, metric: str) -> Comparison:
        """The same results, judged by another metric. Nothing is tuned again."""
        return replace(self, metric=find_metric(metric))

    def on(self, dataset: str) -> Comparison:
        """The results on one of several data sets."""
        if dataset not in self.design:
            raise ValueError(f"There is no data set {dataset!r}. {suggest(dataset, self.design)}")
        outcomes = {cell: each for cell, each in self._outcomes.items() if cell.dataset == dataset}
        return Comparison(self.plan, {dataset: self.design[dataset]}, outcomes, self.metric)

    def table(self, classifier: str | None = None) -> pd.DataFrame:
        """Mean scores for `rareclass.stats`: data sets by methods, or by (method, classifier).

        A pair that failed on a fold has none. The Brier score is negated, so that higher is better.
        """
        by_fold = self._by_fold(self.metric)
        means = by_fold.groupby("dataset", sort=False).mean()
        means = means.mask(by_fold.isna().groupby("dataset", sort=False).any())
        return means if classifier is None else self._of_classifier(means, classifier)

    def ranks(self) -> pd.DataFrame:
        """Each method's mean rank with each classifier, over the data sets, or the folds of one."""
        sample, columns = self.evidence.sample, {}
        for classifier in self.plan.classifiers:
            if classifier.name in sample.columns.get_level_values("classifier"):
                own = self._of_classifier(sample, classifier.name)
                ranked = mean_ranks(own) if own.shape[1] > 1 else pd.Series(1.0, own.columns)
                columns[classifier.name] = ranked
        return pd.DataFrame(columns).reindex(self.scores["method"].unique()).rename_axis("method")

    def leaderboard(self) -> pd.DataFrame:
        """Each (method, classifier), best first, with its `mean` and a 95% interval.

        `lead` is over the best pair that resamples nothing, and `p_value` tests a resampler's lead.
        The other columns are the means of every metric, and of the time.
        """
        evidence, direction = self.evidence, sign(self.metric)
        means, rival = evidence.sample.mean(skipna=False), evidence.rival()
        margins = evidence.margin(evidence.sample)
        lowest, highest = {"mcc": (-1, 1), "brier": (0, 2)}.get(self.metric, (0, 1))
        board = pd.DataFrame(
            {
                "mean": direction * means,
                "low": (direction * means - margins).clip(lowest, highest),
                "high": (direction * means + margins).clip(lowest, highest),
                "lead": means - (means[rival] if rival else np.nan),
            }
        )
        p_values = evidence.against_rival()
        board["p_value"] = [p_values.get(pair, np.nan) for pair in board.index]
        by_set = self.scores.groupby([*_PAIR, "dataset"])[[*METRICS, "time"]].mean()
        return board.join(by_set.groupby(_PAIR).mean()).loc[evidence.order()]

    def failures(self) -> pd.DataFrame:
        """Each pair that failed, with the number of `folds` and the first `error`."""
        failed = self.scores.dropna(subset="error").groupby(["dataset", *_PAIR], sort=False)
        return failed["error"].agg(folds="size", error="first").reset_index()

    def curves(self, method: str, classifier: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """A pair's curves over all folds, as (x, y) for `rareclass.plots.curves`.

        "roc" and "precision_recall" and, if the classifier gives probabilities, "calibration".
        """
        kept = [each.curves for each in self._of_pair((method, classifier)) if not each.error]
        if not kept:
            return {}
        roc, precision = (
            np.mean([each[kind] for each in kept], axis=0) for kind in ("roc", "precision_recall")
        )
        curves = {
            "roc": (np.append(0, FALSE_ALARM_RATES), np.append(0, roc)),
            "precision_recall": (RECALLS, precision),
        }
        if "calibration" in kept[0]:
            count, predicted, observed = np.sum([each["calibration"] for each in kept], axis=0)
            shown = count >= min(_LEAST_IN_BIN, count.max())
            curves["calibration"] = predicted[shown] / count[shown], observed[shown] / count[shown]
        return curves

    @cached_property
    def evidence(self) -> Evidence:
        if len(self.design) > 1:
            return Evidence(self.table(), None)
        (facts,) = self.design.values()
        return Evidence(self._by_fold(self.metric), facts.test_ratio)

    @cached_property
    def beats_chance(self) -> bool:
        """Whether, on some data set, some pair's ROC AUC is clearly above 0.5."""
        for name, aucs in self._by_fold("roc_auc").groupby("dataset", sort=False):
            if p_of_chance(aucs.dropna(axis=1), self.design[name]) < LEVEL / len(self.design):
                return True
        return False

    @cached_property
    def best(self) -> Pair | None:
        """The recommended (method, classifier), or None if no pair has a score on every fold."""
        return self.evidence.recommended(may_resample=self.beats_chance)

    def best_estimator(self) -> Any:
        """The recommended pair as a pipeline that takes your table, ready to fit.

        Its last step is a `ResampledClassifier`, so it is calibrated and has a tuned threshold.
        It has the settings that tuning chose most often, and fits with the comparison's
        `sample_weight`, `groups` and `time`.
        """
        if self.best is None:
            raise ValueError(" ".join(self.conclusion()))
        chosen = Counter(tuple(each.chosen) for each in self._of_pair(self.best))
        return assemble(self.plan, self.best, chosen.most_common(1)[0][0], [*self.design.values()])

    def conclusion(self) -> list[str]:
        """What to use and why, in a few sentences. The first is the advice."""
        return summary.conclusion(self)

    def summary(self) -> str:
        """The conclusion, the leaderboard, what failed, and how it was all measured."""
        return summary.summary(self)

    def __repr__(self) -> str:
        return self.summary()

    def _by_fold(self, metric: str) -> pd.DataFrame:
        indexed = self.scores.set_index(list(Cell._fields))[metric].astype(float)
        folds, pairs = (
            indexed.index.droplevel(each).unique() for each in (_PAIR, ["dataset", "fold"])
        )
        return sign(metric) * indexed.unstack(_PAIR).reindex(index=folds, columns=pairs)

    def _of_pair(self, pair: Pair) -> list[Outcome]:
        return [each for cell, each in self._outcomes.items() if cell[1:3] == pair]

    def _of_classifier(self, frame: pd.DataFrame, classifier: str) -> pd.DataFrame:
        if classifier not in (known := frame.columns.get_level_values("classifier")):
            raise ValueError(f"There is no classifier {classifier!r}. {suggest(classifier, known)}")
        return frame.xs(classifier, axis=1, level="classifier")
