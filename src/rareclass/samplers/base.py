"""What every sampler does around its own algorithm."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from imblearn.base import BaseSampler
from imblearn.under_sampling.base import BaseUnderSampler
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from rareclass._containers import take_rows
from rareclass._features import Encoder
from rareclass._kernels.lanes import Integers
from rareclass._kernels.points import Points
from rareclass._labels import Labels, read_labels
from rareclass._parameters import check_n_jobs
from rareclass._threads import Workers
from rareclass.samplers.counts import refuse_stray_class, target_counts


class TableSampler(BaseSampler):
    """Reads any table and its labels. imbalanced-learn's own path would make floats of them."""

    def fit(self, X: Any, y: Any) -> Self:
        """Check the input and work out the counts. To resample, call `fit_resample`."""
        self._prepare(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Resample `X` and `y`, and return them in the containers that they came in.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        """
        return self._fit_resample(X, y)

    @abstractmethod
    def _check_parameters(self) -> None: ...

    def _prepare(self, X: Any, y: Any) -> tuple[Encoder, Points, Labels, dict[int, int]]:
        self._check_parameters()
        check_n_jobs(self.n_jobs)
        encoder = Encoder(self.standardize, self.ignore, self.categorical)
        points = encoder.fit_transform(X)
        validate_data(self, X, skip_check_array=True)
        labels = read_labels(y, len(points))
        targets = target_counts(labels, self.sampling_strategy, self.ratio, self._sampling_type)
        classes, grows = labels.classes.tolist(), self._sampling_type == "over-sampling"
        self.sampling_strategy_ = {
            classes[code]: target - grows * int(labels.counts[code])
            for code, target in targets.items()
        }
        self.left_out_ = encoder.left_out
        return encoder, points, labels, targets

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class TableUndersampler(TableSampler, BaseUnderSampler):
    """Keeps some of the user's own rows, chosen by position."""

    @abstractmethod
    def _choose_removed(
        self,
        points: Points,
        labels: Labels,
        shuffled: Integers,
        targets: dict[int, int],
        workers: Workers,
    ) -> Integers:
        """Positions to remove. `shuffled` is every position, in the order that settles ties."""

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        _, points, labels, targets = self._prepare(X, y)
        refuse_stray_class(labels, self.sampling_strategy, targets)
        targets = {code: target for code, target in targets.items() if target < labels.counts[code]}
        shuffled = check_random_state(self.random_state).permutation(len(points))
        kept = np.ones(len(points), dtype=bool)
        with Workers(self.n_jobs) as workers:
            kept[self._choose_removed(points, labels, shuffled, targets, workers)] = False
        self.sample_indices_ = np.flatnonzero(kept)
        return take_rows(X, self.sample_indices_), take_rows(y, self.sample_indices_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags
