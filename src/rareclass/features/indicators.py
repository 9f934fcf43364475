"""A column of zeros and ones for each level of some coded columns."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Floats, Integers


class Indicators:
    """Each level that the training rows have gets a column, up to the limits."""

    def __init__(
        self, codes: Sequence[Integers], most_each: int | None = None, most: int | None = None
    ) -> None:
        counts = [np.bincount(column) for column in codes]
        kept = [_commonest(each, most_each) for each in counts]
        if counts:
            together = np.concatenate(
                [n * is_kept for n, is_kept in zip(counts, kept, strict=True)]
            )
            kept = np.split(_commonest(together, most), np.cumsum([*map(len, counts)])[:-1])
        #: For each column, the codes that have an indicator.
        self.levels = [np.flatnonzero(is_kept) for is_kept in kept]
        self.width = sum(map(len, self.levels))

    def transform(
        self, codes: Sequence[Integers], n_rows: int, before: Sequence[Floats] = ()
    ) -> Any:
        """A sparse matrix, which starts with the columns of the matrices `before`."""
        places = []
        for column, levels in zip(codes, self.levels, strict=True):
            by_code = np.full(levels.max(initial=0) + 2, -1, np.int32)
            by_code[levels] = np.arange(len(levels))
            places.append(by_code.take(column, mode="clip"))
        widths = [*map(len, self.levels)]
        return with_indicators(
            before, sum(each.shape[1] for each in before), places, widths, n_rows
        )

    def names(self, columns: Sequence[str], levels: Sequence[Sequence[object]]) -> list[str]:
        triples = zip(columns, levels, self.levels, strict=True)
        return [
            f"{name}={known[code]}" for name, known, codes in triples for code in map(int, codes)
        ]


def _commonest(counts: Integers, most: int | None) -> np.ndarray:
    is_kept = np.zeros(len(counts), bool)
    is_kept[np.argsort(-counts, kind="stable")[:most]] = True
    return is_kept & (counts > 0)


def with_indicators(
    blocks: Iterable[Floats],
    n_numbers: int,
    codes: Sequence[np.ndarray],
    n_levels: Sequence[int],
    n_rows: int,
    dtype: type = np.float64,
) -> Any:
    """The dense blocks side by side, then an indicator for each code from 0 up, as one CSR matrix.

    It is filled in place, since `sparse.hstack` would hold several copies of the numbers.
    """
    shape = n_rows, n_numbers + len(codes)
    index = sparse.get_index_dtype(maxval=max(n_rows * shape[1], n_numbers + sum(n_levels)))
    cells: np.ndarray = np.empty(shape, dtype)
    places, start = np.empty(shape, index), 0
    places[:, :n_numbers] = np.arange(n_numbers)
    for block in blocks:
        cells[:, start : start + block.shape[1]] = block
        start += block.shape[1]
    for at, (column, count) in enumerate(zip(codes, n_levels, strict=True), n_numbers):
        cells[:, at], places[:, at] = column >= 0, np.where(column >= 0, start + column, 0)
        start += count
    bounds = np.arange(n_rows + 1, dtype=index) * shape[1]
    matrix = sparse.csr_array((cells.ravel(), places.ravel(), bounds), (n_rows, start))
    matrix.eliminate_zeros()
    return matrix
