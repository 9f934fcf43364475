"""A result as one HTML page that needs no network and no script."""

from rareclass.report.pages import fragment, render, write

__all__ = ["fragment", "render", "write"]
