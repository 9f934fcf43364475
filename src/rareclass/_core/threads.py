"""Run serial, GIL-free kernels on threads, and hold a whole call to its `n_jobs`."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property, lru_cache, wraps
from itertools import chain, islice
from typing import Any, Self, cast

import joblib
from threadpoolctl import ThreadpoolController

from rareclass._core.parameters import check_n_jobs
from rareclass._core.progress import progress

# A pool shares the cores among its threads, so that pools within them add none.
_pooled = threading.local()
# The most threads that the call in progress may use. See `thread_limit`.
_limit: ContextVar[int] = ContextVar("limit", default=sys.maxsize)


def _in_parallel_worker() -> bool:
    if joblib.parallel.get_active_backend()[0].nesting_level:
        return True
    try:
        sys.modules["distributed"].get_worker()
    except KeyError, ValueError:
        return False
    return True


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs` as in scikit-learn, but None means every core that is ours to use."""
    return min(_wanted_threads(n_jobs), _limit.get())


def _wanted_threads(n_jobs: int | None) -> int:
    cores = getattr(_pooled, "cores", None) or joblib.cpu_count()
    if n_jobs is not None:
        return min(n_jobs, cores) if n_jobs > 0 else max(1, cores + 1 + n_jobs)
    # joblib and Dask give their worker processes a share of the cores this way.
    allowance = os.environ.get("OMP_NUM_THREADS", "")
    if allowance.isdecimal():
        return max(1, min(cores, int(allowance)))
    return 1 if _in_parallel_worker() else cores


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Within it, our pools, Arrow's readers and OpenMP use at most `n_jobs` threads each.

    BLAS always gets one. Its threads would contend with ours, and change the order of its sums.
    """
    check_n_jobs(n_jobs)
    most = _limit.get() if n_jobs is None else thread_count(n_jobs)
    with ExitStack() as stack:
        stack.callback(_limit.reset, _limit.set(most))
        for pool in native_pools().lib_controllers:
            # BLAS has one limit for the process. Undoing only a lowering means that calls which
            # overlap cannot leave it lowered.
            before, allowed = pool.num_threads or 1, 1 if pool.user_api == "blas" else most
            if before > allowed:
                pool.set_num_threads(allowed)
                stack.callback(pool.set_num_threads, before)
        yield


def native_pools() -> ThreadpoolController:
    """The thread pools of the BLAS and OpenMP libraries that are loaded."""
    return _pools_among(len(sys.modules))


@lru_cache(1)
def _pools_among(_n_modules: int) -> ThreadpoolController:
    """The search takes milliseconds, and only an import can have loaded another library."""
    return ThreadpoolController()


def within_n_jobs[Function: Callable[..., Any]](function: Function) -> Function:
    """The function, under the `thread_limit` of its keyword argument `n_jobs`."""

    @wraps(function)
    def limited(*arguments: Any, **options: Any) -> Any:
        with thread_limit(options.get("n_jobs")):
            return function(*arguments, **options)

    return cast(Function, limited)


class Workers:
    """A pool for one call. No thread outlives the call, so the process may fork afterwards.

    Callers cut work into tasks without regard to the number of threads, and results come back in
    task order. That is why no result depends on `n_jobs`.
    """

    def __init__(self, n_jobs: int | None, most: int | None = None, ahead: int = 4) -> None:
        """Each of at `most` threads may run so many tasks `ahead` of the caller."""
        self._n_jobs, self._most, self._ahead = n_jobs, most, ahead
        self._pool: ThreadPoolExecutor | None = None

    @cached_property
    def count(self) -> int:
        return min(cores := thread_count(self._n_jobs), self._most or cores)

    def map[Task, Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        coming = iter(tasks)
        first = list(islice(coming, 2))
        is_serial, coming = len(first) < 2 or self.count == 1, chain(iter(first), coming)
        del first  # Tasks may be large.
        if is_serial:
            yield from map(function, coming)
            return
        if self._pool is None:
            share = _pooled, "cores", thread_count(self._n_jobs) // self.count
            self._pool = ThreadPoolExecutor(self.count, "rareclass", setattr, share)
        pending: deque[Future[Result]] = deque()
        for task in coming:
            pending.append(self._pool.submit(function, task))
            if len(pending) > self._ahead * self.count:  # bounds the results held in memory
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def run[Task, Result](
        self, description: str, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """All results of `map`, under a progress bar that counts tasks."""
        results = []
        with progress(description, len(tasks)) as advance:
            for result in self.map(function, tasks):
                results.append(result)
                advance(1)
        return results

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


# Work is counted in steps: one feature of one pair of rows, about 20 picoseconds when vectorised.
_LEAST_STEPS = 5e7  # less is not worth handing to a thread
MOST_STEPS = 3e9  # more would delay Ctrl-C and the progress bar
_TASKS = 64


def spans(count: int, steps_each: float, multiple: int = 1) -> list[tuple[int, int]]:
    """Cut `range(count)` into (start, stop) tasks of a size that suits a thread."""
    steps = count * steps_each
    n_tasks = max(min(steps / _LEAST_STEPS, _TASKS), steps / MOST_STEPS, 1)
    n_tasks = 1 << int(n_tasks).bit_length() - 1  # a power of two shares out evenly
    size = max(1, -(-count // (n_tasks * multiple))) * multiple
    return [(start, min(start + size, count)) for start in range(0, count, size)]
