"""Dealing with estimators that users supply."""

from numbers import Integral
from typing import Any

from imblearn.base import BaseSampler
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rareclass._core.arrays import Floats


def parameters_named(estimator: Any, name: str) -> dict[str, Any]:
    """The estimator's parameter of this name, and those of the estimators inside it."""
    return {
        key: value for key, value in estimator.get_params().items() if key.split("__")[-1] == name
    }


def as_seed(random_state: Any) -> int:
    """One number that serves many estimators, in any process."""
    rng = check_random_state(random_state)
    return int(random_state) if isinstance(random_state, Integral) else rng.randint(2**31 - 1)


def seeded(estimator: Any, seed: Any) -> Any:
    """A clone, with this seed wherever the user has set none."""
    unset = [
        key for key, value in parameters_named(estimator, "random_state").items() if value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def has_pipeline(estimator: Any) -> bool:
    """Whether it prepares a table in its own way, and so should get the table as it is."""
    return any(isinstance(each, Pipeline) for each in [estimator, *estimator.get_params().values()])


def check_sampler(sampler: Any) -> None:
    if not hasattr(sampler, "fit_resample"):
        raise ValueError(f"sampler must have a fit_resample method, unlike {sampler!r}.")
    for step in _steps(sampler):
        if hasattr(step, "transform"):
            raise ValueError(
                f"{type(step).__name__} is part of a sampler, so it would change the training rows "
                "but not the rows to predict. Put it in a pipeline with the classifier."
            )


def needs_numbers(sampler: Any) -> bool:
    """Whether it, or the first of a chain, would refuse a table with text in it."""
    first = [*_steps(sampler), sampler][0]
    is_checked = isinstance(first, BaseSampler) and getattr(first, "validate", True)
    return is_checked and not get_tags(first).input_tags.string


def _steps(model: Any) -> list[Any]:
    return [step for _, step in model.steps] if isinstance(model, Pipeline) else []


def _learner(model: Any) -> tuple[str, Any]:
    """The prefix of the `fit` parameters that reach the classifier inside, and that classifier."""
    if isinstance(model, GridSearchCV | RandomizedSearchCV):
        return _learner(model.estimator)
    steps = _steps(model)
    # Nothing that is given for each row can pass a sampler.
    is_closed = any(hasattr(step, "fit_resample") for step in steps)
    if not steps or is_closed or has_fit_parameter(model, "sample_weight"):
        return "", model
    prefix, last = _learner(steps[-1])
    return f"{model.steps[-1][0]}__{prefix}", last


@config_context(enable_metadata_routing=False)
def fit_weighted(
    model: Any, X: Any, y: Any, weights: Floats | None, groups: Any = None, time: Any = None
) -> Any:
    """A classifier that makes folds of its own also gets the groups and the time."""
    prefix, last = _learner(model)
    given = {"sample_weight": weights, "groups": groups, "time": time}
    taken = {
        prefix + key: each
        for key, each in given.items()
        if each is not None and has_fit_parameter(last, key)
    }
    if groups is not None and _splits_by_group(model):
        taken["groups"] = groups
    if weights is not None and f"{prefix}sample_weight" not in taken:
        kind = "A pipeline with a sampler" if _steps(last) else type(last).__name__
        raise ValueError(f"{kind} takes no sample weights.")
    return model.fit(X, y, **taken)


def takes(model: Any, role: str) -> bool:
    """Whether `fit_weighted` has a use for the "sample_weight", the "groups" or the "time"."""
    return has_fit_parameter(_learner(model)[1], role) or (
        role == "groups" and _splits_by_group(model)
    )


def _splits_by_group(model: Any) -> bool:
    is_search = isinstance(model, GridSearchCV | RandomizedSearchCV)
    return is_search and bool(get_routing_for_object(model.cv).consumes("split", ["groups"]))
