"""How functions are compiled.

Compiled code is serial, allocates nothing and releases the GIL. Threads come from `_threads.py`,
because Numba's own `parallel=True` is unsafe under `fork` or under concurrent callers.
"""

import functools
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import overload_method

from rareclass._core.progress import announce

if numba.config.DISABLE_JIT:
    raise ImportError("rareclass's kernels cannot run uncompiled. Unset NUMBA_DISABLE_JIT.")


# Without the runtime there are no reference counts, which threads would contend for.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINE_OPTIONS = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]


class _Notice(event.Listener):
    """Announces the first compilation. A kernel that loads from disk raises no such event."""

    is_given = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""  # others compile too
        if not self.is_given and module.startswith(__package__):
            self.is_given = True
            announce("Compiling kernels for this machine. It takes a few seconds.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    # Numba checks only a function's own file for changes, not the files of what it inlines.
    function.__qualname__ += f"_{_DIGEST}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(**_INLINE_OPTIONS)(function))


def inline_method(example: Callable[..., Any]) -> None:
    """Let compiled code call this method on any named tuple that has one of the same form."""

    @functools.wraps(example)
    def implementation(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, example.__name__, None)

    overload_method(
        numba.types.BaseNamedTuple, example.__name__, jit_options=_INLINE_OPTIONS, strict=False
    )(implementation)
