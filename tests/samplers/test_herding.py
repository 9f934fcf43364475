import numpy as np
import pytest
from plain import SHAPES, blobs, gaussian_terms, squared_distances, standardised
from scipy import sparse

from rareclass import HerdingUndersampler
from rareclass._core.threads import Workers
from rareclass._kernels import herding
from rareclass._kernels.points import Points


def kept_rows(X, y, **parameters):
    sampler = HerdingUndersampler(**{"random_state": 0, **parameters})
    sampler.fit_resample(X, y)
    return sampler.sample_indices_


def distance_over_random(rows, kept, bandwidth=1):
    """The MMD of `kept` from `rows`, over its root mean square for as many random rows."""
    squared = squared_distances(rows, rows)
    kernel = np.exp(-squared / (bandwidth * np.median(squared)))
    error = kernel[np.ix_(kept, kept)].mean() - 2 * kernel[kept].mean() + kernel.mean()
    return np.sqrt(error / ((1 - kernel.mean()) * (1 / len(kept) - 1 / len(rows))))


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("quota", [20, 150])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_pick_is_the_best_by_the_formula(shape, quota, wrap):
    rows = SHAPES[shape](np.random.default_rng(0), 400)
    with Workers(None) as workers:
        picks = herding.herded_rows(Points(wrap(rows), rows.shape[1]), quota, 4, workers)
    squared = squared_distances(rows, rows)
    unit = herding.typical_distance(Points(rows, rows.shape[1])) ** 2
    half, quarter = np.array([0.2, 0.3]) * min(1, quota / 128) ** 2
    shares = {4: 1 - half - quarter, 1: half, 0.25: quarter}
    kernel = sum(share * np.exp(-squared / (c * unit)) for c, share in shares.items())
    assert len(set(picks)) == quota
    for turn, pick in enumerate(picks):
        scores = kernel.mean(1) - kernel[picks[:turn]].sum(0) / (turn + 1)
        assert scores[pick] >= np.delete(scores, picks[:turn]).max() - 1e-10


@pytest.mark.parametrize(
    ("rows", "expected"),
    [([0, 3, 4], 3), ([5] * 9, 1), ([2] * 3000 + [9], 7), ([0, 0, 0, 0, 2], 2)],
)
def test_typical_distance_passes_over_zeros(rows, expected):
    assert herding.typical_distance(Points(np.array(rows, float)[:, None], 1)) == expected


@pytest.mark.parametrize("block_picks", [1024, 110])
def test_kept_rows_are_closer_to_the_class_than_random_ones(monkeypatch, block_picks):
    monkeypatch.setattr(herding, "_BLOCK_PICKS", block_picks)
    monkeypatch.setattr(herding, "_LEAST_ROWS", 100)
    X, y = blobs((3000, 301), width=5)
    kept = np.isin(np.flatnonzero(y == 0), kept_rows(X, y)).nonzero()[0]
    assert len(kept) == 301
    assert distance_over_random(standardised(X)[y == 0], kept) < 0.35


@pytest.mark.parametrize("n_kept", [10, 40, 200])
def test_a_small_subset_is_still_closer_than_a_random_one(n_kept):
    X, y = blobs((1500, n_kept), width=5)
    kept = np.isin(np.flatnonzero(y == 0), kept_rows(X, y)).nonzero()[0]
    assert distance_over_random(standardised(X)[y == 0], kept, bandwidth=4) < 0.9


def test_the_goal_takes_in_references_beyond_the_candidates(monkeypatch):
    monkeypatch.setattr(herding, "_LEAST_ROWS", 50)
    rows = np.random.default_rng(0).normal(size=(400, 3))
    radial = herding.ThreeScales(herding.gaussian(2), np.inf, 0.0, 0.0)
    herd = herding.Herd(Points(rows, 3), 5, radial, Workers(1))
    np.testing.assert_allclose(herd.mean, gaussian_terms(rows[:50], rows[:320], 2).mean(axis=1))


@pytest.mark.parametrize("n_rows", [300, 6000])
def test_wide_sparse_keeps_the_rows_that_dense_does(n_rows):
    X = sparse.random_array((n_rows, 100), density=0.1, format="csr", rng=0)
    y = np.arange(n_rows) % 5 == 0
    dense = kept_rows(X.toarray(), y)
    assert kept_rows(X, y).tolist() == dense.tolist()


@pytest.mark.parametrize("counts", [(30_000, 2500), (30_000, 40)])
def test_any_number_of_threads(counts):
    X, y = blobs(counts)
    assert kept_rows(X, y, n_jobs=1).tolist() == kept_rows(X, y, n_jobs=2).tolist()


def test_a_sorted_file_is_kept_from_end_to_end():
    X, y = np.arange(40_000.0)[:, None], np.arange(40_000) % 800 == 0
    kept = kept_rows(X, y)
    assert np.histogram(kept[~y[kept]], bins=2, range=(0, 40_000))[0].min() >= 20


def test_a_bad_bandwidth():
    with pytest.raises(ValueError, match="bandwidth must be"):
        kept_rows(*blobs(), bandwidth=0)
