"""Run tasks in this process, on local workers or on a Dask cluster, through one loop."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from pickle import PicklingError
from typing import Any

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from rareclass._core.threads import thread_count
from rareclass.schema import TypedTable
from rareclass.study import worker
from rareclass.study.data import Prepared
from rareclass.study.evaluate import Finished, evaluate
from rareclass.study.plan import Task

_WORTH_WORKERS = 5.0  # seconds of work left; workers take about two to start
_WORTH_WARM_WORKERS = 0.3
_PLAINLY_LARGE = 1_000_000  # cells


def run(
    tasks: list[Task], data: Mapping[str, Prepared], n_jobs: int | None, scheduler: Any
) -> Generator[Finished]:
    """Yield each task's outcomes as it finishes."""
    if scheduler is not None and tasks:
        from rareclass._core.cluster import on_cluster

        needed = {task.dataset: data[task.dataset] for task in tasks}
        work = partial(_evaluate_among, needed)
        yield from on_cluster(scheduler, work, list(enumerate(tasks)), in_order=False)
        return
    waiting = deque(enumerate(tasks))
    n_workers = thread_count(n_jobs)
    is_large = any(_n_cells(each.table) > _PLAINLY_LARGE for each in data.values())
    spent: list[float] = []
    while waiting and (n_workers == 1 or not (is_large or _is_long(spent, len(waiting)))):
        start, (at, task) = time.perf_counter(), waiting.popleft()
        yield _work(at, task, data[task.dataset])
        spent.append(time.perf_counter() - start)
    if waiting:
        yield from _in_parallel(dict(waiting), data, n_workers)


def _evaluate_among(data: Mapping[str, Prepared], numbered: tuple[int, Task]) -> Finished:
    at, task = numbered
    return at, evaluate(task, data[task.dataset])


def _n_cells(table: TypedTable) -> int:
    return table.numbers.size + len(table) * (len(table.codes) + len(table.texts))


def _is_long(spent: list[float], n_left: int) -> bool:
    if n_left < 2 or not spent:
        return False
    # The first tasks also pay for imports and for loading kernels, so the slowest does not count.
    usual = (sum(spent) - max(spent)) / max(1, len(spent) - 1)
    is_warm = any(each.name.startswith("Loky") for each in multiprocessing.active_children())
    least = _WORTH_WARM_WORKERS if is_warm else _WORTH_WORKERS
    return usual * n_left > least or max(spent) > _WORTH_WORKERS


def _in_parallel(
    left: dict[int, Task], data: Mapping[str, Prepared], n_workers: int
) -> Iterator[Finished]:
    parallel = joblib.Parallel(
        n_workers,
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        initializer=worker.start,
        initargs=(os.getpid(), _importable()),  # joblib reuses workers only while these are equal
    )
    with _deaf_to_interrupts():
        calls = [joblib.delayed(_work)(at, task, data[task.dataset]) for at, task in left.items()]
        results = parallel(calls)
    try:
        for at, outcomes in results:
            del left[at]
            yield at, outcomes
    except TerminatedWorkerError as error:
        raise ValueError(
            "A worker process died, most likely for lack of memory. Try fewer jobs."
        ) from error
    except BrokenProcessPool, PicklingError:
        # Workers were our choice, so an estimator that cannot travel to them must not fail for it.
        yield from (_work(at, task, data[task.dataset]) for at, task in left.items())
    finally:
        with warnings.catch_warnings(action="ignore"), closing(results):
            pass


def _importable() -> tuple[Any, ...]:
    """Changes when earlier workers could miss a module, or hold an older edit of one."""
    last_edit = 0.0
    for module in list(sys.modules.values()):
        with suppress(TypeError, KeyError, OSError):  # not from a file
            last_edit = max(last_edit, Path(vars(module)["__file__"]).stat().st_mtime)
    return last_edit, Path.cwd(), *sys.path


def _work(at: int, task: Task, data: Prepared) -> Finished:
    return at, evaluate(task, data)


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Workers started here inherit this: on Ctrl-C they print nothing, and we end them."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
