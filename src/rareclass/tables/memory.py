"""How much memory a table may take."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from rareclass._core.errors import TableError

# Where Linux gives a container's limit, in the second and the first version of control groups.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

#: The largest table that is held, if the work can do without that.
MOST_CELLS, MOST_BYTES = 30 * 10**6, 10**9
#: Each cell is typed, and a sampler makes two further copies.
_WORKING_BYTES_A_CELL = 24


class Measured(Protocol):
    """A table on disk, as `Scan` describes it."""

    names: list[Any]
    most_rows: int
    n_bytes: int


def working_bytes(table: Measured) -> int:
    """About how much memory a sampler needs to hold the whole table."""
    return table.n_bytes + _WORKING_BYTES_A_CELL * table.most_rows * len(table.names)


def rows_to_hold(table: Measured) -> int:
    """How many rows to sample in memory. It is the same on any machine, and so is the sample."""
    by_bytes = MOST_BYTES * table.most_rows // max(table.n_bytes, 1)
    return max(1, min(MOST_CELLS // len(table.names), by_bytes))


def is_large(table: Measured) -> bool:
    """Whether work that can stream the table should."""
    return table.most_rows > rows_to_hold(table) or working_bytes(table) > available_memory()


def available_memory() -> float:
    """In bytes, as far as the system tells. It is infinite where it tells nothing."""
    bounds = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        bounds.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError):
        free = re.findall(
            r"(?:MemAvailable|SwapFree): +(\d+) kB", Path("/proc/meminfo").read_text()
        )
        bounds += [1024 * sum(map(int, free))] * (len(free) == 2)
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            bounds.append(int(Path(name).read_text()))
    return min(bounds)


def check_memory(n_bytes: float, work: str, advice: str) -> None:
    if n_bytes > (available := available_memory()):
        raise TableError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available. {advice}"
        )
