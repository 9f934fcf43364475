"""Undersamplers that also take a table too large to hold: a scanned file, or a Dask frame."""

from abc import abstractmethod
from typing import Any, Self

from sklearn.utils.validation import validate_data

from rareclass._core.arrays import Integers
from rareclass._core.estimators import within_own_n_jobs
from rareclass._core.inputs import is_dask
from rareclass.samplers.base import TableUndersampler
from rareclass.samplers.counts import refuse_stray_class
from rareclass.samplers.large.selection import Selection
from rareclass.samplers.large.table import LargeTable
from rareclass.tables.memory import is_large


class StreamingUndersampler(TableUndersampler):
    @abstractmethod
    def select_from(self, table: LargeTable, counts: Integers) -> Selection:
        """So many rows of each class."""

    @within_own_n_jobs
    def fit(self, X: Any, y: Any) -> Self:
        """Check the input and work out the counts. To resample, call `fit_resample`."""
        if not is_dask(X):
            return super().fit(X, y)
        self._fit_resample(X, y)
        return self

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        if not is_dask(X):
            return super()._fit_resample(X, y)
        from rareclass.samplers.large.dask_frames import DaskTable  # Dask is optional.

        self._check_parameters()
        table = DaskTable(X, y, self.ignore, self.categorical)
        if not is_large(table):
            return table.as_given(*super()._fit_resample(*table.whole()))
        labels = table.labels.as_labels(with_codes=self.sampling_strategy != "auto")
        targets = self._targets(None, labels)
        refuse_stray_class(labels, self.sampling_strategy, targets)
        counts = labels.counts.copy()
        counts[list(targets)] = list(targets.values())
        selection = self.select_from(table, counts)
        self.sample_indices_, weights = selection.within(0, table.most_rows)
        if selection.listed_weights is not None:
            self.sample_weight_ = weights
        self.left_out_ = selection.left_out
        validate_data(self, table.empty, skip_check_array=True)
        return table.as_given(*table.take(self.sample_indices_))
