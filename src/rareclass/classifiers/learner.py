"""The pipeline's third step: fit a user's classifier, with all that its `fit` should get."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rareclass._core.estimators import parameters_named
from rareclass.classifiers.encoding import Encoding
from rareclass.classifiers.inspecting import COLUMN_SETTINGS, is_from, parts_of, steps_of
from rareclass.classifiers.rows import Rows
from rareclass.features.rates import LevelRates
from rareclass.features.trees import plain_name

_TABLES, _LABELS = ("X_val", "eval_X"), ("y_val", "eval_y")
_VALIDATION = ("eval_", "_val", "_eval_set")


@dataclass(frozen=True)
class Learner:
    estimator: Any
    encoding: Encoding
    params: Mapping[str, Any] = field(default_factory=dict)  # for `fit`; the same for any rows
    wants_codes: bool = False  # positions among the classes, in place of the labels

    def fit(self, rows: Rows) -> Any:
        """A fitted clone that takes the encoding's output. Its classes are in sorted order."""
        model, X, rates = clone(self.estimator), rows.features(self.encoding), None
        classes, needs = rows.labels.classes, self.encoding.needs
        if columns := self.encoding.view and self.encoding.view.code_columns:
            rates = LevelRates(columns, may_add=not needs.counts_columns)
            X = rates.fit_transform(X, rows.labels.codes, rows.design.weights)
        is_coded = self.wants_codes or any(is_from(each, "xgboost") for each in parts_of(model))
        if is_coded:
            _code_class_weights(model, classes.tolist())
        if needs.plain_names and needs.names_columns:
            model.set_params(**_renamed(model.get_params()))

        def encode(table: Any) -> Any:
            table = self.encoding.apply(table)
            return rates.transform(table) if rates else table

        def code(labels: Any) -> Any:
            return np.searchsorted(classes, labels) if is_coded else labels

        params = {key: _like_training(key, each, encode, code) for key, each in self.params.items()}
        params |= _renamed(params) if needs.plain_names else {}
        _fit(model, X, rows.labels.codes if is_coded else rows.y, rows, params)
        return Pipeline([("rates", rates), ("classifier", model)]) if rates else model


def split_params(params: Mapping[str, Any], n_rows: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that have a value for each row, which follow their rows, and the others."""

    def follows_rows(key: str, value: Any) -> bool:
        is_validation = any(part in key for part in _VALIDATION)
        size = len(value) if isinstance(value, list) else (*getattr(value, "shape", ()), None)[0]
        return size == n_rows and not is_validation

    by_row = {key: value for key, value in params.items() if follows_rows(key, value)}
    return by_row, {key: value for key, value in params.items() if key not in by_row}


def _like_training(key: str, value: Any, encode: Any, code: Any) -> Any:
    """Validation rows, encoded as X and y are."""
    name = key.split("__")[-1]
    if name == "eval_set" and value is not None:
        pairs = [value] if isinstance(value, tuple) else value
        return [(encode(X), code(y)) for X, y in pairs]
    if name in (*_TABLES, *_LABELS) and value is not None:
        convert = encode if name in _TABLES else code
        return tuple(map(convert, value)) if isinstance(value, tuple) else convert(value)
    return value


def _code_class_weights(model: Any, classes: list[Any]) -> None:
    for key, weights in parameters_named(model, "class_weight").items():
        if isinstance(weights, Mapping) and weights.keys() <= set(classes):
            model.set_params(**{key: {classes.index(k): weight for k, weight in weights.items()}})


def _renamed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that name columns, with the names that those columns are given."""

    def rename(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {rename(key): each for key, each in value.items()}
        if isinstance(value, list):
            return [rename(each) for each in value]
        return plain_name(value) if isinstance(value, str) else value

    return {
        key: rename(value)
        for key, value in settings.items()
        if key.split("__")[-1] in COLUMN_SETTINGS and isinstance(value, Mapping | list)
    }


@config_context(enable_metadata_routing=False)
def _fit(model: Any, X: Any, y: Any, rows: Rows, params: dict[str, Any]) -> None:
    """A classifier that makes folds of its own also gets the groups and the time."""
    (prefix, last), design = _last_step(model), rows.design
    given = {"sample_weight": design.weights, "groups": design.groups, "time": design.time}
    for role, values in given.items():
        if values is not None and takes(model, role):
            params[role if role == "groups" and _splits_by_group(model) else prefix + role] = values
    if design.weights is not None and not takes(model, "sample_weight"):
        kind = "A pipeline with a sampler" if steps_of(last) else type(last).__name__
        raise ValueError(f"{kind} takes no sample_weight.")
    model.fit(X, y, **design.others, **params)


def takes(model: Any, role: str) -> bool:
    """Whether fitting has a use for the "sample_weight", the "groups" or the "time"."""
    last = _last_step(model)[1]
    # Voting and stacking, for example, pass on whatever they get.
    kinds = [each.kind for each in signature(last.fit).parameters.values()]
    passes_on = role == "sample_weight" and Parameter.VAR_KEYWORD in kinds and not steps_of(last)
    splits = role == "groups" and _splits_by_group(model)
    return has_fit_parameter(last, role) or passes_on or splits


def _last_step(model: Any) -> tuple[str, Any]:
    """The prefix of the `fit` parameters that reach the classifier inside, and that classifier."""
    if isinstance(model, GridSearchCV | RandomizedSearchCV):
        return _last_step(model.estimator)
    steps = steps_of(model)
    # Nothing that is given for each row can pass a sampler.
    is_closed = any(hasattr(step, "fit_resample") for step in steps)
    if not steps or is_closed or has_fit_parameter(model, "sample_weight"):
        return "", model
    prefix, last = _last_step(steps[-1])
    return f"{model.steps[-1][0]}__{prefix}", last


def _splits_by_group(model: Any) -> bool:
    is_search = isinstance(model, GridSearchCV | RandomizedSearchCV)
    return is_search and bool(get_routing_for_object(model.cv).consumes("split", ["groups"]))
