"""Any table as the matrix that a scikit-learn classifier needs."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rareclass._core.inputs import read_input
from rareclass._core.parameters import check_count
from rareclass._kernels.points import Points
from rareclass.features.distances import Encoder


class TableEncoder(TransformerMixin, BaseEstimator):
    """Standardise numbers and dates, fill in gaps, code categories, and drop identifiers.

    Distances in the result are the ones that the samplers use. A wide sparse matrix stays sparse.

    Parameters
    ----------
    max_levels : int, default=256
        The commonest this many categories, over all columns, get a column each. The rest are
        coded like categories that `fit` never saw.
    standardize, ignore, categorical
        As for `RadialUndersampler`.

    Attributes
    ----------
    left_out_, n_features_in_, feature_names_in_
        As for `RadialUndersampler`.

    Examples
    --------
    >>> TableEncoder().fit_transform([[1.0, "a"], [3.0, "b"]]).round(2)
    array([[-1.  ,  0.71,  0.  ],
           [ 1.  ,  0.  ,  0.71]])
    """

    def __init__(
        self,
        *,
        max_levels: int = 256,
        standardize: bool = True,
        ignore: Any = None,
        categorical: Any = None,
    ) -> None:
        self.max_levels = max_levels
        self.standardize = standardize
        self.ignore = ignore
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, centre, spread and categories."""
        self._learn(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit` and `transform`, in one reading of the table."""
        return self._matrix(self._learn(X))

    def transform(self, X: Any) -> Any:
        """The numbers, and then a column for each category."""
        check_is_fitted(self)
        table = read_input(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return self._matrix(self._encoder.transform(table))

    def _learn(self, X: Any) -> Points:
        check_count(self.max_levels, "max_levels", least=0)
        encoder = Encoder(self.standardize, self.ignore, self.categorical)
        # The warning asks that such columns be kept from later steps, which is this step's work.
        points = encoder.fit(X, warns=False).points()
        validate_data(self, X, skip_check_array=True)
        self._encoder, self.left_out_ = encoder, encoder.left_out
        sizes = [] if points.is_sparse else [len(each) + 2 for each in encoder.levels.values()]
        self._starts = np.cumsum([0, *sizes])
        counts = np.bincount(self._levels(points).ravel(), minlength=self._starts[-1])
        commonest = np.argsort(-counts, kind="stable")[: self.max_levels]
        self._coded = np.sort(commonest[counts[commonest] > 0])
        return points

    def _levels(self, points: Points) -> np.ndarray:
        """Each cell's category, numbered through all the columns."""
        if len(self._starts) == 1:
            return np.empty((len(points), 0), dtype=np.int64)
        return points.values[:, points.n_numeric :].astype(np.int64) + self._starts[:-1]

    def _matrix(self, points: Points) -> Any:
        if len(self._starts) == 1:
            return self._encoder.matrix(points)
        places = np.full(self._starts[-1], -1)
        places[self._coded] = points.n_numeric + np.arange(len(self._coded))
        matrix = np.zeros((len(points), points.n_numeric + len(self._coded)))
        matrix[:, : points.n_numeric] = points.values[:, : points.n_numeric]
        for levels in self._levels(points).T:
            rows = np.flatnonzero(places[levels] >= 0)
            matrix[rows, places[levels[rows]]] = np.sqrt(0.5)
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A number's own name, and `name=category` for each category."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        encoder = self._encoder
        levels = [
            f"{names[at]}={level}"
            for at, known in encoder.levels.items()
            for level in [*known, "missing", "unseen"]
        ]
        coded = [levels[at] for at in self._coded] if len(self._starts) > 1 else levels
        return np.array([*(str(names[at]) for at in encoder.measured), *coded], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
