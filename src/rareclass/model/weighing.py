"""The weights of the members, from their out-of-fold log odds. They also calibrate the blend."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from rareclass._core.arrays import Floats
from rareclass.model.task import Sample

# Penalties, in units of log likelihood, so they matter only where rare rows are few.
_TOWARD_EQUAL, _TOWARD_SUM_OF_ONE = 10.0, 1.0
_LEAST_WEIGHT = 1e-3  # above 0, so that rows are ranked even if the folds found nothing
_IDLE_SHARE = 0.08


def weigh(log_odds: Floats, sample: Sample) -> tuple[Floats, float]:
    """Positive weights and an intercept, for log odds of shape (n_members, n_rows)."""
    means = np.average(log_odds, axis=1, weights=sample.weights)
    centred, n_members = log_odds - means[:, None], len(log_odds)
    unit = min(sample.weights[sample.labels].sum(), sample.weights[~sample.labels].sum())

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights = parameters[1:]
        blended = weights @ centred + parameters[0]
        errors = sample.weights * (expit(blended) - sample.labels)
        spread, excess = weights - weights.mean(), weights.sum() - 1
        penalty = _TOWARD_EQUAL * spread @ spread + _TOWARD_SUM_OF_ONE * excess**2
        slopes = centred @ errors + 2 * (_TOWARD_EQUAL * spread + _TOWARD_SUM_OF_ONE * excess)
        return (sample.loss(blended) + penalty) / unit, np.append(errors.sum(), slopes) / unit

    rate = np.average(sample.labels, weights=sample.weights)
    start = np.append(logit(rate), np.full(n_members, 1 / n_members))
    bounds = [(None, None)] + [(_LEAST_WEIGHT, None)] * n_members
    best = minimize(loss, start, jac=True, bounds=bounds).x
    return best[1:], float(best[0] - best[1:] @ means)


def busy_members(log_odds: Floats, sample: Sample) -> list[int]:
    """Those that get enough weight to be worth fitting and scoring."""
    weights, _ = weigh(log_odds, sample)
    return np.flatnonzero(weights >= _IDLE_SHARE * weights.sum()).tolist()
