"""Matplotlib pictures of rows, predictions and studies.

Each function draws on `ax` and returns it. Without one, it makes a pyplot figure. Legends go below
the axes, so give your own figure `layout="constrained"`.
"""

from rareclass.plots._decisions import decision_curve
from rareclass.plots._models import importances, risk_by, trade_off
from rareclass.plots._predictions import calibration, curves, precision_recall, roc
from rareclass.plots._ranks import critical_difference, rank_scatter, win_tie_loss
from rareclass.plots._rows import minority_types, potential, type_shares
from rareclass.plots._summaries import intervals, sweep

__all__ = [
    "calibration",
    "critical_difference",
    "curves",
    "decision_curve",
    "importances",
    "intervals",
    "minority_types",
    "potential",
    "precision_recall",
    "rank_scatter",
    "risk_by",
    "roc",
    "sweep",
    "trade_off",
    "type_shares",
    "win_tie_loss",
]
