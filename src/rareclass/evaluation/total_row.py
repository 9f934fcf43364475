"""A spreadsheet's row of totals, which is no case to score."""

import re
from collections.abc import Iterable

import numpy as np

from rareclass._core.arrays import Floats
from rareclass.schema import Role, TypedTable

_SAYS_TOTAL = re.compile(
    r"\W*((grand|sub)\W?)?"
    r"(totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|total g[eé]n[eé]ral|suma|razem)\W*",
    re.IGNORECASE,
)
_LEAST_TERMS = 3  # a sum of fewer numbers can turn up by luck
_ROUNDING = 1e-4


def column_totals(table: TypedTable) -> Floats:
    """Each measured column's sum, and its count of values other than zero. Batches add up."""
    if table.is_sparse:
        return np.zeros((2, table.numbers.shape[1]))
    is_term = (table.numbers > 0) | (table.numbers < 0)
    sums = np.einsum("ij->j", table.numbers)
    if np.isnan(sums).any():
        sums = np.nansum(table.numbers, axis=0)
    return np.array([sums, np.einsum("ij->j", is_term, dtype=np.int64)])


def find_total_row(
    table: TypedTable, last_cells: Iterable[str | None] = (), totals: Floats | None = None
) -> int | None:
    """The position of the last row, if it sums up the others or says that it does.

    `last_cells` is that row's text, in any columns. If `table` is the last of several batches,
    `totals` is the sum of the `column_totals` of all of them.
    """
    if not len(table) or table.is_sparse:
        return None
    schema, last = table.schema, table.numbers[-1]
    sums, n_terms = column_totals(table) if totals is None else totals
    is_number = np.array([schema[at].role is Role.NUMBER for at in schema.measured.tolist()], bool)
    is_sum = (last != 0) & np.isclose(sums - last, last, rtol=_ROUNDING, atol=0) & is_number
    is_telling = is_sum & (n_terms > _LEAST_TERMS)
    known = [
        schema[at].levels[codes[-1]]
        for at, codes in table.codes.items()
        if 0 <= codes[-1] < len(schema[at].levels)
    ]
    # A filled cell that is neither a sum nor a label speaks for a real case.
    n_ordinary = len(known) + np.count_nonzero(~is_sum & (abs(last) > 0))
    n_cells = len(last) + len(table.codes)
    if any(cell and _SAYS_TOTAL.fullmatch(cell) and cell not in known for cell in last_cells):
        n_filled = n_ordinary + np.count_nonzero(last == 0)
        is_total = is_telling.any() or (n_cells > 0 and n_filled < n_cells / 2)
    elif n_ordinary:
        is_total = is_telling.sum() >= max(2, n_ordinary)
    else:
        is_total = is_telling.any() and n_terms[is_telling].sum() > 2 * _LEAST_TERMS
    return len(table) - 1 if is_total else None
