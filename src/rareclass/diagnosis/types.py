"""The four types of rare row, by the company that each keeps."""

from math import comb
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass._core.labels import read_labels
from rareclass._core.threads import Workers, within_n_jobs
from rareclass._kernels.neighbours import nearest_others
from rareclass._kernels.points import Points
from rareclass.features.encoded import encode

TYPES = ("safe", "borderline", "rare", "outlier")
NEIGHBOURS = 5
TYPE_BY_ALLIES = np.array([3, 2, 1, 1, 0, 0])


@within_n_jobs
def minority_types(
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    standardize: bool = True,
    ignore: Any = None,
    categorical: Any = None,
    n_jobs: int | None = None,
) -> pd.Series:
    """The type of each row of the rarest class (Napierała and Stefanowski).

    Of its 5 nearest other rows, 4 or 5 share the class of a safe row, 2 or 3 that of a borderline
    one, 1 that of a rare one, and none that of an outlier.

    Parameters
    ----------
    X, y
        Any table, and its labels.
    positive : label, optional
        The class to type, in place of the rarest.
    standardize, ignore, categorical, n_jobs
        As for `RadialUndersampler`.

    Returns
    -------
    Series
        Categorical, and indexed by position in X. `value_counts(normalize=True)` gives the shares.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [4], [5], [6], [50], [51], [52]]
    >>> minority_types(X, [1, 0, 0, 0, 0, 0, 0, 1, 1, 1]).to_dict()
    {0: 'outlier', 7: 'borderline', 8: 'borderline', 9: 'borderline'}
    """
    points = encode(X, standardize, ignore, categorical).points()
    labels = read_labels(y, len(points))
    if len(points) <= NEIGHBOURS:
        raise ValueError(f"Types need more than {NEIGHBOURS} rows, but X has {len(points)}.")
    is_rare = labels.codes == labels.positive(positive)
    rows = np.flatnonzero(is_rare)
    codes = TYPE_BY_ALLIES[is_rare[neighbours(points, rows, n_jobs)].sum(axis=1)]
    return pd.Series(pd.Categorical.from_codes(codes, TYPES), rows, name="type")


def neighbours(points: Points, rows: Integers, n_jobs: int | None) -> Integers:
    """For each of `rows`, the positions of its nearest others."""
    # Otherwise equal distances would favour whichever class a sorted file starts with.
    shuffled = np.random.default_rng(0).permutation(len(points))
    points, slots = points.take(shuffled), shuffled.argsort()[rows]
    # A search would give a crowd of equal rows the same few neighbours, so they form a ring.
    first = points.first_copies()
    sizes, ring = np.bincount(first), first.argsort(stable=True)
    size, start = sizes[first[slots], None], (sizes.cumsum() - sizes)[first[slots], None]
    steps = ring.argsort()[slots, None] - start + np.arange(1, NEIGHBOURS + 1)
    found = ring[start + steps % size]
    if (alone := size.ravel() <= NEIGHBOURS + 1).any():
        with Workers(n_jobs) as workers:
            found[alone] = nearest_others(points, slots[alone], NEIGHBOURS, workers)
    return shuffled[found]


def chance_of_allies(n_rare: int, n_rows: int) -> Floats:
    """The chance of each number of allies, from 0, were the labels dealt out at random."""
    ways = [
        comb(n_rare - 1, allies) * comb(n_rows - n_rare, NEIGHBOURS - allies)
        for allies in range(NEIGHBOURS + 1)
    ]
    return np.array([each / sum(ways) for each in ways])
