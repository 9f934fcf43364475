"""The ways in which people write that a value is missing."""

import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Mask
from rareclass.schema.strings import as_mask, matches

_MARKS = frozenset(
    {"", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\n", "<null>", "(null)", "<na>"}
    | {"na", "n/a", "n.a.", "nan", "nat", "null", "#n/a", "#na", "#null!", "#div/0!", "#value!"}
    | {"#num!", "#ref!", "#name?"}
    | {"#" * width for width in range(3, 65)}  # a value too wide for its spreadsheet column
)
# Among numbers, dates or flags these mean "missing". Among other words they are answers.
_WORDS = frozenset({"none", "nil", "missing", "unknown"})
SPELLINGS = _MARKS | _WORDS
_MARKS_ARRAY, _SPELLINGS_ARRAY = pa.array(_MARKS), pa.array(SPELLINGS)


def missing_among_values(texts: pa.Array) -> Mask:
    """Which stripped texts are missing, in a column of numbers, dates or flags."""
    return _among(texts, _SPELLINGS_ARRAY)


def missing_among_words(texts: pa.Array) -> Mask:
    """Which of a text column's distinct, stripped values are missing."""
    missing = _among(texts, _MARKS_ARRAY)
    others = texts.filter(~missing)
    if len(others) and matches(others, "[A-Z]{2}").all():  # Namibia, North America
        missing = missing & ~matches(texts, "NA")
    if matches(others, r"\++").any():  # test results
        missing = missing & ~matches(texts, "-+")
    return missing


def undeclared(texts: pa.Array, declared: tuple[str, ...]) -> Mask:
    return ~as_mask(pc.is_in(texts, pa.array(declared, pa.string())))


def _among(texts: pa.Array, spellings: pa.Array) -> Mask:
    return as_mask(pc.is_in(pc.ascii_lower(texts), spellings))
