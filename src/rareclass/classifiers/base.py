"""What our classifiers share."""

from dataclasses import fields
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rareclass._core.arrays import Floats, Integers
from rareclass._core.inputs import Input
from rareclass.classifiers.encoding import Encoding, columns_of
from rareclass.evaluation.thresholds import Goal, decide
from rareclass.features.reading import read_new_rows


class TableClassifier(ClassifierMixin, BaseEstimator):
    """Takes any table, and matches new rows to it by name."""

    reads_typed_tables = True

    def _encode_new_rows(self, encoding: Encoding, X: Any) -> Any:
        if encoding.schema is not None:
            return encoding.apply(read_new_rows(self, X))
        if isinstance(columns := columns_of(X), Input) and not columns.is_frame:
            validate_data(self, X, reset=False, skip_check_array=True)
        return encoding.apply(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


class DecidingClassifier(TableClassifier):
    """Its `predict` follows a metric or costs, and not the largest probability.

    A subclass has a parameter for each field of `Goal`. Its `fit` sets `classes_`,
    `class_prior_`, `positive_`, `threshold_` and `oof_probabilities_`.
    """

    @property
    def goal(self) -> Goal:
        """What the threshold is for."""
        return Goal(**{each.name: getattr(self, each.name) for each in fields(Goal)})

    def predict(self, X: Any) -> np.ndarray:
        """The decisions that the metric or the costs favour."""
        check_is_fitted(self, "threshold_")
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: Floats) -> np.ndarray:
        """What `predict` gives, from the result of `predict_proba`."""
        return self.classes_[self.decide_positions(probabilities)]

    def decide_positions(self, probabilities: Floats) -> Integers:
        """The same, as positions in `classes_`."""
        positive = list(self.classes_).index(self.positive_)
        return decide(probabilities, self.class_prior_, positive, self.threshold_)
