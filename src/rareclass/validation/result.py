"""`Evaluation`: the figures, with the ways to read them."""

from dataclasses import asdict, dataclass
from math import isfinite
from typing import Any

from rareclass._core.reportable import Reportable
from rareclass.diagnosis.sections import Section
from rareclass.evaluation.intervals import Estimate
from rareclass.evaluation.performance import Performance
from rareclass.validation import conclusions, summary_tables
from rareclass.validation.facts import Facts

_MOST_ROWS = 40  # of a table in the summary


@dataclass(frozen=True, repr=False)
class Evaluation(Facts, Reportable):
    """What `evaluate` found. `print` it, or let a notebook show it.

    Attributes
    ----------
    metrics : dict
        Each has a `value`, and the `low` and `high` ends of its 95% interval. All three are NaN
        where the rows cannot give the figure. Those that need probabilities may be absent.
    n_rows, n_positive, n_skipped : int
        The rows that were judged, the cases among them, and the rows with no score.
    positive : label
    threshold : float or None
        None if no single threshold explains the predicted classes.
    are_probabilities : bool
    subgroups : dict
        By name, each with its own `metrics`, `n_rows`, `n_positive` and `is_rough`.
    promised : dict
        What `rareclass train` said to expect, in the form of `metrics`.
    findings : list of Finding, or None
        How the rows differ from the model's training rows. None without such a model.
    """

    def overview(self) -> list[str]:
        """The conclusion, in sentences."""
        return conclusions.overview(self)

    def problems(self) -> list[str]:
        """What to check before trusting the figures."""
        return conclusions.problems(self)

    def summary(self) -> str:
        """The conclusion and the figures, as plain text."""
        sections = [Section("", " ".join(self.overview()))]
        if problems := self.problems():
            sections.append(Section("Check first", points=problems))
        sections += [summary_tables.overall(self), *summary_tables.promise(self)]
        sections += [*summary_tables.drift(self), *summary_tables.by_subgroup(self, _MOST_ROWS)]
        return "\n\n".join(section.text() for section in sections)

    def to_dict(self) -> dict[str, Any]:
        """Everything, in the types that JSON has. A figure that cannot be given is None."""
        is_plain = isinstance(self.positive, str | int | float)
        return {
            "overview": self.overview(),
            "problems": self.problems(),
            "positive": self.positive if is_plain else str(self.positive),
            "n_skipped": self.n_skipped,
            "n_groups": self.n_groups,
            "is_weighted": self.is_weighted,
            "are_probabilities": self.are_probabilities,
            "threshold": self.threshold,
            "threshold_source": self.decision.source,
            "net_benefit_risk": self.decision.risk,
            **_plain_part(self),
            "promised": _plain_metrics(self.promised),
            "findings": self.findings
            and [asdict(each) | {"column": str(each.column)} for each in self.findings],
            "by": self.by,
            "subgroups": [
                {"name": name} | _plain_part(each) for name, each in self.subgroups.items()
            ],
        }

    def __repr__(self) -> str:
        return self.summary()


def _plain_part(part: Performance) -> dict[str, Any]:
    return {
        "n_rows": part.n_rows,
        "n_positive": part.n_positive,
        "is_rough": part.is_rough,
        "metrics": _plain_metrics(part.metrics),
    }


def _plain_metrics(metrics: dict[str, Estimate]) -> dict[str, Any]:
    return {
        name: {key: float(end) if isfinite(end) else None for key, end in each._asdict().items()}
        for name, each in metrics.items()
    }
