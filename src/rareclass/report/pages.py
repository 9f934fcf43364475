"""Fill in the templates."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rareclass.diagnosis import Diagnosis
from rareclass.report import comparison, diagnosis
from rareclass.study.results import Comparison
from rareclass.tables.atomic import PathLike, replacing

_TEMPLATES = Environment(
    loader=PackageLoader("rareclass.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(result: Diagnosis | Comparison) -> str:
    """The whole page for a result of `rareclass.diagnose` or `rareclass.compare`."""
    return _fill("page.html", result)


def fragment(result: Diagnosis | Comparison) -> str:
    """The report as one element, for a notebook. Its styles reach nothing outside it."""
    return _fill("report.html", result)


def write(result: Diagnosis | Comparison, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write the page whole or not at all, and never over one of `inputs`."""
    page = render(result).encode(errors="backslashreplace")  # a file's name may not be UTF-8
    with replacing(path, inputs) as stream:
        stream.write(page)


def _fill(template: str, result: Any) -> str:
    if not isinstance(result, Diagnosis | Comparison):
        raise TypeError(f"A report needs a Diagnosis or a Comparison, not {type(result).__name__}.")
    report = (
        diagnosis.outline(result) if isinstance(result, Diagnosis) else comparison.outline(result)
    )
    return _TEMPLATES.get_template(template).render(report=report, version=version("rareclass"))
