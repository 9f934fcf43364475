"""What every classifier does around its own algorithm."""

from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rareclass._core.inputs import read_input
from rareclass._core.labels import Labels, read_labels
from rareclass._core.parameters import check_n_jobs
from rareclass._kernels.points import Points
from rareclass.features.distances import Encoder


class TableClassifier(ClassifierMixin, BaseEstimator):
    """Reads any table, at `fit` and afterwards, through one `Encoder`."""

    def _learn_table(self, X: Any, y: Any) -> tuple[Points, Labels]:
        check_n_jobs(self.n_jobs)
        encoder = Encoder(self.standardize, self.ignore, self.categorical)
        points = encoder.fit_transform(X)
        validate_data(self, X, skip_check_array=True)
        labels = read_labels(y, len(points), indicators=False)
        self._encoder, self.classes_, self.left_out_ = encoder, labels.classes, encoder.left_out
        return points, labels

    def _points(self, X: Any) -> Points:
        check_is_fitted(self)
        table = read_input(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return self._encoder.transform(table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
