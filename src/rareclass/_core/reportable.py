"""Results that can show themselves as a page."""

from importlib import import_module
from os import PathLike
from typing import Any

_REPORT = "rareclass.report"


class Reportable:
    """The report, which lies in a higher layer, is loaded only when it is asked for."""

    def to_html(self: Any, path: str | PathLike[str] | None = None) -> str | None:
        """Write the report to `path` as one self-contained page or, without a path, return it."""
        report = import_module(_REPORT)
        if path is None:
            return report.render(self)
        report.write(self, path)
        return None

    def _repr_html_(self: Any) -> str:
        return import_module(_REPORT).fragment(self)
