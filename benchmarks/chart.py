"""Draw the README's chart of quality against time, from a CSV with one row for each model."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

RESULTS = Path(__file__).resolve().parents[1] / "docs/results"
PANELS = {
    "average_precision": "All 17 tables",
    "average_precision_without_text": "The 14 without free text",
}

models = pd.read_csv(RESULTS / "quality-and-time.csv", index_col="model")
figure = Figure((8, 3.3), layout="constrained")
for ax, (column, title) in zip(figure.subplots(1, 2, sharey=True), PANELS.items(), strict=True):
    for name, row in models.iterrows():
        place, is_ours = (row["fit_cpu_seconds"], row[column]), name == "rareclass"
        colour = "#c2410c" if is_ours else "#475569"
        ax.scatter(*place, s=70, color=colour)
        style = {"ha": "center", "color": colour, "weight": "bold" if is_ours else "normal"}
        ax.annotate(
            name, place, (0, -16 if name == "AutoGluon" else 8), textcoords="offset points", **style
        )
    ax.set(title=title, xscale="log", xlim=(0.03, 100), ylim=(0.4, 0.57))
    ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
figure.supxlabel(
    "CPU seconds to fit, the median over all 17 tables (less is better)", size="medium"
)
figure.supylabel("Mean average precision", size="medium")
figure.savefig(RESULTS / "quality-and-time.png", dpi=110)
