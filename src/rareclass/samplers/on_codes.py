"""For samplers of imbalanced-learn that fail, or choose wrongly, unless classes are 0, 1, ..."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone


class OnCodes(BaseEstimator):
    """Runs an undersampler on coded labels."""

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        classes, codes = np.unique(np.asarray(y), return_inverse=True)
        sampler = clone(self.sampler)
        rows, codes = sampler.fit_resample(X, codes.ravel())
        self.sample_indices_ = sampler.sample_indices_
        return rows, classes[codes]
