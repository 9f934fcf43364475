"""Results that can show themselves as a page."""

from os import PathLike
from typing import Any


class Reportable:
    """The one place that imports upward: the report is loaded only when it is asked for."""

    def to_html(self: Any, path: str | PathLike[str] | None = None) -> str | None:
        """Write the report to `path` as one self-contained page or, without a path, return it."""
        from rareclass import report

        if path is None:
            return report.render(self)
        report.write(self, path)
        return None

    def _repr_html_(self: Any) -> str:
        from rareclass import report

        return report.fragment(self)
