"""With `n_jobs=1`, no step of a call uses a second thread: ours, OpenMP's or those of BLAS."""

import os
import subprocess
import sys
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from imblearn.under_sampling import TomekLinks
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

import rareclass
from rareclass._core.threads import thread_count, thread_limit
from rareclass.cli import main
from rareclass.schema import raw
from rareclass.tables import memory, read_table, scan_table

POOLS = ThreadpoolController()


def threads_on_offer():
    return max(thread_count(None), *(pool.num_threads for pool in POOLS.lib_controllers))


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with POOLS.limit(limits=2):
        yield


@pytest.fixture
def table():
    rng, y = np.random.default_rng(0), np.arange(200) % 5 == 0
    return pd.DataFrame({"x": rng.normal(y), "z": rng.normal(y), "y": y.astype(int)})


@pytest.fixture
def watched(table):
    """X and y. Whenever X is looked at, it notes how many threads the work could use."""
    offers = []

    class Watched(pd.DataFrame):
        @property
        def dtypes(self):
            offers.append(threads_on_offer())
            return super().dtypes

    yield Watched(table[["x", "z"]]), table["y"]
    assert set(offers) == {1}
    assert thread_count(None) == min(pool.num_threads for pool in POOLS.lib_controllers) == 2


@pytest.mark.parametrize(
    "estimator",
    [
        rareclass.GuidedUndersampler(n_jobs=1),
        rareclass.HerdingUndersampler(n_jobs=1),
        rareclass.RadialUndersampler(n_jobs=1),
        rareclass.RadialOversampler(n_steps=5, n_jobs=1),
        rareclass.TableAdapter(TomekLinks(n_jobs=1)),
        rareclass.RareClassifier(n_jobs=1),
        rareclass.RandomWalkClassifier(n_jobs=1),
        rareclass.HerdingEnsembleClassifier(n_estimators=2, n_jobs=1),
        rareclass.ResampledClassifier(LogisticRegression(), TomekLinks(n_jobs=1), cv=2),
    ],
    ids=lambda each: type(each).__name__,
)
def test_estimators(estimator, watched):
    X, y = watched
    fitted = clone(estimator).fit(X, y)
    for method in ("predict", "predict_proba", "decision_function", "explain", "check"):
        if hasattr(fitted, method):
            getattr(fitted, method)(X)
    if hasattr(fitted, "fit_resample"):
        fitted.fit_resample(X, y)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("diagnose", {}),
        ("minority_types", {}),
        ("compare", {"methods": "rus", "classifiers": "nb", "cv": 2}),
    ],
)
def test_functions(name, options, watched):
    getattr(rareclass, name)(*watched, n_jobs=1, **options)


def test_a_wrapper_whose_parts_set_no_limit_has_none(table):
    class Threaded(LogisticRegression):
        def fit(self, X, y):
            assert min(pool.num_threads for pool in POOLS.lib_controllers) == 2
            return super().fit(X, y)

    rareclass.ResampledClassifier(Threaded(), TomekLinks(), cv=2).fit(table[["x"]], table["y"])


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_work_on_files_starts_no_thread(name, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(raw, "_WORTH_THREADS", 1)
    table.to_csv("in.csv", index=False)
    table.to_parquet("in.parquet")
    held, scan = read_table(name), scan_table(name, batch_rows=50)
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("A thread started."))
    main(["compare", name, "--target=y", "--methods=rus", "--classifiers=nb", "--jobs=1"])
    rareclass.compare_files([held], target="y", methods="rus", classifiers="nb", n_jobs=1)
    main(["train", name, "--target=y", "--output=a.model", "--jobs=1"])
    monkeypatch.setattr(memory, "MOST_CELLS", 450)
    rareclass.train_file(scan, "b.model", target="y", n_jobs=1)
    rareclass.resample_file(scan, f"kept-{name}", target="y", n_jobs=1)


def test_the_command_loads_blas_and_openmp_with_one_thread(table, tmp_path):
    table.to_csv(path := tmp_path / "in.csv", index=False)
    code = (
        "import threadpoolctl, rareclass.cli; rareclass.cli.main();"
        "print({pool['num_threads'] for pool in threadpoolctl.threadpool_info()})"
    )
    options = ["--target=y", "--methods=rus", "--classifiers=nb", "--jobs=1"]
    printed = subprocess.check_output(
        [sys.executable, "-c", code, "compare", path, *options],
        env=os.environ | {"OMP_NUM_THREADS": "2"},
        text=True,
    )
    assert printed.splitlines()[-1] == "{1}"


def test_nested_limits_only_lower_the_count(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    with thread_limit(-2), thread_limit(-2), thread_limit(None), thread_limit(8):
        assert thread_count(None) == 7


def test_calls_that_overlap_leave_blas_as_it_was():
    entered, may_end = threading.Event(), threading.Event()

    def later_call():
        with thread_limit(1):
            entered.set()
            may_end.wait()

    with thread_limit(1):
        (other := threading.Thread(target=later_call)).start()
        entered.wait()
    may_end.set()
    other.join()
    assert {pool.num_threads for pool in POOLS.lib_controllers} == {2}
