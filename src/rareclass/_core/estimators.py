"""Seeds, threads and other parameters of estimators."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from numbers import Integral
from typing import Any, cast

from sklearn.base import clone
from sklearn.utils import check_random_state

from rareclass._core.threads import thread_limit


def parameters_named(estimator: Any, name: str) -> dict[str, Any]:
    """The estimator's parameter of this name, and those of the estimators inside it."""
    return {
        key: value for key, value in estimator.get_params().items() if key.split("__")[-1] == name
    }


def within_own_n_jobs[Function: Callable[..., Any]](method: Function) -> Function:
    """The method, under the `thread_limit` of its estimator's `n_jobs`."""

    @wraps(method)
    def limited(self: Any, *arguments: Any, **options: Any) -> Any:
        with _thread_limit_of(self):
            return method(self, *arguments, **options)

    return cast(Function, limited)


def _thread_limit_of(estimator: Any) -> AbstractContextManager[None]:
    """A wrapper has no `n_jobs`. It keeps to one thread if all its parts that set theirs say 1."""
    if hasattr(estimator, "n_jobs"):
        return thread_limit(estimator.n_jobs)
    stated = set(parameters_named(estimator, "n_jobs").values()) - {None}
    return thread_limit(1) if stated == {1} else nullcontext()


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
