"""What a report holds, whichever result it is about."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from rareclass.diagnosis.sections import Section

_WIDTH = 4.2  # inches, at which the lettering is still legible on a phone
# Text stays text, so that the browser's fonts draw any script. The salt makes pages repeatable.
_SETTINGS: list[Any] = ["default", {"svg.fonttype": "none", "svg.hashsalt": "rareclass"}]


@dataclass(frozen=True)
class Picture:
    """An SVG image. Unlike an `svg` element, it shares no styles or ids with the page."""

    address: str
    caption: str

    @classmethod
    def of(
        cls, caption: str, height: float, plot: Callable[..., Any], *data: Any, **options: Any
    ) -> Picture:
        image = BytesIO()
        with style.context(_SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
            figure = Figure(figsize=(_WIDTH, height), layout="constrained")
            plot(*data, ax=figure.add_subplot(), **options)
            blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            figure.savefig(image, format="svg", metadata=blank)
        return cls(f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}", caption)


@dataclass(frozen=True)
class Part:
    section: Section
    pictures: Sequence[Picture] = ()
    code: str | None = None
    marked: int | None = None  # the row of the table to set in bold
    is_warning: bool = False


@dataclass(frozen=True)
class Outline:
    title: str
    conclusion: Sequence[str]  # the first sentence stands out
    parts: Sequence[Part]
