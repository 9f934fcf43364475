"""Time RBU against a NumPy and BLAS version, and the potential against PyKeOps.

    python benchmarks/rbu.py
    python benchmarks/rbu.py --only tables --tables FOLDER

To time both sides with AVX2 only, on a processor that has AVX-512, set NUMBA_CPU_NAME=haswell,
NUMBA_CPU_FEATURES=+avx2,+fma, OPENBLAS_CORETYPE=Haswell and NPY_DISABLE_CPU_FEATURES=X86_V4.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import (
    clustered,
    gaussian,
    heavy_tailed,
    peak_megabytes,
    print_header,
    print_ratio,
    print_row,
    real,
    seconds,
    shown,
    standardised,
)
from numpy_versions import numpy_rbu

from rareclass import RadialUndersampler, mutual_class_potential

CASES = {
    "clusters": [
        ("Heavy-tailed clusters, 90,000 x 11", partial(heavy_tailed, 90_000, 11), [1.2]),
        ("Heavy-tailed clusters, 28,000 x 48", partial(heavy_tailed, 28_000, 48), [5]),
    ],
    "other": [
        ("Gaussian, 50,000 x 10", partial(gaussian, 50_000, 10), [0.05, 1]),
        ("Gaussian, 1,500 x 8", partial(gaussian, 1500, 8), [0.05, 1]),
        ("Uneven clusters, 50,000 x 10", partial(clustered, 50_000, 10), [0.05, 1]),
        ("`sylva`, 13,086 x 216", partial(real, "sylva"), [10]),
    ],
}


def numeric_columns(path):
    X = pd.read_parquet(path).select_dtypes("number")
    y = X.pop("rare").to_numpy()
    return X.fillna(X.median()).to_numpy(float), y


def ours(X, y, gamma):
    return partial(RadialUndersampler(gamma=gamma, random_state=0).fit_resample, X, y)


def baseline(X, y, gamma):
    scaled = standardised(X)
    return partial(numpy_rbu, scaled[y == 0], scaled[y == 1], gamma, len(y) - 2 * y.sum())


def time_removal(cases):
    print_header("Work", "NumPy", "rareclass", "Ratio")
    baseline(*gaussian(5000, 10), 1)()
    for name, make, gammas in cases:
        X, y = make()
        for gamma in gammas:
            ours(X, y, gamma)()
            own, peer = seconds(ours(X, y, gamma), 3), seconds(baseline(X, y, gamma), 3)
            print_ratio(f"{name}, gamma {gamma}", peer, own)


def balance(n_rows):
    ours(*gaussian(n_rows, 10), 0.05)()


def time_growth():
    print_header("Gaussian rows x 10, default gamma", "Time", "Peak memory, with the input")
    balance(10**5)
    for n_rows in (10**6, 10**7):
        spent = seconds(ours(*gaussian(n_rows, 10), 0.05), 3)
        peak = peak_megabytes(partial(balance, n_rows))
        print_row(f"{n_rows:,}", shown(spent), f"{peak / 1000:.2f} GB")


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
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=[*CASES, "tables", "growth", "potential"])
    parser.add_argument("--tables", type=Path, help="a folder with bank, credit and flights")
    given = parser.parse_args()
    if given.tables:
        CASES["tables"] = [
            (f"`{name}`", partial(numeric_columns, given.tables / f"{name}.parquet"), [1])
            for name in ("bank", "credit", "flights")
        ]
    parts = {group: partial(time_removal, cases) for group, cases in CASES.items()}
    for name, run in (parts | {"growth": time_growth, "potential": time_potential}).items():
        if name in (given.only or [name]):
            run()
