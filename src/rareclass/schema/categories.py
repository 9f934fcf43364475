"""Text columns and class labels, with the spellings of one value merged."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Integers
from rareclass.schema.distinct import Distinct
from rareclass.schema.flags import are_flags, truth_of
from rareclass.schema.missing import missing_among_values, missing_among_words, undeclared
from rareclass.schema.strings import matches, substitute

# Not 007, which is a code, nor 1,000, which may not be 1.
_NUMERIC_LABEL = re.compile(r"[-+]?(?:0|[1-9]\d*)(?:\.\d*|,\d\d?)?(?:[eE][-+]?\d\d?)?")
_NUMERIC_CODE = re.compile(r"-?\d{1,30}(?:\.\d{0,30})?")


def read_categories(column: Distinct, declared: tuple[str, ...] | None) -> pd.Categorical:
    if declared is not None:
        return _read_declared(column, declared)
    column = column.without(missing_among_words(column.texts))
    keys = _fold(column.texts)
    are_identifiers = len(column.texts) > 0.9 * column.counts().sum()
    only_case_differs = len(keys.unique()) == 1 and matches(keys, "..?").all()  # AA, Aa, aa
    return _merge(column, column.texts if are_identifiers or only_case_differs else keys)


def read_labels(column: Distinct, declared: tuple[str, ...] | None) -> pd.Categorical:
    if declared is not None:
        return _read_declared(column, declared)
    values = column.without(missing_among_values(column.texts))
    are_values = matches(values.texts, _NUMERIC_LABEL.pattern).all() or are_flags(values.texts)
    if len(values.texts) > 1 and are_values:
        column = values
    else:
        column = column.without(missing_among_words(column.texts))
    keys = [_by_value(key, _NUMERIC_LABEL) for key in _fold(column.texts).to_pylist()]
    return _merge(column, pa.array(keys, pa.string()))


def find_levels(texts: pa.Array, levels: Sequence[str]) -> Integers:
    """Each stripped text's level, in any spelling that fits only one of them.

    A missing value gives -1, and an unseen one the number of levels.
    """
    names = pa.array(levels, pa.string())
    found = pc.index_in(texts, names).fill_null(-1).to_numpy().astype(np.int64)
    keys_of: list[Callable[[pa.Array], Sequence[object]]] = [
        lambda texts: _fold(pc.utf8_trim_whitespace(texts)).to_pylist(),
        # A spreadsheet turns the code 007 into 7.
        lambda texts: [_by_value(text, _NUMERIC_CODE) for text in texts.to_pylist()],
    ]
    if are_flags(names):
        keys_of.append(lambda texts: [truth_of(text) for text in texts.to_pylist()])
    for keys in keys_of:
        if len(unseen := np.flatnonzero(found < 0)):
            known_keys = keys(names)
            uses = Counter(known_keys)
            places = {key: at for at, key in enumerate(known_keys) if uses[key] == 1}
            found[unseen] = [places.get(key, -1) for key in keys(texts.take(unseen))]
    missing = missing_among_values if are_flags(names) else missing_among_words
    is_missing = missing(pa.concat_arrays([texts, names]))[: len(found)]
    return np.where((found < 0) & ~is_missing, len(names), found)


def read_like(column: Distinct, levels: Sequence[str]) -> pd.Categorical:
    """The known `levels`, and then new ones."""
    found = find_levels(column.texts, levels)
    rest = column.without(found < len(levels))
    new = _merge(rest, _fold(rest.texts))
    codes = np.append(found, -1)[column.codes] + np.maximum(new.codes, 0)
    return pd.Categorical.from_codes(codes, [*levels, *new.categories])


def _by_value(text: str, number: re.Pattern[str]) -> str:
    """One key for all ways of writing a number."""
    if number.fullmatch(text):
        return str(Decimal(text.replace(",", ".")).as_integer_ratio())
    return text


def _read_declared(column: Distinct, declared: tuple[str, ...]) -> pd.Categorical:
    """Declared values are never missing, and never merged with one another."""
    column = column.without(undeclared(column.texts, declared) & missing_among_words(column.texts))
    n_declared = len(set(declared))
    case_matters = len(_fold(pa.array(declared, pa.string())).unique()) < n_declared
    return _merge(column, column.texts if case_matters else _fold(column.texts))


def _fold(texts: pa.Array) -> pa.Array:
    return substitute(pc.utf8_lower(pc.utf8_normalize(texts, "NFKD")), r"[\s\pZ]+", " ")


def _merge(column: Distinct, keys: pa.Array) -> pd.Categorical:
    """One category a key, named by its commonest spelling, in sorted order."""
    groups = keys.dictionary_encode().indices.to_numpy()
    by_use = np.argsort(-column.counts(), kind="stable")
    names = column.texts.take(by_use[np.unique(groups[by_use], return_index=True)[1]])
    order = pc.sort_indices(names).to_numpy()
    codes = np.append(np.argsort(order)[groups], -1)[column.codes]
    return pd.Categorical.from_codes(codes, pd.Index(names.take(order).to_pandas()))
