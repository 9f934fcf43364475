"""How estimators record the table that they were fitted on, and read new rows like it."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from rareclass._core.inputs import read_input
from rareclass.schema import Role, Schema, TypedTable, apply_schema
from rareclass.schema.raw import RawTable


def record_columns(estimator: Any, schema: Schema) -> None:
    """Set `schema_`, and scikit-learn's `n_features_in_` and `feature_names_in_`."""
    if schema.having(Role.TEXT) and not getattr(estimator, "reads_free_text", False):
        schema = replace(schema, needs_text=False)
    estimator.schema_, estimator.n_features_in_ = schema, len(schema.names)
    vars(estimator).pop("feature_names_in_", None)
    if schema.is_frame and all(isinstance(name, str) for name in schema.names):
        estimator.feature_names_in_ = np.array(schema.names, dtype=object)


def read_new_rows(estimator: Any, X: Any) -> TypedTable:
    """Frames and files match by name. Without names, scikit-learn checks the number of columns."""
    check_is_fitted(estimator, "schema_")
    if isinstance(X, TypedTable | RawTable):
        return apply_schema(estimator.schema_, X)
    source = read_input(X)
    if not (source.is_frame and estimator.schema_.is_frame):
        validate_data(estimator, X, reset=False, skip_check_array=True)
    return apply_schema(estimator.schema_, source)
