"""A column of zeros and ones for each level of some coded columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Integers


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

    def transform(self, codes: Sequence[Integers], n_rows: int) -> Any:
        places, start = np.empty((n_rows, len(codes)), np.int32), 0
        for at, (column, levels) in enumerate(zip(codes, self.levels, strict=True)):
            by_code = np.full(levels.max(initial=0) + 2, -1)
            by_code[levels] = start + np.arange(len(levels))
            places[:, at], start = by_code.take(column, mode="clip"), start + len(levels)
        is_set = places >= 0
        bounds = np.append(0, is_set.sum(axis=1).cumsum())
        return sparse.csr_array((np.ones(bounds[-1]), places[is_set], bounds), (n_rows, self.width))

    def names(self, columns: Sequence[str], levels: Sequence[Sequence[object]]) -> list[str]:
        triples = zip(columns, levels, self.levels, strict=True)
        return [
            f"{name}={known[code]}" for name, known, codes in triples for code in map(int, codes)
        ]


def _commonest(counts: Integers, most: int | None) -> np.ndarray:
    is_kept = np.zeros(len(counts), bool)
    is_kept[np.argsort(-counts, kind="stable")[:most]] = True
    return is_kept & (counts > 0)
