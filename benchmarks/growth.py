"""How time and memory grow at ten times the rows."""

from functools import partial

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


def work(name, X, y):
    estimator = WORK[name][0]
    return rareclass.diagnose(X, y) if estimator is None else use(estimator, False, X, y)


def from_scratch(name, n_rows):
    work(name, *gaussian(n_rows, 10, 0.03))


def growth():
    print_header("10 features, 3% minority", "Rows", "Time", "Growth", "Added memory", "Growth")
    for name, (_, n_rows) in WORK.items():
        sizes = n_rows, 10 * n_rows
        for size in (300, n_rows):  # compiling would count as memory and as time
            from_scratch(name, size)
        floor = peak_megabytes(partial(from_scratch, name, 300))
        small, large = (peak_megabytes(partial(from_scratch, name, n)) - floor for n in sizes)
        short, long = (seconds(partial(work, name, *gaussian(n, 10, 0.03)), 1) for n in sizes)
        rows, time = "{:,} to {:,}".format(*sizes), f"{shown(short)} to {shown(long)}"
        memory = f"{small:,.0f} to {large:,.0f} MB", f"{large / small:.0f}x"
        print_row(name, rows, time, f"{long / short:.0f}x", *memory)


if __name__ == "__main__":
    growth()
