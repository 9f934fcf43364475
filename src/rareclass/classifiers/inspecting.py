"""What a user's estimator needs of its input, judged by its parts, tags and settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from imblearn.base import BaseSampler
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from rareclass.features.needs import Needs

#: Settings of scikit-learn, LightGBM, XGBoost and CatBoost that refer to columns.
CATEGORY_SETTINGS = ("categorical_features", "categorical_feature", "cat_features", "feature_types")
COLUMN_SETTINGS = (
    *CATEGORY_SETTINGS,
    *("monotonic_cst", "monotone_constraints", "interaction_cst", "interaction_constraints"),
    *("feature_weights", "feature_contri", "feature_name"),
)
_UNNAMING = ("from_dtype", "auto", "pairwise", "no_interactions")
_BOOSTERS = ("lightgbm", "xgboost", "catboost")
_TREES = ("sklearn.tree", "sklearn.ensemble", "imblearn.ensemble", *_BOOSTERS)
_MOST_NATIVE_LEVELS = 64  # on more, boosted trees overfit, and level rates do better


def needs_of(estimator: Any, n_columns: int, fit_params: Mapping[str, Any]) -> Needs:
    if prepares_tables(estimator):
        is_fitted = any(isinstance(each, FrozenEstimator) for each in parts_of(estimator))
        return Needs("given", counts_columns=is_fitted)
    if hasattr(estimator, "reads_typed_tables"):
        return _needs_of_ours(estimator)
    return needs_of_parts(estimator, n_columns, fit_params)


def needs_of_parts(estimator: Any, n_columns: int, fit_params: Mapping[str, Any]) -> Needs:
    learners = _classifiers_in(estimator)
    tags = [get_tags(each).input_tags for each in learners if hasattr(each, "__sklearn_tags__")]
    given = [*estimator.get_params().items(), *fit_params.items()]
    settings = {key.split("__")[-1]: value for key, value in given if _names_columns(key, value)}
    leaves = [each for each in learners if len(_classifiers_in(each)) == 1]
    are_trees = all(is_from(each, *_TREES) for each in leaves)
    most_levels = are_trees * _MOST_NATIVE_LEVELS * all(map(_splits_on_categories, leaves))
    return Needs(
        "trees" if are_trees else "linear",
        takes_gaps=all(each.allow_nan for each in tags),
        takes_sparse=all(each.sparse for each in tags),
        most_levels=np.inf if settings.keys() & CATEGORY_SETTINGS else most_levels,
        names_columns=bool(settings),
        counts_columns=any(_counts_columns(each, n_columns) for each in settings.values()),
        plain_names=any(is_from(each, "lightgbm", "xgboost") for each in leaves),
    )


def _needs_of_ours(estimator: Any) -> Needs:
    """A table that is typed already would pass over its own options for columns."""
    options = estimator.get_params()
    if any(options[key] is not None for key in options if key.endswith(("ignore", "categorical"))):
        return Needs("given")
    return Needs("typed" if options.get("standardize", True) else "distances", takes_gaps=True)


def prepares_tables(estimator: Any) -> bool:
    """Whether it holds a pipeline or is fitted already, and so must get the table as it is."""
    return any(isinstance(each, Pipeline | FrozenEstimator) for each in parts_of(estimator))


def columns_picked_by(estimator: Any) -> list[Any]:
    """The names that its column transformers ask for."""
    transformers = [each for each in parts_of(estimator) if isinstance(each, ColumnTransformer)]
    picks = [columns for each in transformers for _, _, columns in each.transformers]
    return [
        name
        for each in picks
        for name in (each if isinstance(each, list) else [each])
        if isinstance(name, str)
    ]


def parts_of(estimator: Any) -> list[Any]:
    return [estimator, *estimator.get_params().values()]


def is_from(estimator: Any, *packages: str) -> bool:
    return any(kind.__module__.startswith(packages) for kind in type(estimator).__mro__)


def _classifiers_in(estimator: Any) -> list[Any]:
    return [each for each in parts_of(estimator) if hasattr(type(each), "predict")]


def _names_columns(key: str, value: Any) -> bool:
    is_default = value is None or (isinstance(value, str) and value in _UNNAMING)
    return key.split("__")[-1] in COLUMN_SETTINGS and not is_default


def _counts_columns(value: Any, n_columns: int) -> bool:
    return isinstance(value, str) or (not isinstance(value, Mapping) and len(value) == n_columns)


def _splits_on_categories(learner: Any) -> bool:
    settings = learner.get_params()
    is_asked = (
        settings.get("enable_categorical") or settings.get("categorical_features") is not None
    )
    return bool(is_asked) or is_from(learner, "lightgbm")


def steps_of(model: Any) -> list[Any]:
    return [step for _, step in model.steps] if isinstance(model, Pipeline) else []


def check_sampler(sampler: Any) -> None:
    if not hasattr(sampler, "fit_resample"):
        raise ValueError(f"sampler must have a fit_resample method, unlike {sampler!r}.")
    for step in steps_of(sampler):
        if hasattr(step, "transform"):
            raise ValueError(
                f"{type(step).__name__} is part of a sampler, so it would change the training rows "
                "but not the rows to predict. Put it in a pipeline with the classifier."
            )


def needs_numbers(sampler: Any) -> bool:
    """Whether it, or the first of a chain, would refuse a table with text in it."""
    first = [*steps_of(sampler), sampler][0]
    is_checked = isinstance(first, BaseSampler) and getattr(first, "validate", True)
    return is_checked and not get_tags(first).input_tags.string
