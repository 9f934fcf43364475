"""Undersampling guided by a pilot model (after Fithian and Hastie, 2014)."""

from functools import partial
from typing import Any

import numpy as np

from rareclass._core.arrays import Integers
from rareclass._core.estimators import as_seed
from rareclass._core.labels import Labels
from rareclass._core.threads import Workers
from rareclass.features.encoded import Encoded
from rareclass.samplers.counts import refuse_stray_class
from rareclass.samplers.guide import Guide
from rareclass.samplers.large.sampling import guided
from rareclass.samplers.large.selection import Selection
from rareclass.samplers.large.table import LargeTable
from rareclass.samplers.new_rows import NewRows
from rareclass.samplers.priority import PrioritySample, uniform_sample
from rareclass.samplers.streaming import StreamingUndersampler
from rareclass.schema import TypedTable

_BATCH_ROWS = 65_536


class GuidedUndersampler(StreamingUndersampler):
    """Keep the common rows that a quick model finds hard, with weights that undo the choice.

    Fit the classifier with `sample_weight_`. It then learns about what it would from all rows, and
    its probabilities are at the true class rates. `ResampledClassifier` passes the weights on.

    Parameters
    ----------
    ratio, sampling_strategy, ignore, categorical, random_state, n_jobs
        As for `RadialUndersampler`.

    Attributes
    ----------
    sample_indices_ : ndarray
        Positions in X of the rows kept, ascending.
    sample_weight_ : ndarray
        For each row kept, the inverse of its chance to be kept. It is 1 in a class that is whole.
    left_out_, sampling_strategy_, n_features_in_, feature_names_in_
        As for `RadialUndersampler`.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(10_000, weights=[0.97], flip_y=0, random_state=0)
    >>> sampler = GuidedUndersampler(ratio=0.9, random_state=0)
    >>> X_kept, y_kept = sampler.fit_resample(X, y)
    >>> model = LogisticRegression().fit(X_kept, y_kept, sampler.sample_weight_)
    >>> len(X_kept), model.predict_proba(X)[:, 1].mean().round(2)
    (1540, np.float64(0.03))
    """

    standardize = False  # trees need no common scale

    def __init__(
        self,
        *,
        ratio: float = 1.0,
        sampling_strategy: Any = "auto",
        ignore: Any = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.ratio = ratio
        self.sampling_strategy = sampling_strategy
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        pass

    def select_from(self, table: LargeTable, counts: Integers) -> Selection:
        return guided(table, counts, as_seed(self.random_state), self.n_jobs)

    def _draw(
        self, table: Encoded, labels: Labels, targets: dict[int, int]
    ) -> tuple[Integers, NewRows]:
        refuse_stray_class(labels, self.sampling_strategy, targets)
        seed, weights = as_seed(self.random_state), np.ones(len(table))
        with Workers(self.n_jobs) as workers:
            for code, target in targets.items():
                if target < labels.counts[code]:
                    common = np.flatnonzero(labels.codes == code)
                    rare = np.flatnonzero((labels.counts < len(common))[labels.codes])
                    sample = guided_sample(table.table, common, rare, target, seed, workers)
                    weights[common] = 0
                    weights[sample.positions] = sample.weights
        kept = np.flatnonzero(weights)
        self.sample_weight_ = weights[kept]
        return kept, NewRows.copies(kept[:0])


def guided_sample(
    table: TypedTable, common: Integers, rare: Integers, count: int, seed: int, workers: Workers
) -> PrioritySample:
    """`count` of the `common` rows. Without rare rows, all are equally hard."""
    if not len(rare):
        return uniform_sample(count, common, seed)
    guide = Guide.fit(table.take, common, rare, (len(common), len(rare)), count, seed, workers)
    batches = np.array_split(common, -(-len(common) // _BATCH_ROWS))
    return PrioritySample.merged(workers.run("Scoring", partial(guide.sample, table), batches))
