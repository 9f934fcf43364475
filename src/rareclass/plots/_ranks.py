"""Pictures of methods compared over many data sets. `scores` is as in `rareclass.stats`."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.stats import linregress

from rareclass import stats
from rareclass._core.parameters import check_share
from rareclass.plots import _style as style


def critical_difference(
    scores: pd.DataFrame, *, alpha: float = 0.05, ax: Axes | None = None
) -> Axes:
    """Mean ranks, best on top. Bars join methods that Shaffer's procedure does not separate."""
    check_share(alpha, "alpha")
    means = stats.mean_ranks(scores).sort_values(kind="stable")
    n_methods = len(means)
    groups = _unseparated(scores, alpha)

    ax = style.prepared(ax, n_methods)
    size = style.label_rows(ax, means.index)
    ax.grid(axis="y", color=style.PALE, linewidth=0.6)
    ax.plot(means.to_numpy(), range(n_methods), "o", color=style.BLUE, markersize=0.6 * size)
    for row, mean in enumerate(means):
        ax.annotate(
            f"{mean:.2f}",
            (mean, row),
            xytext=(5, 0),
            textcoords="offset points",
            va="center",
            fontsize=size - 1,
            bbox={"color": "white", "pad": 0},
        )
    span = n_methods - 1
    start = max(n_methods, means.max() + 0.22 * span)  # clear of the last figure
    gap = span * min(0.05, 0.5 / max(1, len(groups)))
    for lane, (first, last) in enumerate(groups, 1):
        place = start + lane * gap
        ax.vlines(place, first - 0.25, last + 0.25, color=style.BLACK, linewidth=2.2)
    ticks = MaxNLocator(6, integer=True, steps=[1, 2, 5]).tick_values(1, n_methods)
    ax.set_xticks([1, *(tick for tick in ticks if 1 + span / 12 < tick <= n_methods)])
    ax.set_xlim(1 - 0.04 * span, start + (len(groups) + 1) * gap)
    ax.spines["bottom"].set_bounds(1, n_methods)
    verdict = "A bar joins methods not told apart" if groups else "All methods are told apart"
    sets = f"{len(scores)} data set{'s' * (len(scores) > 1)}"
    style.label_axes(ax, f"Mean rank on {sets} (1 is best)\n{verdict} at {100 * alpha:g}%")
    return ax


def win_tie_loss(scores: pd.DataFrame, method: Hashable, *, ax: Axes | None = None) -> Axes:
    """On how many data sets `method` beats, ties with and loses to each other method."""
    counts = stats.win_tie_loss(scores, method).sort_values(["loss", "tie"], kind="stable")
    ax = style.prepared(ax, len(counts) + 1)
    size = style.label_rows(ax, counts.index)
    starts, handles = counts.cumsum(axis=1) - counts, []
    for outcome, text, colour, ink in (
        ("win", "wins", style.BLUE, "white"),
        ("tie", "ties", style.PALE, "black"),
        ("loss", "losses", style.ORANGE, "black"),
    ):
        bars = ax.barh(range(len(counts)), counts[outcome], left=starts[outcome], color=colour)
        figures = [str(count) if count >= len(scores) / 30 else "" for count in counts[outcome]]
        ax.bar_label(bars, figures, label_type="center", color=ink, fontsize=size - 1)
        bars[0].set_label(text)
        handles.append(bars[0])
    ax.axvline(len(scores) / 2, **style.GUIDE | {"zorder": 0})
    ax.set_xlim(0, len(scores))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5]))
    style.label_axes(ax, f"Data sets: {style.literal(method, most=24)} against each")
    style.add_legend(ax, handles)
    return ax


def rank_scatter(trait: pd.Series, ranks: pd.Series, *, ax: Axes | None = None) -> Axes:
    """A method's rank against a trait of each data set, with the least-squares line.

    The two are matched by index, and their names label the axes. Better ranks are higher up.
    """
    if len(trait) != len(ranks) or not trait.index.isin(ranks.index).all():
        raise ValueError("trait and ranks must be indexed by the same data sets.")
    x, y = pd.concat([trait, ranks], axis=1).dropna().to_numpy(dtype=float).T
    ax = style.prepared(ax)
    ax.scatter(x, y, color=style.BLUE, s=20, alpha=0.75, linewidths=0)
    ax.yaxis.set_inverted(True)
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    style.label_axes(
        ax,
        "" if trait.name is None else style.literal(trait.name),
        "Rank (1 is best)"
        if ranks.name is None
        else f"{style.literal(ranks.name, 24)} (1 is best)",
    )
    if len(x) > 2 and np.ptp(x) and np.ptp(y):
        fit, ends = linregress(x, y), np.array([x.min(), x.max()])
        text = f"r = {fit.rvalue:.2f}, p = {fit.pvalue:.2g}"
        line = ax.plot(ends, fit.intercept + fit.slope * ends, color=style.VERMILION, label=text)
        style.add_legend(ax, line)
    return ax


def _unseparated(scores: pd.DataFrame, alpha: float) -> list[tuple[int, int]]:
    """The first and last place, by mean rank, of each longest run with no significant pair."""
    numbered = scores.set_axis(range(scores.shape[1]), axis=1)
    place = stats.mean_ranks(numbered).rank(method="first").astype(int) - 1
    pairs = stats.pairwise(numbered).query("adjusted >= @alpha")
    # A greater lead never has a greater p-value, so a run is settled by its two ends.
    ends = sorted((min(pair), max(pair)) for pair in place.to_numpy()[pairs[["method", "other"]]])
    groups: list[tuple[int, int]] = []
    for first, last in dict(ends).items():
        if not groups or last > groups[-1][1]:
            groups.append((first, last))
    return groups
