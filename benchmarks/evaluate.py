"""`rareclass.evaluate`, with all its figures, against scikit-learn's two ranking metrics."""

import argparse

import numpy as np
from harness import print_header, print_ratio, seconds
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

from rareclass import evaluate


def scored_rows(n_rows, intercept):
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(intercept, 1.5, n_rows))
    return (rng.random(n_rows) < scores).astype(int), scores


def compare(y, scores, weights=None):
    def peer():
        metrics = roc_auc_score, average_precision_score
        return [metric(y, scores, sample_weight=weights) for metric in metrics]

    def ours():
        metrics = evaluate(y, scores, sample_weight=weights).metrics
        return [metrics["roc_auc"].value, metrics["average_precision"].value]

    np.testing.assert_allclose(ours(), peer())
    work = f"{len(y):,} rows, {y.mean():.0%} positive{', weighted' * (weights is not None)}"
    print_ratio(work, seconds(peer), seconds(ours))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=10_000_000)
    n_rows = parser.parse_args().rows
    print_header("Scores", "scikit-learn", "evaluate", "Faster by")
    compare(*scored_rows(n_rows, -5.7))
    compare(*scored_rows(n_rows, -3))
    compare(*scored_rows(n_rows, -5.7), np.random.default_rng(1).uniform(0.5, 2, n_rows))
