"""Results that can show themselves as a page."""

from os import PathLike
from typing import Any


class Reportable:
    """The one place that imports upward: the report is loaded only when it is asked for."""

    def to_html(self: Any, path: str | PathLike[str] | None = None) -> str:
        """The report as one self-contained page, also written to `path` if that is given."""
        from rareclass import report

        return report.render(self) if path is None else report.write(self, path)

    def _repr_html_(self: Any) -> str:
        from rareclass import report

        return report.fragment(self)
