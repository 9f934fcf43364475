"""Whether probabilities come true: the calibration slope, intercept and curve."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from rareclass._core.arrays import Floats
from rareclass.evaluation.intervals import Estimate, Scored

UNKNOWN = Estimate(np.nan, np.nan, np.nan)
_CELLS = 2**14
_WORTH_POOLING = 200_000  # rows
_CERTAIN = 1e-15
_BINS = 10


def as_log_odds(rows: Scored) -> Scored:
    """The rows with log odds as scores. Many rows are pooled where those are all but equal."""
    shares = rows.scores
    if shares.min() < _CERTAIN or shares.max() > 1 - _CERTAIN:
        # A forest's 0 means "under my smallest step", and must not outweigh all other rows.
        low = shares.min(where=shares > 0, initial=0.01) / 2
        high = (1 + shares.max(where=shares < 1, initial=0.99)) / 2
        shares = shares.clip(max(low, _CERTAIN), min(high, 1 - _CERTAIN))
    rows = replace(rows, scores=logit(shares))
    if rows.groups is not None or len(shares) < _WORTH_POOLING:
        return rows
    low, high = rows.scores.min(), rows.scores.max()
    return rows.pooled(((rows.scores - low) * (_CELLS / (high - low or 1))).astype(np.int64))


def calibration_intercept(rows: Scored) -> Estimate:
    """What must be added to these log odds to give the observed rate. It is 0 at best."""
    return _first_coefficient(rows, np.ones((1, len(rows.scores))), rows.scores)


def calibration_slope(rows: Scored) -> Estimate:
    """Of a logistic regression on these log odds. It has no value unless the classes overlap."""
    cases, others = rows.scores[rows.is_positive], rows.scores[~rows.is_positive]
    if cases.min() >= others.max() or others.min() >= cases.max():
        return UNKNOWN
    centred = rows.scores - np.average(rows.scores, weights=rows.weights)
    spread = float(np.sqrt(np.average(centred**2, weights=rows.weights)))
    terms = np.array([centred / spread, np.ones(len(centred))])
    scaled = _first_coefficient(rows, terms, np.zeros(len(centred)))
    return Estimate(*(each / spread for each in scaled))


def _first_coefficient(rows: Scored, terms: Floats, offset: Floats) -> Estimate:
    """scikit-learn's logistic regression takes no offset, and gives no errors."""
    truth = rows.is_positive
    weights = rows.weights / min(rows.weights @ truth, rows.weights @ ~truth)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        margins = coefficients @ terms + offset
        value = weights @ np.logaddexp(0, np.where(truth, -margins, margins))
        return float(value), terms @ (weights * (expit(margins) - truth))

    def curvature(coefficients: Floats) -> Floats:
        fitted = expit(coefficients @ terms + offset)
        return terms * (weights * fitted * (1 - fitted)) @ terms.T

    start = np.zeros(len(terms))
    start[-1] = logit(np.average(truth, weights=weights)) - np.average(offset, weights=weights)
    best = minimize(loss, start, method="trust-exact", jac=True, hess=curvature, tol=1e-7).x
    residuals = weights * (truth - expit(best @ terms + offset))
    return rows.around(float(best[0]), np.linalg.pinv(curvature(best))[0] @ terms * residuals)


def calibration_curve(rows: Scored) -> Floats:
    """Four rows: each bin's mean probability, and its observed share with that share's interval.

    Bins of equal rows alone would lump all the few likely ones together, so those are weighed up.
    """
    shares = rows.scores
    emphasis = rows.weights * (shares + (np.average(shares, weights=rows.weights) or 1))
    edges = np.quantile(
        shares, np.arange(1, _BINS) / _BINS, method="inverted_cdf", weights=emphasis
    )
    bins = np.searchsorted(edges, shares)
    members = (bins == each for each in np.unique(bins))
    return np.transpose(
        [
            (np.average(shares[own], weights=rows.weights[own]), *rows.share(rows.is_positive, own))
            for own in members
        ]
    )
