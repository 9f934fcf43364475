"""What an evaluation finds, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from rareclass.evaluation.drift import Finding
from rareclass.evaluation.intervals import Estimate, Scored
from rareclass.evaluation.performance import Performance


@dataclass(frozen=True)
class Decision:
    """How rows came to be flagged."""

    #: "given" or "predicted", or else how the threshold was chosen: by "rate" or by "count".
    source: str
    threshold: float | None  # None if no single one explains the predicted classes
    risk: float | None  # at which net benefit is taken. None unless scores are probabilities


@dataclass(frozen=True, kw_only=True)
class Facts(Performance):
    positive: Any
    n_skipped: int
    n_groups: int | None
    is_weighted: bool
    decision: Decision
    by: str | None
    subgroups: dict[str, Performance]
    promised: dict[str, Estimate]
    findings: list[Finding] | None
    notes: list[str]
    rows: Scored = field(compare=False)  # for the report's curves
    subject: str = "the scores"

    @property
    def threshold(self) -> float | None:
        return self.decision.threshold

    @property
    def are_probabilities(self) -> bool:
        return self.decision.risk is not None
