import numpy as np
import pytest
from plain import SHAPES, squared_distances
from scipy import sparse

from rareclass._core.threads import Workers
from rareclass._kernels.neighbours import nearest_others
from rareclass._kernels.points import Points


def check(values, points, count):
    rows = np.random.default_rng(1).integers(len(values), size=150)
    with Workers(None) as workers:
        found = nearest_others(points, rows, count, workers)
    squared = squared_distances(values[rows], values, points.n_numeric)
    squared[np.arange(len(rows)), rows] = np.inf
    expected = np.sort(squared)[:, :count]
    np.testing.assert_allclose(np.take_along_axis(squared, found, 1), expected, 1e-11)
    assert (np.diff(np.sort(found)) > 0).all()


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_rows", "count"), [(2, 1), (45, 44), (2500, 25)])
@pytest.mark.parametrize("shape", SHAPES)
def test_neighbours_are_the_nearest(shape, n_rows, count, wrap):
    values = SHAPES[shape](np.random.default_rng(0), n_rows)
    check(values, Points(wrap(values), values.shape[1]), count)


def test_neighbours_among_categories():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=40_000), rng.integers(30, size=(40_000, 2))])
    check(values, Points(values, 1), 5)
