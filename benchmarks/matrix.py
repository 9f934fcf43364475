"""Every estimator beside its nearest peer: by size, width, kind of data and interface.

Each row of the CSV has our time and the peer's. A peer that is still running at `PATIENCE` times
our time is stopped, so its time and the ratio are then lower bounds.
"""

import argparse
import csv
import multiprocessing
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import peers
import polars as pl
from harness import duplicated, gaussian, seconds
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

import rareclass

PATIENCE, LEAST_WAIT = 2.2, 1.0
SIZES, USUAL, SHARE = (1000, 30_000, 300_000), 30_000, 0.03


def contestants():
    seed = {"random_state": 0}
    return {
        "RBU": (rareclass.RadialUndersampler(**seed), partial(peers.rbu, 0.05)),
        "RBU, gamma 1": (rareclass.RadialUndersampler(gamma=1, **seed), partial(peers.rbu, 1)),
        "RBO": (rareclass.RadialOversampler(**seed), peers.rbo),
        "Herding": (rareclass.HerdingUndersampler(**seed), peers.centroids),
        "SMOTE": (rareclass.TableAdapter(SMOTE(), **seed), peers.smote),
        "RUS": (rareclass.TableAdapter(RandomUnderSampler(), **seed), peers.undersample),
        "Walk": (rareclass.RandomWalkClassifier(), peers.walk),
        "Ensemble": (rareclass.HerdingEnsembleClassifier(**seed), peers.balanced_forest),
        "Resampled": (
            rareclass.ResampledClassifier(LogisticRegression(), RandomUnderSampler(), **seed),
            peers.calibrated_and_tuned,
        ),
    }


def categories():
    X, y = gaussian(USUAL, 10, SHARE)
    return pd.DataFrame(np.floor(2 * X).astype(int)).add_prefix("x").astype("category"), y


def heavy_tails():
    X, y = gaussian(USUAL, 10, SHARE)
    return X / np.abs(np.random.default_rng(1).normal(size=X.shape)), y


def ten_classes():
    rng, shares = np.random.default_rng(0), 0.6 ** np.arange(10)
    y = rng.choice(10, USUAL, p=shares / shares.sum())
    return rng.normal(size=(USUAL, 10)) + np.eye(10)[y], y


def mostly_zeros():
    X = sparse.random_array((USUAL, 1500), density=0.01, format="csr", rng=0)
    return sparse.csr_matrix(X), gaussian(USUAL, 1, SHARE)[1]


CONTAINERS = {
    "pandas": lambda X, y: (pd.DataFrame(X).add_prefix("x"), pd.Series(y)),
    "Polars": lambda X, y: (pl.DataFrame(X), pl.Series(y)),
    "CSR": lambda X, y: (sparse.csr_matrix(X), y),
    "pipeline": lambda X, y: (X, y),
}


def in_container(name, n_rows):
    return CONTAINERS[name](*gaussian(n_rows, 10, SHARE))


SHAPES = [*((n, 10) for n in SIZES), (1000, 1500), (30_000, 1500), (300_000, 150)]
CASES = {
    **{f"{n:,} x {width:,}": partial(gaussian, n, width, SHARE) for n, width in SHAPES},
    "Heavy duplicates": partial(duplicated, USUAL, 10, SHARE),
    "All categories": categories,
    "Two features": partial(gaussian, USUAL, 2, SHARE),
    "Heavy tails": heavy_tails,
    "0.1% minority": partial(gaussian, USUAL, 10, 0.001),
    "30% minority": partial(gaussian, USUAL, 10, 0.3),
    "Ten classes": ten_classes,
    "CSR, 1,500 wide, 1% full": mostly_zeros,
    **{f"{name}, {n:,}": partial(in_container, name, n) for name in CONTAINERS for n in SIZES},
}


def is_timed(case, name):
    """All pairs of 300,000 rows take minutes, and their peers far longer."""
    return "300,000" not in case or name not in ("RBU, gamma 1", "Walk")


def use(estimator, in_pipeline, X, y):
    if not hasattr(estimator, "fit_resample"):
        (make_pipeline(estimator) if in_pipeline else estimator).fit(X, y).predict_proba(X)
    elif in_pipeline:
        make_pipeline(estimator, DummyClassifier()).fit(X, y)
    else:
        estimator.fit_resample(X, y)


def apart(function, limit=None):
    """Its time in a forked process, or None if one run takes longer than `limit`."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def measure():
        first = seconds(function, enough=1e-9, pause=0)
        sender.send(first)
        sender.send(first if first > 1 else seconds(function, enough=0.3, pause=0))

    process = multiprocessing.get_context("fork").Process(target=measure)
    process.start()
    sender.close()
    try:
        return (receiver.recv(), receiver.recv())[1] if receiver.poll(limit) else None
    finally:
        process.kill()
        process.join()


def race(ours, peer):
    own = apart(ours)
    limit = max(LEAST_WAIT, PATIENCE * own)
    theirs = apart(peer, limit)
    times = float(f"{own:.3g}"), float(f"{theirs or limit:.3g}")
    return *times, round((theirs or limit) / own, 1), theirs is None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES, metavar="CASE")
    parser.add_argument("--only", nargs="+", metavar="COLUMN")
    options = parser.parse_args()
    chosen = contestants()
    chosen = {name: chosen[name] for name in options.only or chosen}
    warnings.simplefilter("ignore")
    for estimator, _ in chosen.values():  # load every kernel before the forks
        X, y = mostly_zeros()
        for data in (gaussian(6000, 10), gaussian(6000, 2), gaussian(300, 99), (X[:999], y[:999])):
            use(estimator, False, *data)
    rows = csv.writer(sys.stdout, lineterminator="\n")
    rows.writerow(["input", "estimator", "seconds", "peer_seconds", "ratio", "peer_was_stopped"])
    for case in options.cases:
        X, y = CASES[case]()
        for name, (estimator, peer) in chosen.items():
            if is_timed(case, name):
                ours = partial(use, estimator, "pipeline" in case, X, y)
                rows.writerow([case, name, *race(ours, partial(peer, X, y))])
                sys.stdout.flush()


if __name__ == "__main__":
    main()
