"""Run one function on many tasks on a Dask cluster. Each worker gets the function once."""

import operator
import uuid
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from rareclass._core.progress import announce
from rareclass._core.versions import code_digest

try:
    import distributed
except ModuleNotFoundError as error:
    raise ValueError("A scheduler needs Dask: pip install 'rareclass[dask]'") from error

_CONNECTING = 10  # seconds


class _Work(distributed.WorkerPlugin):
    """A plugin also reaches workers that join later. Scattered data would be lost with a worker,
    since Dask drops spare copies."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._pickled, self._code = cloudpickle.dumps(function), code_digest()

    @cached_property
    def function(self) -> Callable[[Any], Any]:
        if self._code != code_digest():
            raise ValueError(
                "A worker has other versions of rareclass or its libraries, so its results could "
                "differ. Install the same ones everywhere."
            )
        return cloudpickle.loads(self._pickled)

    def setup(self, worker: Any) -> None:
        # A worker's threads share this limit, and one task's end must not lift it for the others.
        self._limit = threadpool_limits(1, "blas")

    def teardown(self, worker: Any) -> None:
        self._limit.restore_original_limits()


def _run(plugin: str, task: Any) -> Any:
    return distributed.get_worker().plugins[plugin].function(task)


def on_cluster[Task, Result](
    scheduler: Any,
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    in_order: bool = True,
) -> Generator[Result]:
    """`scheduler` is an address or a client. A task runs again if its worker dies.

    This is not joblib's Dask backend, which never returns if the cluster gives up on a task, and
    keeps the work at home if the cluster has one thread.
    """
    name = f"rareclass-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        client = scheduler
        futures: deque[Any] = deque()
        try:
            if not isinstance(scheduler, distributed.Client):
                client = distributed.Client(scheduler, timeout=_CONNECTING, set_as_default=False)
                stack.callback(_close, client)
            stack.callback(_release, client, name, futures)
            client.register_plugin(_Work(function), name=name)
        except (OSError, ImportError, ValueError) as error:
            raise ValueError(f"Cannot use the Dask scheduler {scheduler}: {error}") from error
        try:
            calls = [partial(_run, name, task) for task in tasks]
            futures += client.map(operator.call, calls, key=name, pure=False)
            # An adaptive cluster starts workers only once it has tasks, so they are sent first.
            if not client.nthreads():
                announce("The Dask cluster has no workers yet. Waiting for one to join.")
            while in_order and futures:  # A future that is dropped frees its worker's memory.
                yield futures.popleft().result()
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except (
            distributed.KilledWorker,
            distributed.CancelledError,
            OSError,
            ImportError,
        ) as error:
            raise ValueError(f"The Dask cluster did not finish the work: {error}") from error


def _close(client: Any) -> None:
    """A client that has lost its scheduler would log a traceback."""
    with distributed.utils.silence_logging_cmgr("critical"):
        client.close()


def _release(client: Any, name: str, futures: deque[Any]) -> None:
    if client.status == "running":
        with suppress(OSError, ValueError, KeyError):
            client.cancel(list(futures))
            client.unregister_worker_plugin(name)
