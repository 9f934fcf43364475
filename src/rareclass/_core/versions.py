"""A digest of the code that is installed. A version number does not change with each edit."""

import hashlib
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

_LIBRARIES = ("imbalanced-learn", "lightgbm", "numba", "numpy", "pandas", "scikit-learn", "scipy")


@cache
def code_digest(without: tuple[str, ...] = ()) -> str:
    """Of our source, `without` some of its packages, and of the numerical libraries' versions."""
    root = Path(__file__).parents[1]
    sources = [
        path.read_text(encoding="utf-8")
        for path in sorted(root.rglob("*.py"))
        if Path(path.relative_to(root).parts[0]).stem not in without
    ]
    versions = [each.version for name in _LIBRARIES for each in distributions(name=name)]
    return hashlib.sha256("\0".join([*sources, *versions]).encode()).hexdigest()
