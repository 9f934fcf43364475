import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import types
from pathlib import Path

import pandas as pd
import pytest
from imblearn import FunctionSampler
from plain import blobs
from sklearn.linear_model import LogisticRegression

from rareclass import compare, stored_scores
from rareclass.study import comparing
from rareclass.study.fingerprint import fingerprint

X, Y = blobs((135, 15))


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.sqlite"


def study(store, X=X, y=Y, **options):
    usual = {"methods": ("rbu", {"ratio": [0.5, 1]}), "classifiers": ["logistic"], "cv": 2}
    return compare(X, y, store=store, baselines=False, n_jobs=1, **usual | options)


def test_a_second_run_reuses_everything_and_a_larger_one_what_it_can(store):
    first, again = study(store), study(store)
    assert (first.n_reused, again.n_reused) == (0, 2)
    pd.testing.assert_frame_equal(first.scores, again.scores, check_exact=True)
    assert again.curves("rbu", "logistic").keys() == {"roc", "precision_recall", "calibration"}
    assert study(store, classifiers=["nb", "logistic"]).n_reused == 2
    kept = stored_scores(store)
    assert kept["classifier"].tolist() == ["logistic"] * 2 + ["nb"] * 2
    assert kept["roc_auc"][:2].tolist() == first.scores["roc_auc"].tolist()


def test_a_threshold_resumes_without_the_model_that_it_shares(store):
    whole = study(None, methods=["none", "threshold"], classifiers=["logistic", "nb"]).scores
    study(store, methods="none")
    resumed = study(store, methods=["none", "threshold"], classifiers=["logistic", "nb"])
    assert resumed.n_reused == 2
    pd.testing.assert_frame_equal(resumed.scores.drop(columns="time"), whole.drop(columns="time"))


def nudged():
    changed = X.copy()
    changed[77, 2] += 1e-9
    return changed


