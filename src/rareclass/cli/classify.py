"""`rareclass classify`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from rareclass._core.errors import listed
from rareclass.cli.options import (
    AS_FOUND,
    Categorical,
    Group,
    Ignore,
    Positive,
    Reading,
    Seed,
    Target,
    Time,
)
from rareclass.study.classifiers import CLASSIFIERS
from rareclass.study.protocols import BASELINES

if TYPE_CHECKING:
    from rareclass.workflows.classifying import Classified

_TOO_GOOD = 0.995  # ROC AUC


def classify(
    train: Path,
    /,
    *,
    predict: Path,
    output: Annotated[str, Parameter(name=["--output", "-o"])],
    target: Target = None,
    classifier: str | None = None,
    method: str = "none",
    positive: Positive = None,
    metric: Literal["balanced_accuracy", "g_mean", "f1", "mcc"] = "balanced_accuracy",
    miss_cost: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    group: Group = None,
    time: Time = None,
    ignore: Ignore = (),
    categorical: Categorical = (),
    seed: Seed = 0,
    reading: Reading = AS_FOUND,
    predict_sheet: Annotated[str | None, Parameter(group="Reading files")] = None,
) -> None:
    """Learn from labelled rows, and give new rows a class and a probability.

    Parameters
    ----------
    train
        The table of labelled rows. It is never changed.
    predict
        The table of new rows. Its columns are matched by name. It is never changed.
    output
        The file to write: the new rows, with two more columns. Its name may choose a format.
    classifier
        A name from `rareclass methods`. By default, the better of logistic and boosting.
    method
        A resampling method, such as the one that `rareclass compare` recommends.
    metric
        What the threshold between the classes maximises.
    miss_cost
        How many false alarms are as bad as one miss. The threshold then minimises the cost.
    predict_sheet
        The sheet of the new rows, if it is not the one that --sheet names.
    """
    known = reading.read(train, target)
    new = replace(reading, sheet=predict_sheet or reading.sheet).read_new_rows(
        predict, known, target
    )

    from rareclass.workflows.classifying import classify_file

    done = classify_file(
        known,
        new,
        output,
        target=target,
        classifier=classifier,
        method=method,
        positive=positive,
        group=group,
        time=time,
        ignore=ignore,
        categorical=categorical,
        metric=metric,
        miss_cost=miss_cost,
        random_state=seed,
    )
    _report(done, output)


def _report(done: "Classified", output: str) -> None:
    from rareclass.cli.printing import note_similar_labels, print_table, say

    label, n_rows = repr(done.positive), sum(done.counts.values())
    rate = done.counts[done.positive] / n_rows
    method = BASELINES.get(done.method, done.method)
    say(f"Fitted {CLASSIFIERS[done.classifier].title} with {method} on {n_rows:,} rows.")
    say(f"{rate:.1%} of them are {label}. On rows like them, cross-validation says to expect:\n")
    meanings = {
        "recall": ("Recall: true cases that are flagged", ".0%"),
        "precision": ("Precision: flagged rows that are true cases", ".0%"),
        "roc_auc": ("ROC AUC (0.5 by chance)", ".3f"),
        "average_precision": (f"Average precision ({rate:.3f} by chance)", ".3f"),
        "brier": (f"Brier score ({rate * (1 - rate):.4f} by chance)", ".4f"),
    }
    rows = []
    for name, (meaning, form) in meanings.items():
        mean, low, high = (format(value, form) for value in done.expected.loc[name])
        rows.append((meaning, mean, f"{low} to {high}"))
    print_table(["", "Expected", "95% interval"], rows)
    say("")
    if not done.beats_chance:
        say("That is not clearly better than chance. Do not rely on these predictions.")
    elif done.expected.loc["roc_auc", "mean"] > _TOO_GOOD:
        say("That is nearly perfect. Run `rareclass diagnose` to see if a column gives it away.")
    note_similar_labels(done.similar_labels)
    if done.left_out:
        say(f"Left out of the model: {listed(done.left_out)}.")
    if (threshold := done.model[-1].threshold_) is not None:
        say(f"A row is predicted {label} from a probability of {threshold:.3g} up.")
        say("--miss-cost or --metric f1 moves that threshold.")
    else:
        say("Each row gets the class that is likeliest relative to its rate, whatever --metric is.")
    flagged, total = done.predicted[done.positive], sum(done.predicted.values())
    say(f"Wrote {total:,} rows to {output}, {flagged:,} of them predicted {label}.")
