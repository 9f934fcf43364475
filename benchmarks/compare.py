"""`compare` against GridSearchCV over an imbalanced-learn pipeline: same grids, folds and cores."""

import time
import warnings

import numpy as np
import pandas as pd
from harness import print_header, print_row
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import EditedNearestNeighbours
from joblib import Parallel, delayed
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import rareclass
from rareclass.datasets import load_keel

SETS = ("glass4", "yeast4", "abalone19")
METHODS = {
    "rbu": (
        rareclass.RadialUndersampler(standardize=False, random_state=0),
        {"gamma": [0.01, 0.1, 1.0, 10.0], "ratio": [0.5, 0.75, 1.0]},
    ),
    "smote": (
        SMOTE(random_state=0),
        {"k_neighbors": [1, 3, 5, 7, 9], "sampling_strategy": [0.5, 0.75, 1.0]},
    ),
    "enn": (EditedNearestNeighbours(), {"n_neighbors": [1, 3, 5, 7]}),
}
CLASSIFIERS = {
    "cart": DecisionTreeClassifier(random_state=0),
    "knn": KNeighborsClassifier(),
    "nb": GaussianNB(),
    "svm": SVC(),
}
JUDGED = ["f1", "balanced_accuracy", "g_mean"]


def judged(truth, predicted):
    """From one confusion matrix, so that the peer spends no more on scoring than it must."""
    (rejected, alarms), (misses, hits) = metrics.confusion_matrix(truth, predicted)
    recall, specificity = hits / (hits + misses), rejected / (rejected + alarms)
    f1 = 2 * hits / (2 * hits + alarms + misses)
    return f1, (recall + specificity) / 2, np.sqrt(recall * specificity)


def criterion(model, X, y):
    return np.mean(judged(y, model.predict(X)))


def first_best(results):
    """A setting that failed cannot win, and rounding must not settle a tie."""
    return int(np.nan_to_num(results["mean_test_score"], nan=-1).round(12).argmax())


def search(X, y, fit, test, method, classifier):
    sampler, grid = METHODS[method]
    encoder = rareclass.TableEncoder().fit(X[fit])
    model = GridSearchCV(
        Pipeline([("sampler", sampler), ("classifier", CLASSIFIERS[classifier])]),
        {f"sampler__{name}": values for name, values in grid.items()},
        scoring=criterion,
        refit=first_best,
        cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=0),
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(encoder.transform(X[fit]), y[fit])
    return judged(y[test], model.predict(encoder.transform(X[test])))


def by_grid_search(X, y, n_jobs):
    """Whole searches run side by side, which suits the peer better than its own `n_jobs`."""
    folds = list(RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=0).split(X, y))
    tasks = [(*fold, m, c) for fold in folds for m in METHODS for c in CLASSIFIERS]
    return pd.DataFrame(Parallel(n_jobs)(delayed(search)(X, y, *task) for task in tasks))


def by_compare(X, y, n_jobs):
    options = {"methods": METHODS, "classifiers": CLASSIFIERS, "baselines": False}
    return rareclass.compare(X, y, protocol="paper", n_jobs=n_jobs, **options).scores[JUDGED]


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


if __name__ == "__main__":
    print_header("Data", "GridSearchCV", "compare", "Ratio", "Equal scores")
    by_compare(*load_keel(SETS[0]), 1)  # load the kernels
    for name in SETS:
        X, y = load_keel(name)
        theirs, peer = timed(by_grid_search, X, y, -1)
        ours, own = timed(by_compare, X, y, -1)
        n_equal = np.isclose(theirs, ours, rtol=0, atol=1e-12).all(axis=1).sum()
        cells = f"{peer:.1f} s", f"{own:.1f} s", f"{peer / own:.1f}x", f"{n_equal} of {len(ours)}"
        print_row(f"{name}, {len(y):,} rows", *cells)
