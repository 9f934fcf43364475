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
from rareclass.samplers.counts import refuse_huge_growth, refuse_stray_class, target_counts
from rareclass.samplers.new_rows import NewRows, assemble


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

    def _new_encoder(self) -> Encoder:
        return Encoder(self.standardize, self.ignore, self.categorical)

    def _prepare(self, X: Any, y: Any) -> tuple[Encoder, Points, Labels, dict[int, int]]:
        self._check_parameters()
        check_n_jobs(self.n_jobs)
        encoder = self._new_encoder()
        points = encoder.fit_transform(X, once=True)
        validate_data(self, X, skip_check_array=True)
        labels = read_labels(y, len(points))
        targets = target_counts(labels, self.sampling_strategy, self.ratio, self._sampling_type)
        classes, grows = labels.classes.tolist(), self._sampling_type == "over-sampling"
        self.sampling_strategy_ = {
            classes[code]: target - grows * int(labels.counts[code])
            for code, target in targets.items()
        }
        if grows:
            width = points.values.size / len(points) if points.is_sparse else len(encoder.names)
            refuse_huge_growth(sum(self.sampling_strategy_.values()), width)
        self.left_out_ = encoder.left_out
        return encoder, points, labels, targets

    def _assemble(
        self, X: Any, y: Any, encoder: Encoder, kept: Integers, new: NewRows
    ) -> tuple[Any, Any]:
        self.seed_indices_ = new.seeds
        table, labels, self.copy_fraction_ = assemble(X, y, encoder, kept, new)
        return table, labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class TableUndersampler(TableSampler, BaseUnderSampler):
    """Keeps some of the user's own rows, chosen by position."""

    @abstractmethod
    def _removed(
        self, own: Points, smaller: Points, n_kept: int, rng: Any, workers: Workers
    ) -> Integers:
        """Positions to remove from one class. It and the smaller classes are in random order."""

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        self._select(X, y)
        return take_rows(X, self.sample_indices_), take_rows(y, self.sample_indices_)

    def _select(self, X: Any, y: Any) -> Integers:
        """Set `sample_indices_`, and return the other positions in their order of removal."""
        _, points, labels, targets = self._prepare(X, y)
        refuse_stray_class(labels, self.sampling_strategy, targets)
        rng = check_random_state(self.random_state)
        shuffled = rng.permutation(len(points))
        codes, orders = labels.codes[shuffled], [shuffled[:0]]
        with Workers(self.n_jobs) as workers:
            for code, target in targets.items():
                if target < labels.counts[code]:
                    rows = shuffled[codes == code]
                    smaller = points.take(shuffled[(labels.counts < len(rows))[codes]])
                    orders.append(
                        rows[self._removed(points.take(rows), smaller, target, rng, workers)]
                    )
        removed = np.concatenate(orders)
        self.sample_indices_ = np.delete(np.arange(len(points)), removed)
        return removed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags
