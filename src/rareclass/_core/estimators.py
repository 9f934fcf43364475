"""Seeds and parameters of estimators that users supply."""

from numbers import Integral
from typing import Any

from sklearn.base import clone
from sklearn.utils import check_random_state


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
    return configured(estimator, dict.fromkeys(unset, seed))


def configured(estimator: Any, parameters: dict[str, Any]) -> Any:
    """A clone with these parameters. A frozen estimator's `set_params` returns nothing."""
    estimator = clone(estimator)
    estimator.set_params(**parameters)
    return estimator
