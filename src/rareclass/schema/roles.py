"""What a parsed column is for, where its type does not say."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass.schema.names import words_of
from rareclass.schema.schema import Role
from rareclass.schema.values import as_moments

ENOUGH_TO_JUDGE = 20  # values
_NEARLY_ALL = 0.9  # repeating a few rows does not turn an order code into a category
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_IDENTIFYING_WORDS = {"id", "uid", "guid", "key", "idx", "index", "no", "nr", "nbr", "num"} | {
    *("number", "ref", "reference", "serial", "code", "mrn", "ssn", "#", "rowid", "unnamed")
}
_CARD_NUMBERS = range(10**12, 10**19)


def role_of_levels(levels: np.ndarray, codes: Integers, in_frame: bool) -> Role:
    """Whether a column of labels really holds categories."""
    n_present = np.count_nonzero(codes >= 0)
    if pd.api.types.infer_dtype(levels) not in ("string", "bytes", "mixed", "mixed-integer"):
        return Role.CATEGORY
    is_iso = _ISO_DATE.fullmatch(str(levels[0]))
    if is_iso and not np.isnat(as_moments(pd.Series(levels), "coerce")).any():
        return Role.DATE
    distinct_share = len(levels) / n_present if n_present >= ENOUGH_TO_JUDGE else 0
    sample = levels[:: len(levels) // 200 + 1]
    if distinct_share > 0.5 and np.mean([len(str(level).split()) for level in sample]) >= 3:
        return Role.TEXT
    is_distinct = 2 < len(levels) == len(codes) or distinct_share >= _NEARLY_ALL
    return Role.IDENTIFIER if in_frame and is_distinct else Role.CATEGORY


def are_identifiers(name: Hashable, integers: Floats) -> bool:
    """Nearly consecutive integers are, and so are unique ones under a name such as `order_no`.

    The order of the rows plays no part: a file may well be sorted by a measurement.
    """
    gaps = np.diff(np.sort(integers[~np.isnan(integers)]))
    if len(gaps) < 2:
        return False
    if (gaps == 1).all() or (_is_identifying(name) and (gaps > 0).mean() >= _NEARLY_ALL):
        return True
    # Measurements repeat about once for every two pairs that lie one step apart. Row numbers do
    # not, even once they are shuffled, split into folds or thinned.
    step = np.gcd.reduce(gaps.clip(max=2.0**62).astype(np.int64))
    return bool(step and np.sum(gaps == step) >= 12 + 10 * np.sum(gaps == 0))


def _is_identifying(name: Hashable) -> bool:
    """The last word decides, so `no_of_visits` and `id_check_seconds` stay measurements."""
    words = words_of(name) or [""]
    return words[-1] in _IDENTIFYING_WORDS or (words[0] == "id" and len(words) == 2)


def are_card_numbers(integers: pd.Series) -> bool:
    """Whether they have 13 to 19 digits and pass Luhn's check, as measurements rarely do."""
    sample = [int(each) for each in integers.iloc[:1000].dropna().unique()[:100]]
    if len(sample) < 5 or not all(each in _CARD_NUMBERS for each in sample):
        return False
    digits = np.array([list(f"{each:020d}") for each in sample]).astype(int)
    digits[:, ::2] = digits[:, ::2] * 2 - 9 * (digits[:, ::2] > 4)
    return bool(np.mean(digits.sum(axis=1) % 10 == 0) >= _NEARLY_ALL)
