import os
import platform
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from plain import SHAPES, shortfall
from scipy import sparse

from rareclass._core.threads import Workers
from rareclass._kernels import removal, rough_rounds, rounds, slots, sums
from rareclass._kernels.points import Points

PATHS = ["search", "sifted", "direct", "rounds", "singles", "interrupted", "sparse"]


def remove(path, rows, gamma, n_remove, n_minority=60):
    wrap = sparse.csr_array if path == "sparse" else np.asarray
    minority, majority = (
        Points(wrap(part), rows.shape[1]) for part in np.split(rows, [n_minority])
    )
    with pytest.MonkeyPatch.context() as patch, Workers(None) as workers:
        if path != "automatic":
            patch.setattr(sums, "_SEARCHED_SHARE", np.inf if path in ("search", "sifted") else 0)
        if path == "sifted":
            patch.setattr(sums.Sources, "_are_mostly_apart", lambda *_: True)
        if path in ("rounds", "singles"):
            patch.setattr(removal, "_FEW_ROWS", 0)
            patch.setattr(rough_rounds, "_MOST_ROWS", np.inf if path == "singles" else 0)
            for name, value in [("_LEADERS", 4), ("_ROUND_STEPS", 0), ("_ROUND_PASSES", 1)]:
                patch.setattr(rounds, name, value)
        if path == "interrupted":
            patch.setattr(slots, "MOST_STEPS", 1e5)
        return removal.removal_order(majority, minority, gamma, n_remove, workers)


@pytest.mark.parametrize("gamma", [0.05, 0.4, 1, 30])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_path_gives_the_same_right_order(shape, gamma):
    rows = SHAPES[shape](np.random.default_rng(0), 1200)
    order, _ = remove("search", rows, gamma, 1080)
    assert len(order) == 1080
    assert shortfall(rows[60:], rows[:60], gamma, order) <= 1e-9
    for path in PATHS[1:]:
        assert remove(path, rows, gamma, 1080)[0].tolist() == order.tolist(), path


@pytest.mark.parametrize("path", PATHS)
def test_all_rows_can_go_and_fewer_is_a_prefix(path):
    rows = SHAPES["lattice"](np.random.default_rng(1), 500)
    whole, _ = remove(path, rows, 1.0, 440)
    assert sorted(whole) == list(range(440))
    assert remove(path, rows, 1.0, 123)[0].tolist() == whole[:123].tolist()


@pytest.mark.parametrize("path", PATHS)
def test_ties_go_to_the_earlier_row_and_are_counted(path):
    apart = 10.0 * np.random.default_rng(2).permutation(160)[:, None]
    order, n_ties = remove(path, apart, 0.05, 100)
    assert order.tolist() == list(range(100))
    assert n_ties == 99  # the last row has no rival
    assert remove(path, SHAPES["gaussian"](np.random.default_rng(2), 160), 2.0, 40)[1] == 0


@pytest.mark.parametrize("gamma", [1, 5])
@pytest.mark.parametrize("shape", ["near copies", "lattice", "far groups", "codes"])
def test_singles_decide_nothing_that_they_cannot_tell(monkeypatch, shape, gamma):
    rng = np.random.default_rng(4)
    rows = rng.standard_t(3, size=(6000, 6))
    if shape == "near copies":  # Their potentials differ by far less than a single's rounding.
        rows[3000:] = rows[:3000] + 1e-8 * rng.normal(size=(3000, 6))
    elif shape == "far groups":
        rows[::2] += 3000
    else:
        rows = np.round(2 * rows) / 2
    minority, majority = (
        Points(each, 3 if shape == "codes" else 6) for each in np.split(rows, [300])
    )
    n_played, play = [], rough_rounds.RoughRounds._play
    monkeypatch.setattr(
        rough_rounds.RoughRounds, "_play", lambda *a: n_played.append(1) or play(*a)
    )
    monkeypatch.setattr(sums, "_SEARCHED_SHARE", 0)
    order, n_ties = removal.removal_order(majority, minority, gamma, 5400, Workers(1))
    assert n_played
    monkeypatch.setattr(rough_rounds, "_MOST_ROWS", 0)
    exact, n_exact_ties = removal.removal_order(majority, minority, gamma, 5400, Workers(1))
    assert (order.tolist(), n_ties) == (exact.tolist(), n_exact_ties)


@pytest.mark.parametrize("shape", ["one feature", "duplicates"])
def test_memory_is_linear_where_neighbours_are_quadratic(shape):
    rows = SHAPES[shape](np.random.default_rng(3), 20_000)
    remove("automatic", rows, 0.05, 100)  # compiling takes memory too
    tracemalloc.start()
    remove("automatic", rows, 0.05, 19_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(rows)


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"), reason="others have short vectors"
)
def test_short_vectors_give_the_same_order():
    code = """
import numpy as np, rareclass
from rareclass._kernels.lanes import LANES
X, y = np.random.default_rng(0).normal(size=(3000, 5)), np.arange(3000) < 100
for gamma in (0.05, 1):
    sampler = rareclass.RadialUndersampler(gamma=gamma, random_state=0)
    sampler.fit_resample(X, y)
    print(sampler.removal_order_.tolist())
print(LANES)
"""
    native, generic = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | extra).splitlines()
        for extra in ({}, {"NUMBA_CPU_NAME": "generic"})
    )
    assert generic[-1] == b"8"
    assert native[:2] == generic[:2]
