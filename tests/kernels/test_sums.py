import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import SHAPES, gaussian_terms
from scipy import sparse

from rareclass import mutual_class_potential
from rareclass._core.threads import Workers
from rareclass._kernels import sums
from rareclass._kernels.lanes import LANES
from rareclass._kernels.points import Points
from rareclass._kernels.radial import gaussian
from rareclass._kernels.spatial_order import spatial_order


@pytest.fixture(params=["search", "all pairs", "sparse"])
def as_points(request, monkeypatch):
    monkeypatch.setattr(sums, "_SEARCHED_SHARE", np.inf if request.param == "search" else 0)
    wrap = sparse.csr_array if request.param == "sparse" else np.ascontiguousarray
    return lambda values: Points(wrap(values), values.shape[1])


@pytest.mark.parametrize("gamma", [0.05, 2.0])
@pytest.mark.parametrize("shape", SHAPES)
def test_sums_match_the_formula(as_points, shape, gamma):
    rng = np.random.default_rng(0)
    rows, queries = np.split(SHAPES[shape](rng, 1200), [1100])
    with Workers(None) as workers:
        sources = sums.Sources(as_points(rows), gaussian(gamma), workers)
        rows, weights = rows[sources.order], rng.random(len(rows))
        at, among = sources.sums_at(as_points(queries), weights), sources.sums_among(weights)
    np.testing.assert_allclose(at, gaussian_terms(queries, rows, gamma) @ weights, 1e-12, 1e-13)
    terms = gaussian_terms(rows, rows, gamma) - np.eye(len(rows))
    np.testing.assert_allclose(among, terms @ weights, 1e-12, 1e-13)


@pytest.mark.parametrize("share", [0, np.inf])
@pytest.mark.parametrize("n_numeric", [0, 3, 18])
def test_any_mismatch_of_codes_costs_one(monkeypatch, share, n_numeric):
    monkeypatch.setattr(sums, "_SEARCHED_SHARE", share)
    rng = np.random.default_rng(1)
    rows = np.hstack([rng.random((900, n_numeric)) / 9, 40.0 * rng.integers(4, size=(900, 4))])
    with Workers(1) as workers:
        sources = sums.Sources(Points(rows, n_numeric), gaussian(0.25), workers)
        result = sources.sums_at(Points(rows, n_numeric), np.ones(900))
    np.testing.assert_allclose(result, gaussian_terms(rows, rows, 0.25, n_numeric).sum(1), 1e-13)


def test_one_term_is_accurate_over_its_whole_range():
    distances = np.linspace(0, 6, 5001)[:, None]
    terms = mutual_class_potential(distances, [[0.0]], np.empty((0, 1)), 1.0)
    assert terms[0] == 1
    np.testing.assert_allclose(terms, np.exp(-(distances[:, 0] ** 2)), rtol=1e-14)


@given(
    st.tuples(st.integers(0, 70), st.integers(0, 70), st.integers(0, 70)),
    st.integers(1, 20),
    st.floats(0.01, 100),
    st.booleans(),
)
def test_potential_for_any_sizes(counts, width, gamma, is_sparse):
    rng = np.random.default_rng(sum(counts))
    points, majority, minority = (rng.normal(size=(count, width)) for count in counts)
    expected = gaussian_terms(points, majority, gamma).sum(1)
    expected -= gaussian_terms(points, minority, gamma).sum(1)
    points = sparse.csr_matrix(points) if is_sparse else points
    result = mutual_class_potential(points, majority, minority, gamma)
    np.testing.assert_allclose(result, expected, atol=1e-12)


@pytest.mark.parametrize(("gamma", "expected"), [(1e-300, [1, 0]), (1e300, [1, 1])])
def test_extreme_gamma(gamma, expected):
    result = mutual_class_potential([[0.0], [5.0]], [[0.0], [1.0]], [[2.0]], gamma)
    np.testing.assert_allclose(result, expected, atol=1e-15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0.0]], [[0.0]], [[1.0]], 0), "gamma must be a number above 0"),
        (([[0.0]], [[0.0, 1.0]], [[1.0]], 1), r"\[1, 2, 1\] features"),
        (([[0.0]], [[0.0]], [[np.nan]], 1), "minority contains NaN"),
    ],
)
def test_potential_refuses_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        mutual_class_potential(*arguments)


@given(st.integers(1, 40_000), st.sampled_from([3, LANES, 1000]), st.sampled_from([2, 10**6]))
def test_spatial_order_of_one_feature_sorts_the_runs(n_rows, run, n_values):
    values = np.random.default_rng(n_rows).integers(n_values, size=(n_rows, 1)).astype(float)
    with Workers(None) as workers:
        order = spatial_order(Points(values, 1), run, workers)
    assert (np.sort(order) == np.arange(n_rows)).all()
    starts = np.arange(0, n_rows, run)
    lows, highs = (
        extreme.reduceat(values[order, 0], starts) for extreme in (np.minimum, np.maximum)
    )
    assert (highs[:-1] <= lows[1:]).all()


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_rows_with_one_projection_are_not_taken_for_copies(wrap):
    rows = np.array([[1e20, 1.0], [0.0, 3.0], [1e20, 2.0], [0.0, 3.0], [1e20, 1.0]])
    assert Points(wrap(rows), 2).first_copies().tolist() == [0, 1, 2, 1, 0]
