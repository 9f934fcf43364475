"""Time RBO, the random walk and herding, each against its nearest peers."""

import argparse
from functools import partial

import numpy as np
from harness import (
    clustered,
    gaussian,
    peak_megabytes,
    print_header,
    print_ratio,
    print_row,
    real,
    seconds,
    standardised,
)
from imblearn.under_sampling import ClusterCentroids
from numpy_versions import numpy_random_walk, numpy_rbo
from scipy.spatial.distance import pdist
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

from rareclass import (
    HerdingUndersampler,
    RadialOversampler,
    RandomWalkClassifier,
    mutual_class_potential,
)


def race(work, peer, ours):
    ours()
    print_ratio(work, seconds(peer), seconds(ours))


def fit_and_predict(model, X, y):
    return model.fit(X, y).predict_proba(X)


def rbo():
    print_header("Work", "NumPy", "rareclass", "Ratio")
    for name, (X, y), gamma in [
        ("20,000 x 10", gaussian(20_000, 10), 0.05),
        ("20,000 x 10", gaussian(20_000, 10), 1),
        ("clustered, 20,000 x 10", clustered(20_000, 10), 0.05),
        ("`sylva`", real("sylva"), 0.05),
        ("1,500 x 8", gaussian(1500, 8), 0.05),
    ]:
        ours = partial(RadialOversampler(gamma=gamma, random_state=0).fit_resample, X, y)
        race(f"{name}, gamma {gamma}", partial(numpy_rbo, standardised(X), y, gamma), ours)


def walk_on_50_000():
    fit_and_predict(RandomWalkClassifier(), *gaussian(50_000, 10))


def walk():
    print_header("Work and peer", "Peer", "rareclass", "Ratio")
    svc = CalibratedClassifierCV(SVC(), ensemble=False, n_jobs=-1)
    for name, (X, y) in [
        ("10,000 x 10", gaussian(10_000, 10)),
        ("1,500 x 8", gaussian(1500, 8)),
        ("`sylva`", real("sylva")),
    ]:
        X = standardised(X)
        ours = partial(fit_and_predict, RandomWalkClassifier(), X, y)
        np.testing.assert_allclose(ours(), numpy_random_walk(X, y, X), atol=1e-7)
        race(f"{name}, NumPy and SciPy", partial(numpy_random_walk, X, y, X), ours)
        race(f"{name}, calibrated SVC", partial(fit_and_predict, svc, X, y), ours)
    print(f"\n50,000 x 10: {peak_megabytes(walk_on_50_000):.0f} MB at the peak")


def kernel_distance_ratio(rows, kept, bandwidth):
    """The MMD of `kept` from `rows`, over the root mean square MMD of as many random rows."""
    spread = np.sqrt(bandwidth * np.median(pdist(rows[:2000], "sqeuclidean")))

    def mean_kernel(a, b):
        return mutual_class_potential(a, b, b[:0], spread).mean() / len(b)

    within = mean_kernel(rows, rows)
    squared = mean_kernel(kept, kept) - 2 * mean_kernel(kept, rows) + within
    return np.sqrt(squared / ((1 - within) * (1 / len(kept) - 1 / len(rows))))


def herding():
    sampler = HerdingUndersampler(random_state=0)
    inputs = {
        "100,000 x 10, 2% minority": gaussian(100_000, 10, 0.02),
        "clustered, 100,000 x 10, 2% minority": clustered(100_000, 10, 0.02),
        "`sylva`": real("sylva"),
        "1,500 x 8": gaussian(1500, 8),
    }
    print_header("Work", "ClusterCentroids", "rareclass", "Ratio")
    for name, (X, y) in inputs.items():
        centroids = partial(ClusterCentroids(random_state=0).fit_resample, standardised(X), y)
        race(name, centroids, partial(sampler.fit_resample, X, y))

    print_header("MMD over a random sample's", "Bandwidth 0.25", "1", "4")
    for name, (X, y) in inputs.items():
        X = standardised(X)
        kept, labels = sampler.fit_resample(X, y)
        ratios = (kernel_distance_ratio(X[y == 0], kept[labels == 0], c) for c in (0.25, 1, 4))
        print_row(name, *(f"{ratio:.2f}" for ratio in ratios))

    small, large = (
        seconds(partial(sampler.fit_resample, *gaussian(n, 10, 0.02))) for n in (10**5, 10**6)
    )
    print(f"\n100,000 to 1,000,000 rows: {small:.3g} s to {large:.3g} s, {large / small:.1f}x")


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (rbo, walk, herding)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=benchmarks)
    only = parser.parse_args().only
    for name, benchmark in benchmarks.items():
        if only in (None, name):
            benchmark()
