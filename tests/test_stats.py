import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import friedmanchisquare

from rareclass import stats

SCORES = pd.DataFrame(
    {"a": [0.9, 0.8, 0.1 + 0.2], "b": [0.7, 0.9, 0.3], "c": [0.8, np.nan, 0.1]}, index=list("xyz")
)


def test_rounding_ties_and_failures_rank_last():
    assert stats.ranks(SCORES).to_numpy().tolist() == [[1, 3, 2], [2, 1, 3], [1.5, 1.5, 3]]
    assert stats.mean_ranks(SCORES).tolist() == pytest.approx([1.5, 11 / 6, 8 / 3])


@given(st.integers(0, 999), st.integers(4, 30), st.integers(3, 9))
def test_friedman_agrees_with_scipy(seed, n_sets, n_methods):
    scores = np.random.default_rng(seed).integers(6, size=(n_sets, n_methods))
    expected = tuple(friedmanchisquare(*scores.T))
    assert stats.friedman(pd.DataFrame(scores)) == pytest.approx(expected, abs=1e-9)


def test_friedman_for_two_methods_and_for_no_differences():
    assert stats.friedman(pd.DataFrame({"a": [1] * 9, "b": [0] * 9})).statistic == 9
    assert stats.friedman(pd.DataFrame(np.ones((4, 3)))) == (0, 1)


@pytest.mark.parametrize(
    "multipliers", [[1], [3, 1, 1], [6, 3, 3, 3, 2, 1], [10, 6, 6, 6, 6, 4, 4, 3, 2, 1]]
)
def test_shaffer_multiplies_by_the_hypotheses_that_can_be_true(multipliers):
    p_values = 1e-12 * 10.0 ** np.arange(len(multipliers))
    order = np.random.default_rng(0).permutation(len(multipliers))
    np.testing.assert_allclose(stats.shaffer(p_values[order]), (p_values * multipliers)[order])


def test_shaffer_keeps_the_order_and_stops_at_one():
    assert stats.shaffer([0.021, 0.02, 0.9]).tolist() == pytest.approx([0.06, 0.06, 0.9])
    assert stats.shaffer([0.5, 0.6, 0.7]).tolist() == [1, 1, 1]


@pytest.mark.parametrize("p_values", [[0.1, 0.2], [[0.1, 0.2, 0.3]], [0.1, 0.2, np.nan], [2.0]])
def test_shaffer_refuses_what_is_not_all_pairs(p_values):
    with pytest.raises(ValueError, match="p-values"):
        stats.shaffer(p_values)


def test_pairwise_tests_the_lead_in_mean_rank():
    pairs = stats.pairwise(pd.DataFrame({"a": [3] * 8, "b": [2] * 8, "c": [1] * 8}))
    assert pairs[["method", "other", "lead"]].to_numpy().tolist() == [
        ["a", "b", 1],
        ["a", "c", 2],
        ["b", "c", 1],
    ]
    # The standard error is 0.5, so z is 2, 4 and 2.
    assert pairs["adjusted"].tolist() == pytest.approx([0.0455, 3 * 6.334e-5, 0.0455], rel=1e-3)


def test_win_tie_loss():
    assert stats.win_tie_loss(SCORES, "a").to_dict("index") == {
        "b": {"win": 1, "tie": 1, "loss": 1},
        "c": {"win": 3, "tie": 0, "loss": 0},
    }
    with pytest.raises(ValueError, match="no method 'd'"):
        stats.win_tie_loss(SCORES, "d")


def test_traits_are_matched_to_data_sets_by_name():
    traits = pd.DataFrame({"safe": [15, 10, 20, 99], "rare": [2, 3, 1, 0]}, index=list("zxyw"))
    correlations = stats.rank_correlations(SCORES, "a", traits)["correlation"]
    assert correlations.to_dict() == pytest.approx({"safe": 1, "rare": -1})
