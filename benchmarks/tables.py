"""Quality and cost of RareClassifier and its peers on real tables with a rare class.

    python benchmarks/tables.py run FOLDER results.csv
    PEERS/bin/python benchmarks/tables.py run FOLDER results.csv --models catboost autogluon
    python benchmarks/tables.py report results.csv
    python benchmarks/tables.py scoring FOLDER
    python benchmarks/tables.py guided FOLDER

FOLDER holds Parquet files with the label in the column `rare`. A model imports only its own
library, so the peers can run in an environment of their own. `run` appends each result to the CSV,
and skips one that is already there. Every model runs on one thread.
"""

import argparse
import os
import tempfile
import time
import timeit
from functools import cache
from itertools import product
from pathlib import Path

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score  # noqa: E402
from sklearn.model_selection import train_test_split  # noqa: E402

LABEL = "rare"
TEXT_TABLES = ["airline", "birds", "sms"]


def split(path, seed):
    X = pd.read_parquet(path)
    y = X.pop(LABEL)
    return train_test_split(X, y, test_size=0.4, stratify=y, random_state=seed)


def for_boosters(train, test):
    """Text becomes categories, dates become seconds, and names become plain."""
    both = pd.concat([train, test])
    for name, column in both.items():
        if column.dtype.kind == "M":
            both[name] = (column - column.min()).dt.total_seconds()
        elif column.dtype.kind not in "biuf":
            both[name] = column.astype(object).fillna("(missing)").astype("category")
    both.columns = [f"x{position}" for position in range(both.shape[1])]
    return both.iloc[: len(train)], both.iloc[len(train) :]


# Each of these imports its library and returns `fit` and `score`, so that imports are not timed.


def rareclass(train, y, test, seed):
    from rareclass import RareClassifier

    model = RareClassifier(random_state=seed, n_jobs=1)
    warm_up()
    return lambda: model.fit(train, y), lambda: model.predict_proba(test)[:, 1]


@cache
def warm_up():
    """Load LightGBM and the compiled kernels."""
    from rareclass import RareClassifier

    RareClassifier().fit(np.arange(40.0)[:, None], np.arange(40) % 2)


def lightgbm(train, y, test, seed):
    from lightgbm import LGBMClassifier

    train, test = for_boosters(train, test)
    model = LGBMClassifier(n_jobs=1, random_state=seed, verbose=-1)
    return lambda: model.fit(train, y), lambda: model.predict_proba(test)[:, 1]


def catboost(train, y, test, seed):
    from catboost import CatBoostClassifier

    train, test = for_boosters(train, test)
    categories = list(train.select_dtypes("category"))
    model = CatBoostClassifier(
        thread_count=1, random_seed=seed, verbose=False, allow_writing_files=False
    )
    return (
        lambda: model.fit(train, y, cat_features=categories),
        lambda: model.predict_proba(test, thread_count=1)[:, 1],
    )


def autogluon(train, y, test, seed):
    from autogluon.tabular import TabularPredictor

    folder = tempfile.TemporaryDirectory()
    model = TabularPredictor(LABEL, eval_metric="average_precision", path=folder.name, verbosity=0)

    def fit():
        labelled = train.assign(**{LABEL: y})
        neural = ["NN_TORCH", "FASTAI"]
        model.fit(labelled, presets="medium", excluded_model_types=neural, num_cpus=1)

    def score():
        with folder:
            return model.predict_proba(test)[1].to_numpy()

    return fit, score


MODELS = {model.__name__: model for model in (rareclass, lightgbm, catboost, autogluon)}


def measure(model, path, seed):
    train, test, y_train, y_test = split(path, seed)
    fit, score = MODELS[model](train, y_train, test, seed)
    cpu, wall = time.process_time(), time.perf_counter()
    fit()
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    probabilities = score()
    return {
        "table": path.stem,
        "model": model,
        "seed": seed,
        "average_precision": average_precision_score(y_test, probabilities),
        "roc_auc": roc_auc_score(y_test, probabilities),
        "brier": brier_score_loss(y_test, probabilities),
        "fit_cpu_seconds": cpu,
        "fit_wall_seconds": wall,
    }


def chosen_paths(options):
    paths = sorted(options.folder.glob("*.parquet"))
    return [path for path in paths if not options.tables or path.stem in options.tables]


def run(options):
    """Fit and score the models, and append the results."""
    done = set()
    if options.results.exists():
        known = pd.read_csv(options.results)
        done = set(zip(known.table, known.model, known.seed, strict=True))
    for seed in options.seeds:
        for path in chosen_paths(options):
            for model in options.models:
                if (path.stem, model, seed) not in done:
                    row = pd.DataFrame([measure(model, path, seed)]).round(5)
                    is_new = not options.results.exists()
                    row.to_csv(options.results, mode="a", header=is_new, index=False)
                    print(*row.iloc[0], flush=True)


