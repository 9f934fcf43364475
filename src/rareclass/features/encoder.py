"""Any table as the matrix that a scikit-learn classifier needs."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from rareclass._core.parameters import check_count
from rareclass.features.needs import Needs
from rareclass.features.reading import read_new_rows, record_columns
from rareclass.features.views import DistanceFeatures, View, fit_view
from rareclass.schema import Schema, TypedTable, type_table

_VIEWS = {
    "distances": Needs("distances"),
    "linear": Needs("linear", takes_sparse=True),
    "trees": Needs("trees", takes_gaps=True, most_levels=np.inf, plain_names=True),
}


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table into numbers for a classifier, and drop its identifiers.

    New rows are matched by column name. A wide sparse matrix stays sparse.

    Parameters
    ----------
    view : {"distances", "linear", "trees"}, default="distances"
        With "distances", distances in the result are the ones that the samplers use. "linear"
        draws wild values in, and has indicators for gaps, parts of dates and every category; the
        result is sparse if those are many. "trees" keeps numbers, gaps and categories as they
        are, and adds the parts of dates.
    max_levels : int, optional
        For distances: the commonest this many categories, over all columns, get a column each.
        By default, the commonest 256 of each column do. The rest are coded like unseen ones.
    standardize, ignore, categorical
        As for `RadialUndersampler`.

    Attributes
    ----------
    schema_ : Schema
        Each column's role, and what it held.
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
        view: str = "distances",
        max_levels: int | None = None,
        standardize: bool = True,
        ignore: Any = None,
        categorical: Any = None,
    ) -> None:
        self.view = view
        self.max_levels = max_levels
        self.standardize = standardize
        self.ignore = ignore
        self.categorical = categorical

    @classmethod
    def around(cls, name: str, view: View, schema: Schema) -> TableEncoder:
        """The public face of a view that a classifier has fitted."""
        return cls(view=name).set_output(transform="default")._adopt(view, schema)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's role, centre, spread and categories."""
        self._learn(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit` and `transform`, in one reading of the table."""
        table = self._learn(X)
        return self._view.transform(table)

    def transform(self, X: Any) -> Any:
        """The numbers, and then a column for each category."""
        table = read_new_rows(self, X)
        return self._view.transform(table)

    def _learn(self, X: Any) -> TypedTable:
        if self.view not in _VIEWS:
            raise ValueError(f"view must be one of {tuple(_VIEWS)}, not {self.view!r}.")
        if self.max_levels is not None:
            check_count(self.max_levels, "max_levels", least=0)
        table = type_table(X, self.ignore, self.categorical)
        if self.view == "distances":
            self._adopt(DistanceFeatures(table, self.standardize, self.max_levels), table.schema)
        else:
            self._adopt(fit_view(table, _VIEWS[self.view]), table.schema)
        return table

    def _adopt(self, view: View, schema: Schema) -> Self:
        record_columns(self, schema)
        self._view = view
        self.left_out_ = (
            view.distances.left_out if isinstance(view, DistanceFeatures) else schema.left_out()
        )
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A number's own name, and `name=category` for each category."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(self._view.names(list(map(str, names))), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
