"""Text columns and class labels, with the spellings of one value merged."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rareclass.tables.distinct import Distinct
from rareclass.tables.flags import are_flags
from rareclass.tables.missing import missing_among_values, missing_among_words, undeclared
from rareclass.tables.strings import matches, substitute

# Not 007, which is a code, nor 1,000, which may not be 1.
_NUMERIC_LABEL = re.compile(r"[-+]?(?:0|[1-9]\d*)(?:\.\d*|,\d\d?)?(?:[eE][-+]?\d\d?)?")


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
    keys = [
        str(Decimal(key.replace(",", ".")).as_integer_ratio())
        if _NUMERIC_LABEL.fullmatch(key)
        else key
        for key in _fold(column.texts).to_pylist()
    ]
    return _merge(column, pa.array(keys, pa.string()))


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
