"""Radial-Based Oversampling (Koziarski, Krawczyk and Woźniak)."""

from typing import Any

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler
from scipy import sparse
from sklearn.utils import check_random_state

from rareclass._core.arrays import Integers
from rareclass._core.labels import Labels
from rareclass._core.parameters import check_count, check_positive
from rareclass._core.threads import Workers
from rareclass._kernels.climbing import Climb, Freedom, climb
from rareclass._kernels.points import Points, stack
from rareclass.features.encoded import Encoded
from rareclass.samplers.base import TableSampler
from rareclass.samplers.new_rows import NewRows


class RadialOversampler(TableSampler, BaseOverSampler):
    """Add minority rows, each moved from a real one toward where the classes balance.

    The original rows come first, unchanged. Only numbers move, within their column's range, and
    integers stay integers. Categories, flags, dates and missing cells are the seed row's, and
    identifiers are empty.

    Parameters
    ----------
    gamma : float, default=0.05
        The spread of each row's influence, in standard deviations.
    step_size : float, default=0.001
        The length of one move, in standard deviations.
    n_steps : int, default=500
        The most moves tried for each new row.
    n_neighbors : int or None, default=25
        The potential is taken over the seed and this many of its nearest rows. None means all.
    ratio : float, default=1.0
        The share of the way to the target counts. At 0.5, 1,000 against 50 becomes 1,000
        against 525.
    sampling_strategy : str, float, dict or callable, default="auto"
        The target counts, as in imbalanced-learn. By default, the size of the largest class.
    standardize, ignore, categorical, random_state, n_jobs
        As for `RadialUndersampler`.

    Attributes
    ----------
    seed_indices_ : ndarray
        For each new row, the position in X of its seed. Use it to extend weights or groups.
    copy_fraction_ : float
        The share of new rows that equal their seeds. Near 1, as on small integers, the result
        is random oversampling.
    left_out_ : dict
        For each column that played no part in distances, the reason.
    sampling_strategy_ : dict
        The number of rows added to each targeted class.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [3.0], [9.0]], ["ok", "ok", "ok", "ok", "fraud"]
    >>> sampler = RadialOversampler(random_state=0)
    >>> sampler.fit_resample(X, y)[1]
    ['ok', 'ok', 'ok', 'ok', 'fraud', 'fraud', 'fraud', 'fraud']
    >>> sampler.seed_indices_
    array([4, 4, 4])
    """

    def __init__(
        self,
        *,
        gamma: float = 0.05,
        step_size: float = 0.001,
        n_steps: int = 500,
        n_neighbors: int | None = 25,
        ratio: float = 1.0,
        sampling_strategy: Any = "auto",
        standardize: bool = True,
        ignore: Any = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.gamma = gamma
        self.step_size = step_size
        self.n_steps = n_steps
        self.n_neighbors = n_neighbors
        self.ratio = ratio
        self.sampling_strategy = sampling_strategy
        self.standardize = standardize
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        check_positive(self.gamma, "gamma")
        check_positive(self.step_size, "step_size")
        check_count(self.n_steps, "n_steps", least=0)
        if self.n_neighbors is not None:
            check_count(self.n_neighbors, "n_neighbors")

    def _draw(
        self, table: Encoded, labels: Labels, targets: dict[int, int]
    ) -> tuple[Integers, NewRows]:
        rng = check_random_state(self.random_state)
        settings = Climb(self.gamma, self.step_size, self.n_steps, self.n_neighbors)
        all_seeds, all_shifts = [np.empty(0, np.int64)], [sparse.csr_array((0, table.n_numbers))]
        larger: list[Points] = []  # the classes already dealt with, new rows included
        with Workers(self.n_jobs) as workers:
            for code in np.argsort(-labels.counts, kind="stable").tolist():
                rows = rng.permutation(np.flatnonzero(labels.codes == code))
                own, n_new = table.points(rows), targets.get(code, len(rows)) - len(rows)
                if n_new:
                    other_classes = [
                        each.take(rng.permutation(len(each))[: labels.counts.max() // len(larger)])
                        for each in larger
                    ]
                    field = stack([own, *other_classes])
                    signs = np.where(np.arange(len(field)) < len(own), -1.0, 1.0)
                    seeds = rng.randint(len(own), size=n_new)
                    keys = rng.randint(2**64, size=n_new, dtype=np.uint64)
                    freedom = Freedom(table.movable_cells(rows), *table.distances.scaling.ends())
                    shifts = climb(field, signs, seeds, keys, freedom, settings, workers)
                    all_seeds.append(rows[seeds])
                    all_shifts.append(shifts)
                    if len(larger) + 1 < len(labels.counts):
                        own = stack([own, own.take(seeds).moved(shifts)])
                larger.append(own)
        new = NewRows(np.concatenate(all_seeds), sparse.vstack(all_shifts, format="csr"))
        return np.arange(len(table)), new
