"""`evaluate`: judge scores or a model against the true labels."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rareclass._core.arrays import Integers, Mask
from rareclass._core.inputs import read_input
from rareclass._core.labels import one_column, read_labels
from rareclass._core.phrases import counted, quoted
from rareclass.evaluation.folds import Design, read_beside
from rareclass.evaluation.intervals import Scored
from rareclass.evaluation.performance import Performance, measure
from rareclass.schema import TypedTable
from rareclass.schema.converting import find_columns
from rareclass.schema.raw import RawTable
from rareclass.validation.facts import Decision
from rareclass.validation.result import Evaluation
from rareclass.validation.subgroups import subgroups
from rareclass.validation.verdicts import Verdicts, of_model, of_scores

_AT_THRESHOLD = {"recall": "sensitivity", "precision": "ppv"}


def evaluate(
    y: Any,
    scores: Any = None,
    *,
    model: Any = None,
    X: Any = None,
    by: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    threshold: float | None = None,
    positive: Any = None,
    predicted: Any = None,
    stands_for: Any = None,
) -> Evaluation:
    """Judge scores, or a fitted model, against the true labels. Each figure has a 95% interval.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
    scores : array-like of shape (n_rows,), optional
        Higher for rows that are likelier to be positive, from any tool. The whole result of
        `predict_proba` will do too. Scores from 0 to 1 are taken as probabilities. Rows with
        none (NaN) are skipped and counted.
    model, X : optional
        In place of `scores`: a fitted classifier, and the rows for it to score.
    by : array-like or the name of a column of X, optional
        Gives the figures for each of its values. Dates are cut into periods, and measurements
        into bands.
    sample_weight, groups : array-like or the name of a column of X, optional
        The intervals allow for the weights, and for rows of one group not being independent.
    threshold : float, optional
        Rows are flagged from this score up. By default, the model or `predicted` decides.
        Without those, the result states the threshold that it chose.
    positive : label, optional
        By default the model's, or else the rarest. It is judged against all other classes.
    predicted : array-like of shape (n_rows,), optional
        The classes that were predicted along with `scores`.
    stands_for : array-like of shape (n_rows,), optional
        If the rows are a sample, how many rows of the table each was drawn for. The figures and
        the counts are then those of the table.

    Examples
    --------
    >>> found = evaluate([0, 0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.6, 0.9], threshold=0.5)
    >>> found.metrics["roc_auc"].value, found.metrics["sensitivity"].value
    (0.875, 0.5)
    """
    if (scores is None) == (model is None) or (model is not None and X is None):
        raise ValueError("Give either scores, or a model and its X.")
    if threshold is not None and not (isinstance(threshold, Real) and np.isfinite(threshold)):
        raise ValueError(f"The threshold must be a finite number, not {threshold!r}.")
    if not len(y := one_column(y, indicators=False)):
        raise ValueError("y has no labels.")
    labels = read_labels(y, len(y), indicators=False)
    design = Design.read(len(y), _column(X, sample_weight), _column(X, groups), None)
    by = None if by is None else read_beside(_column(X, by), len(y), "by")
    if model is None:
        said = of_scores(labels, scores, positive, predicted)
    else:
        said = of_model(labels, model, X, positive)
    stands_for = Design.read(len(y), stands_for, None, None).weights
    weights = design.reweighted(np.ones(len(y)) if stands_for is None else stands_for).weights
    assert weights is not None
    given = Scored(
        said.is_positive, said.scores, weights / weights.max(), design.groups, stands_for=stands_for
    )
    is_unscored = np.isnan(said.scores)
    is_kept = ~is_unscored & (weights > 0)
    kept = slice(None) if is_kept.all() else np.flatnonzero(is_kept)
    rows = _part(given, kept)
    _refuse_one_class(rows, said.positive)

    are_probabilities = _are_probabilities(rows)
    if threshold is not None and are_probabilities and not 0 <= threshold <= 1:
        raise ValueError(
            f"The scores are probabilities, so a threshold of {threshold:g} is outside 0 to 1."
        )
    is_flagged, decision = _decide(rows, said, kept, threshold, are_probabilities)
    overall = measure(rows, is_flagged, decision.risk)
    parts = {} if by is None else _by_subgroup(rows, is_flagged, decision, by.iloc[kept])
    promised = {
        _AT_THRESHOLD.get(name, name): each
        for name, each in said.promised.items()
        if threshold is None or name not in _AT_THRESHOLD
    }
    return Evaluation(
        **vars(overall),
        positive=said.positive,
        n_skipped=given.n_among(is_unscored),
        n_groups=None if rows.groups is None else int(rows.groups.max() + 1),
        is_weighted=design.weights is not None,
        decision=decision,
        by=None if by is None else str(by.name),
        subgroups=parts,
        promised={name: each for name, each in promised.items() if name in overall.metrics},
        findings=said.findings,
        notes=said.notes,
        rows=rows,
    )


def _column(X: Any, given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if X is None:
        raise ValueError(f"{given!r} names a column, but there is no X. Give its values instead.")
    if isinstance(X, RawTable):
        return X.frame([given]).iloc[:, 0]
    if isinstance(X, TypedTable):
        return X.cells(*find_columns([given], X.schema.names)).rename(given)
    source = read_input(X)
    return source.column(*source.positions([given], "evaluate")).rename(given)


def _part(rows: Scored, kept: Integers | slice) -> Scored:
    """Within a single group, such as one site, nothing tells how groups differ."""
    stands_for = None if rows.stands_for is None else rows.stands_for[kept]
    part = Scored(
        rows.is_positive[kept], rows.scores[kept], rows.weights[kept], stands_for=stands_for
    )
    if rows.groups is None:
        return part
    groups, distinct = pd.factorize(rows.groups[kept])
    return replace(part, groups=groups) if len(distinct) > 1 else part


def _refuse_one_class(rows: Scored, positive: Any) -> None:
    if not len(rows.scores):
        raise ValueError("No row has a score.")
    if rows.is_positive.all() or not rows.is_positive.any():
        extent = "all" if rows.is_positive.any() else "none"
        raise ValueError(
            f"Of {counted(len(rows.scores), 'row')} with a score and a weight, {extent} are "
            f"{quoted(positive)}. Two classes are needed."
        )


def _are_probabilities(rows: Scored) -> bool:
    """Nothing but 0 and 1 is a set of decisions."""
    scores = rows.scores
    return bool(scores.min() >= 0 and scores.max() <= 1 and ((scores > 0) & (scores < 1)).any())


def _decide(
    rows: Scored,
    said: Verdicts,
    kept: Integers | slice,
    threshold: float | None,
    are_probabilities: bool,
) -> tuple[Mask, Decision]:
    """No threshold is tuned on the labels, as it would flatter the figures that it gives."""
    scores, rate = rows.scores, float(rows.weights @ rows.is_positive / rows.weights.sum())
    if threshold is None and said.is_flagged is not None:
        flags, source = said.is_flagged[kept], "predicted"
        threshold = _threshold_behind(flags, scores, said.threshold)
    else:
        source = "given"
        if threshold is None:
            source, threshold = _plain_threshold(rows, rate, are_probabilities)
        flags, threshold = scores >= threshold, float(threshold)
    risk = threshold if threshold is not None and 0 <= threshold < 1 else rate
    return flags, Decision(source, threshold, risk if are_probabilities else None)


def _threshold_behind(flags: Mask, scores: np.ndarray, stated: float | None) -> float | None:
    """There is none if, say, each branch's highest rows were flagged."""
    if stated is not None and np.array_equal(flags, scores >= stated):
        return float(stated)
    if flags.any() and scores[flags].min() >= scores[~flags].max(initial=-np.inf):
        return float(scores[flags].min())
    return None


def _plain_threshold(rows: Scored, rate: float, are_probabilities: bool) -> tuple[str, float]:
    """The overall rate suits probabilities only if they are on about its scale."""
    if are_probabilities and 0.5 < np.average(rows.scores, weights=rows.weights) / rate < 2:
        return "rate", float(f"{rate:.2g}")
    weights = rows.weights if np.ptp(rows.weights) else None
    cut = np.quantile(rows.scores, 1 - rate, method="inverted_cdf", weights=weights)
    # Rows that tie with the cut stay unflagged, unless no score is higher.
    higher = rows.scores[rows.scores > cut]
    return "count", float(higher.min() if len(higher) else cut)


def _by_subgroup(
    rows: Scored, is_flagged: Mask, decision: Decision, by: pd.Series
) -> dict[str, Performance]:
    codes, names = subgroups(by, int(np.count_nonzero(rows.is_positive)))
    members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    parts: dict[str, Performance] = {}
    for place, (name, own) in enumerate(zip(names, members, strict=True), 1):
        unique = f"{name} #{place}" if name in parts else name
        parts[unique] = measure(_part(rows, own), is_flagged[own], decision.risk)
    return parts
