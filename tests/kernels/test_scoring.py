import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rareclass._core.boosters import BINARY_BOOSTER, import_lightgbm
from rareclass.trees.binned import Trees
from rareclass.trees.bins import GAP, Bins
from rareclass.trees.lightgbm_text import ValueTrees, read_trees

WIDTH = 5


def random_trees(rng, sizes):
    lefts = []
    for n_splits in sizes:
        own, leaves = [0], [0]
        for _ in range(n_splits):
            own[leaves.pop(rng.integers(len(leaves)))] = len(own)
            leaves += [len(own), len(own) + 1]
            own += leaves[-2:]
        lefts.append(own)
    n_nodes = sum(map(len, lefts))
    return Trees(
        np.cumsum([0, *map(len, lefts)]),
        rng.integers(WIDTH, size=n_nodes),
        rng.integers(1, 256, n_nodes, np.uint8),
        rng.integers(2, size=n_nodes, dtype=np.uint8),
        np.concatenate(lefts),
        rng.normal(size=n_nodes),
    )


def plain_total(trees, row):
    total = 0.0
    for start in trees.starts[:-1]:
        at = start
        while start + trees.lefts[at] != at:
            own = row[trees.features[at]]
            goes_right = trees.gaps_go_right[at] if own == GAP else own > trees.thresholds[at]
            at = start + trees.lefts[at] + goes_right
        total += trees.values[at]
    return total


@given(
    st.integers(0, 999),
    st.lists(st.sampled_from([0, 1, 7, 127, 128, 400]), min_size=1, max_size=3),
    st.sampled_from([1, 31, 32, 100, 1070]),
)
def test_leaves_are_those_of_a_plain_descent(seed, sizes, n_rows):
    rng = np.random.default_rng(seed)
    trees = random_trees(rng, sizes)
    bins = rng.integers(-40, 256, (WIDTH, n_rows)).clip(0).astype(np.uint8)
    assert trees.total(bins).tolist() == [plain_total(trees, row) for row in bins.T]


@pytest.mark.parametrize(
    ("name", "value"), [("lefts", 3), ("lefts", 2), ("lefts", -1), ("features", -1), ("starts", 1)]
)
def test_trees_that_lead_outside_are_refused(name, value):
    arrays = vars(random_trees(np.random.default_rng(0), [1]))
    arrays[name][0] = value
    with pytest.raises(ValueError, match="inconsistent"):
        Trees(**arrays)


def test_trees_refuse_rows_that_are_too_narrow():
    with pytest.raises(ValueError, match="inconsistent"):
        random_trees(np.random.default_rng(0), [50]).total(np.zeros((WIDTH - 1, 3), np.uint8))


@given(st.integers(0, 999), st.sampled_from([1, 3, 251, 252, 5000]))
def test_bins_are_those_of_a_sorted_search(seed, n_distinct):
    rng = np.random.default_rng(seed)
    values = rng.choice(rng.normal(size=n_distinct), (2, 3000))
    values[1, ::7] = np.nan
    bins = Bins.learn(values)
    new = np.tile([*rng.normal(0, 2, 300), *bins.edges[0, :2], -np.inf, np.nan], (2, 1))
    expected = np.array([1 + edges.searchsorted(new[0]) for edges in bins.edges])
    expected[:, -1] = 1 + bins.edges[0].searchsorted(np.sort(values[0])[1500]), GAP
    np.testing.assert_array_equal(bins.of(new), expected)


@pytest.mark.parametrize("leaves", [2, 31, 200])
@pytest.mark.parametrize("least_rows", [1, 10**6], ids=["grown", "stump"])
def test_lightgbm_text_gives_lightgbm_scores(leaves, least_rows):
    lightgbm, rng = import_lightgbm(), np.random.default_rng(0)
    bins = rng.integers(1, 250, (4, 3000)).astype(np.uint8)
    bins[:3][rng.random((3, 3000)) < 0.2] = GAP
    y = (bins[0] == GAP) ^ (bins[1] > 99) ^ (bins[2] - 1 > 199) ^ (rng.random(3000) < 0.2)
    matrix = np.where(bins == GAP, np.nan, bins).T
    parameters = BINARY_BOOSTER | {"num_leaves": leaves, "min_data_in_leaf": least_rows}
    booster = lightgbm.train(parameters, lightgbm.Dataset(matrix, y), 8)
    np.testing.assert_allclose(
        read_trees(booster.model_to_string()).total(bins),
        booster.predict(matrix, raw_score=True, num_threads=1),
        atol=1e-12,
    )


@pytest.mark.parametrize("n_rows", [5, 3000])
def test_trees_on_plain_values_score_as_lightgbm_does(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4)).round(2)
    y = X[:, 1] + abs(X[:, 2]) + rng.normal(size=n_rows) > 1
    X[y & (rng.random(n_rows) < 0.3), 3] = np.nan
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 60
    )
    new = np.where(rng.random((2000, 4)) < 0.1, np.nan, 2 * rng.normal(size=(2000, 4)).round(1))
    found = ValueTrees.read(booster.model_to_string()).total(new)
    assert np.array_equal(found, booster.predict(new, raw_score=True))
