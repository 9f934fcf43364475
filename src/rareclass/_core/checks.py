"""The checks that the parts of a model make on themselves, since a file may hold anything."""

import numpy as np

from rareclass._core.arrays import Floats

_LARGEST = 1e50  # no sum or product of such numbers overflows


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} are inconsistent")


def require_moderate(*arrays: Floats) -> None:
    require(all((np.abs(each) < _LARGEST).all() for each in arrays), "the model's numbers")
