"""Each metric's title and meaning, and the way that its value is written."""

from collections.abc import Callable
from math import ceil, floor, isnan, log10
from typing import NamedTuple

from rareclass.evaluation.intervals import Estimate


def exact_percent(share: float) -> str:
    """With a decimal, or with two digits of its distance from none or all."""
    distance = round(min(share, 1 - share), 12)
    places = max(1, ceil(-log10(100 * distance)) + 1) if distance > 0 else 0
    return f"{100 * abs(share):.{places}f}%"


def _small(value: float) -> str:
    """With three significant digits, however small it is."""
    return f"{value:z.{max(3, 2 - floor(log10(abs(value)))) if abs(value) > 1e-12 else 3}f}"


class Metric(NamedTuple):
    title: str
    meaning: str
    form: Callable[[float], str]

    def interval(self, found: Estimate) -> str:
        return "-" if isnan(found.value) else f"{self.form(found.low)} to {self.form(found.high)}"

    def value(self, found: Estimate) -> str:
        return "-" if isnan(found.value) else self.form(found.value)

    def cell(self, found: Estimate) -> str:
        return "-" if isnan(found.value) else f"{self.value(found)} ({self.interval(found)})"


METRICS = {
    "roc_auc": Metric("ROC AUC", "0.5 by chance, 1 at best", "{:.3f}".format),
    "average_precision": Metric("Average precision", "the rate by chance", _small),
    "rate": Metric("Rate", "rows that are cases", exact_percent),
    "flag_rate": Metric("Flag rate", "rows that are flagged", exact_percent),
    "sensitivity": Metric("Sensitivity", "cases flagged (recall)", exact_percent),
    "specificity": Metric("Specificity", "other rows not flagged", exact_percent),
    "ppv": Metric("PPV", "flags that hit (precision)", exact_percent),
    "npv": Metric("NPV", "non-flags that are right", exact_percent),
    "lift": Metric("Lift", "PPV over the rate", "{:,.2f}".format),
    "net_benefit": Metric("Net benefit", "net cases found per row", _small),
    "brier": Metric("Brier score", "squared error, 0 at best", _small),
    "calibration_slope": Metric("Calibration slope", "1 at best", "{:z.2f}".format),
    "calibration_intercept": Metric("Calibration intercept", "0 at best", "{:z.2f}".format),
}
