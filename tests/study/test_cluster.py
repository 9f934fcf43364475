"""A real scheduler and two worker processes, on loopback."""

import io
import os
import socket
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from imblearn import FunctionSampler
from plain import blobs

from rareclass import compare
from rareclass._core import cluster
from rareclass.cli import main
from rareclass.study.data import Prepared
from rareclass.study.store import Store

X, Y = blobs((270, 30))
OPTIONS = {"methods": ["rus", "enn"], "classifiers": ["nb", "cart"], "protocol": "paper"}


def wait_for_one_worker(client):
    while len(client.nthreads()) > 1:
        time.sleep(0.01)


def test_a_cluster_gives_the_same_scores_though_a_worker_is_killed(dask, tmp_path, monkeypatch):
    (address, workers), store, table = dask, tmp_path / "study.sqlite", tmp_path / "data.csv"
    pd.DataFrame(X).add_prefix("x").assign(y=Y).to_csv(table, index=False)
    n_added, n_sent, add = [], [], Store.add

    def add_and_kill_midway(self, results):
        add(self, results)
        n_added.append(1)
        if len(n_added) == 3:
            workers[0].kill()
            workers[0].wait()

    def counted(prepared):
        n_sent.append(1)
        return vars(prepared)

    monkeypatch.setattr(Prepared, "__getstate__", counted, raising=False)
    monkeypatch.setattr("rareclass.study.comparing.fingerprint", lambda *given: repr(given))
    monkeypatch.setattr(Store, "add", add_and_kill_midway)
    command = f"compare {table} --target y --protocol paper --methods rus,enn --classifiers nb,cart"
    main([*command.split(), f"--store={store}", f"--scheduler={address}", f"-o={tmp_path}/out.csv"])

    local = io.StringIO(compare(X, Y, n_jobs=1, **OPTIONS).scores.to_csv())
    as_text = (pd.read_csv(each, dtype=str) for each in (local, tmp_path / "out.csv"))
    pd.testing.assert_frame_equal(*(each.loc[:, "method":"brier"] for each in as_text))
    assert len(n_added) > 3
    assert len(n_sent) == 1
    with Client(address) as client:
        wait_for_one_worker(client)
        (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    assert not any("rareclass" in name for name in plugins)


def test_an_adaptive_cluster_starts_without_workers():
    options = {"methods": "rus", "classifiers": "nb", "cv": 2}
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **local) as adaptive:
        adaptive.adapt(minimum=0, maximum=1, interval="200ms")
        remote = compare(X, Y, scheduler=adaptive.scheduler_address, **options)
    assert remote.table().equals(compare(X, Y, n_jobs=1, **options).table())


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECTING", 0.2)
    with socket.socket() as ours:  # bound, so that nothing else has the port, but not listening
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="Cannot use the Dask scheduler tcp://127"):
            compare(X, Y, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}", **OPTIONS)


def test_one_thread_is_a_cluster_too_and_lost_work_is_an_error(dask):
    (address, workers), options = dask, {"methods": "rus", "classifiers": "nb", "cv": 2}
    with Client(address) as client:
        workers[0].kill()
        wait_for_one_worker(client)
        remote = compare(X, Y, scheduler=client, **options)
        assert remote.table().equals(compare(X, Y, n_jobs=1, **options).table())

        client.run_on_scheduler(
            lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0)
        )
        options["methods"] = FunctionSampler(func=lambda X, y: os._exit(1))
        with pytest.raises(ValueError, match="did not finish the work"):
            compare(X, Y, scheduler=client, baselines=False, **options)
