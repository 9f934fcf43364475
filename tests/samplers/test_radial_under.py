import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import blobs, sampler_shortfall, shortfall, standardised
from scipy import sparse

from rareclass import RadialUndersampler
from rareclass.datasets import FINAL, PRELIMINARY, load_keel


def fitted(X, y, **parameters):
    sampler = RadialUndersampler(**{"random_state": 0, **parameters})
    sampler.fit_resample(X, y)
    return sampler


@pytest.mark.parametrize("name", PRELIMINARY + FINAL)
def test_orders_are_right_on_the_papers_data(name):
    X, y = load_keel(name)
    for gamma in (0.01, 0.1, 1, 10):
        assert sampler_shortfall(fitted(X, y, gamma=gamma), standardised(X), y) <= 1e-9


@pytest.mark.parametrize(("name", "gamma"), [("winequality-red-4", 0.1), ("car-good", 10)])
def test_rounding_does_not_decide_ties(name, gamma):
    X, y = load_keel(name)
    # Empty rows of a third class spread the matrix thin enough to stay sparse.
    spread = sparse.block_diag([X, sparse.eye_array(len(y) + 1)], format="csr")
    labels = np.append(y, np.full(len(y) + 1, 2))
    options = {"gamma": gamma, "sampling_strategy": {0: y.sum()}}
    dense = fitted(spread[:, : X.shape[1]].toarray(), labels, **options)
    assert (
        fitted(spread, labels, **options).removal_order_.tolist() == dense.removal_order_.tolist()
    )


def test_ties_follow_the_seed_and_not_the_row_order():
    X, y = blobs((2000, 200), width=12)
    first, second = fitted(X, y), fitted(X, y, random_state=1)
    assert first.tie_fraction_ == 1
    assert first.sample_indices_.tolist() != second.sample_indices_.tolist()
    kept = first.sample_indices_[y[first.sample_indices_] == 0]
    assert 0.4 < np.mean(kept < len(y) / 2) < 0.6
    assert fitted(X, y, gamma=2).tie_fraction_ == 0


def test_each_class_shrinks_against_all_smaller_ones():
    X, y = blobs((90, 20, 150))
    order, points = fitted(X, y, gamma=1).removal_order_, standardised(X)
    for label, smaller in ((0, y == 1), (2, y != 2)):
        removed = np.searchsorted(np.flatnonzero(y == label), order[y[order] == label])
        assert len(removed) == np.sum(y == label) - 20
        assert shortfall(points[y == label], points[smaller], 1, removed) <= 1e-9


def test_standardize_off_measures_in_the_users_units():
    X, y = blobs()
    X *= [1, 10, 100, 0.1]
    assert sampler_shortfall(fitted(X, y, gamma=9, standardize=False), X, y) <= 1e-9
    assert sampler_shortfall(fitted(X, y, gamma=9), X, y) > 0.01


@given(st.integers(0, 999), st.floats(-1e3, 1e3), st.floats(1e-2, 1e6), st.floats(0.05, 5))
def test_units_do_not_change_which_orders_are_right(seed, shift, factor, gamma):
    X, y = blobs((70, 9), width=3, seed=seed)
    sampler = fitted(X * [factor, 1, 1] + [shift, shift, 0], y, gamma=gamma)
    assert sampler_shortfall(sampler, standardised(X), y) <= 1e-9


def test_a_smaller_ratio_removes_a_prefix():
    X, y = blobs((3000, 100))
    whole, half = (fitted(X, y, gamma=0.5, ratio=ratio).removal_order_ for ratio in (1, 0.5))
    assert half.tolist() == whole[:1450].tolist()


@pytest.mark.parametrize("gamma", [0.05, 1])
def test_large_input_is_the_same_on_any_number_of_threads(gamma):
    X, y = blobs((30_000, 900), width=5)
    one, two = (fitted(X, y, gamma=gamma, n_jobs=n_jobs).removal_order_ for n_jobs in (1, 2))
    assert one.tolist() == two.tolist()


def test_removed_and_kept_rows_make_up_the_table():
    X, y = blobs()
    sampler = fitted(X, y)
    assert sorted([*sampler.removal_order_, *sampler.sample_indices_]) == list(range(len(y)))
    untouched = fitted(X, y, ratio=0)
    assert (len(untouched.removal_order_), untouched.tie_fraction_) == (0, 0)


@pytest.mark.parametrize("gamma", [0, -1, np.nan, np.inf, "wide", None])
def test_bad_gamma(gamma):
    with pytest.raises(ValueError, match="gamma must be a number above 0"):
        fitted(*blobs(), gamma=gamma)
