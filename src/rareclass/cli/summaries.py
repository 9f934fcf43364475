"""What `train`, `predict` and `classify` say about a model and its scores."""

from math import ceil, log10
from typing import TYPE_CHECKING, Any

from rareclass._core.errors import listed
from rareclass._core.wording import counted, percent, significant
from rareclass.cli.printing import note_similar_labels, print_table, say

if TYPE_CHECKING:
    from rareclass.evaluation.expectation import Expectation
    from rareclass.model.trained import Fit
    from rareclass.workflows.predicting import Predicted
    from rareclass.workflows.training import Trained

_TOO_GOOD = 0.995  # ROC AUC


def say_training(done: "Trained", title: str, lead: "Fit", has_threshold: bool = True) -> None:
    """`lead` is the fit whose figures come first."""
    model, promise, n_rows = done.model, lead.promise, sum(done.counts.values())
    rate = model.class_prior_[model.classes_.tolist().index(model.positive_)]
    say(f"Fitted {title} on {n_rows:,} rows. {percent(rate)} of them are {model.positive_!r}.")
    say(f"On {promise.rows}, cross-validation says to expect:\n")
    _print_figures(promise.expected)
    say("")
    for other in model.fits_:
        if other is not lead:
            say(_other_split(other, lead))
    if len(model.fits_) > 1:
        say("Each new row is scored for the case that it calls for. --alike turns this off.")
    for name in promise.drifting:
        say(f"The rate of {model.positive_!r} drifts along {name!r}, so later rows may differ.")
    if not promise.expected.beats_chance:
        say("That is not clearly better than chance. Do not rely on these predictions.")
    elif promise.expected.roc_auc > _TOO_GOOD and not done.leaks:
        say("That is nearly perfect. Run `rareclass diagnose` to see if a column gives it away.")
    say_leaks(done.leaks)
    note_similar_labels(done.similar_labels)
    if done.left_out:
        say(f"Left out of the model: {listed(done.left_out)}.")
    if has_threshold:
        _say_decisions(lead)
    if has_threshold and model.threshold_ is not None:
        say("--recall, --precision, --flag-rate or --miss-cost moves that threshold.")


def say_promise(fit: "Fit", has_threshold: bool) -> None:
    """A model that was saved from Python has no figures."""
    if estimates := fit.promise.expected.estimates:
        rows = fit.promise.rows.replace("like these", "like the training rows")
        say(
            f"On {rows}, expect a ROC AUC of {estimates['roc_auc'].value:.3f} and an average "
            f"precision of {significant(estimates['average_precision'].value)}."
        )
        if has_threshold:
            _say_decisions(fit)


def say_leaks(leaks: list[str]) -> None:
    for sentence in leaks[:5]:
        say(sentence)
    if leaks:
        say("If that is only known after the outcome, these figures are too good: use --ignore.")


def _print_figures(expected: "Expectation") -> None:
    rate = expected.rate
    meanings: dict[str, tuple[str, Any]] = {
        "recall": ("Recall: true cases that are flagged", percent),
        "precision": ("Precision: flagged rows that are true cases", percent),
        "roc_auc": ("ROC AUC (0.5 by chance)", "{:.3f}".format),
        "average_precision": (f"Average precision ({significant(rate, 2)} by chance)", significant),
        "brier": (f"Brier score ({significant(rate * (1 - rate))} by chance)", significant),
    }
    rows = []
    for name, (meaning, form) in meanings.items():
        value, low, high = map(form, expected.estimates[name])
        rows.append((meaning, value, f"{low} to {high}"))
    print_table(["", "Expected", "95% interval"], rows)


def _other_split(other: "Fit", lead: "Fit") -> str:
    estimates, novelty = other.promise.expected.estimates, lead.promise.novelty
    rows = other.promise.rows
    if novelty and not other.promise.novelty:
        seen = "from the same period of" if novelty.split == "time" else "with a known"
        rows = f"rows {seen} {novelty.column!r}"
    return (
        f"On {rows}, expect instead a ROC AUC of {estimates['roc_auc'].value:.3f} and an average "
        f"precision of {significant(estimates['average_precision'].value)}."
    )


def _say_decisions(fit: "Fit") -> None:
    expected, model = fit.promise.expected, fit.model
    if model.threshold_ is None:
        say("Each row gets the class that is likeliest relative to its rate, whatever --metric is.")
    else:
        threshold = significant(model.threshold_)
        say(f"A row is predicted {model.positive_!r} from a probability of {threshold} up.")
    size = 10 ** max(3, ceil(log10(10 / expected.rate)))  # so that it has ten true cases or more
    true, flagged = round(size * expected.rate), round(size * expected.flag_rate)
    found = min(flagged, round(true * expected.estimates["recall"].value))
    say(
        f"Of {size:,} cases, {flagged:,} are flagged, {found:,} of them rightly, "
        f"and {true - found:,} are missed."
    )


def say_scoring(done: "Predicted", positive: Any, output: str) -> None:
    if len(done.fits) > 1:
        shares = [f"{count:,} as {fit.promise.rows}" for fit, count in done.fits]
        say(f"Scored {', and '.join(shares).replace('like these', 'like the training rows')}.")
    for finding in done.findings[:5]:
        say(str(finding))
    total, flagged = counted(sum(done.counts.values()), "row"), done.counts[positive]
    say(f"Wrote {total} to {output}, {flagged:,} of them predicted {positive!r}.")
