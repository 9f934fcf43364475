"""`train` and `predict` as users run them: their promises on real tables, their time and memory.

    python benchmarks/workflow.py promises FOLDER
    python benchmarks/workflow.py years FOLDER/claims.parquet
    python benchmarks/workflow.py predict PEER_PYTHON
    python benchmarks/workflow.py memory

FOLDER is as for `tables.py`. PEER_PYTHON is an interpreter that has CatBoost and pandas.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_header, print_ratio, print_row, seconds
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split

import rareclass
from rareclass.tables import read_table

TRAIN_PEER = """
import sys, pandas as pd
from catboost import CatBoostClassifier
rows = pd.read_csv(sys.argv[1])
model = CatBoostClassifier(verbose=False, allow_writing_files=False)
model.fit(rows.drop(columns="rare"), rows["rare"]).save_model(sys.argv[2])
"""
PREDICT_PEER = """
import sys, pandas as pd
from catboost import CatBoostClassifier
rows = pd.read_csv(sys.argv[2])
shares = CatBoostClassifier().load_model(sys.argv[1]).predict_proba(rows)[:, 1]
rows = rows.assign(predicted=(shares > 0.5) * 1, probability=shares.round(6))
rows.to_csv(sys.argv[3], index=False)
"""


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def promises(given, work):
    """The recall that `--recall 0.9` gives on test rows, and what the checks add to the fit."""
    print_header("Table", "Recall", "Leads with", "Findings", "`fit`", "`train`", "Ratio")
    rareclass.RareClassifier().fit(np.arange(40.0)[:, None], np.arange(40) % 2)
    recalls, ratios = [], []
    for path in sorted(Path(given).glob("*.parquet")):
        rows = pd.read_parquet(path)
        train, test = train_test_split(rows, test_size=0.4, stratify=rows["rare"], random_state=0)
        train.to_parquet(work / "train.parquet", index=False)
        test.drop(columns="rare").to_parquet(work / "test.parquet", index=False)
        table = read_table(work / "train.parquet")
        _, fitting = timed(
            rareclass.RareClassifier(0).fit, train.drop(columns="rare"), train["rare"]
        )
        done, training = timed(
            rareclass.train_file, table, work / "model", target="rare", recall=0.9
        )
        new = read_table(work / "test.parquet")
        scored = rareclass.predict_file(done.model, new, work / "out.parquet")  # or it is refused
        flagged = pd.read_parquet(work / "out.parquet")["predicted"].to_numpy() == "1"
        recalls.append(flagged[test["rare"] == 1].mean())
        ratios.append(training / fitting)
        times = f"{fitting:.2f} s", f"{training:.2f} s", f"{ratios[-1]:.2f}"
        lead = done.model.fits_[0].promise.rows
        print_row(path.stem, f"{recalls[-1]:.3f}", lead, len(scored.findings), *times)
    print(f"\nMean recall {np.mean(recalls):.3f}. Median ratio of times {np.median(ratios):.2f}.")


def years(given, work):
    """Train on all years but the last, and set the summary beside the last year's result."""
    rows = pd.read_parquet(given)
    is_last = rows["Year"] == rows["Year"].max()
    rows[~is_last].to_parquet(work / "train.parquet", index=False)
    command("train", work / "train.parquet", "--target", "rare", "-o", work / "model", quiet=False)
    shares = rareclass.load(work / "model").predict_proba(rows[is_last])[:, 1]
    for metric in (roc_auc_score, average_precision_score):
        print(f"{metric.__name__}: {metric(rows['rare'][is_last], shares):.3f}")


def generated(n_rows, width, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width)).round(4)
    margins = X[:, 0] + X[:, 1] * X[:, 2] + abs(X[:, 3]) + 0.5 * X[:, 4:8].sum(axis=1) - 5.5
    return pd.DataFrame(X).add_prefix("x").assign(rare=(rng.random(n_rows) < expit(margins)) * 1)


def command(*words, quiet=True):
    subprocess.run([sys.executable, "-m", "rareclass", *words], check=True, capture_output=quiet)


def predict(given, work):
    generated(50_000, 20, 0).to_csv(train := work / "train.csv", index=False)
    generated(10**6, 20, 1).drop(columns="rare").to_csv(new := work / "new.csv", index=False)
    subprocess.run([given, "-c", TRAIN_PEER, train, work / "peer"], check=True)
    command("train", train, "--target", "rare", "-o", work / "model")
    script = [given, "-c", PREDICT_PEER, work / "peer", new, work / "out.csv"]
    peer = seconds(lambda: subprocess.run(script, check=True), 15)
    ours = seconds(lambda: command("predict", work / "model", new, "-o", work / "out.csv"), 15)
    print_header("Work", "pandas and CatBoost", "rareclass", "Ratio")
    print_ratio("`predict`, CSV of 1,000,000 x 20", peer, ours)


def memory(given, work):
    """300,000 rows of 15 columns, three of them with 5,000 levels."""
    rows, rng = generated(300_000, 12, 0), np.random.default_rng(1)
    for name in ("shop", "product", "town"):
        rows[name] = pd.Series(rng.integers(5000, size=len(rows))).map(f"{name}{{}}".format)
    rows.to_csv(path := work / "rows.csv", index=False)
    print_header("`classify --classifier`", "Peak memory", "Time")
    for name in ("blend", "logistic", "boosting"):
        words = ["classify", path, "--target=rare", "--predict", path, "-o", work / "out.csv"]
        words = [sys.executable, "-m", "rareclass", *words, "--classifier", name]
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
        (_, status, usage), spent = timed(os.wait4, process.pid, 0)
        assert status == 0
        print_row(name, f"{usage.ru_maxrss * 1024 / 1e6:.0f} MB", f"{spent:.1f} s")


if __name__ == "__main__":
    tasks = {each.__name__: each for each in (promises, years, predict, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("given", nargs="?")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        tasks[options.task](options.given, Path(folder))
