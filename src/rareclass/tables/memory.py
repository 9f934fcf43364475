"""How much memory a table may take."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path

from rareclass._core.errors import TableError

# Where Linux gives a container's limit, in the second and the first version of control groups.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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
