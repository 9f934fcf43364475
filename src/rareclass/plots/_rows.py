"""Pictures of a table's rows: the potential, what a sampler does, and the minority types."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, TwoSlopeNorm
from matplotlib.ticker import PercentFormatter
from sklearn.base import clone

from rareclass import diagnosis
from rareclass._core.arrays import Floats
from rareclass._core.labels import Labels, read_labels
from rareclass._core.parameters import check_positive
from rareclass._core.phrases import percent
from rareclass._kernels.points import Points, stack
from rareclass.features.potential import mutual_class_potential
from rareclass.plots import _style as style
from rareclass.plots._plane import Plane, thinned

_MOST_DRAWN = 400  # of one kind of row; more would hide the field and each other
_CROWD = 150
_MOST_SUMMED = 20_000  # of one class
_GRID = 200
_VISIBLE_GAMMA = 0.5
_SHADES = LinearSegmentedColormap.from_list("potential", [style.ORANGE, "white", style.SKY], 21)
_TYPE_COLOURS = (style.BLUE, style.GREEN, style.ORANGE, style.VERMILION)
_TYPE_MARKERS = "os^X"
_OUTLINED: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.4}
_HOLLOW: dict[str, Any] = {"edgecolors": style.BLACK, "facecolors": "none", "linewidths": 0.5}
_COMMON_LOOKS: dict[str, dict[str, Any]] = {
    "removed": {"marker": "x", "s": 10, "zorder": 1, "color": "#4D4D4D", "linewidths": 0.6},
    "new": {"marker": "o", "s": 12, "zorder": 2, **_HOLLOW},
    "kept": {"marker": "o", "s": 18, "zorder": 3, "color": style.BLUE, **_OUTLINED},
}
_RARE_LOOKS: dict[str, dict[str, Any]] = {
    "removed": {"marker": "+", "s": 24, "zorder": 4, "color": style.VERMILION, "linewidths": 0.8},
    "new": {"marker": "^", "s": 14, "zorder": 5, **_HOLLOW},
    "kept": {"marker": "^", "s": 30, "zorder": 6, "color": style.VERMILION, **_OUTLINED},
}


def potential(
    X: Any, y: Any, sampler: Any = None, *, gamma: float | None = None, ax: Axes | None = None
) -> Axes:
    """The mutual class potential of the rarest class against the rest, before any resampling.

    Unless the table is one or two numeric columns, its rows are projected on two principal
    components. The field is then that of the projected rows, which lie closer together than the
    real ones. The sampler always sees the whole table.

    Parameters
    ----------
    X, y
        Any table, and its labels.
    sampler : sampler, optional
        A copy of it is run, and the rows that it removes and adds are marked. Its `standardize`,
        `ignore` and `categorical` apply to the picture too.
    gamma : float, optional
        By default the sampler's, or else 0.5.
    """
    spread = getattr(sampler, "gamma", _VISIBLE_GAMMA) if gamma is None else gamma
    check_positive(spread, "gamma")
    settings = ("standardize", "ignore", "categorical")
    plane = Plane(X, **{at: getattr(sampler, at) for at in settings if hasattr(sampler, at)})
    labels = read_labels(y, len(plane.points))
    rarest = labels.positive()
    points, is_rare = plane.points, labels.codes == rarest
    is_removed, new, is_new_rare = np.zeros(len(points), bool), points.part(0, 0), is_rare[:0]
    if sampler is not None:
        X_after, y_after = clone(sampler).fit_resample(X, y)
        after = plane.points_of(X_after)
        labels_after = read_labels(y_after, len(after))
        is_rare_after = (labels_after.classes == labels.classes[rarest])[labels_after.codes]
        is_removed, is_new = _changes(points, is_rare, after, is_rare_after)
        new, is_new_rare = after.take(np.flatnonzero(is_new)), is_rare_after[is_new]

    ax = style.prepared(ax)
    _draw_field(ax, plane, is_rare, spread)
    rare, rest = _class_names(labels, rarest)
    dots, handles = _Dots(ax, plane), []
    for name, members, added, looks in (
        (rest, ~is_rare, ~is_new_rare, _COMMON_LOOKS),
        (rare, is_rare, is_new_rare, _RARE_LOOKS),
    ):
        for fate, source, chosen in (
            ("kept", points, members & ~is_removed),
            ("removed", points, members & is_removed),
            ("new", new, added),
        ):
            if chosen.any():
                text = f"{name}: {chosen.sum():,} {'rows' if sampler is None else fate}"
                handles.append(dots.draw(source.take(dots.sample(chosen)), text, **looks[fate]))
    dots.finish(handles, "the field is that of the projected rows")
    return ax


def minority_types(
    X: Any, y: Any, *, types: pd.Series | None = None, ax: Axes | None = None
) -> Axes:
    """The rarest class's rows, marked by type, among the other rows.

    Rows are projected as in `potential`, so an outlier may seem to have neighbours that it lacks.

    Parameters
    ----------
    X, y
        Any table, and its labels.
    types : Series, optional
        A result of `rareclass.minority_types`. Rare rows that it lacks are not drawn.
    """
    plane = Plane(X)
    labels = read_labels(y, len(plane.points))
    types = diagnosis.minority_types(X, y) if types is None else types
    rows = types.index.to_numpy()
    if not (rows.dtype.kind in "iu" and np.isin(rows, np.arange(len(plane.points))).all()):
        raise ValueError("types must be indexed by position in X.")
    if len(set(labels.codes[rows])) != 1 or not types.isin(diagnosis.TYPES).all():
        raise ValueError(f"types must give rows of one class a type from {diagnosis.TYPES}.")
    rarest = int(labels.codes[rows[0]])

    ax = style.prepared(ax)
    dots = _Dots(ax, plane)
    others = plane.points.take(dots.sample(labels.codes != rarest))
    handles = [dots.draw(others, _class_names(labels, rarest)[1], color="#BBBBBB", s=10, lw=0)]
    drawn = types.iloc[dots.sample(np.ones(len(types), bool))]
    for name, colour, marker in zip(diagnosis.TYPES, _TYPE_COLOURS, _TYPE_MARKERS, strict=True):
        own = plane.points.take(drawn.index[drawn == name].to_numpy())
        text = f"{name} {(types == name).mean():.0%}"
        handles.append(dots.draw(own, text, color=colour, marker=marker, s=28, **_OUTLINED))
    dots.finish(handles, "types come from all columns")
    return ax


def type_shares(shares: pd.Series, *, ax: Axes | None = None) -> Axes:
    """A bar for each minority type. `shares` is indexed by type, and runs from 0 to 1."""
    shares = pd.Series(shares, dtype=float)
    if not (shares.index.isin(diagnosis.TYPES).all() and shares.between(0, 1).all()):
        raise ValueError(f"shares must hold numbers from 0 to 1, indexed by {diagnosis.TYPES}.")
    values = [shares.get(name, 0.0) for name in diagnosis.TYPES]
    ax = style.prepared(ax, len(values))
    bars = ax.barh(range(len(values)), values, height=0.7, color=_TYPE_COLOURS)
    size = style.label_rows(ax, diagnosis.TYPES)
    ax.bar_label(bars, fmt=percent, padding=3, fontsize=size)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    style.label_axes(ax, "Share of the rare class's rows")
    return ax


class _Dots:
    """Draws rows on a plane, and owns up to any projection and thinning."""

    def __init__(self, ax: Axes, plane: Plane) -> None:
        self._ax, self._plane, self._is_thinned = ax, plane, False

    def sample(self, members: np.ndarray) -> np.ndarray:
        self._is_thinned |= bool(members.sum() > _MOST_DRAWN)
        return thinned(np.flatnonzero(members), _MOST_DRAWN)

    def draw(self, rows: Points, text: str, **look: Any) -> Artist:
        shown = self._plane.shown(self._plane.places(rows)) if len(rows) else np.empty((0, 2))
        look["s"] /= max(1, len(rows) / _CROWD) ** 0.7
        return self._ax.scatter(shown[:, 0], shown[:, 1], label=text, **look)

    def finish(self, handles: list[Artist], caveat: str) -> None:
        across, up = self._plane.titles
        if self._plane.is_projected:
            across += f"\nA projection: {caveat}"
        if not up:
            self._ax.set_yticks([])
        style.label_axes(self._ax, across, up)
        note = "A random sample of the rows is drawn" if self._is_thinned else None
        style.add_legend(self._ax, handles, note)


def _class_names(labels: Labels, rarest: int) -> tuple[str, str]:
    names = [
        style.literal(name if isinstance(name, str) else f"class {name}", most=20)
        for name in labels.classes.tolist()
    ]
    return names[rarest], names[1 - rarest] if len(names) == 2 else "other classes"


def _changes(
    before: Points, is_rare: np.ndarray, after: Points, is_rare_after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows went, and which came. They are matched by value, as few samplers will say."""
    keys = 2 * stack([before, after]).first_copies() + np.append(is_rare, is_rare_after)
    old, new = np.split(keys, [len(before)])
    return _is_surplus(old, new), _is_surplus(new, old)


