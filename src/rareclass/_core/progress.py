"""A progress bar that appears in a terminal once a step has proved to be long."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]

_PATIENCE = 1.0  # seconds before a bar appears
_REFRESH = 0.1
_outermost = threading.Lock()


def _may_speak() -> bool:
    return (
        multiprocessing.parent_process() is None
        and os.environ.get("RARECLASS_PROGRESS") != "0"
        and sys.stderr is not None
    )


def _is_watched() -> bool:
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and _may_speak() and sys.stderr.isatty()


def announce(line: str) -> None:
    """Explain a wait that no bar shows. Unlike a bar, it also reaches notebooks and logs."""
    if _may_speak():
        print(line, file=sys.stderr, flush=True)


class _Bar:
    def __init__(self, description: str, total: float) -> None:
        from rich.console import Console
        from rich.progress import Progress

        self.display = Progress(
            console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )
        self.task = self.display.add_task(description, total=total)
        self.due = time.monotonic() + _PATIENCE

    def advance(self, amount: float) -> None:
        self.display.advance(self.task, amount)
        if (now := time.monotonic()) >= self.due:
            self.display.start()
            self.display.refresh()
            self.due = now + _REFRESH


@contextmanager
def progress(description: str, total: float) -> Iterator[Advance]:
    """Yield a function to call with each amount of work done. Nested steps stay silent."""
    if not (_is_watched() and _outermost.acquire(blocking=False)):
        yield lambda amount: None
        return
    try:
        bar = _Bar(description, total)
        try:
            yield bar.advance
        finally:
            bar.display.live.stop()
    finally:
        _outermost.release()
