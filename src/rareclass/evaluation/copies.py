"""Rows that are exactly equal.

The table's own cells are compared: scaling rounds, and fills in what is missing.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Integers
from rareclass._core.inputs import Input, factorize
from rareclass.schema import TypedTable

_LEAST_CHANCE = 0.05  # the number of such rows that chance would give


def equal_rows(
    table: TypedTable, columns: Sequence[int], source: Input | None = None
) -> tuple[Integers, Integers]:
    """The rows that equal another in all these columns, ascending, and a group number for each.

    Groups are numbered from 0 in the order of their first rows. With the table's `source`,
    integers too large for floats are told apart.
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
        cells = _cell_codes(table, at, rows)
        if source is not None and table.schema[at].parsing.is_integer:
            cells = factorize(source.column(at).take(rows))[0] + 1
        rows, groups = _repeated(rows, groups * (cells.max() + 1) + cells)
    return rows, groups


def copy_groups(table: TypedTable) -> Integers | None:
    """A group for each row, shared only by its copies. None if no row has one.

    Equal rows are copies only if their values are too unusual to have met by chance, as they would
    in a table of a few flags.
    """
    columns = [*table.schema.measured.tolist(), *table.codes, *table.texts]
    rows, groups = equal_rows(table, columns)
    if not len(rows):
        return None
    sizes = np.bincount(groups)[groups]
    log_expected = np.full(len(rows), np.log(len(table)))
    if table.is_sparse:  # each stored cell is taken to be as telling as a fair coin
        log_expected -= np.diff(table.numbers.indptr)[rows] * np.log(2)
    for at in [] if table.is_sparse else columns:
        cells = _cell_codes(table, at, np.arange(len(table)))
        # A text of several words is unusual even where it is the only column.
        unseen = _LEAST_CHANCE / 10 if at in table.texts else 0.5
        log_expected += np.log((np.bincount(cells)[cells[rows]] - sizes + unseen) / len(table))
    is_copy = (log_expected < np.log(_LEAST_CHANCE)) & (sizes <= max(20, len(table) / 50))
    if not is_copy.any():
        return None
    units = np.arange(len(table))
    units[rows[is_copy]] = len(table) + groups[is_copy]
    return pd.factorize(units)[0]


def _cell_codes(table: TypedTable, at: int, rows: Integers) -> Integers:
    """Equal for equal cells, and 0 for missing ones."""
    if at in table.texts:
        return table.texts[at].take(rows).dictionary_encode().indices.fill_null(-1).to_numpy() + 1
    return (
        table.codes[at][rows] if at in table.codes else pd.factorize(table.values(at)[rows])[0]
    ) + 1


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
