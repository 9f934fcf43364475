"""What `train`, `predict` and `classify` print about a model and its scores."""

from typing import Any

from rareclass._core.phrases import counted
from rareclass.cli.printing import print_table, say
from rareclass.model.trained import Fit
from rareclass.validation import training
from rareclass.workflows.predicting import Predicted

_MOST_FINDINGS = 5


def say_training(done: training.Trained, title: str, lead: Fit, has_threshold: bool = True) -> None:
    """`lead` is the fit whose figures come first."""
    say(done.opening(title))
    say(f"On {lead.promise.rows}, cross-validation says to expect:\n")
    print_table(training.FIGURES_HEADER, training.figure_rows(lead))
    lines = ["", *done.other_splits(lead), *done.warnings(lead), *done.unused()]
    lines += training.decisions_of(lead) if has_threshold else []
    if has_threshold and lead.model.threshold_ is not None:
        lines.append("--recall, --precision, --flag-rate or --miss-cost moves that threshold.")
    say("\n".join(lines))


def say_promise(fit: Fit, has_threshold: bool) -> None:
    """A model that was saved from Python has no figures."""
    if fit.promise.expected.figures:
        say(f"On {_rows_of(fit)}, expect {training.ranking_of(fit)}.")
        for line in training.decisions_of(fit) if has_threshold else []:
            say(line)


def say_scoring(done: Predicted, positive: Any, output: str) -> None:
    if len(done.fits) > 1:
        shares = [f"{count:,} as {_rows_of(fit)}" for fit, count in done.fits]
        say(f"Scored {', and '.join(shares)}.")
    for finding in done.findings[:_MOST_FINDINGS]:
        say(str(finding))
    total, flagged = counted(sum(done.counts.values()), "row"), done.counts[positive]
    say(f"Wrote {total} to {output}, {flagged:,} of them predicted {positive!r}.")


def _rows_of(fit: Fit) -> str:
    return fit.promise.rows.replace("like these", "like the training rows")
