"""The nearest thing to each estimator that a user of today's libraries would write.

Each takes any container, and scales or encodes it first, as rareclass does.
"""

import numpy as np
import pandas as pd
import polars as pl
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE, SMOTEN
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import ClusterCentroids, RandomUnderSampler
from numpy_versions import numpy_random_walk, numpy_rbo, numpy_rbu
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

_MOST_STORED_ROWS = 30_000  # their weights take 7 GB


def _is_categorical(X):
    return isinstance(X, pd.DataFrame) and X.dtypes.iloc[0] == "category"


def _numbers(X):
    if isinstance(X, pl.DataFrame):  # imbalanced-learn's samplers fail on those
        return X.to_numpy()
    return OneHotEncoder(sparse_output=False).fit_transform(X) if _is_categorical(X) else X


def _scaled(X):
    if _is_categorical(X):
        return _numbers(X) * np.sqrt(0.5)
    return StandardScaler(with_mean=not sparse.issparse(X)).fit_transform(X)


def _dense(X):
    X = _scaled(X)
    return np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X)


def rbu(gamma, X, y):
    X, y = _dense(X), np.asarray(y)
    counts = np.bincount(y)
    for code in np.flatnonzero(counts > counts.min()):
        smaller = X[counts[y] < counts[code]]
        numpy_rbu(X[y == code], smaller, gamma, counts[code] - counts.min())


def rbo(X, y):
    X, y = _dense(X), np.asarray(y)
    for code in range(1, y.max() + 1):
        both = (y == 0) | (y == code)
        numpy_rbo(X[both], (y[both] == code).astype(int), 0.05)


def centroids(X, y):
    ClusterCentroids(random_state=0).fit_resample(_scaled(X), np.asarray(y))


def smote(X, y):
    if _is_categorical(X):
        SMOTEN(random_state=0).fit_resample(X, y)
    else:
        scaler = StandardScaler(with_mean=not sparse.issparse(X))
        rows, _ = SMOTE(random_state=0).fit_resample(scaler.fit_transform(X), np.asarray(y))
        scaler.inverse_transform(rows, copy=False)


def undersample(X, y):
    if isinstance(X, pl.DataFrame):
        X, y = X.to_numpy(), y.to_numpy()
    RandomUnderSampler(random_state=0).fit_resample(X, y)


def walk(X, y):
    """With stored weights where they fit. Beyond that, the nearest kernel classifier."""
    X, y = _dense(X), np.asarray(y)
    if len(y) <= _MOST_STORED_ROWS:
        numpy_random_walk(X, y, X)
    else:
        CalibratedClassifierCV(SVC(), ensemble=False).fit(X, y).predict_proba(X)


def balanced_forest(X, y):
    X, y, n_jobs = _numbers(X), np.asarray(y), -1 if len(y) > 5000 else 1
    BalancedRandomForestClassifier(n_jobs=n_jobs, random_state=0).fit(X, y).predict_proba(X)


def calibrated_and_tuned(X, y):
    X, y = _numbers(X), np.asarray(y)
    model = make_pipeline(RandomUnderSampler(random_state=0), LogisticRegression())
    model = CalibratedClassifierCV(model)
    if y.max() == 1:
        model = TunedThresholdClassifierCV(model)
    model.fit(X, y).predict_proba(X)
