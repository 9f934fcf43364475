"""Short forms of Arrow's string operations, which run without a Python loop."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Mask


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


def as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Values of any type as text, with whole numbers in full and dates without a midnight."""
    try:
        texts = values.cast(pa.string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # bytes, lists and the like
        cells = [None if cell is None else str(cell) for cell in values.to_pylist()]
        return pa.chunked_array([cells], pa.string())
    if pa.types.is_floating(values.type):
        numbers = values.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 2.0**63))
        wholes = pc.if_else(is_whole, numbers, None).cast(pa.int64())
        return pc.coalesce(wholes.cast(pa.string()), texts)
    if pa.types.is_timestamp(values.type):
        return substitute(texts, r"(?: 00:00:00)?\.0+$| 00:00:00$", "")
    return texts


def joined(pieces: pa.Array) -> pa.Buffer:
    """The bytes of a large-string array from end to end, without a copy."""
    _, offsets, content = pieces.buffers()
    bounds = np.frombuffer(offsets, np.int64)[pieces.offset :]
    return content[int(bounds[0]) : int(bounds[len(pieces)])]
