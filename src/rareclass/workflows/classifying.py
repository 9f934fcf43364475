"""Score the rows of one file by those of another: the work behind `rareclass classify`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from rareclass.classifiers.base import DecidingClassifier
from rareclass.classifiers.resampled import ResampledClassifier
from rareclass.model.classifier import RareClassifier
from rareclass.schema import Schema, apply_schema
from rareclass.study.plan import build_classifier, build_sampler, plan_classifiers, plan_methods
from rareclass.study.protocols import PROTOCOLS, find_metric
from rareclass.tables import Scan, Table
from rareclass.tables.atomic import PathLike
from rareclass.validation.training import Trained
from rareclass.workflows.columns import Columns
from rareclass.workflows.labelled import by_line, held
from rareclass.workflows.predicting import Output, Predicted, predict_file
from rareclass.workflows.training import Lesson


@dataclass(frozen=True)
class Classified:
    """What `classify_file` did."""

    model: Pipeline  # fitted; it takes any frame, and matches its columns by name
    classifier: str
    method: str
    positive: str
    counts: dict[str, int]  # training rows by class
    predicted: dict[str, int]  # new rows by class
    #: For the positive class on rows like most of the new ones, by metric: mean, low and high.
    expected: pd.DataFrame
    beats_chance: bool
    left_out: dict[Any, str]
    similar_labels: list[tuple[str, str]]
    training: Trained
    scoring: Predicted


def classify_file(
    train: Table | Scan,
    new: Table | Scan,
    output: PathLike,
    *,
    target: str | None = None,
    classifier: str | None = None,
    method: str = "none",
    positive: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    alike: bool = False,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    metric: str = "balanced_accuracy",
    miss_cost: float | None = None,
    recall: float | None = None,
    precision: float | None = None,
    flag_rate: float | None = None,
    threshold: float | None = None,
    random_state: int = 0,
    **options: Any,
) -> Classified:
    """`train_file` and `predict_file` in one, for any classifier and with no file between.

    Parameters
    ----------
    train, new : Table or Scan
        From `rareclass.tables`. Columns match by name. Only the default classifier, without
        resampling, learns from a scan that is larger than memory.
    output : path
        Written whole or not at all, and never over an input.
    classifier, method : str, optional
        Names from `rareclass methods`. By default, "blend" without resampling.
    target, positive, group, time, weight, alike, ignore, categorical, random_state
        As for `compare_files`.
    metric, miss_cost, recall, precision, flag_rate, threshold
        As for `ResampledClassifier`.
    **options
        For `predict_file`, such as `top`, `reasons` or `force`.
    """
    columns, inputs = Columns.of(train, target, ignore, categorical, weight), Scan.of(train).inputs
    wanted = Output(**{key: value for key, value in options.items() if key != "force"})
    new.check_output(output, inputs)
    method = method.strip().lower()
    # The blend calibrates itself, so it has no class weights.
    classifier = (classifier or ("boosting" if method == "weights" else "blend")).strip().lower()
    model = _model(classifier, method, random_state)
    if wanted.reasons and not isinstance(model, RareClassifier):
        raise ValueError("Only the classifier blend, without resampling, gives reasons.")
    if not isinstance(model, RareClassifier):
        advice = "Leave out --classifier and --method, as the default reads it in batches."
        train = held(train, "This classifier", advice)
    lesson = Lesson.of_file(train, columns, positive, group, time, random_state, None)
    data = lesson.data
    new.check_new_names(wanted.names(list(data.counts)))
    _read_early(new, replace(lesson.tables[0].schema, needs_text=model.reads_free_text))
    model.set_params(metric=find_metric(metric), miss_cost=miss_cost, positive=lesson.positive)
    model.set_params(recall=recall, precision=precision, flag_rate=flag_rate, threshold=threshold)
    trained = lesson.teach(model, alike)
    scored = predict_file(trained.model, new, output, inputs=inputs, **options)
    expected = scored.fits[0][0].promise.expected
    return Classified(
        Pipeline([("classifier", trained.model)]),
        classifier,
        method,
        lesson.positive,
        data.counts,
        {name: scored.counts[name] for name in data.counts},
        pd.DataFrame(expected.estimates, ["mean", "low", "high"]).T,
        expected.beats_chance,
        trained.left_out,
        data.similar_labels,
        trained,
        scored,
    )


def _model(classifier: str, method: str, seed: int) -> DecidingClassifier:
    (chosen,) = plan_methods(method, PROTOCOLS["quick"], baselines=False)
    (each,) = plan_classifiers(classifier, PROTOCOLS["quick"])
    estimator, sampler = build_classifier(each, {}, seed, chosen), build_sampler(chosen, {}, seed)
    if not isinstance(estimator, RareClassifier):
        return ResampledClassifier(estimator, sampler, random_state=seed)
    # The blend averages several members already.
    around = ResampledClassifier(estimator, sampler, cv=3, n_draws=1, random_state=seed)
    return estimator if sampler is None else around


def _read_early(new: Table | Scan, schema: Schema) -> None:
    """So that a fault in the new rows costs no wait. Of many rows, only the first are read."""
    if isinstance(new, Scan):
        new = next(iter(new))
    with by_line(new):
        apply_schema(schema, new)
