"""What every sampler does around its own algorithm."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from imblearn.base import BaseSampler
from imblearn.under_sampling.base import BaseUnderSampler
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import validate_data

from rareclass._core.arrays import Integers
from rareclass._core.containers import take_rows
from rareclass._core.estimators import within_own_n_jobs
from rareclass._core.inputs import Input, ordinary, read_input, unread_input
from rareclass._core.labels import Labels, read_labels
from rareclass._core.threads import Workers
from rareclass._kernels.points import Points
from rareclass.features.encoded import Encoded, encode
from rareclass.samplers.assembly import assemble, keep_flags, label_new_rows
from rareclass.samplers.counts import refuse_huge_growth, refuse_stray_class, target_counts
from rareclass.samplers.new_rows import NewRows


class TableSampler(BaseSampler):
    """Reads any table and its labels. imbalanced-learn's own path would make floats of them."""

    #: Whether the labels alone decide the result.
    is_blind = False

    @within_own_n_jobs
    def fit(self, X: Any, y: Any) -> Self:
        """Check the input and work out the counts. To resample, call `fit_resample`."""
        _, table, labels = self._read(X, y)
        self._targets(table, labels)
        return self

    @within_own_n_jobs
    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Resample `X` and `y`, and return them in the containers that they came in.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        """
        return self._fit_resample(X, y)

    @within_own_n_jobs
    def draw(self, table: Any, labels: Labels) -> tuple[Integers, NewRows]:
        """The rows of an `Encoded` table to keep, and the new ones. If blind, it reads no table."""
        targets = self._targets(table, labels)
        kept, new = self._draw(table, labels, targets)
        if get_tags(self).sampler_tags.sample_indices:
            self.sample_indices_ = kept
        return kept, new

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _draw(
        self, table: Encoded, labels: Labels, targets: dict[int, int]
    ) -> tuple[Integers, NewRows]: ...

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        given, X = (X, y), ordinary(X)
        source, table, labels = self._read(X, y)
        kept, new = self.draw(table, labels)
        rows, changed = assemble(X, source, table, kept, new)
        if not isinstance(self, TableUndersampler):
            self.seed_indices_ = new.seeds
            self.copy_fraction_ = float(np.sum(~changed) / max(1, len(changed)))
        grown = rows, take_rows(y, np.append(kept, new.seeds))
        label_new_rows(given, grown, len(new.seeds))
        keep_flags(given, grown)
        return grown

    def _read(self, X: Any, y: Any) -> tuple[Input, Any, Labels]:
        self._check_parameters()
        source = unread_input(X) if self.is_blind else read_input(X)
        if self.is_blind:
            for parameter in ("ignore", "categorical"):  # a mistyped name is still an error
                source.positions(getattr(self, parameter), parameter)
            table, self.left_out_ = None, {}
        else:
            table = encode(source, self.standardize, self.ignore, self.categorical)
            self.left_out_ = table.distances.left_out
        validate_data(self, X, skip_check_array=True)
        return source, table, read_labels(y, source.values.shape[0])

    def _targets(self, table: Encoded | None, labels: Labels) -> dict[int, int]:
        self._check_parameters()
        targets = target_counts(labels, self.sampling_strategy, self.ratio, self._sampling_type)
        classes, grows = labels.classes.tolist(), self._sampling_type == "over-sampling"
        self.sampling_strategy_ = {
            classes[code]: target - grows * int(labels.counts[code])
            for code, target in targets.items()
        }
        if grows:
            width = getattr(self, "n_features_in_", 1) if table is None else table.table.shape[1]
            if table is not None and table.table.is_sparse:
                width = table.table.numbers.size / len(table)
            refuse_huge_growth(sum(self.sampling_strategy_.values()), width)
        return targets

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class TableUndersampler(TableSampler, BaseUnderSampler):
    """Keeps some of the user's own rows, chosen by position."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


class DistanceUndersampler(TableUndersampler):
    """Chooses the rows by their distances."""

    @abstractmethod
    def _removed(
        self, own: Points, smaller: Points, n_kept: int, rng: Any, workers: Workers
    ) -> Integers:
        """Positions to remove from one class. It and the smaller classes are in random order."""

    def _draw(
        self, table: Encoded, labels: Labels, targets: dict[int, int]
    ) -> tuple[Integers, NewRows]:
        refuse_stray_class(labels, self.sampling_strategy, targets)
        removed = self._removal_order(table, labels, targets)
        return np.delete(np.arange(len(table)), removed), NewRows.copies(removed[:0])

    def _removal_order(self, table: Encoded, labels: Labels, targets: dict[int, int]) -> Integers:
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
        return np.concatenate(orders)
