"""Knuth's linear congruential generator. Each task has its own state, so threads cannot matter."""

import numpy as np

from rareclass._kernels.compiling import inlined

_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
_HALF = np.uint64(32)  # only the high bits are random enough


@inlined
def next_state(state: np.uint64) -> np.uint64:
    return state * _MULTIPLIER + _INCREMENT


@inlined
def below(state: np.uint64, count: int) -> int:
    return int(np.int64(((state >> _HALF) * np.uint64(count)) >> _HALF))


@inlined
def uniform(state: np.uint64) -> float:
    return float(state >> _HALF) / 2**32
