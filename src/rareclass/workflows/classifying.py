"""Score the rows of one file by those of another: the work behind `rareclass classify`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from rareclass._core.labels import read_labels
from rareclass.classifiers.resampled import ResampledClassifier
from rareclass.features.encoder import TableEncoder
from rareclass.study.comparing import compare
from rareclass.study.plan import build_classifier, build_sampler, plan_classifiers, plan_methods
from rareclass.study.protocols import ENOUGH_HELD_OUT, PROTOCOLS, find_metric
from rareclass.tables import Table
from rareclass.tables.atomic import PathLike
from rareclass.workflows.comparing import as_dataset
from rareclass.workflows.labelled import Labelled, by_line

_ADDED = ("predicted", "probability")
_EXPECTED = ["recall", "precision", "roc_auc", "average_precision", "brier"]
_DIGITS = 6
_INNER_FOLDS = 3


@dataclass(frozen=True)
class Classified:
    """What `classify_file` did."""

    model: Pipeline  # fitted; it takes the columns in its `feature_names_in_`, used or not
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
    dataset = as_dataset(data, positive, group, time)
    beside = {"groups": dataset.groups, "time": dataset.time}
    beside = {role: name for role, name in beside.items() if name}
    with data.explaining():
        labels = read_labels(data.y, len(data.y))
        label = labels.classes[labels.positive(dataset.positive)]
        encoder = TableEncoder(ignore=list(beside.values()), categorical=dataset.categorical)
        matrix = encoder.fit_transform(dataset.X)
    settings = {"metric": find_metric(metric), "miss_cost": miss_cost, "positive": label}
    smallest = int(labels.counts.min())
    candidates = _candidates(classifier, method, smallest, random_state, settings)
    if not (used := [name for name in dataset.X if name not in encoder.left_out_]):
        raise ValueError("No column is left to learn from.")
    new_rows = new.frame_like(train, used).reindex(columns=dataset.X.columns)
    with by_line(new):
        new_matrix = encoder.transform(new_rows)  # now, so that a fault in it costs no wait

    with data.explaining():
        result = compare(
            dataset,
            positive=label,
            methods="none",
            classifiers=candidates,
            baselines=False,
            random_state=random_state,
        )
        if result.best is None:
            reason = result.failures()["error"].iloc[0]
            raise ValueError(f"No model could be fitted on a fold's share of the rows. {reason}")
        model = candidates[result.best[1]].set_params(enough_held_out=None)
        model.fit(matrix, data.y, **{role: dataset.X[name] for role, name in beside.items()})
    shares = model.predict_proba(new_matrix)
    predicted = pd.Series(model.decide(shares))
    probability = pd.Series(shares[:, model.classes_.tolist().index(label)].round(_DIGITS))
    new.write_with(output, dict(zip(_ADDED, (predicted, probability), strict=True)), [train.path])

    expected = {name: result.by(name).leaderboard().loc[result.best] for name in _EXPECTED}
    (facts,) = result.design.values()
    return Classified(
        Pipeline([("table", encoder), ("classifier", model)]),
        result.best[1],
        method.strip().lower(),
        label,
        data.counts,
        {name: int(np.sum(predicted == name)) for name in data.counts},
        pd.DataFrame(expected).T[["mean", "low", "high"]],
        result.beats_chance,
        dict.fromkeys(data.ignored, "ignored") | facts.left_out,
        data.similar_labels,
    )


def _candidates(
    classifier: str | None, method: str, smallest_class: int, seed: int, settings: dict[str, Any]
) -> dict[str, ResampledClassifier]:
    (chosen,) = plan_methods(method, PROTOCOLS["quick"], baselines=False)
    # The folds within folds hold about half of the rare rows.
    sampler = build_sampler(chosen, {}, seed, max(2, smallest_class // 3))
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
