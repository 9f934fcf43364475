"""Dask's part in a study: the connection, and one copy of the data on each worker."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import joblib

from rareclass.study.data import Prepared
from rareclass.study.fingerprint import code_version

try:
    import distributed
except ModuleNotFoundError as error:
    raise ValueError("A scheduler needs Dask: pip install 'rareclass[dask]'") from error

_CONNECTING = 10  # seconds
_AWAITING_WORKERS = 60


class _Data(distributed.WorkerPlugin):
    """A plugin also reaches workers that join later. Scattered data would be lost with a worker,
    since Dask drops spare copies."""

    def __init__(self, data: Mapping[str, Prepared]) -> None:
        self.data, self.code = data, code_version()


def _held(plugin: str, dataset: str) -> Prepared:
    held = distributed.get_worker().plugins[plugin]
    if held.code != code_version():
        raise ValueError(
            "A worker has other versions of rareclass or its libraries, so its scores could "
            "differ. Install the same ones everywhere."
        )
    return held.data[dataset]


@contextmanager
def on_cluster(
    scheduler: Any, data: Mapping[str, Prepared]
) -> Iterator[dict[str, Callable[[], Prepared]]]:
    """Make joblib use the cluster, and yield for each data set the way to fetch it on a worker."""
    name = f"rareclass-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        client = scheduler
        try:
            if not isinstance(scheduler, distributed.Client):
                client = stack.enter_context(distributed.Client(scheduler, timeout=_CONNECTING))
            client.wait_for_workers(1, timeout=_AWAITING_WORKERS)
            stack.callback(_release, client, name)
            client.register_plugin(_Data(data), name=name)
        except (OSError, ImportError, ValueError) as error:
            raise ValueError(f"Cannot use the Dask scheduler {scheduler}: {error}") from error
        stack.enter_context(client.as_current())
        stack.enter_context(joblib.parallel_config(backend="dask", client=client))
        try:
            yield {dataset: partial(_held, name, dataset) for dataset in data}
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise ValueError(f"The Dask cluster did not finish the study: {error}") from error


def _release(client: Any, name: str) -> None:
    if client.status == "running":
        with suppress(OSError, ValueError, KeyError):
            client.unregister_worker_plugin(name)
