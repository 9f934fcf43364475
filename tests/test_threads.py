import joblib
import pytest

from rareclass._core.threads import Workers, spans, thread_count


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 8), (-1, 8), (-2, 7), (3, 3), (99, 8)])
def test_thread_count(n_jobs, expected):
    assert thread_count(n_jobs) == expected


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_of_joblib_do_not_oversubscribe(backend):
    cores = joblib.parallel.cpu_count()
    parallel = joblib.Parallel(n_jobs=max(cores, 2), backend=backend)
    assert parallel(joblib.delayed(thread_count)(None) for _ in range(2)) == [1, 1]


def test_small_work_is_one_task_and_starts_no_thread():
    assert spans(1000, 1000) == [(0, 1000)]
    with Workers(8) as workers:
        assert list(workers.map(sum, [(0, 1000)])) == [1000]
        assert workers._pool is None


def test_results_come_in_task_order():
    with Workers(4) as workers:
        assert list(workers.map(abs, range(0, -200, -1))) == list(range(200))
