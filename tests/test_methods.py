from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTE, SMOTENC, BorderlineSMOTE, RandomOverSampler
from imblearn.under_sampling import ClusterCentroids, EditedNearestNeighbours, RandomUnderSampler
from plain import blobs, standardised
from scipy import sparse

from rareclass import RadialOversampler, TableAdapter
from rareclass.study.methods import METHODS, Effect

WITH_RATIO = [
    name
    for name, method in METHODS.items()
    if "ratio" in method.options and method.effect is not Effect.COMBINED
]
NUMBERS_ONLY = ["bord", "adasyn"]


def build(name, **parameters):
    return METHODS[name].build(random_state=0, **parameters)


@pytest.mark.parametrize(
    ("counts", "ratio", "fewer", "more"),
    [
        ((1000, 50), 0.5, [525, 50], [1000, 525]),
        ((1000, 50), 0.01, [990, 50], [1000, 60]),
        ((30, 130, 70), 0.75, [30, 55, 40], [105, 130, 115]),
        ((50, 50), 1, [50, 50], [50, 50]),
    ],
)
@pytest.mark.parametrize("name", WITH_RATIO)
def test_ratio_gives_the_same_counts_for_all(name, counts, ratio, fewer, more):
    _, labels = build(name, ratio=ratio).fit_resample(*blobs(counts))
    assert np.bincount(labels).tolist() == (more if METHODS[name].effect is Effect.ADDS else fewer)


@pytest.mark.parametrize("name", [name for name in METHODS if name not in NUMBERS_ONLY])
def test_mixed_tables_keep_their_rows_and_types(name, mixed):
    X, y = mixed
    sampler = build(name)
    rows, labels = sampler.fit_resample(X, y)
    kept = getattr(sampler, "sample_indices_", range(len(X)))
    seeds = getattr(sampler, "seed_indices_", [])
    pd.testing.assert_frame_equal(rows[: len(kept)], X.iloc[kept], check_exact=True)
    assert labels.tolist() == y[[*kept, *seeds]].tolist()
    assert len(rows) != len(X)


@pytest.mark.parametrize("name", NUMBERS_ONLY)
def test_a_method_that_needs_numbers_says_so(name, mixed):
    with pytest.raises(ValueError, match="hold categories: 'online', 'checked', 'plan', 'city'"):
        build(name).fit_resample(*mixed)


@pytest.mark.parametrize(
    "name", [name for name in METHODS if "imblearn" in METHODS[name].path and name != "adasyn"]
)
def test_numbers_give_what_imbalanced_learn_gives_once_standardised(name):
    X, y = blobs((300, 40), width=3)
    X = X * [1, 100, 0.01] + 5
    peer = {"stl": SMOTETomek, "senn": SMOTEENN}.get(name, resolve_name(METHODS[name].path))()
    if "random_state" in peer.get_params():
        peer.set_params(random_state=np.random.RandomState(0))
    expected = peer.fit_resample(standardised(X), y)[0] * X.std(0) + X.mean(0)
    rows = build(name).fit_resample(X, y)[0]
    np.testing.assert_allclose(np.sort(rows, axis=0), np.sort(expected, axis=0), rtol=1e-9)


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_smote_gives_imbalanced_learns_rows_in_order_for_several_classes(wrap):
    X, y = blobs((90, 30, 12), width=60)
    X = wrap(X * (X > 2.3) + np.eye(60)[0] * X)
    ours = TableAdapter(SMOTE(k_neighbors=3), standardize=False, random_state=1)
    rows, labels = ours.fit_resample(X, y)
    theirs = SMOTE(k_neighbors=3, random_state=np.random.RandomState(1))
    expected, expected_labels = theirs.fit_resample(X, y)
    assert abs(rows - expected).max() < 1e-12
    assert labels.tolist() == expected_labels.tolist() == [*y, *y[ours.seed_indices_]]


@pytest.mark.parametrize(
    "sampler", [RadialOversampler, lambda **given: TableAdapter(SMOTE(**given))]
)
def test_an_absurd_number_of_new_rows_is_refused_at_once(sampler):
    with pytest.raises(ValueError, match="would add 999,999,980 rows"):
        sampler(sampling_strategy={1: 10**9}).fit_resample(*blobs())


def test_smote_votes_on_categories():
    X = pd.DataFrame({"x": np.arange(60) / 7, "kind": ["odd"] + ["usual"] * 59})
    assert set(build("smote").fit_resample(X, np.arange(60) < 8)[0]["kind"][60:]) == {"usual"}


@pytest.mark.parametrize("name", ["smote", "adasyn", "nm", "rbo"])
def test_a_class_with_fewer_rows_than_neighbours(name):
    assert len(set(np.bincount(build(name).fit_resample(*blobs((40, 2), width=1))[1]))) == 1


