from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from rareclass.evaluation.intervals import Scored


def scored(n_rows=3000, rate=0.1, digits=8, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(n_rows) < rate
    return Scored(truth, rng.normal(truth, 1).round(digits), np.ones(n_rows))


def delong(truth, scores):
    wins = (np.sign(scores[truth, None] - scores[~truth]) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    return wins.mean(), np.sqrt(variance)


@pytest.mark.parametrize("digits", [8, 1, 0])
def test_the_interval_of_roc_auc_is_delongs(digits):
    rows = scored(digits=digits)
    value, error = delong(rows.is_positive, rows.scores)
    found = rows.roc_auc()
    assert found.value == pytest.approx(value)
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * error, rel=0.02)
    assert found[1:] == pytest.approx([value - 1.96 * error, value + 1.96 * error], abs=0.003)


@pytest.mark.parametrize("digits", [8, 1, 0])
@pytest.mark.parametrize("rate", [0.005, 0.9])
def test_counting_rows_gives_what_ranking_each_gives(digits, rate):
    rows = scored(rate=rate, digits=digits)
    singly = replace(rows, counts=np.ones(3000))
    assert len(rows.ranked.scores) < len(singly.ranked.scores)
    assert rows.roc_auc() == pytest.approx(singly.roc_auc())
    assert rows.average_precision() == pytest.approx(singly.average_precision())


def test_weighted_metrics_are_scikit_learns():
    rows = replace(scored(digits=1), weights=np.random.default_rng(1).exponential(size=3000))
    given = {"y_true": rows.is_positive, "y_score": rows.scores, "sample_weight": rows.weights}
    assert rows.roc_auc().value == pytest.approx(metrics.roc_auc_score(**given))
    assert rows.average_precision().value == pytest.approx(metrics.average_precision_score(**given))


def test_pooling_keeps_the_interval_of_a_weighted_share():
    rows = replace(scored(), weights=np.random.default_rng(1).exponential(size=3000))
    flags = rows.scores > 1
    table = rows.pooled(flags.astype(int))
    pooled = table.share(table.scores > 1, among=table.is_positive)
    assert pooled == pytest.approx(rows.share(flags, among=rows.is_positive))


def test_a_share_has_wilsons_interval():
    rows = scored()
    flags = rows.scores > 1
    counted = binomtest(int(flags[rows.is_positive].sum()), int(rows.is_positive.sum()))
    found = rows.share(flags, among=rows.is_positive)
    assert found[1:] == pytest.approx(tuple(counted.proportion_ci(method="wilson")), abs=1e-3)


def test_copies_in_one_group_add_no_certainty():
    rows, copies = scored(), np.tile(np.arange(3000), 4)
    repeated = Scored(rows.is_positive[copies], rows.scores[copies], np.ones(12_000), copies)
    assert repeated.roc_auc() == pytest.approx(rows.roc_auc(), abs=1e-3)
