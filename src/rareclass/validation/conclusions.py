"""What an evaluation means, in sentences."""

import numpy as np
from scipy.special import chdtrc, logit

from rareclass._core.phrases import counted, quoted, significant
from rareclass.evaluation.intervals import Estimate
from rareclass.evaluation.performance import FEW_ROWS
from rareclass.validation.facts import Facts
from rareclass.validation.figures import METRICS, exact_percent

_INTERVAL_IN_ERRORS = 3.92
_SIGNIFICANT = 0.05


def overview(found: Facts) -> list[str]:
    auc, form = found.metrics["roc_auc"], METRICS["roc_auc"]
    first = (
        f"ROC AUC is {form.value(auc)} (95% interval {form.interval(auc)}) on "
        f"{counted(found.n_rows, 'row')}, with {counted(found.n_positive, 'case')} of class "
        f"{quoted(found.positive)}."
    )
    if auc.low <= 0.5 <= auc.high:
        first += " That is not clearly better than chance."
    others = _at_threshold(found), _calibration(found), _promise(found), _spread(found)
    return [first, *filter(None, others)]


def problems(found: Facts) -> list[str]:
    """What to check before trusting the figures."""
    points = [
        f"{each} The figures may show this fault, and not the model."
        for each in found.findings or ()
        if each.is_broken
    ]
    if found.metrics["roc_auc"].high < 0.5:
        points.append(
            f"Rows of {quoted(found.positive)} score lower than the others. The scores may be for "
            "another class, or lower may mean likelier."
        )
    if found.is_rough:
        points.append(f"A class has fewer than {FEW_ROWS} rows, so every figure is rough.")
    return points + found.notes


def basis(found: Facts) -> str:
    """Which rows count, and how they were flagged."""
    sentences = [_flagging(found)]
    if (risk := found.decision.risk) is not None:
        sentences.append(
            f"Net benefit takes acting to pay from a risk of {exact_percent(risk)} up."
        )
    if found.n_skipped:
        sentences.append(f"Skipped {counted(found.n_skipped, 'row')} with no score.")
    if found.is_weighted:
        sentences.append("The figures are weighted, but the counts of rows and cases are not.")
    if found.rows.stands_for is not None and len(found.rows.scores) < found.n_rows:
        sentences.append(
            f"The figures come from a sample of {len(found.rows.scores):,} rows, weighted to "
            "stand for all." + " The subgroups' counts are estimates." * bool(found.subgroups)
        )
    if found.n_groups:
        sentences.append(f"The intervals allow for {counted(found.n_groups, 'group')} of rows.")
    return " ".join(sentences)


def _flagging(found: Facts) -> str:
    if found.threshold is None:
        return "Rows are flagged as they were predicted."
    reason = {
        "given": ".",
        "predicted": ", as they were predicted.",
        "rate": ". No threshold was given, so this one is the overall rate.",
        "count": ". No threshold was given, so this one flags about as many rows as are cases.",
    }[found.decision.source]
    return f"Rows are flagged from a score of {significant(found.threshold, 6)} up{reason}"


def _at_threshold(found: Facts) -> str:
    shares = {name: each.value for name, each in found.metrics.items()}
    how = "As predicted"
    if found.threshold is not None:
        how = f"At a threshold of {significant(found.threshold, 4)}"
    if not shares["flag_rate"]:
        return f"{how}, no row is flagged."
    flagged, caught, right = (
        exact_percent(shares[name]) for name in ("flag_rate", "sensitivity", "ppv")
    )
    return (
        f"{how}, {flagged} of the rows are flagged. They hold {caught} of the cases, and {right} "
        "of them are cases."
    )


def _calibration(found: Facts) -> str:
    if not found.are_probabilities:
        return (
            "The scores are not probabilities, so there is no Brier score, calibration or "
            "net benefit."
        )
    slope, intercept = (found.metrics[f"calibration_{name}"] for name in ("slope", "intercept"))
    if np.isnan(intercept.value):
        return "The cases are too few to judge whether the probabilities come true."
    faults = {
        "too low on average": intercept.low > 0,
        "too high on average": intercept.high < 0,
        "too extreme": slope.high < 1,
        "too close together": slope.low > 1,
    }
    mean = exact_percent(float(np.average(found.rows.scores, weights=found.rows.weights)))
    observed = exact_percent(found.metrics["rate"].value)
    rates = f"They predict a rate of {mean}, and {observed} came true."
    if clear := [fault for fault, holds in faults.items() if holds]:
        return f"The probabilities are {' and '.join(clear)}. {rates}"
    return f"The probabilities show no clear miscalibration. {rates}"


def against_promise(name: str, now: Estimate, promised: Estimate) -> str:
    """Both figures are unsure, so a difference counts if it is beyond their joint margin."""
    if np.isnan(now.value):
        return "-"
    lower, higher = sorted([now, promised])
    margin = np.hypot(lower.high - lower.value, higher.value - higher.low)
    if higher.value - lower.value <= margin:
        return "as promised"
    return "better" if (now is lower) == (name == "brier") else "worse"


def _promise(found: Facts) -> str:
    if not found.promised:
        return ""
    worse = [
        f"{METRICS[name].title} is {METRICS[name].value(found.metrics[name])} against "
        f"{METRICS[name].value(promised)}"
        for name, promised in found.promised.items()
        if against_promise(name, found.metrics[name], promised) == "worse"
    ]
    if worse:
        return f"The model does worse than training promised: {'; '.join(worse)}."
    return "No figure is clearly worse than training promised."


def _spread(found: Facts) -> str:
    if found.by is None:
        return ""
    sound = {name: each.metrics for name, each in found.subgroups.items() if not each.is_rough}
    if len(sound) < 2:
        return f"Fewer than two subgroups of {quoted(found.by)} have enough cases to compare."
    aucs = {name: metrics["roc_auc"] for name, metrics in sound.items()}
    worst, *_, best = sorted(aucs, key=aucs.__getitem__)
    bounds = logit(np.clip([each[1:] for each in aucs.values()], 1e-4, 1 - 1e-5))
    sentence = (
        f"By {quoted(found.by)}, ROC AUC runs from {aucs[worst].value:.3f} in {quoted(worst)} to "
        f"{aucs[best].value:.3f} in {quoted(best)}, which "
        + ("is more than luck explains." if _differ(bounds) else "luck alone could explain.")
    )
    if found.are_probabilities and _differ(
        np.array([each["calibration_intercept"][1:] for each in sound.values()])
    ):
        sentence += " Calibration differs between them."
    if n_rough := len(found.subgroups) - len(sound):
        sentence += f" This leaves out {counted(n_rough, 'subgroup')} with too few cases."
    return sentence


def _differ(bounds: np.ndarray) -> bool:
    """Cochran's Q test, on estimates that are given by the ends of their intervals."""
    errors = np.maximum(np.ptp(bounds, axis=1) / _INTERVAL_IN_ERRORS, 1e-6)
    centres, weights = bounds.mean(axis=1), errors**-2
    spread = weights @ (centres - np.average(centres, weights=weights)) ** 2
    return bool(chdtrc(len(bounds) - 1, spread) < _SIGNIFICANT)
