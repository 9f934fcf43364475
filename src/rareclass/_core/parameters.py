"""Checks of the parameters that several estimators share."""

import math
from numbers import Integral, Real
from typing import Any


def check_positive(value: Any, name: str) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a number above 0, not {value!r}.")


def check_share(value: Any, name: str) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}.")


def check_n_jobs(value: Any) -> None:
    if value is not None and not (isinstance(value, Integral) and value != 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {value!r}.")


def check_count(value: Any, name: str, least: int = 1) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
