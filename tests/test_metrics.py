import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from sklearn import metrics

from rareclass.evaluation.metrics import Ranking, confusion, decision_metrics

seeds = st.integers(0, 10**6)


def test_g_mean_of_the_known_case():
    truth, predicted = np.array([0, 0, 1, 0, 1, 1]), np.array([0, 0, 0, 0, 0, 1])
    assert decision_metrics(confusion(truth, predicted, 2))["g_mean"] == pytest.approx(0.577, 1e-3)


@given(seeds, st.integers(2, 4), st.booleans(), st.booleans())
def test_decisions_match_scikit_learn(seed, n_classes, weighted, constant):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(40) % n_classes)
    predicted = rng.integers(1 if constant else n_classes, size=40)
    weights = rng.random(40) if weighted else None
    given, by = {"sample_weight": weights}, "binary" if n_classes == 2 else "macro"
    averaged = given | {"average": by, "zero_division": 0}
    assert decision_metrics(confusion(truth, predicted, n_classes, weights)) == pytest.approx(
        {
            "precision": metrics.precision_score(truth, predicted, **averaged),
            "recall": metrics.recall_score(truth, predicted, **averaged),
            "f1": metrics.f1_score(truth, predicted, **averaged),
            "g_mean": geometric_mean_score(truth, predicted, **given),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted, **given),
            "mcc": metrics.matthews_corrcoef(truth, predicted, **given),
        },
        abs=1e-7,
    )


@given(seeds, st.sampled_from([1, 3, 1000]), st.booleans())
def test_rankings_match_scikit_learn(seed, n_levels, weighted):
    rng = np.random.default_rng(seed)
    truth, scores = np.arange(50) % 5 == 0, rng.integers(n_levels, size=50) / 7
    weights = np.append([1.0, 1.0], rng.integers(3, size=48)) if weighted else None
    ranking = Ranking.of(truth, scores, weights)
    given = {"y_true": truth, "y_score": scores, "sample_weight": weights}
    assert ranking.roc_auc() == pytest.approx(metrics.roc_auc_score(**given))
    assert ranking.average_precision() == pytest.approx(metrics.average_precision_score(**given))
    for threshold, matrix in zip(ranking.thresholds, ranking.confusions(), strict=True):
        np.testing.assert_allclose(matrix, confusion(truth * 1, scores >= threshold, 2, weights))
