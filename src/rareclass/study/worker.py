"""The first thing that a local worker process runs, before it imports anything heavy."""

import os
import threading
import time


def start(parent: int, _importable: object) -> None:
    if os.name == "posix":
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    """A worker must not outlive a parent that was killed."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
