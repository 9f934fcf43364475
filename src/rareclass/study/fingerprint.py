"""Digests that change whenever a result could: with the data, the parameters or the code."""

import hashlib
import sys
import uuid
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from cloudpickle.cloudpickle import Pickler, _dynamic_class_reduce

from rareclass._core.versions import code_digest

_WITHOUT_SAY_IN_SCORES = ("cli", "diagnosis", "plots", "report", "tables", "workflows")
_CACHED_FUNCTION = type(cache(len))
# These have no say in results, and can differ between processes or when code moves in its file.
_INCIDENTAL = ("_cloudpickle_submodules", "__slotnames__", "__firstlineno__", "__doc__")


def code_version() -> str:
    return code_digest(without=_WITHOUT_SAY_IN_SCORES)


def fingerprint(*objects: Any) -> str:
    """Equal in every process for equal content. What cannot be described never matches."""
    digest = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=digest.update)).dump(objects)
    except Exception:  # a user's object may raise anything when it is pickled
        return uuid.uuid4().hex
    return digest.hexdigest()


class _Describer(Pickler):
    """Gives a library's code as its version, and leaves out what differs between processes."""

    def __init__(self, sink: Any) -> None:
        super().__init__(sink, protocol=4)
        self.fast = True  # no memo, which would tell one object from two equal ones
        self._seen: set[Any] = set()

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, set | frozenset):
            return sorted(map(fingerprint, obj))
        if isinstance(obj, CodeType):  # without its file, whose name a notebook makes up
            return obj.co_code, obj.co_consts, obj.co_names
        if isinstance(obj, _CACHED_FUNCTION):
            return [obj.__wrapped__]
        if isinstance(obj, ModuleType):
            name, release = obj.__name__, _release(obj.__name__)
        elif isinstance(obj, type | FunctionType):
            name, release = f"{obj.__module__}.{obj.__qualname__}", _release(obj.__module__)
        else:
            return None
        if (release and "<locals>" not in name) or obj in self._seen:
            return name, release
        self._seen.add(obj)
        if isinstance(obj, ModuleType):
            return name, {key: value for key, value in vars(obj).items() if key[:2] != "__"}
        # By value, since a module's file may have been edited after it was loaded.
        _, arguments, state, *_ = (
            _dynamic_class_reduce(obj)
            if isinstance(obj, type)
            else self._dynamic_function_reduce(obj)
        )
        state = [item for part in state for item in part.items() if item[0] not in _INCIDENTAL]
        # A class's last arguments include a random id, and a function's its file.
        return name, arguments[:-2] if isinstance(obj, type) else arguments[0], state


def _release(module: str | None) -> str | None:
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return "standard"
    loaded = sys.modules.get(package)
    # A user's own package has a version too, which does not change with each edit.
    folders = Path(getattr(loaded, "__file__", None) or "").parts
    is_fixed = package == "rareclass" or {"site-packages", "dist-packages"} & set(folders)
    return getattr(loaded, "__version__", None) if is_fixed else None
