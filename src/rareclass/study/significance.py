"""How sure a comparison can be, and what it therefore recommends.

`sample` is a frame with a column for each (method, classifier), in which higher is better. Its rows
are the folds of one data set, or else the means of several data sets.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from rareclass.stats import mean_ranks
from rareclass.study.data import Facts
from rareclass.study.protocols import BASELINES

Pair = tuple[str, str]
LEVEL = 0.05


@dataclass(frozen=True)
class Evidence:
    sample: pd.DataFrame
    test_ratio: float | None  # for folds, the rows tested for each row fitted on

    def error(self, values: Any) -> Any:
        """The standard error of a mean. Folds share training rows, so they tell less than as many
        fresh samples would: this is Nadeau and Bengio's correction."""
        return np.sqrt(values.var() * (1 / len(values) + (self.test_ratio or 0)))

    def margin(self, values: Any) -> Any:
        return self.error(values) * stats.t.isf(LEVEL / 2, len(values) - 1)

    def order(self) -> list[Pair]:
        """Best first. Of equals, the one given first, so a baseline before a resampler."""
        if self.test_ratio is None and self.sample.shape[1] > 1:
            demerits = mean_ranks(self.sample)
        else:
            demerits = -self.sample.mean(skipna=False).round(9)
        return demerits.sort_values(kind="stable").index.tolist()

    def complete(self) -> list[Pair]:
        return [pair for pair in self.order() if self.sample[pair].notna().all()]

    def rival(self) -> Pair | None:
        """The best pair that resamples nothing."""
        return next((pair for pair in self.complete() if pair[0] in BASELINES), None)

    def p_values(self, leads: pd.DataFrame) -> pd.Series:
        """That each column's lead is above 0 by luck, allowing for how many were tried (Holm)."""
        leads = leads.round(9)
        raw = pd.Series([self._p_value(each) for _, each in leads.items()], leads.columns, float)
        raw = raw.sort_values(kind="stable")
        return (raw * np.arange(len(raw), 0, -1)).cummax().clip(upper=1)

    def _p_value(self, leads: pd.Series) -> float:
        if len(leads) < 2 or not (leads > 0).any():
            return 1.0
        if self.test_ratio is None:
            return stats.wilcoxon(leads, alternative="greater").pvalue
        error = self.error(leads)
        return stats.t.sf(leads.mean() / error, len(leads) - 1) if error else 0.0

    def against_rival(self) -> pd.Series:
        """The adjusted p-value of each resampler's lead over the rival."""
        if (rival := self.rival()) is None:
            return pd.Series(dtype=float)
        resamplers = [pair for pair in self.complete() if pair[0] not in BASELINES]
        return self.p_values(self.sample[resamplers].sub(self.sample[rival], axis=0))

    def recommended(self, may_resample: bool) -> Pair | None:
        """A resampler must prove itself. A baseline need only lead doing nothing by its error."""
        complete, rival = self.complete(), self.rival()
        if rival is None:
            return next(iter(complete), None)
        p_values = self.against_rival()
        proven = [pair for pair in complete if p_values.get(pair, 1) < LEVEL]
        if proven and may_resample:
            return proven[0]
        plain = next((pair for pair in complete if pair[0] == "none"), rival)
        lead = self.sample[rival] - self.sample[plain]
        return rival if lead.mean() > self.error(lead) + 1e-9 else plain


def p_of_chance(aucs: pd.DataFrame, facts: Facts) -> float:
    """That the best of these ROC AUCs, by fold and pair, is above 0.5 by luck."""
    if aucs.empty:
        return 1.0
    if facts.by_group or facts.by_time:  # rows are not independent, so only the folds can tell
        return Evidence(aucs, facts.test_ratio).p_values(aucs - 0.5).min()
    # Mann and Whitney's variance, doubled: each row is both tested and, in other folds, fitted on.
    tested = min(1, len(aucs) * facts.test_ratio / (1 + facts.test_ratio))
    rare = tested * facts.counts.get(facts.positive, min(facts.counts.values()))
    common = tested * sum(facts.counts.values()) - rare
    error = np.sqrt(2 * (1 / rare + 1 / common) / 12)
    return min(1.0, aucs.shape[1] * stats.norm.sf((aucs.mean().max() - 0.5) / error))
