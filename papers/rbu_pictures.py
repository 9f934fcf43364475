"""The illustrations of the RBU paper, drawn anew on made-up rows."""

from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from matplotlib.figure import Figure
from saving import save

import rareclass
from rareclass import plots


def _blobs(rng, *blobs):
    """Normal rows for each (count, centre, spread)."""
    return np.vstack([rng.normal(centre, spread, (count, 2)) for count, centre, spread in blobs])


def _table(majority, minority):
    X = pd.DataFrame(np.vstack([majority, minority]), columns=["x", "y"])
    return X, np.repeat(["majority", "minority"], [len(majority), len(minority)])


def _grid(n_rows, n_columns):
    figure = Figure(figsize=(4.3 * n_columns, 3.6 * n_rows), layout="constrained")
    return figure, figure.subplots(n_rows, n_columns).flat


def potential():
    """A small gamma thins every clump of the majority. A large one empties a single region."""
    rng = np.random.default_rng(0)
    X, y = _table(
        _blobs(rng, (110, (-1.5, 0.5), 0.8), (50, (2, 2), 0.5), (40, (1, -2), 0.7)),
        _blobs(rng, (16, (2.3, -0.3), 0.5), (8, (-2.2, -2), 0.4)),
    )
    figure, axes = _grid(2, 2)
    for ax, gamma in zip(axes, (0.1, 0.3, 1, 3), strict=True):
        sampler = rareclass.RadialUndersampler(gamma=gamma, ratio=0.5, random_state=0)
        plots.potential(X, y, sampler, ax=ax).set_title(f"RBU, gamma {gamma}, ratio 0.5")
    return figure


def smote_among_outliers():
    """SMOTE joins outliers to far neighbours, straight across the majority. RBO stays near."""
    rng = np.random.default_rng(1)
    X, y = _table(
        _blobs(rng, (150, (0, 0), (0.9, 1.3))),
        np.vstack([_blobs(rng, (9, (3.4, 0), 0.45)), [(-3, 1), (-2.6, -2.2), (-1.6, 3)]]),
    )
    samplers = {
        "SMOTE": SMOTE(random_state=0),
        "RBO": rareclass.RadialOversampler(gamma=0.5, random_state=0),
    }
    figure, axes = _grid(1, 2)
    for ax, (name, sampler) in zip(axes, samplers.items(), strict=True):
        plots.potential(X, y, sampler, gamma=0.5, ax=ax).set_title(name)
    return figure


def minority_types():
    """Four sets with the same class counts, each ruled by another type."""
    rng = np.random.default_rng(0)
    majority = rng.uniform(-3, 3, (400, 2))
    sites = np.array([(x, y) for x in np.linspace(-2.5, 2.5, 6) for y in np.linspace(-2.3, 2.3, 4)])
    sites += rng.normal(0, 0.2, sites.shape)
    pairs = np.repeat(sites.reshape(6, 4, 2)[::2].reshape(-1, 2), 2, axis=0)
    minorities = {
        "safe": _blobs(rng, (24, (4, 0), 0.4)),
        "borderline": rng.uniform((2.8, -2), (3.2, 2), (24, 2)),
        "rare": pairs + rng.normal(0, 0.06, pairs.shape),
        "outliers": sites,
    }
    figure, axes = _grid(2, 2)
    for ax, (name, minority) in zip(axes, minorities.items(), strict=True):
        plots.minority_types(*_table(majority, minority), ax=ax).set_title(f"Mostly {name}")
    return figure


def draw(folder: Path) -> None:
    """Save potential.png, smote-outliers.png and minority-types.png in `folder`."""
    figures = {
        "potential": potential(),
        "smote-outliers": smote_among_outliers(),
        "minority-types": minority_types(),
    }
    save(folder, figures=figures)
