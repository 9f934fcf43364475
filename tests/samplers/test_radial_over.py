import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import blobs, gaussian_terms, squared_distances, standardised
from scipy import sparse

from rareclass import RadialOversampler
from rareclass._core.threads import Workers
from rareclass._kernels.climbing import Climb, Freedom, climb
from rareclass._kernels.points import Points
from rareclass.samplers import radial_over


def neighbourhood(values, seed, n_neighbors, n_numeric=None):
    order = squared_distances(values[[seed]], values, n_numeric)[0].argsort()
    return order if n_neighbors is None else order[: n_neighbors + 1]


def plain_climb(values, n_numeric, signs, seed, state, axes, settings):
    """The algorithm as written, drawing the same shuffles as the kernel."""
    hood = neighbourhood(values, seed, settings.n_neighbors, n_numeric)

    def size(point):
        return abs(
            gaussian_terms(point[None], values[hood], settings.gamma, n_numeric) @ signs[hood]
        )

    def stays_in_range(axis, direction):
        low, high = values[:, axis].min() - 1e-9, values[:, axis].max() + 1e-9
        return low <= point[axis] + direction * settings.step_size <= high

    def shuffled_moves():
        nonlocal state
        deck = [(axis, direction) for axis in axes for direction in (1, -1)]
        for top in range(len(deck)):
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
            chosen = top + ((state >> 32) * (len(deck) - top) >> 32)
            deck[top], deck[chosen] = deck[chosen], deck[top]
            yield deck[top]

    point, moves, reverse = values[seed].copy(), shuffled_moves(), None
    for _ in range(settings.n_steps):
        move = next((move for move in moves if move != reverse and stays_in_range(*move)), None)
        if move is None:
            break
        trial = point.copy()
        trial[move[0]] += move[1] * settings.step_size
        if size(trial) < size(point):
            point, moves, reverse = trial, shuffled_moves(), (move[0], -move[1])
    return (point - values[seed])[:n_numeric]


@pytest.mark.parametrize("form", ["dense", "sparse", "with codes"])
@pytest.mark.parametrize(
    "settings", [Climb(0.05, 0.001, 120, 25), Climb(1, 0.05, 200, 40), Climb(0.5, 0.02, 3, None)]
)
def test_kernel_matches_the_plain_version(form, settings):
    rng = np.random.default_rng(0)
    values, y = blobs((120, 30), width=5)
    n_numeric, signs = 5, 1.0 - 2 * y
    if form == "with codes":
        values = np.column_stack([values, rng.integers(3, size=150)])
    if form == "sparse":
        values[:, 1:] *= rng.random((150, 4)) < 0.5
    points = Points(sparse.csr_array(values) if form == "sparse" else values, n_numeric)
    seeds, keys = rng.choice(np.flatnonzero(y), 12), rng.integers(2**64, size=12, dtype=np.uint64)
    movable = rng.random((150, 5)) < 0.8
    freedom = Freedom(sparse.csr_array(movable), values.min(0), values.max(0))
    with Workers(None) as workers:
        shifts = climb(points, signs, seeds, keys, freedom, settings, workers)
    expected = [
        plain_climb(
            values, n_numeric, signs, seed, int(key), np.flatnonzero(movable[seed]), settings
        )
        for seed, key in zip(seeds, keys, strict=True)
    ]
    assert np.any(expected)
    np.testing.assert_allclose(shifts.toarray(), expected, atol=1e-12)


@given(st.integers(0, 99), st.floats(0.02, 10), st.sampled_from([1, 25, None]), st.integers(1, 6))
def test_no_new_row_is_farther_from_balance_than_its_seed(seed, gamma, n_neighbors, width):
    X, y = blobs((60, 12), width, seed)
    X = X * 50 + 1000
    sampler = RadialOversampler(gamma=gamma, n_neighbors=n_neighbors, random_state=seed)
    grown = (sampler.fit_resample(X, y)[0] - X.mean(0)) / X.std(0)
    points, gains = standardised(X), []
    for new, row in zip(grown[72:], sampler.seed_indices_, strict=True):
        hood = neighbourhood(points, row, n_neighbors)
        terms = gaussian_terms(np.array([points[row], new]), points[hood], gamma)
        gains.append(-np.diff(abs(terms @ (1 - 2 * y[hood])))[0])
    assert min(gains) > -1e-12
    assert max(gains) > 0


def test_later_classes_grow_against_shares_of_the_earlier(monkeypatch):
    fields = []

    def spy(points, signs, *rest):
        fields.append((np.sum(signs < 0), points.values[signs > 0, 0].round(-2)))
        return climb(points, signs, *rest)

    monkeypatch.setattr(radial_over, "climb", spy)
    X, y = blobs((20, 120, 10, 40), width=1)
    RadialOversampler(standardize=False, random_state=0).fit_resample(X + 99 * y[:, None], y)
    seen = [(own, pd.Series(rivals).value_counts().to_dict()) for own, rivals in fields]
    assert seen == [(40, {100: 120}), (20, {100: 60, 300: 60}), (10, {0: 40, 100: 40, 300: 40})]


def test_small_integers_round_back_to_their_seeds():
    X, y = blobs()
    sampler = RadialOversampler(random_state=0)
    small = X.round().astype(np.int8)
    grown, _ = sampler.fit_resample(small, y)
    assert sampler.copy_fraction_ == 1
    np.testing.assert_array_equal(grown[200:], small[sampler.seed_indices_], strict=True)
    assert sampler.fit_resample((X * 1000).astype(int), y)[0].dtype == int
    assert sampler.copy_fraction_ == 0


def test_categories_come_from_the_seed(mixed):
    sampler = RadialOversampler(random_state=0)
    grown, _ = sampler.fit_resample(*mixed)
    still = ["online", "checked", "plan", "city", "opened"]
    seeds = mixed[0].iloc[sampler.seed_indices_]
    pd.testing.assert_frame_equal(grown[still][240:].set_axis(seeds.index), seeds[still])


def test_wide_sparse_rows_move_only_in_their_stored_cells():
    X, y = sparse.random_array((80, 300), density=0.03, format="csr", rng=0), np.arange(80) < 9
    sampler = RadialOversampler(gamma=10, random_state=0)
    new = sampler.fit_resample(X, y)[0].toarray()[80:]
    np.testing.assert_array_equal(new != 0, X.toarray()[sampler.seed_indices_] != 0)
    assert sampler.copy_fraction_ == 0


def test_numbers_stay_in_range_and_flags_stay_flags():
    X, y = blobs()
    frame = pd.DataFrame({"gain": (X[:, 0] - 1).clip(0), "flag": 1.0 * (X[:, 1] > 1), "x": X[:, 2]})
    grown, _ = RadialOversampler(random_state=0).fit_resample(frame, y)
    assert grown.agg(["min", "max"]).equals(frame.agg(["min", "max"]))
    assert (grown["gain"].nunique() > frame["gain"].nunique(), grown["flag"].nunique()) == (True, 2)


def test_any_number_of_threads():
    X, y = blobs((6000, 300))
    one, two = (RadialOversampler(random_state=0, n_jobs=n).fit_resample(X, y)[0] for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize(
    "bad", [{"step_size": 0}, {"n_steps": 1.5}, {"n_neighbors": 0}, {"gamma": -1}]
)
def test_bad_parameters(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        RadialOversampler(**bad).fit_resample(*blobs())
