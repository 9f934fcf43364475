"""Digests that change whenever a result could: with the data, the parameters or the code."""

import hashlib
import pickle
import sys
import uuid
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

_LIBRARIES = ("imbalanced-learn", "numba", "numpy", "scikit-learn", "scipy")
_WITHOUT_SAY_IN_SCORES = ("cli", "diagnosis", "plots", "report", "tables", "workflows")
_CACHED_FUNCTION = type(cache(len))


@cache
def code_version() -> str:
    """Of our source, since a version number does not change with each edit, and of libraries."""
    root = Path(__file__).parents[1]
    sources = [
        path.read_text(encoding="utf-8")
        for path in sorted(root.rglob("*.py"))
        if Path(path.relative_to(root).parts[0]).stem not in _WITHOUT_SAY_IN_SCORES
    ]
    return fingerprint(sources, [version(name) for name in _LIBRARIES])


def fingerprint(*objects: Any) -> str:
    """Equal in every process for equal content. What cannot be described never matches."""
    digest = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=digest.update)).dump(objects)
    except (pickle.PicklingError, TypeError, ValueError, AttributeError, RecursionError):
        return uuid.uuid4().hex
    return digest.hexdigest()


class _Describer(pickle.Pickler):
    """Pickle names a class or function. This gives its library's version, or else its code."""

    def __init__(self, sink: Any) -> None:
        super().__init__(sink, protocol=4)
        self.fast = True  # no memo, which would tell one object from two equal ones
        self._seen: set[Any] = set()

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, set | frozenset):
            return sorted(map(fingerprint, obj))
        if isinstance(obj, CodeType):
            return obj.co_code, obj.co_consts, obj.co_names
        if isinstance(obj, property):
            return [obj.fget]
        if isinstance(obj, staticmethod | classmethod):
            return [obj.__func__]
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
        if isinstance(obj, type | ModuleType):
            own = {key: value for key, value in vars(obj).items() if _is_authored(key, value)}
            return name, getattr(obj, "__bases__", ()), own
        used = {key: obj.__globals__.get(key) for key in _names(obj.__code__)}
        cells = [cell.cell_contents for cell in obj.__closure__ or ()]
        return name, obj.__code__, obj.__defaults__, obj.__kwdefaults__, cells, used


def _release(module: str | None) -> str | None:
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return "standard"
    loaded = sys.modules.get(package)
    # A user's own package has a version too, which does not change with each edit.
    folders = Path(getattr(loaded, "__file__", None) or "").parts
    is_fixed = package == "rareclass" or {"site-packages", "dist-packages"} & set(folders)
    return getattr(loaded, "__version__", None) if is_fixed else None


def _is_authored(key: str, value: Any) -> bool:
    return isinstance(value, FunctionType) or not key.startswith(("__", "_abc_"))


def _names(code: CodeType) -> list[str]:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names(each))]
