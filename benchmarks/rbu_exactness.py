"""Replay RBU's removal orders with an independent judge, on the KEEL sets and on large inputs."""

import numpy as np
from harness import (
    clustered,
    duplicated,
    gaussian,
    heavy_tailed,
    print_header,
    print_row,
    real,
    standardised,
)
from numpy_versions import shortfall
from scipy import sparse

from rareclass import RadialUndersampler
from rareclass.datasets import FINAL, PRELIMINARY, load_keel


def judge(X, y, gamma, standardize=True):
    """The worst shortfall and the share of ties. One thread and two must agree."""
    one, two = (
        RadialUndersampler(gamma=gamma, standardize=standardize, random_state=0, n_jobs=n_jobs)
        for n_jobs in (1, 2)
    )
    one.fit_resample(X, y)
    two.fit_resample(X, y)
    np.testing.assert_array_equal(one.removal_order_, two.removal_order_)
    X = X.toarray() if sparse.issparse(X) else X
    X = standardised(X) if standardize else X
    removed = np.searchsorted(np.flatnonzero(y == 0), one.removal_order_)
    return shortfall(X[y == 0], X[y == 1], gamma, removed), one.tie_fraction_


def large_inputs():
    X, y = gaussian(30_000, 10)
    yield "30,000 x 10", (X, y), [0.05, 0.25, 1, 100], True
    yield "30,000 x 3, shifted by 1e9, unscaled", (X[:, :3] + 1e9, y), [0.05, 1], False
    yield "30,000 x 1", (X[:, :1], y), [0.05], True
    yield "clustered, 30,000 x 10", clustered(30_000, 10), [0.05, 1], True
    yield "heavy-tailed clusters, 15,000 x 48", heavy_tailed(15_000, 48), [5], True
    yield "duplicates, 30,000 x 10", duplicated(30_000, 10), [0.05, 3], True
    yield "`kr-vs-k`", real("kr-vs-k"), [0.05, 1], True
    matrix = sparse.random_array((10_000, 300), density=0.01, format="csr", rng=0)
    yield "CSR, 10,000 x 300", (matrix, y[:10_000]), [1, 15], True


if __name__ == "__main__":
    print_header("Input", "gamma", "Worst shortfall", "Ties")
    for gamma in (0.01, 0.05, 0.1, 1, 10):
        results = np.array([judge(*load_keel(n), gamma) for n in PRELIMINARY + FINAL])
        worst, ties = results[:, 0].max(), np.median(results[:, 1])
        print_row("50 KEEL sets (worst; median)", gamma, f"{worst:.1e}", f"{ties:.0%}")
    for name, (X, y), gammas, standardize in large_inputs():
        for gamma in gammas:
            worst, ties = judge(X, y, gamma, standardize)
            print_row(name, gamma, f"{worst:.1e}", f"{ties:.0%}")
