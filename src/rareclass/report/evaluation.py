"""The report on an evaluation."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rareclass import plots
from rareclass._core.arrays import Floats
from rareclass.diagnosis.sections import Section
from rareclass.evaluation.metrics import Ranking
from rareclass.evaluation.performance import net_benefits
from rareclass.evaluation.reliability import calibration_curve
from rareclass.report.outline import Outline, Part, Picture
from rareclass.validation import summary_tables
from rareclass.validation.figures import METRICS
from rareclass.validation.result import Evaluation

_HEIGHT = 3.7
_MOST_ROWS = 250
_MOST_DRAWN = 40  # subgroups
_RISKS = 200


def outline(found: Evaluation) -> Outline:
    parts = []
    if problems := found.problems():
        parts.append(Part(Section("Check first", points=problems), is_warning=True))
    parts.append(Part(summary_tables.overall(found)))
    parts += map(Part, [*summary_tables.promise(found), *summary_tables.drift(found)])
    parts.append(Part(Section("Curves"), _ranking_pictures(found) + _risk_pictures(found)))
    for place, section in enumerate(summary_tables.by_subgroup(found, _MOST_ROWS)):
        parts.append(Part(section, () if place else _subgroup_pictures(found)))
    parts.append(Part(Section("Methods", points=_methods(found))))
    return Outline(f"Evaluation of {found.subject}", found.overview(), parts)


def _stated(found: Evaluation, name: str) -> str:
    return f"{METRICS[name].title} {METRICS[name].cell(found.metrics[name])}"


def _ranking_pictures(found: Evaluation) -> list[Picture]:
    rows, shares = found.rows.ranked, {name: each.value for name, each in found.metrics.items()}
    ranking = Ranking.of(rows.is_positive, rows.scores, rows.weights)
    curves = {
        "roc": (ranking.false_alarm_rate, ranking.recall),
        "precision_recall": (ranking.recall[1:], ranking.precision[1:]),
    }

    def draw(kind: str, point: tuple[float, float], ax: Axes) -> None:
        plots.curves(kind, {"scores": curves[kind]}, rate=shares["rate"], ax=ax)  # type: ignore[arg-type]
        ax.plot(*point, "o", color="black", markersize=5, clip_on=False)

    roc = f"ROC curve. {_stated(found, 'roc_auc')}. The dot marks the flagged rows."
    precision = f"Precision against recall. {_stated(found, 'average_precision')}."
    return [
        Picture.of(roc, _HEIGHT, draw, "roc", (1 - shares["specificity"], shares["sensitivity"])),
        Picture.of(
            precision, _HEIGHT, draw, "precision_recall", (shares["sensitivity"], shares["ppv"])
        ),
    ]


def _risk_pictures(found: Evaluation) -> list[Picture]:
    if (risk := found.decision.risk) is None:
        return []
    rows, rate = found.rows, found.metrics["rate"].value
    # Beyond the risks of nearly all cases, there is nobody left to act on.
    reach = max(np.quantile(rows.scores[rows.is_positive], 0.9), 1.5 * risk, 2 * rate)
    risks = np.linspace(0, min(reach, 0.99), _RISKS)
    calibration = (
        "Calibration, with 95% intervals. Under the diagonal, risks were overstated. "
        f"{_stated(found, 'calibration_slope')}."
    )
    decisions = (
        "Decision curve. The scores help at the risks where their line lies above both others."
    )
    benefits = net_benefits(rows, risks)
    return [
        Picture.of(calibration, _HEIGHT, draw_calibration, calibration_curve(rows), rate),
        Picture.of(decisions, _HEIGHT, plots.decision_curve, risks, benefits, rate, marked=risk),
    ]


def draw_calibration(curve: Floats, rate: float, ax: Axes) -> None:
    predicted, observed, low, high = curve
    plots.curves("calibration", {"scores": (predicted, observed)}, rate=rate, ax=ax)
    ax.vlines(predicted, low, high, color=ax.lines[0].get_color(), linewidth=0.9)


def _subgroup_pictures(found: Evaluation) -> list[Picture]:
    """Rough subgroups are left out, as their wide intervals would squeeze the others."""
    parts = {name: each for name, each in found.subgroups.items() if not each.is_rough}
    parts = parts if len(parts) > 1 else found.subgroups
    largest = sorted(parts, key=lambda name: -parts[name].n_positive)[:_MOST_DRAWN]
    drawn = [(name, each) for name, each in parts.items() if name in largest]
    titles = [summary_tables.subgroup_title(name, each.is_rough) for name, each in drawn]
    hidden = len(found.subgroups) - len(drawn)
    pictures = []
    for name in ("roc_auc", "calibration_intercept" if found.are_probabilities else "sensitivity"):
        estimates = [each.metrics[name] for _, each in drawn] + [found.metrics[name]]
        if np.isnan(estimates).all():
            continue
        table = pd.DataFrame(map(tuple, estimates), [*titles, "All rows"], ["mean", "low", "high"])
        title, is_intercept = METRICS[name].title, name == "calibration_intercept"
        caption = f"{title} by subgroup, with 95% intervals."
        caption += " Left of the line, risks were overstated." * is_intercept
        caption += f" Not drawn, for few cases: {hidden:,}." * bool(hidden)
        options = {"highlight": "All rows", "reference": 0 if is_intercept else estimates[-1].value}
        height = 1 + 0.24 * len(table)
        pictures.append(
            Picture.of(caption, height, plots.intervals, table, xlabel=title, **options)
        )
    return pictures


def _methods(found: Evaluation) -> list[str]:
    points = [
        "Intervals are at 95%. Shares, ROC AUC and average precision have Wilson intervals on an "
        "effective number of rows. For ROC AUC that number comes from DeLong's variance.",
        "PPV and NPV are the positive and negative predictive values. They hold only at this rate "
        "of cases. A case is a row of the positive class, and all other classes count as negative.",
    ]
    if found.are_probabilities:
        points += [
            "The calibration slope is that of a logistic regression of the outcome on the "
            "predicted log odds. The intercept is fitted with the slope held at 1. Both have "
            "sandwich standard errors.",
            "Net benefit is the share of rows that are flagged cases, less the share that are "
            "false alarms times the odds of the stated risk.",
        ]
    if found.subgroups:
        points.append(
            "All subgroups share the same decisions as the whole. Their differences are judged by "
            "Cochran's Q test at the 5% level."
        )
    return points
