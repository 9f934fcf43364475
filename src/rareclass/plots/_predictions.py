"""Curves that judge predictions."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from sklearn import metrics

from rareclass._core.arrays import Floats
from rareclass._core.errors import suggest
from rareclass._core.labels import read_labels
from rareclass._core.parameters import check_share
from rareclass.evaluation.intervals import Scored
from rareclass.evaluation.reliability import calibration_curve
from rareclass.plots import _style as style

_TITLES = {
    "roc": ("False positive rate", "True positive rate (recall)"),
    "precision_recall": ("Recall", "Precision"),
    "calibration": ("Predicted probability (square-root scales)", "Observed share"),
}
_MOST_STEPS = 1000


def roc(y: Any, scores: Any, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """ROC curves, with the area under each.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
    scores : array-like of shape (n_rows,), or a mapping or frame of them by name
        Higher for rows that are likelier to be positive. The whole result of `predict_proba` will
        do too: the positive class's column is taken from it.
    positive : label, optional
        By default, the rarest. All other labels are negative.
    """
    truth, named = _read(y, scores, positive)
    traced = {name: metrics.roc_curve(truth, values)[:2] for name, values in named.items()}
    return curves("roc", _scored(traced, "AUC", metrics.auc), ax=ax)


def precision_recall(y: Any, scores: Any, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """Precision-recall curves, with the average precision of each. Parameters are as for `roc`."""
    truth, named = _read(y, scores, positive)
    traced = {
        name: metrics.precision_recall_curve(truth, values)[1::-1] for name, values in named.items()
    }
    scored = _scored(traced, "AP", lambda recall, precision: -np.diff(recall) @ precision[:-1])
    return curves("precision_recall", scored, rate=truth.mean(), ax=ax)


def calibration(y: Any, scores: Any, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """The observed share of positives against their predicted probability, in up to ten bins.

    Parameters are as for `roc`, but `scores` must be probabilities.
    """
    truth, named = _read(y, scores, positive)
    for name, values in named.items():
        if values.min() < 0 or values.max() > 1:
            raise ValueError(f"Calibration needs probabilities, but {name!r} goes outside 0 to 1.")
    weights = np.ones(len(truth))
    binned = {name: calibration_curve(Scored(truth, each, weights)) for name, each in named.items()}
    traced = {name: (curve[0], curve[1]) for name, curve in binned.items()}
    return curves("calibration", traced, rate=truth.mean(), ax=ax)


def curves(
    kind: Literal["roc", "precision_recall", "calibration"],
    named_curves: Mapping[Any, tuple[Any, Any]],
    *,
    rate: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw curves that are already computed.

    Parameters
    ----------
    kind : {"roc", "precision_recall", "calibration"}
    named_curves : mapping of name to (x, y)
        False and true positive rates; recall and precision; or mean predicted probability and
        observed share.
    rate : float, optional
        The share of positive rows. It is marked on all but ROC curves.
    """
    if kind not in _TITLES:
        raise ValueError(f"There is no kind of curve {kind!r}. {suggest(str(kind), _TITLES)}")
    if not named_curves:
        raise ValueError("There are no curves to draw.")
    if rate is not None:
        check_share(rate, "rate")
    paths = [_path(name, *curve) for name, curve in named_curves.items()]

    ax = style.prepared(ax)
    handles: list[Artist] = []
    for at, (text, (x, y)) in enumerate(zip(style.literals(named_curves), paths, strict=True)):
        look = style.line_style(at) if kind == "calibration" else style.line_style(at, marker="")
        if kind == "precision_recall":  # a slope between two thresholds would flatter
            look["drawstyle"] = "steps-post" if x[0] > x[-1] else "steps-pre"
        handles += ax.plot(x, y, label=text, clip_on=False, **look)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    if kind != "precision_recall":
        text = "chance" if kind == "roc" else "perfect"
        handles += ax.plot([0, 1], [0, 1], label=text, **style.GUIDE)
    if kind != "roc" and rate is not None:
        text = f"overall rate {100 * rate:.3g}%"
        handles.append(ax.axhline(rate, label=text, color=style.GREY, linestyle=":", linewidth=1.2))
    if kind == "calibration":
        _magnify_small_shares(ax, max(rate or 0, *(path.max() for path in paths)) or 1)
    style.label_axes(ax, *_TITLES[kind])
    style.add_legend(ax, handles)
    return ax


def _read(y: Any, scores: Any, positive: Any) -> tuple[np.ndarray, dict[Any, Floats]]:
    if not len(y):
        raise ValueError("y has no labels.")
    given = scores if isinstance(scores, Mapping | pd.DataFrame) else {"model": scores}
    named = {name: np.asarray(values, dtype=np.float64) for name, values in given.items()}
    labels = read_labels(y, len(y), indicators=False)
    code = labels.positive(positive)
    for name, values in named.items():
        if values.shape == (len(y), len(labels.classes)):
            named[name] = values[:, code]
        elif values.shape != labels.codes.shape:
            raise ValueError(
                f"{name!r} must have one score, or one a class, for each of {len(y)} rows, "
                f"but its shape is {values.shape}."
            )
        if not np.isfinite(values).all():
            raise ValueError(f"{name!r} has a missing or infinite score.")
    return labels.codes == code, named


def _scored(traced: dict[Any, Any], title: str, area: Callable[..., float]) -> dict[str, Any]:
    return {f"{name} ({title} {area(*curve):.3f})": curve for name, curve in traced.items()}


def _path(name: Any, x: Any, y: Any) -> Floats:
    """The curve as two rows, without the points that are too close together to see."""
    if np.ndim(x) != 1 or np.shape(x) != np.shape(y):
        raise ValueError(f"The curve {name!r} needs two flat arrays of one length.")
    path = np.array([x, y], dtype=np.float64)
    path = path[:, ~np.isnan(path).any(axis=0)]
    if not path.size or path.min() < 0 or path.max() > 1 + 1e-9:
        raise ValueError(f"The curve {name!r} needs values from 0 to 1.")
    if path.shape[1] <= _MOST_STEPS:
        return path
    travelled = np.abs(np.diff(path)).sum(axis=0).cumsum()
    steps = np.searchsorted(travelled, np.linspace(0, travelled[-1], _MOST_STEPS))
    return path[:, np.unique([0, *steps, *(steps + 1), path.shape[1] - 1])]


def _magnify_small_shares(ax: Axes, largest: float) -> None:
    """A square root spreads small shares out and, unlike a logarithm, has a place for 0."""
    top = min(1, 1.1 * largest)
    ticks = [float(f"{top * (step / 4.6) ** 2:.1g}") for step in range(5)]
    ticks = [tick for tick in ticks if tick <= top]
    root: Any = (lambda v: np.sign(v) * np.sqrt(np.abs(v)), lambda v: v * np.abs(v))
    ax.set_xscale("function", functions=root)
    ax.set_yscale("function", functions=root)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    ax.set(xlim=(0, top), ylim=(0, top))
