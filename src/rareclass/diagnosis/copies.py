"""Rows that are exactly equal.

The table's own cells are compared: scaling rounds, and fills in what is missing.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Integers
from rareclass.schema import TypedTable


def equal_rows(table: TypedTable, columns: Sequence[int]) -> tuple[Integers, Integers]:
    """The rows that equal another in all these columns, ascending, and a group number for each.

    Groups are numbered from 0 in the order of their first rows.
    """
    rows = np.arange(len(table))
    groups = np.zeros(len(rows), np.int64)
    if table.is_sparse:
        measured = np.flatnonzero(np.isin(table.schema.measured, columns))
        rows, groups = _repeated(rows, _sparse_keys(table.numbers[:, measured]))
        columns = [at for at in columns if at in table.codes]
    for at in columns:
        if not len(rows):
            break
        codes, levels = pd.factorize(
            (table.codes[at] if at in table.codes else table.values(at))[rows]
        )
        rows, groups = _repeated(rows, groups * (len(levels) + 1) + codes + 1)
    return rows, groups


def _repeated(rows: Integers, keys: np.ndarray) -> tuple[Integers, Integers]:
    groups = pd.factorize(keys)[0]
    shared = np.bincount(groups)[groups] > 1
    return rows[shared], pd.factorize(groups[shared])[0]


def _sparse_keys(matrix: Any) -> np.ndarray:
    matrix = matrix.sorted_indices()
    # NaN has many bit patterns, and infinity has already been refused.
    cells = np.column_stack([matrix.indices, np.nan_to_num(matrix.data, nan=np.inf)])
    bounds = pairwise(matrix.indptr.tolist())
    return np.array([cells[start:stop].tobytes() for start, stop in bounds], dtype=object)
