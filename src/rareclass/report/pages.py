"""Fill in the templates."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rareclass.diagnosis import Diagnosis
from rareclass.report import comparison, diagnosis, evaluation, training
from rareclass.report.outline import Outline
from rareclass.study.results import Comparison
from rareclass.tables.atomic import PathLike, replacing
from rareclass.validation.result import Evaluation
from rareclass.validation.training import Trained

Result = Diagnosis | Comparison | Evaluation | Trained
_OUTLINES: dict[type, Callable[[Any], Outline]] = {
    Diagnosis: diagnosis.outline,
    Comparison: comparison.outline,
    Evaluation: evaluation.outline,
    Trained: training.outline,
}
_TEMPLATES = Environment(
    loader=PackageLoader("rareclass.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(result: Result) -> str:
    """The page for a result of `rareclass.diagnose`, `compare`, `evaluate` or `train_file`."""
    return _fill("page.html", result)


def fragment(result: Result) -> str:
    """The report as one element, for a notebook. Its styles reach nothing outside it."""
    return _fill("report.html", result)


def write(result: Result, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write the page whole or not at all, and never over one of `inputs`."""
    page = render(result).encode(errors="backslashreplace")  # a file's name may not be UTF-8
    with replacing(path, inputs) as stream:
        stream.write(page)


def _fill(template: str, result: Any) -> str:
    if type(result) not in _OUTLINES:
        kinds = "an Evaluation, a Diagnosis or a Comparison"
        raise TypeError(f"A report needs {kinds}, not {type(result).__name__}.")
    report = _OUTLINES[type(result)](result)
    return _TEMPLATES.get_template(template).render(report=report, version=version("rareclass"))
