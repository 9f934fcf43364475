"""The look that all plots share, and the way that users' text gets into them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

# Okabe and Ito's colours, without the yellow that vanishes on white.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK = "#CC79A7", "#56B4E9", "#000000"
GREY, PALE = "#767676", "#DDDDDD"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
FONT_SIZE = 9

_COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK)
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv"
_POINTS_PER_INCH = 72


def prepared(ax: Axes | None, n_rows: int = 0) -> Axes:
    """The caller's axes, or else new ones, as tall as `n_rows` labelled rows need."""
    if ax is None:
        from matplotlib import pyplot  # only here: servers and threads must do without it

        height = 1.2 + 0.22 * n_rows if n_rows else 3.5
        _, ax = pyplot.subplots(figsize=(5, min(height, 30)), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FONT_SIZE)
    ax.set_axisbelow(True)
    return ax


def line_style(position: int, **more: Any) -> dict[str, Any]:
    return {
        "color": _COLOURS[position % len(_COLOURS)],
        "linestyle": _DASHES[position % len(_DASHES)],
        "marker": _MARKERS[position % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.6,
        **more,
    }


def literal(name: Any, most: int = 40) -> str:
    """`name` on one line, cut in the middle if long, and safe from being read as mathematics."""
    text = " ".join("".join(each if each.isprintable() else " " for each in str(name)).split())
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[1 - most // 2 :]}"
    return text.replace("$", r"\$")


def literals(names: Iterable[Any], most: int = 40) -> list[str]:
    """As `literal`. Names that come out alike are told apart by their positions."""
    texts = [literal(name, most) for name in names]
    counts = Counter(texts)
    return [text if counts[text] == 1 else f"{text} #{at}" for at, text in enumerate(texts, 1)]


def label_axes(ax: Axes, across: str, up: str = "") -> None:
    ax.set_xlabel(across, fontsize=FONT_SIZE)
    ax.set_ylabel(up, fontsize=FONT_SIZE)


def label_rows(ax: Axes, names: Iterable[Any]) -> float:
    """Name rows 0, 1, ... from the top, and return the font size that fits one."""
    texts = literals(names, most=30)
    size = min(FONT_SIZE, 0.95 * _size_in_points(ax)[1] / len(texts))
    ax.set_yticks(range(len(texts)), texts)
    ax.tick_params(axis="y", length=0, labelsize=size)
    ax.set_ylim(len(texts) - 0.5, -0.5)
    ax.spines["left"].set_visible(False)
    return size


def add_legend(ax: Axes, handles: Sequence[Artist], note: str | None = None) -> None:
    """Below the axes, where it hides no data, in as many columns as fit."""
    texts, size = [str(handle.get_label()) for handle in handles], FONT_SIZE - 1
    widths = [size * (0.52 * len(text) + 3.2) for text in texts]
    fitting = [
        count
        for count in range(1, len(texts) + 1)
        if sum(map(max, np.array_split(widths, count))) < 1.1 * _size_in_points(ax)[0]
    ]
    depth = (38 + 11 * ax.get_xlabel().count("\n")) / _POINTS_PER_INCH
    legend = ax.legend(
        handles,
        [""] * len(texts),  # Matplotlib 3.9 drops an entry whose text starts with an underscore
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -depth, ax.figure.dpi_scale_trans),
        ncols=max(fitting, default=1),
        title=note,
        fontsize=size,
        title_fontsize=size,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        columnspacing=1,
        handletextpad=0.4,
        labelspacing=0.3,
    )
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set_text(text)


def _size_in_points(ax: Axes) -> Any:
    return np.array(ax.bbox.size) * _POINTS_PER_INCH / ax.figure.dpi