def _is_surplus(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    n_earlier = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    return n_earlier >= np.bincount(others, minlength=keys.max() + 1)[keys]


def _draw_field(ax: Axes, plane: Plane, is_rare: np.ndarray, gamma: float) -> None:
    classes = [np.flatnonzero(members) for members in (~is_rare, is_rare)]
    samples = [plane.places(plane.points.take(thinned(rows, _MOST_SUMMED))) for rows in classes]
    low, high = np.vstack(samples).min(axis=0), np.vstack(samples).max(axis=0)
    margin = 0.06 * np.where(high - low > 1e-9 * np.max(high - low), high - low, np.max(high - low))
    corners = np.array([low - margin, high + margin])
    centres = np.linspace(corners[0], corners[1], 2 * _GRID + 1)[1::2]
    grid = np.stack(np.meshgrid(*centres.T), axis=-1).reshape(-1, 2)
    common, rare = (
        mutual_class_potential(grid, sample, sample[:0], gamma) * len(rows) / len(sample)
        for sample, rows in zip(samples, classes, strict=True)
    )
    field: Floats = (common - rare).reshape(_GRID, _GRID)
    # Each side has its own scale, or the majority's would leave the other invisible.
    least, most = np.floor(min(field.min(), -1)), np.ceil(max(field.max(), 1))
    (left, bottom), (right, top) = plane.shown(corners)
    image = ax.imshow(
        field,
        cmap=_SHADES,
        norm=TwoSlopeNorm(0, least, most),
        extent=(left, right, bottom, top),
        origin="lower",
        aspect="auto",
        interpolation="bilinear",
        interpolation_stage="data",
    )
    key = ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.03, 1)))
    key.set_ticks([least, 0, most], labels=[f"{least:,.0f}", "0", f"{most:,.0f}"])
    key.ax.tick_params(labelsize=style.FONT_SIZE - 1)
    key.set_label(f"Potential, gamma {gamma:g}", fontsize=style.FONT_SIZE, labelpad=0)
