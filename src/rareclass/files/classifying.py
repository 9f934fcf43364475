"""Score the rows of one file by those of another: the work behind `rareclass classify`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from rareclass.classifiers.resampled import ResampledClassifier
from rareclass.encoding import TableEncoder
from rareclass.files.comparing import as_dataset
from rareclass.files.labelled import Labelled, by_line
from rareclass.study.classifiers import find_classifier
from rareclass.study.comparing import compare
from rareclass.study.data import Dataset
from rareclass.study.methods import find_method
from rareclass.study.protocols import BASELINES, PROTOCOLS, find_metric
from rareclass.tables import Table
from rareclass.tables.atomic import PathLike

_ADDED = ("predicted", "probability")
_EXPECTED = ["recall", "precision", "roc_auc", "average_precision", "brier"]
_DIGITS = 6
_INNER_FOLDS = 3


@dataclass(frozen=True)
class Classified:
    """What `classify_file` did."""

    model: Pipeline  # fitted; it takes the columns in its `feature_names_in_`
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
    label = data.find_class(positive) or min(sorted(data.counts)[::-1], key=data.counts.__getitem__)
    dataset, method = as_dataset(data, label, group, time), method.strip().lower()
    names = PROTOCOLS["quick"].classifiers if classifier is None else [classifier]
    settings = {"metric": find_metric(metric), "miss_cost": miss_cost, "positive": label}
    smallest = min(data.counts.values())
    candidates = {
        find_classifier(name).name: _candidate(name, method, smallest, random_state, **settings)
        for name in names
    }
    with data.explaining():
        encoder = _encoder(dataset)
    used = list(encoder.feature_names_in_)
    new_rows = new.frame_like(train, used)
    with by_line(new):
        new_matrix = encoder.transform(new_rows)  # now, so that a fault in it costs no wait

    with data.explaining():
        result = compare(
            dataset,
            methods="none",
            classifiers=candidates,
            baselines=False,
            random_state=random_state,
        )
        if result.best is None:
            reason = result.failures()["error"].iloc[0]
            raise ValueError(f"No model could be fitted on a fold's share of the rows. {reason}")
        groups, time = (name and dataset.X[name] for name in (dataset.groups, dataset.time))
        model = candidates[result.best[1]]
        model.fit(encoder.transform(dataset.X[used]), data.y, groups=groups, time=time)
    shares = model.predict_proba(new_matrix)
    predicted = pd.Series(model.decide(shares))
    probability = pd.Series(shares[:, model.classes_.tolist().index(label)].round(_DIGITS))
    new.write_with(output, dict(zip(_ADDED, (predicted, probability), strict=True)), [train.path])

    expected = {name: result.by(name).leaderboard().loc[result.best] for name in _EXPECTED}
    (facts,) = result.design.values()
    return Classified(
        Pipeline([("table", encoder), ("classifier", model)]),
        result.best[1],
        method,
        label,
        data.counts,
        {name: int(np.sum(predicted == name)) for name in data.counts},
        pd.DataFrame(expected).T[["mean", "low", "high"]],
        result.beats_chance,
        dict.fromkeys(data.ignored, "ignored") | facts.left_out,
        data.similar_labels,
    )


def _candidate(
    name: str, method: str, smallest_class: int, seed: int, **settings: Any
) -> ResampledClassifier:
    estimator, sampler = find_classifier(name).build(), None
    if method == "weights":
        if "class_weight" not in estimator.get_params():
            raise ValueError(f"{name} has no class weights.")
        estimator.set_params(class_weight="balanced")
    elif method not in BASELINES:  # the folds within folds hold about half of the rare rows
        sampler = find_method(method).build_for_matrix(max(2, smallest_class // 3))
    return ResampledClassifier(estimator, sampler, cv=_INNER_FOLDS, random_state=seed, **settings)


def _encoder(dataset: Dataset) -> TableEncoder:
    """Fitted on the columns that it uses and no others, since new rows need not have those."""
    X = dataset.X.drop(columns=[name for name in (dataset.groups, dataset.time) if name])

    def fitted(X: pd.DataFrame) -> TableEncoder:
        return TableEncoder(categorical=[each for each in dataset.categorical if each in X]).fit(X)

    if X.shape[1] and not (encoder := fitted(X)).left_out_:
        return encoder
    if not X.shape[1] or len(encoder.left_out_) == X.shape[1]:
        raise ValueError("No column is left to learn from.")
    return fitted(X.drop(columns=list(encoder.left_out_)))
