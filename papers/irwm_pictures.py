"""The figures of the random-walk paper, drawn anew."""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

import rareclass

_BLUE, _VERMILION = "#0072B2", "#D55E00"


def walk_graphs():
    """Each class's graph with a new row joined to it, as the fitted classifier weighs them."""
    X = np.array(
        [
            [1, 3],
            [2.2, 3.9],
            [3.2, 3],
            [2, 2.6],
            [0.3, 0.9],
            [1.2, 0],
            [1.6, 1],
            [2.8, 0.2],
            [4.4, 0.9],
        ]
    )
    y, query = np.arange(len(X)) < 4, np.array([2.9, 1.85])
    # The default bandwidth suits hundreds of rows. With nine, most edges would be too faint to see.
    model = rareclass.RandomWalkClassifier(scale=1, standardize=False).fit(X, y)
    probabilities = model.predict_proba([query])[0]

    def edge(ax, one, other, **look):
        weight = (1 + np.linalg.norm(one - other) / model.bandwidth_) ** -model.power
        ax.plot(*np.transpose([one, other]), linewidth=0.3 + 14 * weight, zorder=1, **look)

    figure = Figure(figsize=(7.5, 3.9), layout="constrained")
    for ax, (label, name, colour, marker) in zip(
        figure.subplots(1, 2),
        [(True, "Positive", _VERMILION, "^"), (False, "Negative", _BLUE, "o")],
        strict=True,
    ):
        rows, shares = X[y == label], model.visit_shares_[y == label]
        for one, other in combinations(rows, 2):
            edge(ax, one, other, color=colour, alpha=0.6)
        for row, share in zip(rows, shares, strict=True):
            edge(ax, query, row, color="grey", linestyle=(0, (2, 2)))
            outward = (row - rows.mean(axis=0)) / np.linalg.norm(row - rows.mean(axis=0))
            ax.text(*(row + 0.42 * outward), f"{share:.2f}", ha="center", va="center", fontsize=9)
        ax.scatter(*rows.T, s=700 * shares, color=colour, marker=marker, edgecolors="white")
        ax.scatter(*X[y != label].T, s=14, color="lightgrey")
        ax.scatter(*query, s=170, color="black", marker="*")
        ax.annotate("new row", query, (9, -3), textcoords="offset points", fontsize=9)
        ax.set(xlim=(-0.5, 5.2), ylim=(-0.6, 4.6), aspect="equal", xticks=[], yticks=[])
        ax.set_title(f"{name} graph: probability {probabilities[int(label)]:.2f}", fontsize=10)
    figure.supxlabel("Heavier edges are thicker. Figures are shares of the walk's visits.", size=9)
    return figure
