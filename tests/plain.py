"""Plain, slow versions of the formulas, and the data that tests share."""

import numpy as np
from scipy.spatial.distance import cdist


def squared_distances(a, b, n_numeric=None):
    n_numeric = a.shape[1] if n_numeric is None else n_numeric
    squared = cdist(a[:, :n_numeric], b[:, :n_numeric], "sqeuclidean")
    for column in range(n_numeric, a.shape[1]):
        squared += a[:, [column]] != b[:, column]
    return squared


def gaussian_terms(a, b, gamma, n_numeric=None):
    return np.exp(-squared_distances(a, b, n_numeric) / gamma**2)


def shortfall(majority, minority, gamma, removed, n_numeric=None):
    """How far the worst removal was below the highest potential at its turn."""
    assert len(set(removed)) == len(removed)
    terms = gaussian_terms(majority, majority, gamma, n_numeric)
    potential = terms.sum(1) - gaussian_terms(majority, minority, gamma, n_numeric).sum(1)
    gaps = [0.0]
    for row in removed:
        best = potential.max()
        gaps.append((best - potential[row]) / max(1, abs(best)))
        potential -= terms[row]
        potential[row] = -np.inf
    return max(gaps)


def sampler_shortfall(sampler, points, y, n_numeric=None):
    """The same for a sampler fitted on classes 0 (the majority) and 1."""
    y = np.asarray(y)
    removed = np.searchsorted(np.flatnonzero(y == 0), sampler.removal_order_)
    return shortfall(points[y == 0], points[y == 1], sampler.gamma, removed, n_numeric)


def standardised(X):
    X = np.asarray(X, dtype=float)
    X = X[:, np.ptp(X, axis=0) > 0]
    return (X - X.mean(0)) / X.std(0)


def blobs(counts=(180, 20), width=4, seed=0):
    """Overlapping Gaussian classes 0, 1, ... in shuffled order."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return rng.normal(size=(len(y), width)) + y[:, None], y


SHAPES = {
    "gaussian": lambda rng, n: rng.normal(size=(n, 6)),
    "one feature": lambda rng, n: rng.normal(size=(n, 1)),
    "wide": lambda rng, n: rng.normal(size=(n, 37)),
    "far from the origin": lambda rng, n: rng.normal(size=(n, 3)) + 1e9,
    "heavy tails": lambda rng, n: rng.standard_cauchy(size=(n, 3)),
    "lattice": lambda rng, n: rng.integers(5, size=(n, 6)).astype(float),
    "duplicates": lambda rng, n: rng.normal(size=(12, 2))[rng.integers(12, size=n)],
    "near duplicates": lambda rng, n: (
        100 * rng.normal(size=(9, 20))[rng.integers(9, size=n)] + 0.01 * rng.normal(size=(n, 20))
    ),
    "mostly zeros": lambda rng, n: rng.normal(size=(n, 60)) * (rng.random((n, 60)) < 0.04),
}
