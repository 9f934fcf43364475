"""How hard a table's rare class is to learn."""

from typing import Any

import numpy as np
import pandas as pd

from rareclass._features import Encoder
from rareclass._kernels.neighbours import nearest_others
from rareclass._labels import read_labels
from rareclass._parameters import check_n_jobs
from rareclass._threads import Workers

TYPES = ("safe", "borderline", "rare", "outlier")
_NEIGHBOURS = 5
_TYPE_BY_ALLIES = np.array([3, 2, 1, 1, 0, 0])


def minority_types(
    X: Any,
    y: Any,
    *,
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
    check_n_jobs(n_jobs)
    points = Encoder(standardize, ignore, categorical).fit_transform(X)
    labels = read_labels(y, len(points))
    if len(points) <= _NEIGHBOURS:
        raise ValueError(f"Types need more than {_NEIGHBOURS} rows, but X has {len(points)}.")
    is_rare = labels.codes == labels.counts.argmin()
    rows = np.flatnonzero(is_rare)
    # Otherwise equal distances would favour whichever class a sorted file starts with.
    shuffled = np.random.default_rng(0).permutation(len(points))
    with Workers(n_jobs) as workers:
        found = nearest_others(
            points.take(shuffled), shuffled.argsort()[rows], _NEIGHBOURS, workers
        )
    allies = is_rare[shuffled[found]].sum(axis=1)
    return pd.Series(pd.Categorical.from_codes(_TYPE_BY_ALLIES[allies], TYPES), rows, name="type")
