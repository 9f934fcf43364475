"""Time each estimator through each container, a pipeline and the command."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl
from harness import gaussian, load_script, print_header, print_row, seconds
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.dummy import DummyClassifier

import rareclass

ESTIMATORS = {
    "rbu": rareclass.RadialUndersampler(random_state=0),
    "rbo": rareclass.RadialOversampler(random_state=0),
    "herding": rareclass.HerdingUndersampler(random_state=0),
    "random walk": rareclass.RandomWalkClassifier(),
    "ensemble": rareclass.HerdingEnsembleClassifier(random_state=0),
}


def use(estimator, X, y):
    if hasattr(estimator, "fit_resample"):
        return estimator.fit_resample(X, y)
    return estimator.fit(X, y).predict_proba(X)


def milliseconds(function):
    function()
    return f"{1000 * seconds(function, enough=1):,.1f}"


def time_interfaces(n_rows, folder):
    examples = Path(__file__).parents[1] / "examples"
    claims = load_script(examples / "make_claims.py").make_claims(n_rows, seed=1)
    X, y = gaussian(n_rows, 10, 0.03)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(outcome=y).to_csv(folder / "in.csv", index=False)
    inputs = [
        (X, y),
        (frame, pd.Series(y)),
        (pl.from_pandas(frame), pl.Series(y)),
        (sparse.csr_array(X), y),
        (claims.drop(columns=["claim_id", "outcome"]), claims["outcome"]),
    ]
    titles = ["Array", "pandas", "Polars", "CSR", "Claims table", "Pipeline", "Command"]
    print_header(f"{n_rows:,} rows, ms", *titles)
    for name, estimator in ESTIMATORS.items():
        cells = [milliseconds(partial(use, estimator, *data)) for data in inputs] + ["", ""]
        if hasattr(estimator, "fit_resample"):
            pipeline = make_pipeline(estimator, DummyClassifier())
            command = [sys.executable, "-m", "rareclass", "resample", folder / "in.csv"]
            command += ["--target", "outcome", "--method", name, "-o", folder / "out.csv"]
            cells[-2:] = map(
                milliseconds,
                [partial(pipeline.fit, X, y), partial(subprocess.check_output, command)],
            )
        print_row(name, *cells)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for n_rows in (2000, 50_000):
            time_interfaces(n_rows, Path(folder))
