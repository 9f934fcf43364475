"""Rows wider than the cached stretch of features, and the matrices of their distances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import gaussian_terms, squared_distances
from scipy import sparse

from rareclass._core.threads import Workers
from rareclass._kernels.merging import side_by_side
from rareclass._kernels.neighbours import nearest_others
from rareclass._kernels.pairs import pair_distances
from rareclass._kernels.points import Points
from rareclass._kernels.radial import gaussian
from rareclass._kernels.search import build_index
from rareclass._kernels.sums import Sources

SERIAL = Workers(1)


def clusters(n_rows, n_numeric, n_coded, seed):
    """Rows of different clusters part at different features, so some sums are abandoned late."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(n_rows, n_numeric)) / 9
    numbers[np.arange(n_rows), rng.choice([0, n_numeric // 2, -1], n_rows)] += 30
    return np.hstack([numbers, rng.random((n_rows, n_coded)) < 0.05])


@given(st.integers(1, 70), st.integers(1, 130), st.sampled_from([0, 3, 60]), st.integers(0, 9))
def test_distances_and_sums_at_any_width(n_rows, n_numeric, n_coded, seed):
    one, other = (clusters(n, n_numeric, n_coded, seed + n) for n in (n_rows, 41))
    points, sources = Points(one, n_numeric), Points(other, n_numeric)
    squared = pair_distances(points, build_index(sources), SERIAL)[:, :41]
    np.testing.assert_allclose(squared, squared_distances(one, other, n_numeric), 1e-12)
    sums = Sources(sources, gaussian(2), SERIAL, searchable=False).sums_at(points, np.ones(41))
    np.testing.assert_allclose(sums, gaussian_terms(one, other, 2, n_numeric).sum(1), 1e-11, 1e-14)


@pytest.mark.parametrize("n_coded", [0, 60])
def test_neighbours_of_wide_rows(n_coded):
    values = clusters(2300, 110, n_coded, 0)
    found = nearest_others(Points(values, 110), np.arange(0, 2300, 23), 4, SERIAL)
    expected = squared_distances(values[::23], values, 110).argsort()[:, 1:5]
    np.testing.assert_array_equal(found, expected)


@given(st.floats(0, 1), st.integers(1, 9), st.integers(0, 99))
def test_sparse_rows_line_up(density, width, seed):
    rng = np.random.default_rng(seed)
    one, other = (sparse.random_array((7, width), density=density, rng=rng).tocsr() for _ in "ab")
    rows, other_rows = rng.integers(7, size=(2, 12))
    both, beside = side_by_side(one, rows, other, other_rows)
    np.testing.assert_array_equal(both.toarray(), one.toarray()[rows])
    both.data = beside
    np.testing.assert_array_equal(both.toarray(), other.toarray()[other_rows])
