"""The weights of the members, from their out-of-fold log odds. They also calibrate the blend."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from rareclass._core.arrays import Floats
from rareclass.evaluation.folds import Fold
from rareclass.model.task import Sample

# Penalties, in units of log likelihood, so they matter only where rare rows are few.
_TOWARD_EQUAL, _TOWARD_UNIT_SCALE = 10.0, 1.0
_LEAST_FACTOR = 0.01  # above 0, so that rows are ranked even if the folds found nothing
_IDLE_SHARE = 0.08
_CLEAR_GAIN = 10.0  # in log likelihood


def weigh(log_odds: Floats, sample: Sample) -> tuple[Floats, float]:
    """Positive weights and an intercept, for log odds of shape (n_members, n_rows)."""
    means = np.average(log_odds, axis=1, weights=sample.weights)
    centred, n_members = log_odds - means[:, None], len(log_odds)
    unit = min(sample.weights[sample.labels].sum(), sample.weights[~sample.labels].sum())

    # The weights are a scale times shares. Where the folds find nothing, the scale falls and the
    # shares stay equal, so the blend cannot pick the member that was lucky.
    def loss(parameters: Floats) -> tuple[float, Floats]:
        intercept, scale, shares = parameters[0], parameters[1], parameters[2:]
        mixed, spread = shares @ centred, shares - 1 / n_members
        blended = scale * mixed + intercept
        errors = sample.weights * (expit(blended) - sample.labels)
        penalty = _TOWARD_EQUAL * spread @ spread + _TOWARD_UNIT_SCALE * (scale - 1) ** 2
        gradient = [
            errors.sum(),
            mixed @ errors + 2 * _TOWARD_UNIT_SCALE * (scale - 1),
            *(scale * centred @ errors + 2 * _TOWARD_EQUAL * spread),
        ]
        return (sample.loss(blended) + penalty) / unit, np.array(gradient) / unit

    rate = np.average(sample.labels, weights=sample.weights)
    start = [logit(rate), 1, *[1 / n_members] * n_members]
    bounds = [(None, None)] + [(_LEAST_FACTOR, None)] * (1 + n_members)
    best = minimize(loss, start, jac=True, bounds=bounds).x
    weights = best[1] * best[2:]
    return weights, float(best[0] - weights @ means)


def busy_members(log_odds: Floats, sample: Sample) -> list[int]:
    """Those that get enough weight to be worth fitting and scoring.

    All stay if the blend is not clearly better than chance, or only the lucky ones would be left.
    """
    weights, intercept = weigh(log_odds, sample)
    chance = np.full(len(sample.rows), logit(np.average(sample.labels, weights=sample.weights)))
    if sample.loss(chance) - sample.loss(weights @ log_odds + intercept) < _CLEAR_GAIN:
        return list(range(len(weights)))
    return np.flatnonzero(weights >= _IDLE_SHARE * weights.sum()).tolist()


def blend_out_of_fold(log_odds: Floats, sample: Sample, folds: list[Fold]) -> Floats:
    """Each fold's rows, blended in shares that the other folds chose, and then calibrated.

    `log_odds` has a column for every row. The final weights would flatter the rows they came from.
    """
    means = np.average(log_odds[:, sample.rows], axis=1, weights=sample.weights)
    mixed = np.full(log_odds.shape[1], np.nan)
    for _, test in folds:
        others = sample.without(test)
        # A single fold, as two periods give, has no others to learn from.
        weights = (
            weigh(log_odds[:, others.rows], others)[0] if len(folds) > 1 else np.ones(len(means))
        )
        mixed[test] = weights / weights.sum() @ (log_odds[:, test] - means[:, None])
    scale, intercept = weigh(mixed[None, sample.rows], sample)
    return scale[0] * mixed + intercept