def report(options):
    """Means over the seeds that every model has on a table, and ratios of the time to fit."""
    results = pd.concat(map(pd.read_csv, options.results))
    results = results.drop_duplicates(["table", "model", "seed"], keep="last")
    paired = results.set_index(["table", "seed", "model"]).unstack()
    is_complete = paired.average_precision.notna().all(axis=1)
    print(f"{is_complete.sum()} of {len(paired)} splits have every model.\n")
    means = paired[is_complete].groupby("table").mean()
    precision = means.average_precision
    summary = {
        "Mean average precision": precision.mean(),
        "Without free text": precision.drop(TEXT_TABLES, errors="ignore").mean(),
        "Mean ROC AUC": means.roc_auc.mean(),
        "Mean Brier score": means.brier.mean(),
    }
    for clock in ("cpu", "wall"):
        seconds = means[f"fit_{clock}_seconds"]
        summary[f"Median {clock} seconds"] = seconds.median()
        if "rareclass" in seconds:
            summary[f"Median ratio to ours, {clock}"] = seconds.div(
                seconds.rareclass, axis=0
            ).median()
    print(precision.round(3).to_string(), pd.DataFrame(summary).T.round(4).to_string(), sep="\n\n")


def lightgbm_pipeline(train):
    """What a user of scikit-learn would write for this table."""
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

    dates, numbers = (
        [name for name in train if train[name].dtype.kind in kinds] for kinds in ("M", "biuf")
    )
    others = train.columns.drop(dates + numbers)
    texts = [name for name in others if train[name].nunique() > len(train) / 2]
    blank = FunctionTransformer(lambda column: column.fillna(""))
    encode = make_column_transformer(
        ("passthrough", numbers),
        (FunctionTransformer(lambda frame: frame.astype("int64")), dates),
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), others.drop(texts)),
        *((make_pipeline(blank, TfidfVectorizer(min_df=3)), name) for name in texts),
    )
    return make_pipeline(encode, LGBMClassifier(n_jobs=1, verbose=-1))


def scoring(options):
    """The time to score one row, and many, beside a scikit-learn pipeline with LightGBM."""
    from rareclass import RareClassifier

    def seconds(model, rows, repeats):
        return min(timeit.repeat(lambda: model.predict_proba(rows), number=1, repeat=repeats))

    results = {}
    for path in chosen_paths(options):
        train, test, y, _ = split(path, options.seeds[0])
        models = {"rareclass": RareClassifier(0, n_jobs=1), "pipeline": lightgbm_pipeline(train)}
        results[path.stem] = found = {}
        for name, model in models.items():
            model.fit(train, y)
            found["ms for one row", name] = 1e3 * seconds(model, test[:1], 50)
            found["µs a row in bulk", name] = 1e6 * seconds(model, test, 3) / len(test)
    results = pd.DataFrame(results).T.sort_index(axis=1)
    results.loc["median"] = results.median()
    print(results.round(2).to_string())


def guided(options):
    """LightGBM's average precision on all rows, and on three common rows for each rare one."""
    from imblearn.under_sampling import RandomUnderSampler
    from lightgbm import LGBMClassifier

    from rareclass import GuidedUndersampler

    results = []
    for path, seed in product(chosen_paths(options), options.seeds):
        train, test, y, y_test = split(path, seed)
        train, test = (
            frame.apply(lambda c: c.cat.codes if c.dtype == "category" else c).astype(float)
            for frame in for_boosters(train, test)
        )
        counts = {"sampling_strategy": {0: 3 * int(y.sum())}, "random_state": seed}
        sampler = GuidedUndersampler(**counts, n_jobs=1)
        samples = {
            "all rows": (train, y, None),
            "random": (*RandomUnderSampler(**counts).fit_resample(train, y), None),
            "guided": (*sampler.fit_resample(train, y), sampler.sample_weight_),
        }
        model = LGBMClassifier(
            n_estimators=150, num_leaves=15, learning_rate=0.05, reg_lambda=3, n_jobs=1, verbose=-1
        )
        results.append({"table": path.stem})
        for name, sample in samples.items():
            risk = model.fit(*sample).predict_proba(test)[:, 1]
            results[-1][name] = average_precision_score(y_test, risk)
    means = pd.DataFrame(results).groupby("table").mean()
    means.loc["mean"] = means.mean()
    means.loc["share"] = means.loc["mean"] / means.loc["mean", "all rows"]
    print(means.round(4).to_string())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for command in (run, report, scoring, guided):
        own = commands.add_parser(command.__name__, help=command.__doc__)
        own.set_defaults(command=command)
        if command is report:
            own.add_argument("results", type=Path, nargs="+")
            continue
        own.add_argument("folder", type=Path)
        own.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
        own.add_argument("--tables", nargs="+")
        if command is run:
            own.add_argument("results", type=Path)
            own.add_argument("--models", nargs="+", choices=MODELS, default=["rareclass"])
    options = parser.parse_args()
    options.command(options)


if __name__ == "__main__":
    main()
