"""Time RBU against a NumPy and BLAS version, and the potential against PyKeOps."""

import argparse
from functools import partial

import numpy as np
from harness import (
    clustered,
    duplicated,
    gaussian,
    load_script,
    peak_megabytes,
    print_header,
    print_ratio,
    real,
    seconds,
    standardised,
)

from rareclass import RadialUndersampler, mutual_class_potential

CASES = {
    "gaussian": [
        ("100,000 x 10", partial(gaussian, 100_000, 10), [1, 0.05]),
        ("30,000 x 50", partial(gaussian, 30_000, 50), [5]),
        ("1,500 x 8", partial(gaussian, 1500, 8), [0.01, 0.1, 1, 10]),
    ],
    "other": [
        ("clustered, 50,000 x 10", partial(clustered, 50_000, 10), [0.05, 1]),
        ("duplicates, 50,000 x 10", partial(duplicated, 50_000, 10), [1]),
        ("50,000 x 1", partial(gaussian, 50_000, 1), [0.05]),
        ("`fars`, 100,968 x 29", partial(real, "fars"), [0.05, 1]),
        ("`kr-vs-k`, 28,056 x 6", partial(real, "kr-vs-k"), [0.05, 1]),
        ("`sylva`, 13,086 x 216", partial(real, "sylva"), [0.05, 10]),
    ],
}


def ours(X, y, gamma):
    return partial(RadialUndersampler(gamma=gamma, random_state=0).fit_resample, X, y)


def baseline(reference, X, y, gamma):
    scaled = standardised(X)
    n_remove = len(y) - 2 * y.sum()
    return partial(reference.blas_removal_order, scaled[y == 0], scaled[y == 1], gamma, n_remove)


def million_rows():
    ours(*gaussian(1_000_000, 10), 0.05)()


def time_removal(reference, cases):
    print_header("Work", "Baseline", "rareclass", "Ratio")
    baseline(reference, *gaussian(5000, 10), 1)()
    for name, make, gammas in cases:
        X, y = make()
        for gamma in gammas:
            ours(X, y, gamma)()
            own, peer = seconds(ours(X, y, gamma)), seconds(baseline(reference, X, y, gamma))
            print_ratio(f"{name}, gamma {gamma}", peer, own)
            if (name, gamma) == ("100,000 x 10", 0.05):
                own = seconds(ours(*gaussian(1_000_000, 10), gamma))
                print_ratio("1,000,000 x 10, gamma 0.05 (baseline on 100,000)", peer, own)


def time_potential():
    from pykeops.numpy import LazyTensor

    (sources, y), points = gaussian(30_000, 10), np.random.default_rng(1).normal(size=(30_000, 10))
    print_header("Work", "PyKeOps", "rareclass", "Ratio")
    for gamma in (1.0, 0.05):

        def keops(gamma=gamma):
            gaps = LazyTensor(points[:, None] / gamma) - LazyTensor(sources[None] / gamma)
            return (-gaps.sqnorm2()).exp() @ (1.0 - 2 * y)

        own = partial(mutual_class_potential, points, sources[y == 0], sources[y == 1], gamma)
        np.testing.assert_allclose(own(), keops(), atol=1e-10)
        print_ratio(f"30,000 x 30,000 x 10, gamma {gamma}", seconds(keops), seconds(own))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", required=True, help="a script with blas_removal_order")
    parser.add_argument("--only", choices=[*CASES, "potential", "memory"])
    arguments = parser.parse_args()
    for group, cases in CASES.items():
        if arguments.only in (None, group):
            time_removal(load_script(arguments.reference), cases)
    if arguments.only in (None, "potential"):
        time_potential()
    if arguments.only in (None, "memory"):
        print(f"\n1,000,000 x 10, gamma 0.05: {peak_megabytes(million_rows):.0f} MB at the peak")
