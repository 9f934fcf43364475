"""The RBU paper's experiments, as calls to `rareclass.compare`."""

import json
import timeit
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.preprocessing import StandardScaler

import rareclass
from rareclass.datasets import load_keel

METHODS = [
    *("rbu", "rus", "aknn", "cc", "cnn", "enn", "iht", "ncl", "nm", "oss", "renn", "tl"),
    *("ros", "smote", "bord", "rbo", "stl", "senn"),
]
GAMMAS = [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]
RATIOS = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]


@dataclass(frozen=True)
class AuthorsRatio:
    """How the author hands a ratio to imbalanced-learn's undersamplers.

    It gives other counts than RBU's own ratio: at 0.5, 1,000 against 50 becomes 95 against 50.
    """

    ratio: float

    def __call__(self, y):
        n_majority, n_minority = np.bincount(y)
        balance = ((n_majority - n_minority) * self.ratio + n_minority) / n_majority
        return {0: int(n_minority / balance)}


def load(names, folds_file=None):
    """The sets with the author's 5x2 folds or, where there are none, with seeded ones."""
    authors = json.loads(folds_file.read_text()) if folds_file else {}
    seeded = RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=0)
    datasets = {}
    for name in names:
        X, y = load_keel(name)
        folds = list(_halves(authors[name]) if name in authors else seeded.split(X, y))
        datasets[name] = rareclass.Dataset(X, y, cv=folds)
    return datasets


def _halves(repeats):
    for marks in repeats:
        first, second = (np.flatnonzero(np.array(list(marks)) == mark) for mark in "10")
        yield first, second
        yield second, first


def describe(datasets):
    """Table 1. The paper scales by the training half of the first fold."""
    rows = {}
    for name, data in datasets.items():
        scaled = StandardScaler().fit(data.X[data.cv[0][0]]).transform(data.X)
        types = rareclass.minority_types(scaled, data.y, standardize=False)
        rows[name] = {
            "imbalance_ratio": (data.y == 0).sum() / data.y.sum(),
            "samples": len(data.y),
            "features": data.X.shape[1],
            **100 * types.value_counts(normalize=True, sort=False),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")


def sweep(datasets, **options):
    """RBU with each gamma and a tuned ratio, and with each ratio and a tuned gamma."""
    methods = {f"gamma={each}": ("rbu", {"gamma": [each], "ratio": RATIOS}) for each in GAMMAS}
    methods |= {f"ratio={each}": ("rbu", {"gamma": GAMMAS, "ratio": [each]}) for each in RATIOS}
    return rareclass.compare(
        datasets, methods=methods, protocol="paper", baselines=False, **options
    ).scores


def compete(datasets, names=METHODS, **options):
    """The paper's 18 methods, and beside them herding, guided and the three baselines."""
    counts = {"sampling_strategy": [AuthorsRatio(each) for each in (0.5, 0.75, 1.0)]}
    names = dict.fromkeys(["rbu", *names, "herding", "guided"])
    methods = [(name, counts) if name in ("rus", "cc") else name for name in names]
    return rareclass.compare(datasets, methods=methods, protocol="paper", **options).scores


def time_against_rbo(most_rows):
    """Seconds to balance 10% of rare rows. At gamma 1 all pairs count, so RBU has no short cut.

    RBO sums over all rows, and takes the fewest steps that the paper mentions.
    """
    samplers = {
        "RBU": rareclass.RadialUndersampler(gamma=1.0, random_state=0),
        "RBO": rareclass.RadialOversampler(
            gamma=1.0, n_steps=1000, n_neighbors=None, random_state=0
        ),
    }
    rows = {}
    for n_rows in [most_rows >> halvings for halvings in range(4, -1, -1)]:
        X, y = make_classification(n_rows, 10, weights=[0.9], flip_y=0, random_state=0)
        rows[n_rows] = {
            name: min(timeit.repeat(partial(sampler.fit_resample, X, y), number=1, repeat=3))
            for name, sampler in samplers.items()
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("Rows")
    return table.assign(ratio=table["RBO"] / table["RBU"])