@pytest.mark.parametrize(
    "change",
    [
        {"X": nudged()},
        {"y": Y[::-1]},
        {"positive": 0},
        {"ignore": [1]},
        {"categorical": [0]},
        {"sample_weight": 1.0 + Y},
        {"groups": range(150)},
        {"cv": 3},
        {"random_state": 1},
        {"metric": "f1"},
        {"protocol": "paper"},
        {"methods": ("rbu", {"ratio": [0.6, 1]})},
        {"classifiers": {"logistic": LogisticRegression(C=2)}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_change_misses(store, change):
    study(store)
    assert study(store, **change).n_reused == 0


def test_changed_code_misses(store, monkeypatch):
    study(store)
    monkeypatch.setattr(comparing, "code_version", lambda: "another")
    assert study(store).n_reused == 0


def test_a_users_own_code_is_part_of_the_key():
    def defined(source):
        exec(source, scope := {"__name__": "__main__"})
        return fingerprint(scope["it"])

    for source in (
        "N = 1\ndef it(X): return [X[:N] for _ in X]",
        "def helper(): return 1\nclass C:\n  def fit(self): return helper()\nit = C()",
        "def make(n): return lambda: n\nit = make(1)",
    ):
        assert defined(source) == defined(source) != defined(source.replace("1", "2"))


def test_what_cannot_be_described_never_matches():
    lock = threading.Lock()
    assert fingerprint(lock) != fingerprint(lock)


ESTIMATOR = """
import dataclasses, enum
import scipy
from sklearn.linear_model import LogisticRegression

class Scale(enum.Enum):
    USUAL = 1.5

@dataclasses.dataclass
class Options:
    words: frozenset = frozenset(["north", "east", "south", "west"])

class Mine(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        return super().fit(scipy.fftpack.dct(X) * self.scale, y) if Options().words else self

    @property
    def scale(self):
        return Scale.USUAL.value + 2.5
"""
KEYING = """
import os, sys
from rareclass.study.fingerprint import fingerprint
if sys.argv[1] == "notebook":
    exec(compile(open("mine.py").read(), f"cell-{os.getpid()}", "exec"))
else:
    from mine import Mine
print(fingerprint(Mine()))
import scipy.fftpack
print(fingerprint(Mine()))
"""


@pytest.mark.parametrize("home", ["notebook", "module"])
def test_an_estimator_has_one_key_in_every_process_until_it_is_edited(home, tmp_path):
    def keys(source, seed):
        (tmp_path / "mine.py").write_text(source)
        command = [sys.executable, "-B", "-c", KEYING, home]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        return set(subprocess.check_output(command, cwd=tmp_path, env=environment).split())

    first = keys(ESTIMATOR, "1")
    assert len(first) == 1
    assert keys("\n" + ESTIMATOR, "2") == first
    for number in ("1.5", "2.5"):
        assert keys(ESTIMATOR.replace(number, "3.5"), "1").isdisjoint(first)


def test_failures_are_not_kept(store):
    failing = FunctionSampler(func=lambda X, y: 1 / 0)
    assert study(store, methods=failing).scores["error"].notna().all()
    assert stored_scores(store).empty


def other_database(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA journal_mode=WAL; CREATE TABLE results (key)")


def newer_store(path):
    study(path)
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (other_database, "another program's SQLite file"),
        (newer_store, "format 2, and this release reads up to 1"),
        (lambda path: path.write_text("a,b\n"), "not a study store"),
    ],
)
def test_other_files_are_refused_untouched(store, make, problem):
    make(store)
    before = store.read_bytes(), store.stat().st_mtime_ns, [*store.parent.iterdir()]
    for use in (study, stored_scores):
        with pytest.raises(ValueError, match=problem):
            use(store)
    assert (store.read_bytes(), store.stat().st_mtime_ns, [*store.parent.iterdir()]) == before


def test_a_store_of_format_1_opens_whole(store):
    """Commit a87cc07 wrote this store, and the CSV file is what it read back."""
    shutil.copyfile(written := Path(__file__).with_name("format-1.sqlite"), store)
    old = pd.read_csv(written.with_suffix(".csv"))
    pd.testing.assert_frame_equal(stored_scores(store), old, rtol=1e-12)
    added = study(store).scores
    both = stored_scores(store)
    pd.testing.assert_frame_equal(both[: len(old)], old, rtol=1e-12)
    assert both["roc_auc"][len(old) :].tolist() == added["roc_auc"].tolist()


# The command, with workers, in a process that sends the signal itself once three results are in.
STOPPING = """
import os, signal, sys
import rareclass.cli, rareclass.study.run
from rareclass.study.store import Store, stored_scores

def add_and_stop(self, results, add=Store.add):
    add(self, results)
    if len(stored_scores(sys.argv[-1])) >= 3:
        {}

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
Store.add, rareclass.study.run._PLAINLY_LARGE = add_and_stop, 0
rareclass.cli.main(sys.argv[1:])
"""
SIGNALS = {
    "Ctrl-C": "os.killpg(os.getpid(), signal.SIGINT)",
    "kill -9": "os.kill(os.getpid(), signal.SIGKILL)",
}


@pytest.mark.skipif(os.name != "posix", reason="sends signals to a process group")
@pytest.mark.parametrize("how", SIGNALS)
def test_a_stopped_command_resumes_and_ends_with_the_same_scores(store, tmp_path, how):
    table, output = tmp_path / "table.csv", tmp_path / "scores.csv"
    pd.DataFrame(X).add_prefix("x").assign(y=Y).to_csv(table, index=False)
    words = ["compare", table, "--target", "y", "-o", output, "--protocol", "paper"]
    words += ["--methods", "rus,enn", "--classifiers", "nb", "--store", store]
    pipes = {"capture_output": True, "text": True}
    # The pipes close only when the workers, which share them, have gone too.
    command = [sys.executable, "-c", STOPPING.format(SIGNALS[how]), *words]
    stopped = subprocess.run(command, start_new_session=True, **pipes)
    if how == "Ctrl-C":
        assert (stopped.returncode, stopped.stderr) == (
            130,
            f"Stopped. The same command resumes from {store}.\n",
        )
    n_finished = len(stored_scores(store))
    assert n_finished in (3, 4)  # one task holds both "none" and "threshold"
    assert not output.exists()

    command = [sys.executable, "-m", "rareclass", *words, "--jobs", "1"]
    printed = subprocess.run(command, check=True, **pipes).stdout
    assert f"{n_finished} of the 40 results came from" in printed
    options = {"methods": ["rus", "enn"], "classifiers": "nb", "protocol": "paper", "n_jobs": 1}
    whole = compare(X, Y, **options).scores.loc[:, "fold":"brier"]
    pd.testing.assert_frame_equal(pd.read_csv(output).loc[:, "fold":"brier"], whole)


@pytest.mark.parametrize(
    "source",
    [
        "__version__ = '0.9'\ndef it(): return 1",
        "import sys\nit = sys.modules[__name__]\ndef helper(): return 1",
        "import functools\n@functools.cache\ndef helper(): return 1\ndef it(): return helper()",
    ],
)
def test_so_is_the_code_in_a_users_own_modules(source, monkeypatch):
    def defined(source):
        monkeypatch.setitem(sys.modules, "mine", module := types.ModuleType("mine"))
        exec(source, vars(module))
        return fingerprint(module.it)

    assert defined(source) == defined(source) != defined(source.replace("1", "2"))


def test_a_locked_store_is_waited_for_in_steps(store, monkeypatch):
    study(store)
    with contextlib.closing(sqlite3.connect(store, check_same_thread=False)) as other:
        other.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr("rareclass.study.store._PATIENCE", 0)
        with pytest.raises(ValueError, match="is locked"):
            study(store)
        monkeypatch.undo()
        threading.Timer(0.7, other.rollback).start()
        assert study(store).n_reused == 2
