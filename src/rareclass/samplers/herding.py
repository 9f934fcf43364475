"""Undersampling by kernel herding (Chen, Welling and Smola, 2010)."""

from typing import Any

import numpy as np

from rareclass._core.arrays import Integers
from rareclass._core.estimators import as_seed
from rareclass._core.parameters import check_positive
from rareclass._core.threads import Workers
from rareclass._kernels.herding import herded_rows
from rareclass._kernels.points import Points
from rareclass.samplers.base import DistanceUndersampler
from rareclass.samplers.large.sampling import from_a_pool
from rareclass.samplers.large.selection import Selection
from rareclass.samplers.large.table import LargeTable
from rareclass.samplers.streaming import StreamingUndersampler


class HerdingUndersampler(DistanceUndersampler, StreamingUndersampler):
    """Keep the rows that best stand for their whole class, in time about linear in the rows.

    Parameters
    ----------
    bandwidth : float, default=4.0
        The kernel blends ``exp(-distance ** 2 / (c * m))`` at c = `bandwidth`, a quarter of it
        and a sixteenth, where m is the class's median squared distance.
    ratio, sampling_strategy, standardize, ignore, categorical, random_state, n_jobs
        As for `RadialUndersampler`.

    Attributes
    ----------
    sample_indices_ : ndarray
        Positions in X of the rows kept, ascending.
    left_out_, sampling_strategy_, n_features_in_, feature_names_in_
        As for `RadialUndersampler`.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2], [9.0], [9.1]]
    >>> y = ["ok"] * 6 + ["fraud"] * 2
    >>> kept, _ = HerdingUndersampler(random_state=0).fit_resample(X, y)
    >>> [round(x) for (x,) in kept]
    [0, 5, 9, 9]
    """

    def __init__(
        self,
        *,
        bandwidth: float = 4.0,
        ratio: float = 1.0,
        sampling_strategy: Any = "auto",
        standardize: bool = True,
        ignore: Any = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.ratio = ratio
        self.sampling_strategy = sampling_strategy
        self.standardize = standardize
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        check_positive(self.bandwidth, "bandwidth")

    def select_from(self, table: LargeTable, counts: Integers) -> Selection:
        return from_a_pool(table, counts, as_seed(self.random_state), self)

    def _removed(
        self, own: Points, smaller: Points, n_kept: int, rng: Any, workers: Workers
    ) -> Integers:
        kept = herded_rows(own, n_kept, self.bandwidth, workers)
        return np.delete(np.arange(len(own)), kept)
