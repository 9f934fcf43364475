"""Pictures of what a fitted model depends on, and of its thresholds."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, PercentFormatter
from matplotlib.transforms import blended_transform_factory

from rareclass._core.arrays import Floats
from rareclass._core.phrases import counted, significant
from rareclass.plots._style import add_legend, label_axes, label_rows, line_style, literal, prepared

_PERCENT = FuncFormatter(lambda share, _: f"{significant(100 * share)}%")


def importances(shares: pd.Series, *, ax: Axes | None = None) -> Axes:
    """Each column's share of a model's dependence on its columns, as in `importances_`."""
    ax = prepared(ax, len(shares))
    ax.barh(range(len(shares)), shares, color=line_style(0)["color"])
    label_rows(ax, shares.index)
    ax.xaxis.set_major_formatter(_PERCENT)
    label_axes(ax, "Share of the model")
    return ax


def risk_by(table: pd.DataFrame, rate: float, *, ax: Axes | None = None) -> Axes:
    """The `observed` and the `predicted` rate in each row of `table`, beside the overall `rate`.

    Each is marked with its count of `rows`, and the name of the index is the title.
    """
    ax, places = prepared(ax, len(table)), np.arange(len(table))
    bars = ax.barh(
        places, table["observed"], color=line_style(0)["color"], alpha=0.45, label="Observed"
    )
    (dots,) = ax.plot(
        table["predicted"], places, "o", color="black", markersize=4, label="Predicted"
    )
    overall = ax.axvline(rate, color="grey", linestyle="--", linewidth=1, label="All rows")
    size = label_rows(ax, table.index)
    beside = blended_transform_factory(ax.transAxes, ax.transData)
    for place, count in enumerate(table["rows"]):
        ax.text(1.02, place, counted(count, "row"), transform=beside, va="center", size=size - 1)
    if table.index.name is not None:
        ax.set_title(literal(table.index.name, 30), size=size + 1, weight="bold")
    ax.locator_params(axis="x", nbins=4)
    ax.xaxis.set_major_formatter(_PERCENT)
    add_legend(ax, [bars, dots, overall])  # type: ignore[list-item]
    return ax


def trade_off(
    flag_rates: Floats, recall: Floats, precision: Floats, chosen: float, *, ax: Axes | None = None
) -> Axes:
    """Recall and precision as more rows are flagged, with the `chosen` flag rate marked."""
    ax, curves = (
        prepared(ax),
        {"Cases found (recall)": recall, "Flags right (precision)": precision},
    )
    lines = [
        ax.plot(flag_rates, values, label=name, **line_style(at, marker=""))[0]
        for at, (name, values) in enumerate(curves.items())
    ]
    lines.append(ax.axvline(chosen, color="grey", linestyle=":", label="Threshold"))
    ax.set(xscale="log", ylim=(0, 1.02))
    ax.xaxis.set_major_formatter(_PERCENT)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    label_axes(ax, "Rows flagged")
    add_legend(ax, lines)
    return ax
