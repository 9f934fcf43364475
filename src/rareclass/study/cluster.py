"""Dask's part in a study: the connection, and one copy of the data on each worker."""

import operator
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from rareclass._core.progress import announce
from rareclass.study.data import Prepared
from rareclass.study.evaluate import Finished, evaluate
from rareclass.study.fingerprint import code_version
from rareclass.study.plan import Task

try:
    import distributed
except ModuleNotFoundError as error:
    raise ValueError("A scheduler needs Dask: pip install 'rareclass[dask]'") from error

_CONNECTING = 10  # seconds


class _Data(distributed.WorkerPlugin):
    """A plugin also reaches workers that join later. Scattered data would be lost with a worker,
    since Dask drops spare copies."""

    def __init__(self, data: Mapping[str, Prepared]) -> None:
        self.data, self.code = data, code_version()

    def setup(self, worker: Any) -> None:
        # A worker's threads share this limit, and one task's end must not lift it for the others.
        self._limit = threadpool_limits(1, "blas")

    def teardown(self, worker: Any) -> None:
        self._limit.restore_original_limits()


def _work(plugin: str, at: int, task: Task) -> Finished:
    held = distributed.get_worker().plugins[plugin]
    if held.code != code_version():
        raise ValueError(
            "A worker has other versions of rareclass or its libraries, so its scores could "
            "differ. Install the same ones everywhere."
        )
    return at, evaluate(task, held.data[task.dataset])


def on_cluster(
    tasks: list[Task], data: Mapping[str, Prepared], scheduler: Any
) -> Iterator[Finished]:
    """Not through joblib's Dask backend, which never returns if the cluster gives up on a task,
    and keeps the work at home if the cluster has one thread."""
    name = f"rareclass-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        client = scheduler
        futures: list[Any] = []
        try:
            if not isinstance(scheduler, distributed.Client):
                client = distributed.Client(scheduler, timeout=_CONNECTING, set_as_default=False)
                stack.callback(_close, client)
            stack.callback(_release, client, name, futures)
            client.register_plugin(_Data(data), name=name)
        except (OSError, ImportError, ValueError) as error:
            raise ValueError(f"Cannot use the Dask scheduler {scheduler}: {error}") from error
        try:
            calls = [partial(_work, name, at, task) for at, task in enumerate(tasks)]
            futures += client.map(operator.call, calls, key=name, pure=False)
            # An adaptive cluster starts workers only once it has tasks, so they are sent first.
            if not client.nthreads():
                announce("The Dask cluster has no workers yet. Waiting for one to join.")
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except (
            distributed.KilledWorker,
            distributed.CancelledError,
            OSError,
            ImportError,
        ) as error:
            raise ValueError(f"The Dask cluster did not finish the study: {error}") from error


def _close(client: Any) -> None:
    """A client that has lost its scheduler would log a traceback."""
    with distributed.utils.silence_logging_cmgr("critical"):
        client.close()


def _release(client: Any, name: str, futures: list[Any]) -> None:
    if client.status == "running":
        with suppress(OSError, ValueError, KeyError):
            client.cancel(futures)
            client.unregister_worker_plugin(name)