@pytest.mark.parametrize(
    ("name", "counts", "gap", "message"),
    [
        ("smote", (40, 1), 0, "class 1 has 1 row.*between two"),
        ("bord", (40, 20), 99, "class 1 has 20 rows.*no borderline rows"),
        ("adasyn", (40, 20), 99, "ADASYN cannot resample"),
        ("enn", (99, 20, 1), 0, "class 2 has 1 row"),
    ],
)
def test_what_cannot_work_says_why(name, counts, gap, message):
    X, y = blobs(counts)
    with pytest.raises(ValueError, match=message):
        build(name).fit_resample(X + gap * y[:, None], y)


def test_an_option_that_a_method_lacks_is_refused():
    with pytest.raises(ValueError, match=r"smote takes no gamma\. These do: rbu, rbo"):
        build("smote", gamma=1)


def test_a_cleaner_may_not_wipe_out_a_class():
    X, y = blobs((300, 8, 10), width=9)
    with pytest.raises(ValueError, match="would remove a whole class: class 2 has 10 rows"):
        build("enn").fit_resample(X - y[:, None], y)


def test_distances_need_a_column():
    X, y = np.ones((50, 2)), np.arange(50) < 9
    assert len(build("rus").fit_resample(X, y)[1]) == 18
    with pytest.raises(ValueError, match="No column is left"):
        build("senn").fit_resample(X, y)


def test_the_adapter_follows_the_samplers_own_strategy():
    X, y = blobs((200, 40))
    y = np.where(y, "fraud", "ok")
    assert (
        np.sum(TableAdapter(SMOTE(sampling_strategy=0.5)).fit_resample(X, y)[1] == "fraud") == 100
    )
    labels = TableAdapter(EditedNearestNeighbours(sampling_strategy=["fraud"])).fit_resample(X, y)[
        1
    ]
    assert np.sum(labels == "ok") == 200 > 40 > np.sum(labels == "fraud")


@pytest.mark.parametrize(
    ("adapter", "message"),
    [
        (TableAdapter(SMOTEENN()), "give the second as cleaner="),
        (TableAdapter(SMOTENC([0])), "in categorical="),
        (TableAdapter(SMOTE(), ClusterCentroids()), "cleaner must only remove rows"),
        (TableAdapter(SMOTE(), RandomUnderSampler(replacement=True)), "not supported"),
        (TableAdapter(RandomOverSampler(shrinkage=1)), "not supported"),
        (TableAdapter(EditedNearestNeighbours(), ratio=0.5), "takes no ratio"),
    ],
)
def test_what_the_adapter_cannot_honour_is_refused(adapter, message):
    with pytest.raises(ValueError, match=message):
        adapter.fit_resample(*blobs())


@pytest.mark.parametrize(
    "adapter",
    [
        TableAdapter(SMOTE(random_state=3)),
        TableAdapter(RandomUnderSampler(random_state=3)),
        TableAdapter(SMOTE(sampling_strategy=0.5), RandomUnderSampler(), random_state=3),
    ],
    ids=repr,
)
def test_one_seed_makes_the_result_repeatable(adapter):
    np.testing.assert_array_equal(*(adapter.fit_resample(*blobs())[0] for _ in range(2)))


def test_a_cleaners_counts_go_by_the_users_labels():
    X, y = blobs((200, 40, 30))
    adapter = TableAdapter(SMOTE(), RandomUnderSampler(sampling_strategy={1: 50}))
    assert np.bincount(adapter.fit_resample(X, y + 1)[1]).tolist() == [0, 50, 200, 200]


@pytest.mark.parametrize("kind", [SMOTE, BorderlineSMOTE])
def test_a_small_class_that_is_left_alone_costs_no_other_its_neighbours(kind):
    X, y = blobs((90, 30, 1))
    adapter = TableAdapter(kind(sampling_strategy={1: 60}), standardize=False, random_state=1)
    expected = kind(sampling_strategy={1: 60}, random_state=1).fit_resample(X, y)[0]
    np.testing.assert_allclose(adapter.fit_resample(X, y)[0], expected)


def test_only_the_class_with_too_few_rows_gets_fewer_neighbours():
    X, y = blobs((90, 30, 2))
    rows, labels = build("smote", standardize=False).fit_resample(X, y)
    expected = SMOTE(sampling_strategy={1: 90}, random_state=0).fit_resample(X, y)[0]
    np.testing.assert_allclose(rows[: len(expected)], expected)
    assert np.bincount(labels).tolist() == [90, 90, 90]


def test_a_number_of_neighbours_from_a_numpy_grid(mixed):
    one, other = (build("smote", k_neighbors=k).fit_resample(*mixed)[0] for k in (3, np.int64(3)))
    pd.testing.assert_frame_equal(one, other)
