"""Short forms of Arrow's string operations, which run without a Python loop."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def as_mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.fill_null(False), dtype=bool)


def matches(texts: pa.Array, pattern: str) -> Mask:
    """Which texts match `pattern` from start to end."""
    return as_mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def substitute(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(texts, pattern, replacement)


def concatenate(*parts: pa.Array | str, between: str = "") -> pa.Array:
    """Join arrays and constants, row by row."""
    return pc.binary_join_element_wise(*(pc.cast(p, pa.large_string()) for p in (*parts, between)))


def first(texts: pa.Array, chosen: Mask) -> str:
    return texts[int(chosen.argmax())].as_py()
