"""What every sampler does around its own algorithm."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from imblearn.base import BaseSampler
from imblearn.under_sampling.base import BaseUnderSampler
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from rareclass._core.arrays import Integers
from rareclass._core.containers import take_rows
from rareclass._core.labels import Labels, read_labels
from rareclass._core.parameters import check_n_jobs
from rareclass._core.threads import Workers
from rareclass._kernels.points import Points
from rareclass.features.distances import Encoder
from rareclass.features.encoded import Encoded
from rareclass.samplers.assembly import assemble, label_new_rows
from rareclass.samplers.counts import refuse_huge_growth, refuse_stray_class, target_counts
from rareclass.samplers.new_rows import NewRows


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

    def _prepare(self, X: Any, y: Any) -> tuple[Encoded, Labels, dict[int, int]]:
        self._check_parameters()
        check_n_jobs(self.n_jobs)
        table = Encoder(self.standardize, self.ignore, self.categorical).fit(X, once=True)
        self.left_out_ = table.encoder.left_out
        return table, *self._count(X, table.source.values, y)

    def _count(self, X: Any, cells: Any, y: Any) -> tuple[Labels, dict[int, int]]:
        """The labels, and each class's target. `cells` is X as an array or a frame."""
        validate_data(self, X, skip_check_array=True)
        labels = read_labels(y, cells.shape[0])
        targets = target_counts(labels, self.sampling_strategy, self.ratio, self._sampling_type)
        classes, grows = labels.classes.tolist(), self._sampling_type == "over-sampling"
        self.sampling_strategy_ = {
            classes[code]: target - grows * int(labels.counts[code])
            for code, target in targets.items()
        }
        if grows:
            width = cells.size / cells.shape[0] if sparse.issparse(cells) else cells.shape[1]
            refuse_huge_growth(sum(self.sampling_strategy_.values()), width)
        return labels, targets

    def _assemble(
        self, X: Any, y: Any, table: Encoded, kept: Integers, new: NewRows
    ) -> tuple[Any, Any]:
        rows, changed = assemble(X, table, kept, new)
        return self._finish(X, y, rows, kept, new.seeds, int(changed.sum()))

    def _finish(
        self, X: Any, y: Any, rows: Any, kept: Integers, seeds: Integers, n_changed: int
    ) -> tuple[Any, Any]:
        self.seed_indices_ = seeds
        self.copy_fraction_ = (len(seeds) - n_changed) / max(1, len(seeds))
        grown = rows, take_rows(y, np.append(kept, seeds))
        label_new_rows((X, y), grown, len(seeds))
        return grown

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
        table, labels, targets = self._prepare(X, y)
        refuse_stray_class(labels, self.sampling_strategy, targets)
        rng = check_random_state(self.random_state)
        shuffled = rng.permutation(len(table))
        codes, orders = labels.codes[shuffled], [shuffled[:0]]
        with Workers(self.n_jobs) as workers:
            for code, target in targets.items():
                if target < labels.counts[code]:
                    rows = shuffled[codes == code]
                    smaller = table.points(shuffled[(labels.counts < len(rows))[codes]])
                    orders.append(
                        rows[self._removed(table.points(rows), smaller, target, rng, workers)]
                    )
        removed = np.concatenate(orders)
        self.sample_indices_ = np.delete(np.arange(len(table)), removed)
        return removed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags
