"""The report on a diagnosis."""

from pathlib import Path

from rareclass import plots
from rareclass._core.phrases import percent
from rareclass.diagnosis import Diagnosis
from rareclass.diagnosis.sections import Section
from rareclass.report.outline import Outline, Part, Picture

_MOST_ROWS = 100


def outline(found: Diagnosis) -> Outline:
    parts = []
    if problems := found.problems():
        parts.append(Part(Section("Check first", points=problems), is_warning=True))
    parts.append(Part(Section("What to try", points=found.suggestions()), code=found.command()))
    for name, section in found.sections(_MOST_ROWS).items():
        parts.append(Part(section, _type_pictures(found) if name == "types" else ()))
    subject = Path(found.origin.file).name if found.origin else "the table"
    return Outline(f"Diagnosis of {subject}", found.overview(), parts)


def _type_pictures(found: Diagnosis) -> list[Picture]:
    if found.types is None:
        return []
    shares = found.types.shares
    caption = (
        f"Safe rows ({percent(shares['safe'])}) are the easiest to find, and outliers "
        f"({percent(shares['outlier'])}) the hardest."
    )
    return [Picture.of(caption, 1.7, plots.type_shares, shares)]
