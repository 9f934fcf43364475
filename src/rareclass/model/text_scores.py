"""Reduce a column of free text to one number, which the members use like any other."""

from typing import Any

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import Workers
from rareclass.model.features import TextScore
from rareclass.model.logistic import Design, fit_logistic, tune_logistic
from rareclass.model.task import Task

_PATH = (0.5, 2.0, 8.0)
_LEAST_COMMON = 20_000


def fit_text_score(task: Task, terms: Any, workers: Workers) -> tuple[TextScore, Floats]:
    """The score for new rows, and each training row's from a fit that did not see it."""

    def design(rows: Integers) -> Design:
        sample = task.sample(rows, _LEAST_COMMON)
        return terms[sample.rows], sample

    (fit, test), *others = task.covering_folds
    inverse_penalty, (first,) = tune_logistic([(design(fit), design(test))], _PATH)
    rest = workers.map(
        lambda rows: fit_logistic(design(rows), inverse_penalty),
        [*(fit for fit, _ in others), task.everyone],
    )
    *of_folds, final = (
        TextScore(model.coef_[0], float(model.intercept_[0])) for model in (first, *rest)
    )
    held_out = np.empty(terms.shape[0])
    for score, (_, test) in zip(of_folds, task.covering_folds, strict=True):
        held_out[test] = score.of(terms[test])
    return final, held_out
