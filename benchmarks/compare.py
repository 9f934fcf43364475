"""`compare` against GridSearchCV over an imbalanced-learn pipeline: same grids, folds and cores.

Each side starts its own worker processes, and that counts in its time.
"""

import argparse
import time
import warnings
from functools import partial
from pkgutil import resolve_name

import numpy as np
from harness import print_header, print_row
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.metrics import geometric_mean_score
from imblearn.pipeline import Pipeline
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, ParameterGrid, RepeatedStratifiedKFold

import rareclass
from rareclass._core.estimators import seeded
from rareclass.datasets import load_keel
from rareclass.samplers.counts import with_enough_neighbours
from rareclass.study.classifiers import CLASSIFIERS
from rareclass.study.methods import METHODS
from rareclass.study.protocols import PROTOCOLS

PAPER = PROTOCOLS["paper"]
GRIDS = {"RBU": ["rbu"], "RBU, SMOTE, ENN": ["rbu", "smote", "enn"], "All 18": PAPER.methods}
WORK = [
    *(("RBU", name) for name in ("glass4", "yeast4", "abalone19")),
    *(("RBU, SMOTE, ENN", name) for name in ("glass4", "yeast4", "abalone19")),
    ("All 18", "yeast-2_vs_4"),
]
JUDGED = ["f1", "balanced_accuracy", "g_mean"]


def by_library(model, X, y):
    predicted = model.predict(X)
    scorers = metrics.f1_score, metrics.balanced_accuracy_score, geometric_mean_score
    return [score(y, predicted) for score in scorers]


def by_counts(model, X, y):
    (rejected, alarms), (misses, hits) = np.bincount(2 * y + model.predict(X), None, 4).reshape(
        2, 2
    )
    recall, specificity = hits / (hits + misses), rejected / (rejected + alarms)
    f1 = 2 * hits / (2 * hits + alarms + misses)
    return f1, (recall + specificity) / 2, np.sqrt(recall * specificity)


def first_best(results):
    """A setting that failed cannot win, and rounding must not settle a tie."""
    return int(np.nan_to_num(results["mean_test_score"], nan=-1).round(12).argmax())


def grown_by(ratio, y):
    common, rare = np.bincount(y)
    return {1: rare + round(ratio * (common - rare))}


def shrunk_by(ratio, y):
    common, rare = np.bincount(y)
    return {0: common - round(ratio * (common - rare))}


def peer_sampler(name, smallest_class, **setting):
    """imbalanced-learn's own sampler, for numbers that are scaled already."""
    method = METHODS[name]
    sampler = resolve_name(method.path)()
    if method.path.startswith("rareclass"):
        return sampler.set_params(standardize=False, **setting)
    if (ratio := setting.pop("ratio", 1)) != 1:
        counts = grown_by if "over_sampling" in method.path else shrunk_by
        setting["sampling_strategy"] = partial(counts, ratio)
    sampler = with_enough_neighbours(sampler.set_params(**setting), smallest_class)
    return (
        {"tl": SMOTETomek, "enn": SMOTEENN}[method.cleaner](smote=sampler)
        if method.cleaner
        else sampler
    )


def search(X, y, fit, test, method, classifier, judge, n_jobs):
    settings, smallest = ParameterGrid(METHODS[method].paper_grid), y[fit].sum()
    samplers = [seeded(peer_sampler(method, smallest, **each), 0) for each in settings]
    encoder = rareclass.TableEncoder().fit(X[fit])
    model = Pipeline(
        [("sampler", samplers[0]), ("model", seeded(CLASSIFIERS[classifier].build(), 0))]
    )
    if len(samplers) > 1:
        model = GridSearchCV(
            model,
            {"sampler": samplers},
            scoring=lambda *given: np.mean(judge(*given)),
            refit=first_best,
            cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=0),
            n_jobs=n_jobs,
        )
    with warnings.catch_warnings(action="ignore"):
        model.fit(encoder.transform(X[fit]), y[fit])
    return judge(model, encoder.transform(X[test]), y[test])


def searches(X, y, methods):
    folds = RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=0).split(X, y)
    return [(X, y, *fold, m, c) for fold in folds for m in methods for c in PAPER.classifiers]


def as_usual(X, y, methods):
    """Each search uses every core, and the libraries' own metrics."""
    return [search(*given, by_library, -1) for given in searches(X, y, methods)]


def tuned_by_hand(X, y, methods):
    """Whole searches run side by side, and the metrics come from one count."""
    return Parallel(-1)(delayed(search)(*each, by_counts, 1) for each in searches(X, y, methods))


def by_compare(X, y, methods):
    return rareclass.compare(X, y, protocol="paper", methods=methods, baselines=False).scores[
        JUDGED
    ]


def timed(function, *arguments):
    get_reusable_executor().shutdown()
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=GRIDS, nargs="+", default=GRIDS)
    chosen = parser.parse_args().only
    print_header("Grids", "Data", "compare", "GridSearchCV", "Tuned by hand", "Equal scores")
    by_compare(*load_keel("glass4"), ["rbu"])  # load the kernels
    for grid, name in (each for each in WORK if each[0] in chosen):
        X, y = load_keel(name)
        ours, own = timed(by_compare, X, y, GRIDS[grid])
        peers = [timed(peer, X, y, GRIDS[grid]) for peer in (as_usual, tuned_by_hand)]
        is_equal = np.isclose([scores for scores, _ in peers], ours, rtol=0, atol=1e-12)
        times = (f"{peer:.1f} s, {peer / own:.1f}x" for _, peer in peers)
        equal = f"{is_equal.all(axis=(0, 2)).sum()} of {len(ours)}"
        print_row(grid, f"{name}, {len(y):,} rows", f"{own:.1f} s", *times, equal)


if __name__ == "__main__":
    main()
