"""What training found, in plain words, for the command's summary and the report alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import ceil, log10
from typing import Any

from rareclass._core.arrays import Mask
from rareclass._core.errors import listed
from rareclass._core.phrases import percent, significant
from rareclass._core.reportable import Reportable
from rareclass.evaluation.folds import Design
from rareclass.model.trained import Fit, TrainedModel
from rareclass.schema import TypedTable

_TOO_GOOD = 0.995  # ROC AUC
_MOST_LEAKS = 5
FIGURES_HEADER = ("", "Expected", "95% interval")


@dataclass(frozen=True)
class Trained(Reportable):
    """What `train_file` did."""

    model: TrainedModel
    counts: dict[str, int]  # training rows by class
    left_out: dict[Any, str]  # the reason, by column
    leaks: list[str]  # a sentence for each column that may give the label away
    similar_labels: list[tuple[str, str]]
    subject: str
    #: The rows that were fitted on, for the report to draw.
    table: TypedTable = field(repr=False)
    is_positive: Mask = field(repr=False)
    design: Design = field(repr=False)

    def opening(self, title: str) -> str:
        model, n_rows = self.model, sum(self.counts.values())
        rate = model.class_prior_[list(model.classes_).index(model.positive_)]
        weighted = "By weight, " * (self.design.weights is not None and len(self.table) == n_rows)
        share = f"{weighted}{percent(rate)} of them are {model.positive_!r}."
        return f"Fitted {title} on {n_rows:,} rows. {share}"

    def other_splits(self, lead: Fit) -> Iterator[str]:
        for other in [each for each in self.model.fits_ if each is not lead]:
            rows, novelty = other.promise.rows, lead.promise.novelty
            if novelty and not other.promise.novelty:
                seen = "from the same period of" if novelty.split == "time" else "with a known"
                rows = f"rows {seen} {novelty.column!r}"
            yield f"On {rows}, expect instead {ranking_of(other)}."
        if len(self.model.fits_) > 1:
            yield "Each new row is scored for the case that it calls for. --alike turns this off."

    def warnings(self, lead: Fit) -> Iterator[str]:
        expected, label = lead.promise.expected, self.model.positive_
        for name in lead.promise.drifting:
            yield f"The rate of {label!r} drifts along {name!r}, so later rows may differ."
        if not expected.beats_chance:
            yield "That is not clearly better than chance. Do not rely on these predictions."
        elif expected.roc_auc > _TOO_GOOD and not self.leaks:
            yield "That is nearly perfect. Run `rareclass diagnose` to look for a leak."
        yield from self.leaks[:_MOST_LEAKS]
        if self.leaks:
            yield "If that is known only afterwards, these figures are too good: use --ignore."
        for one, other in self.similar_labels:
            yield f"Check the labels {one!r} and {other!r}: they were treated as different classes."

    def unused(self) -> list[str]:
        return [f"Left out of the model: {listed(self.left_out)}."] * bool(self.left_out)


def figure_rows(fit: Fit) -> list[tuple[str, str, str]]:
    rate = fit.promise.expected.rate
    meanings: dict[str, tuple[str, Callable[[float], str]]] = {
        "recall": ("Recall: true cases that are flagged", percent),
        "precision": ("Precision: flagged rows that are true cases", percent),
        "roc_auc": ("ROC AUC (0.5 by chance)", "{:.3f}".format),
        "average_precision": (f"Average precision ({significant(rate, 2)} by chance)", significant),
        "brier": (f"Brier score ({significant(rate * (1 - rate))} by chance)", significant),
    }
    rows = []
    for name, (meaning, form) in meanings.items():
        value, low, high = map(form, fit.promise.expected.estimates[name])
        rows.append((meaning, value, f"{low} to {high}"))
    return rows


def ranking_of(fit: Fit) -> str:
    estimates = fit.promise.expected.estimates
    precision = significant(estimates["average_precision"].value)
    return f"a ROC AUC of {estimates['roc_auc'].value:.3f} and an average precision of {precision}"


def cases_to_show(rate: float) -> int:
    """A round number of rows that has ten true cases or more."""
    return 10 ** max(3, ceil(log10(10 / rate)))


def decisions_of(fit: Fit) -> Iterator[str]:
    expected, model = fit.promise.expected, fit.model
    if model.threshold_ is None:
        yield "Each row gets the class that is likeliest for its rate, whatever --metric is."
    else:
        threshold = significant(model.threshold_)
        yield f"A row is predicted {model.positive_!r} from a probability of {threshold} up."
    size = cases_to_show(expected.rate)
    true, flagged = round(size * expected.rate), round(size * expected.flag_rate)
    found = min(flagged, round(true * expected.estimates["recall"].value))
    yield (
        f"Of {size:,} cases, {flagged:,} are flagged, {found:,} of them rightly, "
        f"and {true - found:,} are missed."
    )
