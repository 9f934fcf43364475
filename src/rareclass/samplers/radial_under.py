"""Radial-Based Undersampling (Koziarski, 2020)."""

from typing import Any

from rareclass._core.arrays import Integers
from rareclass._core.labels import Labels
from rareclass._core.parameters import check_positive
from rareclass._core.threads import Workers
from rareclass._kernels.points import Points
from rareclass._kernels.removal import removal_order
from rareclass.features.encoded import Encoded
from rareclass.samplers.base import DistanceUndersampler


class RadialUndersampler(DistanceUndersampler):
    """Remove the majority rows that lie where their own class most outweighs the others.

    The row of highest mutual class potential goes first, and the potential is then updated. Each
    class is shrunk against all rows of the classes smaller than it.

    Parameters
    ----------
    gamma : float, default=0.05
        The spread of each row's influence, in standard deviations.
    ratio : float, default=1.0
        The share of the way to the target counts. At 0.5, 1,000 against 50 becomes 525 against 50.
    sampling_strategy : str, float, dict or callable, default="auto"
        The target counts, as in imbalanced-learn. By default, the size of the smallest class.
    standardize : bool, default=True
        Whether distances use standardised numbers. The rows returned are never scaled.
    ignore, categorical : column names, positions or a mask, optional
        Columns to leave out of distances, and columns to treat as categories whatever they hold.
    random_state : int or RandomState, optional
        Settles ties.
    n_jobs : int, optional
        Threads. By default, every core. The result does not depend on it.

    Attributes
    ----------
    sample_indices_ : ndarray
        Positions in X of the rows kept, ascending.
    removal_order_ : ndarray
        Positions in X of the rows removed, in order, one class after another.
    tie_fraction_ : float
        The share of removals that were ties. Near 1, the result is close to random undersampling,
        and a larger `gamma` would let the potential decide.
    left_out_ : dict
        For each column that played no part in distances, the reason.
    sampling_strategy_ : dict
        The number of rows kept in each targeted class.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [3.0], [6.0], [6.1]]
    >>> y = ["ok", "ok", "ok", "ok", "fraud", "fraud"]
    >>> sampler = RadialUndersampler(gamma=0.5, ratio=0.5, random_state=0)
    >>> sampler.fit_resample(X, y)[0]
    [[0.0], [0.2], [3.0], [6.0], [6.1]]
    """

    def __init__(
        self,
        *,
        gamma: float = 0.05,
        ratio: float = 1.0,
        sampling_strategy: Any = "auto",
        standardize: bool = True,
        ignore: Any = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.gamma = gamma
        self.ratio = ratio
        self.sampling_strategy = sampling_strategy
        self.standardize = standardize
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        check_positive(self.gamma, "gamma")

    def _removal_order(self, table: Encoded, labels: Labels, targets: dict[int, int]) -> Integers:
        self._n_ties = 0
        self.removal_order_ = super()._removal_order(table, labels, targets)
        self.tie_fraction_ = self._n_ties / max(1, len(self.removal_order_))
        return self.removal_order_

    def _removed(
        self, own: Points, smaller: Points, n_kept: int, rng: Any, workers: Workers
    ) -> Integers:
        order, n_ties = removal_order(own, smaller, self.gamma, len(own) - n_kept, workers)
        self._n_ties += n_ties
        return order
