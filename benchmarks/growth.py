"""How time and memory grow at ten times the rows, and how near the dense kernel is to the peak."""

from functools import partial

import numpy as np
from harness import gaussian, peak_megabytes, print_header, print_row, seconds, shown
from imblearn.over_sampling import SMOTE
from matrix import use

import rareclass

LINEAR, QUADRATIC = 100_000, 10_000
WORK = {
    "RBU": (rareclass.RadialUndersampler(random_state=0), LINEAR),
    "RBU, gamma 1": (rareclass.RadialUndersampler(gamma=1, random_state=0), QUADRATIC),
    "RBO": (rareclass.RadialOversampler(random_state=0), LINEAR),
    "Herding": (rareclass.HerdingUndersampler(random_state=0), LINEAR),
    "SMOTE": (rareclass.TableAdapter(SMOTE(), random_state=0), LINEAR),
    "Walk": (rareclass.RandomWalkClassifier(), QUADRATIC),
    "Ensemble": (rareclass.HerdingEnsembleClassifier(random_state=0), LINEAR),
    "`diagnose`": (None, LINEAR),
}
# For each pair: a subtraction, multiplication and addition a feature; then 12 multiply-adds and
# a subtraction for the exponential, and a multiply-add for the sum.
FLOPS_A_FEATURE, FLOPS_A_WEIGHT = 3, 27


def work(name, X, y):
    estimator = WORK[name][0]
    return rareclass.diagnose(X, y) if estimator is None else use(estimator, False, X, y)


def from_scratch(name, n_rows):
    work(name, *gaussian(n_rows, 10, 0.03))


def growth():
    print_header("10 features, 3% minority", "Rows", "Time", "Growth", "Added memory", "Growth")
    for name, (_, n_rows) in WORK.items():
        sizes = n_rows, 10 * n_rows
        floor = peak_megabytes(partial(from_scratch, name, 300))
        small, large = (peak_megabytes(partial(from_scratch, name, n)) - floor for n in sizes)
        from_scratch(name, n_rows)
        short, long = (seconds(partial(work, name, *gaussian(n, 10, 0.03)), 1) for n in sizes)
        rows, time = "{:,} to {:,}".format(*sizes), f"{shown(short)} to {shown(long)}"
        memory = f"{small:,.0f} to {large:,.0f} MB", f"{large / small:.0f}x"
        print_row(name, rows, time, f"{long / short:.0f}x", *memory)


def share_of_peak():
    square = np.random.default_rng(0).normal(size=(4000, 4000))
    peak = 2 * 4000**3 / seconds(partial(np.matmul, square, square.copy()), 3) / 1e9
    print_header("Features", "Pairs a second", "GFLOPS", f"Share of BLAS's {peak:.0f} GFLOPS")
    for width in (3, 10, 50, 500):
        X = gaussian(30_000 if width < 100 else 10_000, width)[0]
        potential = partial(rareclass.mutual_class_potential, X, X, X[:0], gamma=width**0.5)
        potential()
        pairs = len(X) ** 2 / seconds(potential, 2) / 1e9
        flops = pairs * (FLOPS_A_FEATURE * width + FLOPS_A_WEIGHT)
        print_row(width, f"{pairs:.2g} billion", f"{flops:.0f}", f"{flops / peak:.0%}")


if __name__ == "__main__":
    share_of_peak()
    growth()
