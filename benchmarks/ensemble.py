"""The herding ensemble beside its peers: its speed, and its quality on real tables.

    python benchmarks/ensemble.py speed
    python benchmarks/ensemble.py quality FOLDER results.csv
    PEERS/bin/python benchmarks/ensemble.py quality FOLDER results.csv --models self-paced

FOLDER holds Parquet files with the label in the column `rare`. Self-paced Ensemble is in the
package imbalanced-ensemble, which pins scikit-learn, so it needs an environment of its own.
"""

import argparse
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split

TEXT_TABLES = ["airline", "birds", "sms"]  # None of these models reads free text.


def herding(seed):
    from rareclass import HerdingEnsembleClassifier

    return HerdingEnsembleClassifier(random_state=seed, n_jobs=1)


def balanced_forest(seed, n_jobs=1):
    from imblearn.ensemble import BalancedRandomForestClassifier

    return BalancedRandomForestClassifier(random_state=seed, n_jobs=n_jobs)


def self_paced(seed):
    from imbens.ensemble import SelfPacedEnsembleClassifier

    return SelfPacedEnsembleClassifier(random_state=seed)


MODELS = {"herding": herding, "balanced-forest": balanced_forest, "self-paced": self_paced}


def as_codes(X):
    """Categories as their codes, dates as seconds, and gaps as the median."""
    if not isinstance(X, pd.DataFrame):
        return X

    def numbers(column):
        if column.dtype.kind == "M":
            return (column - column.min()).dt.total_seconds()
        return column if column.dtype.kind in "biuf" else column.astype("category").cat.codes

    X = X.apply(numbers).astype(float)
    return X.fillna(X.median()).to_numpy()


def quality(options):
    rows = []
    paths = [
        each for each in sorted(options.folder.glob("*.parquet")) if each.stem not in TEXT_TABLES
    ]
    for path, name, seed in product(paths, options.models, options.seeds):
        X = pd.read_parquet(path)
        y = X.pop("rare").to_numpy()
        X = X if name == "herding" else as_codes(X)
        train, test, y, truth = train_test_split(X, y, test_size=0.4, stratify=y, random_state=seed)
        model, start = MODELS[name](seed), time.process_time()
        risk = model.fit(train, y).predict_proba(test)[:, 1]
        spent = time.process_time() - start
        figures = average_precision_score(truth, risk), roc_auc_score(truth, risk), spent
        rows.append((path.stem, name, seed, *figures))
    columns = ["table", "model", "seed", "average_precision", "roc_auc", "cpu_seconds"]
    earlier = [pd.read_csv(options.results)] if options.results.exists() else []
    results = pd.concat([*earlier, pd.DataFrame(rows, columns=columns)]).round(4)
    results = results.drop_duplicates(columns[:3], keep="last")
    results.to_csv(options.results, index=False)
    means = results.groupby(["model", "table"])[columns[3:]].mean()
    print(means["average_precision"].unstack("model").round(3).to_string())
    summary = {"average_precision": "mean", "roc_auc": "mean", "cpu_seconds": "median"}
    print(means.groupby("model").agg(summary).round(3).to_string())


def with_categories(n_rows, n_levels):
    """Five numbers and five categories, whose levels have Zipf frequencies."""
    rng = np.random.default_rng(0)
    X, shares = (
        pd.DataFrame(rng.normal(size=(n_rows, 5))).add_prefix("x"),
        1 / np.arange(1, n_levels + 1),
    )
    risk = X["x0"] + rng.logistic(size=n_rows)
    for at in range(5):
        codes = rng.choice(n_levels, n_rows, p=shares / shares.sum())
        X[f"c{at}"] = pd.Categorical.from_codes(codes, [f"level {n}" for n in range(n_levels)])
        risk += 0.5 * rng.normal(size=n_levels)[codes]
    return X, (risk > risk.quantile(0.97)).to_numpy(int)


def wide_and_sparse(n_rows, width, n_filled):
    rng = np.random.default_rng(0)
    X = sparse.csr_matrix(sparse.random_array((n_rows, width), density=n_filled / width, rng=rng))
    risk = X @ rng.normal(size=width) + rng.logistic(size=n_rows)
    return X, (risk > np.quantile(risk, 0.97)).astype(int)


def speed(options):
    """`fit`, then `predict_proba` on the same rows. The peer gets its quicker `n_jobs`."""
    from harness import gaussian, print_header, print_ratio, real, seconds

    def use(model, X, y):
        return model.fit(X, y).predict_proba(X)

    print_header("Work", "BalancedRandomForest", "rareclass", "Ratio")
    for name, make in {
        "1,500 x 8": partial(gaussian, 1500, 8),
        "100,000 x 10": partial(gaussian, 100_000, 10, 0.02),
        "`sylva`, 13,086 x 216": partial(real, "sylva"),
        "30,000 x 10, five categories of 300 levels": partial(with_categories, 30_000, 300),
        "100,000 x 10, five categories of 5,000 levels": partial(with_categories, 100_000, 5000),
        "Sparse, 30,000 x 1,500, 15 values a row": partial(wide_and_sparse, 30_000, 1500, 15),
        "Sparse, 20,000 x 50,000, 60 values a row": partial(wide_and_sparse, 20_000, 50_000, 60),
    }.items():
        X, y = make()
        forests = (balanced_forest(0, n_jobs) for n_jobs in (1, -1))
        peer = min(seconds(partial(use, forest, as_codes(X), y), 1) for forest in forests)
        ours = partial(use, herding(0).set_params(n_jobs=None), X, y)
        ours()
        print_ratio(name, peer, seconds(ours, 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    commands.add_parser("speed").set_defaults(command=speed)
    (own := commands.add_parser("quality")).set_defaults(command=quality)
    own.add_argument("folder", type=Path)
    own.add_argument("results", type=Path)
    own.add_argument("--models", nargs="+", choices=MODELS, default=[*MODELS][:2])
    own.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    given = parser.parse_args()
    given.command(given)
