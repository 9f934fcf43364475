"""What every undersampler owes a user's table."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import blobs
from scipy import sparse

from rareclass import CellError, HerdingUndersampler, LeftOutWarning, RadialUndersampler

UNDERSAMPLERS = [RadialUndersampler, HerdingUndersampler]


@pytest.fixture(params=UNDERSAMPLERS)
def sampler(request):
    return request.param(random_state=0)


@pytest.mark.parametrize("index", [None, [f"r{i % 7}" for i in range(240)]])
def test_pandas_rows_come_back_untouched(sampler, mixed, index):
    X, y = mixed if index is None else (part.set_axis(index) for part in mixed)
    before = X.copy()
    kept, labels = sampler.fit_resample(X, y)
    pd.testing.assert_frame_equal(kept, before.iloc[sampler.sample_indices_], check_exact=True)
    pd.testing.assert_series_equal(labels, y.iloc[sampler.sample_indices_])
    pd.testing.assert_frame_equal(X, before)
    assert Counter(labels) == {"ok": 30, "fraud": 30}
    assert kept["amount"].isna().any()


def test_polars_and_arrow_come_back_with_their_schema(sampler, mixed):
    sampler.fit_resample(*mixed)
    rows = sampler.sample_indices_
    X, y = map(pl.from_pandas, mixed)
    kept, labels = sampler.fit_resample(X, y)
    polars.testing.assert_frame_equal(kept, X[rows], check_exact=True)
    polars.testing.assert_series_equal(labels, y[rows])
    table = pa.Table.from_pandas(mixed[0])
    assert sampler.fit_resample(table, y.to_frame())[0].equals(table.take(rows))


def test_only_categories(sampler, mixed, convert):
    X, y = mixed
    assert len(sampler.fit_resample(convert(X[["plan", "city", "online"]]), convert(y))[0]) == 60


def test_an_identifier_is_kept_named_and_unused(sampler, mixed):
    X, y = mixed
    without, _ = sampler.fit_resample(X, y)
    with pytest.warns(LeftOutWarning, match="'claim'") as caught:
        kept, _ = sampler.fit_resample(X.assign(claim=np.arange(240) + 7000), y)
    assert caught[0].filename == __file__
    assert sampler.left_out_ == {"claim": "identifier"}
    assert kept["claim"].tolist() == (without.index + 7000).tolist()


@pytest.mark.parametrize(
    "kind", [sparse.csr_matrix, sparse.csr_array, sparse.csc_array, sparse.coo_array]
)
def test_wide_sparse_comes_back_in_its_format(sampler, kind):
    X, y = kind(sparse.random_array((300, 5000), density=0.002, rng=0)), np.arange(300) < 20
    kept, _ = sampler.fit_resample(X, y)
    assert type(kept) is kind
    np.testing.assert_array_equal(kept.toarray(), X.toarray()[sampler.sample_indices_])


@pytest.mark.parametrize("n_distinct", [1, 3])
def test_duplicates_are_told_apart_by_position(sampler, n_distinct):
    X, y = (np.arange(100) % n_distinct)[:, None], np.arange(100) < 10
    sampler.fit_resample(X, y)
    assert len(sampler.sample_indices_) == 20
    assert (np.diff(sampler.sample_indices_) > 0).all()
    assert Counter(y[sampler.sample_indices_]) == {True: 10, False: 10}


def test_lists_of_mixed_rows(sampler):
    X, y = [[i / 7, "ab"[i % 2]] for i in range(30)], ["rare"] * 5 + ["common"] * 25
    kept, labels = sampler.fit_resample(X, y)
    assert kept == [X[row] for row in sampler.sample_indices_]
    assert labels == ["rare"] * 5 + ["common"] * 5


@pytest.mark.parametrize("kind", UNDERSAMPLERS)
@given(st.lists(st.integers(5, 60), min_size=2, max_size=5), st.floats(0, 1), st.integers(1, 5))
def test_counts_are_as_asked_and_rows_are_the_users(kind, counts, ratio, width):
    X, y = blobs(counts, width)
    sampler = kind(ratio=ratio, random_state=0)
    kept, labels = sampler.fit_resample(X, y)
    assert np.bincount(labels).tolist() == [n - round(ratio * (n - min(counts))) for n in counts]
    np.testing.assert_array_equal(kept, X[sampler.sample_indices_])


@pytest.mark.parametrize(
    ("strategy", "ratio", "expected"),
    [
        ("auto", 0.5, 525),
        (0.25, 1, 200),
        ({"ok": 400}, 0.5, 700),
        ({"ok": 0}, 1, 0),
        (lambda y: {"ok": 2 * np.sum(y == "fraud")}, 1, 100),
    ],
)
def test_sampling_strategy(sampler, strategy, ratio, expected):
    X, y = blobs((1000, 50))
    sampler.set_params(sampling_strategy=strategy, ratio=ratio)
    _, labels = sampler.fit_resample(X, np.where(y, "fraud", "ok"))
    assert (np.sum(labels == "ok"), np.sum(labels == "fraud")) == (expected, 50)
    assert sampler.sampling_strategy_ == {"ok": expected}


def test_a_stray_label_does_not_destroy_the_table(sampler):
    X, y = blobs((999, 50, 1))
    y = np.array(["ok", "fraud", "frud"])[y]
    with pytest.raises(ValueError, match="class 'frud' has 1 row"):
        sampler.fit_resample(X, y)
    assert len(sampler.set_params(sampling_strategy={"ok": 50}).fit_resample(X, y)[1]) == 101


def test_two_classes_may_have_a_single_rare_row(sampler):
    assert sorted(sampler.fit_resample(*blobs((40, 1)))[1]) == [0, 1]


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(["a", "b", None, "a", None], name="outcome"),
        pd.Series([0, 1, None, 0, 0], name="outcome", dtype="Int8"),
        pd.DataFrame({"outcome": [0, 1, np.nan, 0, 0]}),
        pl.Series("outcome", ["a", "b", None, "a", "a"]),
        pl.Series("outcome", [0, 1, float("nan"), 0, 0], dtype=pl.Float64),
        ["a", "b", float("nan"), "a", "a"],
    ],
)
def test_a_missing_label_is_located(sampler, y):
    name = "y" if isinstance(y, list) else "outcome"
    with pytest.raises(CellError, match=f"'{name}' has a missing label.*first in row 2"):
        sampler.fit_resample(np.eye(5), y)


@pytest.mark.parametrize(
    ("X", "y", "parameters", "message"),
    [
        (np.eye(3), ["a"] * 3, {}, "class 'a' has 3 rows"),
        (pd.DataFrame({"x": []}), [], {}, "0 rows"),
        (np.empty((0, 2)), [], {}, "0 sample"),
        (np.eye(3), [0, 1], {}, "X has 3 rows, but y has 2"),
        (np.eye(3), np.array([0, "a", 0], dtype=object), {}, "mixes int and str"),
        (np.eye(3), [0, 1, 0], {"ratio": 1.5}, "ratio must be a number from 0 to 1"),
        (np.eye(3), [0, 1, 0], {"n_jobs": 0}, "n_jobs"),
        (np.eye(3), ["a", "b", "a"], {"sampling_strategy": {"c": 1}}, r"names 'c'.*\['a', 'b'\]"),
        (np.eye(3), [0, 1, 0], {"sampling_strategy": None}, "sampling_strategy cannot be None"),
    ],
)
def test_bad_input_names_its_cause(sampler, X, y, parameters, message):
    with pytest.raises(ValueError, match=message):
        sampler.set_params(**parameters).fit_resample(X, y)
