"""The decision curve: what acting on a model gains, against acting on all rows or on none."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rareclass._core.parameters import check_share
from rareclass._core.phrases import significant
from rareclass.plots import _style as style


def decision_curve(
    risks: Any, benefits: Any, rate: float, *, marked: float | None = None, ax: Axes | None = None
) -> Axes:
    """A model's net benefit at each risk from which acting pays.

    Parameters
    ----------
    risks, benefits : array-like of shape (n_points,)
        Threshold probabilities below 1, and the net benefit at each.
    rate : float
        The share of positive rows, which gives the benefit of acting on all.
    marked : float, optional
        A risk at which to draw an upright line.
    """
    risks, benefits = np.asarray(risks, float), np.asarray(benefits, float)
    if risks.ndim != 1 or risks.shape != benefits.shape or len(risks) < 2:
        raise ValueError("A decision curve needs two flat arrays of one length, of at least 2.")
    if not ((risks >= 0) & (risks < 1)).all():
        raise ValueError("The risks must be from 0 up to, but not including, 1.")
    check_share(rate, "rate")

    ax = style.prepared(ax)
    of_all = rate - (1 - rate) * risks / (1 - risks)
    handles: list[Artist] = [
        *ax.plot(risks, benefits, label="act on the flagged", **style.line_style(0, marker="")),
        *ax.plot(risks, of_all, label="on all", **style.line_style(1, marker="")),
        ax.axhline(0, label="on none", **style.GUIDE),
    ]
    if marked is not None:
        handles.append(ax.axvline(marked, label="this report", color=style.GREY, linestyle=":"))
    ax.set(xlim=(0, risks.max()), ylim=(-0.25 * rate, 1.1 * rate))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    ax.xaxis.set_major_formatter(lambda risk, _: f"{significant(100 * risk)}%")
    ax.yaxis.set_major_formatter(lambda benefit, _: significant(round(benefit, 12)))
    style.label_axes(ax, "Risk from which acting pays", "Net benefit")
    style.add_legend(ax, handles)
    return ax
