"""Whether a study uses worker processes depends on its length, so nothing else may."""

import importlib
import os
import sys
import threading

import pytest
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from rareclass import compare
from rareclass.study import run

X, Y = make_classification(200, weights=[0.8], class_sep=2, random_state=0)
SOURCE = """
import os
from sklearn.naive_bayes import GaussianNB

class Own(GaussianNB):
    def predict_proba(self, X):
        assert {in_parent} == (os.getpid() == {parent})
        return super().predict_proba(X)[:, ::{direction}]
"""

pytestmark = pytest.mark.skipif(run.thread_count(2) < 2, reason="needs two cores")


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(run, "_PLAINLY_LARGE", 0)
    yield
    sys.modules.pop("own_model", None)


def write(folder, direction=1, in_parent=False):
    path = folder / "own_model.py"
    path.write_text(SOURCE.format(direction=direction, in_parent=in_parent, parent=os.getpid()))
    return path


def areas(classifier):
    found = compare(X, Y, methods="rus", classifiers=classifier, baselines=False, n_jobs=2)
    return found.scores["roc_auc"]


def test_workers_follow_a_new_import_path_and_a_reloaded_module(tmp_path, monkeypatch):
    areas("nb")
    write(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("own_model")
    assert (areas(module.Own()) > 0.7).all()
    write(tmp_path, direction=-1)
    assert (areas(importlib.reload(module).Own()) < 0.3).all()


def test_an_estimator_that_workers_cannot_import_runs_here(tmp_path):
    spec = importlib.util.spec_from_file_location("own_model", write(tmp_path, in_parent=True))
    module = sys.modules["own_model"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert areas(module.Own()).equals(areas("nb"))


def test_an_estimator_that_cannot_be_pickled_runs_here():
    lock = threading.Lock()

    class Locked(GaussianNB):
        def fit(self, X, y):
            with lock:
                return super().fit(X, y)

    assert areas(Locked()).equals(areas("nb"))


def test_a_worker_that_dies_is_reported():
    class Fatal(GaussianNB):
        def fit(self, X, y):
            os._exit(1)

    with pytest.raises(ValueError, match="worker process died"):
        areas(Fatal())
