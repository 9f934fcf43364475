"""Score the rows of one file by those of another: the work behind `rareclass classify`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from rareclass._core.labels import read_labels
from rareclass.classifiers.resampled import ResampledClassifier
from rareclass.schema import apply_schema, type_file
from rareclass.study.comparing import compare
from rareclass.study.plan import build_classifier, build_sampler, plan_classifiers, plan_methods
from rareclass.study.protocols import ENOUGH_HELD_OUT, PROTOCOLS, find_metric
from rareclass.tables import Table
from rareclass.tables.atomic import PathLike
from rareclass.workflows.labelled import Labelled, by_line

_ADDED = ("predicted", "probability")
_EXPECTED = ["recall", "precision", "roc_auc", "average_precision", "brier"]
_DIGITS = 6
_INNER_FOLDS = 3


@dataclass(frozen=True)
class Classified:
    """What `classify_file` did."""

    model: Pipeline  # fitted; it takes any frame, and matches its columns by name
    classifier: str
    method: str
    positive: str
    counts: dict[str, int]  # training rows by class
    predicted: dict[str, int]  # new rows by class
    expected: pd.DataFrame  # for the positive class, by metric: mean, low and high
    beats_chance: bool
    left_out: dict[Any, str]
    similar_labels: list[tuple[str, str]]


def classify_file(
    train: Table,
    new: Table,
    output: PathLike,
    *,
    target: str | None = None,
    classifier: str | None = None,
    method: str = "none",
    positive: str | None = None,
    group: str | None = None,
    time: str | None = None,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    metric: str = "balanced_accuracy",
    miss_cost: float | None = None,
    random_state: int = 0,
) -> Classified:
    """Fit a `ResampledClassifier` on `train`, and write `new` with two more columns.

    Parameters
    ----------
    train, new : Table
        From `rareclass.tables.read_table`. Columns match by name.
    output : path
        Written in the format of `new`, whole or not at all, and never over an input.
    classifier, method : str, optional
        Names from `rareclass methods`. By default, the better of logistic regression and gradient
        boosting, without resampling.
    target, positive, group, time, ignore, categorical, random_state
        As for `compare_files`.
    metric, miss_cost
        As for `ResampledClassifier`.
    """
    new.check_output(output, [train.path])
    new.check_new_names(_ADDED)
    data = Labelled.of(train, target, ignore, categorical)
    named = data.beside(group, time)
    with data.explaining():
        beside = {role: train.frame([name])[name] for role, name in named.items()}
        table = type_file(train, data.features, [*named.values()], data.categorical)
        labels = read_labels(data.y, len(data.y))
        label = labels.classes[labels.positive(data.find_class(positive))]
    settings = {"metric": find_metric(metric), "miss_cost": miss_cost, "positive": label}
    candidates = _candidates(classifier, method, random_state, settings)
    with by_line(new):
        new_rows = apply_schema(table.schema, new)  # now, so that a fault in it costs no wait
    with data.explaining():
        result = compare(
            table,
            data.y,
            positive=label,
            methods="none",
            classifiers=candidates,
            baselines=False,
            random_state=random_state,
            **beside,
        )
        if result.best is None:
            reason = result.failures()["error"].iloc[0]
            raise ValueError(f"No model could be fitted on a fold's share of the rows. {reason}")
        model = candidates[result.best[1]].set_params(enough_held_out=None)
        model.fit(table, data.y, **beside)
    shares = model.predict_proba(new_rows)
    predicted = pd.Series(model.decide(shares))
    probability = pd.Series(shares[:, model.classes_.tolist().index(label)].round(_DIGITS))
    new.write_with(output, dict(zip(_ADDED, (predicted, probability), strict=True)), [train.path])

    expected = {name: result.by(name).leaderboard().loc[result.best] for name in _EXPECTED}
    (facts,) = result.design.values()
    return Classified(
        Pipeline([("classifier", model)]),
        result.best[1],
        method.strip().lower(),
        label,
        data.counts,
        {name: int(np.sum(predicted == name)) for name in data.counts},
        pd.DataFrame(expected).T[["mean", "low", "high"]],
        result.beats_chance,
        dict.fromkeys(data.ignored, "ignored")
        | facts.left_out
        | {name: role for role, name in named.items()},
        data.similar_labels,
    )


def _candidates(
    classifier: str | None, method: str, seed: int, settings: dict[str, Any]
) -> dict[str, ResampledClassifier]:
    (chosen,) = plan_methods(method, PROTOCOLS["quick"], baselines=False)
    sampler = build_sampler(chosen, {}, seed)
    return {
        each.name: ResampledClassifier(
            build_classifier(each, {}, seed, chosen),
            sampler,
            cv=_INNER_FOLDS,
            enough_held_out=ENOUGH_HELD_OUT,
            random_state=seed,
            **settings,
        )
        for each in plan_classifiers(classifier, PROTOCOLS["quick"])
    }
