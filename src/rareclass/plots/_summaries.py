"""Pictures of small tables of results."""

import textwrap
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rareclass._core.errors import suggest
from rareclass.plots import _style as style

_MOST_TICKS = 7
_MOST_MARKERS = 25


def sweep(table: pd.DataFrame, *, log: bool = False, ax: Axes | None = None) -> Axes:
    """A line for each column, against the parameter values in the index.

    The names of the index and of the columns label the axes. Values that are not all numbers are
    spaced evenly, in their order. `log` makes the parameter's axis logarithmic.
    """
    if table.empty:
        raise ValueError("The table has no values to draw.")
    is_numeric = pd.api.types.is_any_real_numeric_dtype(table.index) and not table.index.hasnans
    if log and not (is_numeric and table.index.min() > 0):
        raise ValueError("log=True needs parameter values above 0.")
    table = (table.sort_index() if is_numeric else table).astype(float)
    places = table.index.to_numpy(dtype=float) if is_numeric else np.arange(len(table))

    ax = style.prepared(ax)
    handles: list[Artist] = []
    for at, text in enumerate(style.literals(table.columns)):
        look = style.line_style(at, markevery=1 + len(table) // _MOST_MARKERS)
        handles += ax.plot(places, table.iloc[:, at].to_numpy(), label=text, **look)
    if log:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        if len(table) <= _MOST_TICKS:
            ax.set_xticks(places)
            ax.set_xticks([], minor=True)
    elif not is_numeric:
        ax.set_xticks(places, style.literals(table.index, most=max(4, 50 // len(table))))
    ax.grid(axis="y", color=style.PALE, linewidth=0.6)
    names = (table.index.name, table.columns.name)
    style.label_axes(ax, *("" if name is None else style.literal(name) for name in names))
    style.add_legend(ax, handles)
    return ax


def intervals(
    table: pd.DataFrame,
    *,
    highlight: Any = None,
    reference: Any = None,
    xlabel: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A dot at `mean` and a whisker from `low` to `high` for each row, the first on top.

    Parameters
    ----------
    table : DataFrame with the columns mean, low and high
    highlight : label, or list of labels, optional
        Rows to set apart.
    reference : number or label, optional
        Where to draw an upright line. A label stands for its row's mean.
    xlabel : str, optional
    """
    if table.empty or not {"mean", "low", "high"} <= set(table.columns):
        raise ValueError("The table needs a row, and the columns 'mean', 'low' and 'high'.")
    mean, low, high = table[["mean", "low", "high"]].astype(float).to_numpy().T
    wanted = [] if highlight is None else highlight if isinstance(highlight, list) else [highlight]
    is_marked = np.isin(np.arange(len(table)), [_row_of(table, label) for label in wanted])
    if not (reference is None or isinstance(reference, Real)):
        reference = mean[_row_of(table, reference)]

    ax = style.prepared(ax, len(table))
    size = style.label_rows(ax, table.index)
    ax.grid(axis="y", color=style.PALE, linewidth=0.6)
    for members, colour, marker in (
        (~is_marked, style.BLUE, "o"),
        (is_marked, style.VERMILION, "D"),
    ):
        rows = np.flatnonzero(members)
        ax.hlines(rows, low[rows], high[rows], color=colour, linewidth=1.6)
        ax.plot(mean[rows], rows, marker, color=colour, markersize=0.6 * size)
    for text, marked in zip(ax.get_yticklabels(), is_marked, strict=True):
        text.set_fontweight("bold" if marked else "normal")
    for row in np.flatnonzero(np.isnan(mean)).tolist():
        where = ax.get_yaxis_transform()
        ax.text(0.02, row, "no result", transform=where, va="center", fontsize=size - 1)
    if reference is not None:
        ax.axvline(float(reference), **style.GUIDE)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    style.label_axes(ax, textwrap.fill(style.literal(xlabel or "", 64), 34, break_long_words=False))
    return ax


def _row_of(table: pd.DataFrame, label: Any) -> int:
    labels = table.index.tolist()
    if label not in labels:
        raise ValueError(f"The table has no row {label!r}. {suggest(str(label), map(str, labels))}")
    return labels.index(label)
