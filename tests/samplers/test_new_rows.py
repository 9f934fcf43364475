"""What every sampler that makes rows owes a user's table."""

from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
from plain import blobs
from scipy import sparse

from rareclass.samplers.shifting import shifted_numbers
from rareclass.study.methods import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::rareclass.LeftOutWarning")


@pytest.fixture(params=["rbo", "smote"])
def sampler(request):
    return METHODS[request.param].build(random_state=0)


def test_pandas_keeps_its_rows_types_and_gaps(sampler, mixed):
    X, y = mixed
    before = X.copy()
    grown, labels = sampler.fit_resample(X, y)
    pd.testing.assert_frame_equal(grown[:240], before, check_exact=True)
    pd.testing.assert_frame_equal(X, before, check_exact=True)
    assert Counter(labels) == {"ok": 210, "fraud": 210}
    new, seeds = grown[240:], X.iloc[sampler.seed_indices_].set_axis(range(240, 420))
    assert (y[sampler.seed_indices_] == "fraud").all()
    pd.testing.assert_frame_equal(
        new[["amount", "visits"]].isna(), seeds[["amount", "visits"]].isna()
    )
    pd.testing.assert_series_equal(new["opened"], seeds["opened"])
    assert (new["score"] != seeds["score"]).mean() > 0.9
    assert 0 < (new["huge"] - seeds["huge"]).abs().max() < 50
    assert set(new["city"].dropna()) <= set(X["city"].dropna())


@pytest.mark.parametrize("as_type", [None, pl.Enum(["basic", "plus", "pro"])])
def test_polars_and_arrow_get_the_same_rows_in_their_schema(sampler, mixed, as_type):
    X, y = mixed
    X = X.assign(claim=np.arange(240), code=[f"c{i}" for i in range(240)])
    expected = sampler.fit_resample(X, y)[0].reset_index(drop=True)
    types = {"plan": as_type} if as_type else {}
    frame = pl.from_pandas(X).cast(types)
    grown, labels = sampler.fit_resample(frame, pl.from_pandas(y))
    polars.testing.assert_frame_equal(grown, pl.from_pandas(expected).cast(types))
    assert (grown.schema, len(labels)) == (frame.schema, 420)
    table = pa.Table.from_pandas(X)
    grown = sampler.fit_resample(table, y)[0]
    assert grown.schema == table.schema
    assert grown.to_pylist() == pa.Table.from_pandas(expected, preserve_index=False).to_pylist()


@pytest.mark.parametrize("ignore", [None, ["claim", "code", "score"]])
def test_new_rows_have_empty_identifiers(sampler, mixed, ignore):
    X = mixed[0].assign(claim=2**60 + np.arange(240), code=[f"c{i}" for i in range(240)])
    grown, _ = sampler.set_params(ignore=ignore).fit_resample(X, mixed[1])
    assert grown["claim"][:240].tolist() == X["claim"].tolist()
    assert grown[["claim", "code"]][240:].isna().all(axis=None)
    assert grown["score"].notna().all()


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(50) * 7 % 31, name="key"),
        pd.Index([f"new-{i % 9}" for i in range(50)]),
        pd.date_range("2024", periods=50),
        pd.MultiIndex.from_product([range(10), list("abcde")], names=["a", "b"]),
    ],
)
def test_new_rows_get_fresh_labels_shared_by_x_and_y(sampler, index):
    X, y = blobs((40, 10))
    grown, labels = sampler.fit_resample(pd.DataFrame(X, index), pd.Series(y, index))
    assert grown.index.equals(labels.index)
    assert (grown.index[:50].tolist(), grown.index.names) == (index.tolist(), index.names)
    assert len(set(grown.index[50:]) - set(index)) == 30


def test_only_categories_that_exist(sampler, mixed, convert):
    X = mixed[0][["plan", "city", "online"]].dropna()
    grown, _ = sampler.fit_resample(convert(X), mixed[1][X.index].to_numpy())
    assert len(grown) > len(X)
    assert all(set(grown[name].to_list()) == set(X[name]) for name in X)


def test_decimals_and_python_objects_keep_their_types(sampler):
    X, y = blobs((40, 10), width=3)
    frame = pd.DataFrame(
        {
            "price": [Decimal(f"{value:.2f}") for value in 90 * X[:, 0]],
            "count": pd.Series([int(value) for value in 900 * X[:, 1]], dtype=object),
            "mass": X[:, 2],
        }
    )
    grown, _ = sampler.fit_resample(frame, y)
    assert {value.as_tuple().exponent for value in grown["price"]} == {-2}
    assert len(set(grown["price"])) > 70
    assert set(map(type, grown["count"])) == {int}
    polars_frame = pl.DataFrame(frame.to_dict("list"))
    assert sampler.fit_resample(polars_frame, y)[0].to_dict(as_series=False) == grown.to_dict(
        "list"
    )


@pytest.mark.parametrize("wrap", [list, lambda rows: np.array(rows, dtype=object), np.array])
def test_rows_of_mixed_values(sampler, wrap):
    rows = [[i / 7, "ab"[i % 2]] for i in range(30)]
    grown, _ = sampler.fit_resample(wrap(rows), np.arange(30) < 8)
    assert type(grown) is type(wrap(rows))
    assert {row[1] for row in grown} == {"a", "b"}
    assert len({float(row[0]) for row in grown}) > 35


@pytest.mark.parametrize("width", [5, 400])
@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("dtype", [np.float32, np.longdouble, np.uint16])
def test_sparse_comes_back_in_its_format_and_type(sampler, kind, width, dtype):
    X = kind(5000 * sparse.random_array((60, width), density=3 / width, rng=0), dtype=dtype)
    grown, _ = sampler.fit_resample(X, np.arange(60) < 10)
    assert (type(grown), grown.dtype, grown.shape) == (kind, dtype, (100, width))
    np.testing.assert_array_equal(grown.toarray()[:60], X.toarray())
    copies = (grown.toarray()[60:] == X.toarray()[sampler.seed_indices_]).all(axis=1)
    assert sampler.copy_fraction_ == pytest.approx(copies.mean()) != 1
    assert grown.max() < 9000


def test_integers_do_not_wrap_around():
    moved = shifted_numbers(np.array([0, 254, 7], np.uint8), np.array([-2.0, 3.0, -1.6]))
    np.testing.assert_array_equal(moved, np.array([0, 255, 5], np.uint8), strict=True)


def test_nothing_to_add(sampler, mixed):
    pd.testing.assert_frame_equal(sampler.set_params(ratio=0).fit_resample(*mixed)[0], mixed[0])


@pytest.mark.parametrize("index", [None, [f"r{at}" for at in range(90)]])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_frame_of_floats_grows_as_one_with_another_column_does(sampler, dtype, index):
    X, y = blobs((75, 15), width=4)
    X[:, 3] = X[:, 3] > 0.5
    frame = pd.DataFrame(X.astype(dtype), index).add_prefix("x")
    frame.attrs["unit"] = "mm"
    expected = sampler.fit_resample(frame.assign(same="a"), y)[0].drop(columns="same")
    grown = sampler.fit_resample(frame, y)[0]
    pd.testing.assert_frame_equal(grown, expected)
    assert (grown.attrs, set(grown["x3"])) == ({"unit": "mm"}, {0, 1})
    grown = sampler.fit_resample(pl.from_pandas(frame), y)[0]
    polars.testing.assert_frame_equal(grown, pl.from_pandas(expected))


@pytest.mark.parametrize("width", [5, 400])
def test_an_untidy_sparse_matrix_grows_as_a_tidy_one_and_is_left_alone(sampler, width):
    tidy, y = sparse.random_array((90, width), density=0.1, format="csr", rng=0), np.arange(90) < 15
    halves = np.repeat(tidy.data / 2, 2), np.repeat(tidy.indices, 2), 2 * tidy.indptr
    untidy = sparse.csr_array(halves, tidy.shape, copy=True)
    grown = sampler.fit_resample(untidy, y)[0]
    assert (grown != sampler.fit_resample(tidy, y)[0]).nnz == 0
    assert grown.indices.dtype == np.int32  # scikit-learn refuses wider ones
    np.testing.assert_array_equal(untidy.data, halves[0])


def test_numbers_held_as_text_move_and_stay_text(sampler, convert):
    X, y = blobs((40, 10))
    numbers = pd.DataFrame(X[:, :2].round(4), columns=["a", "b"])
    grown = sampler.fit_resample(convert(numbers.astype({"b": str})), y)[0]["b"].to_list()
    assert set(map(type, grown)) == {str}
    np.testing.assert_allclose(np.array(grown, float), sampler.fit_resample(numbers, y)[0]["b"])


def test_arrow_columns_that_may_not_be_null_stay_so_unless_they_are_emptied(sampler):
    X, y = blobs((40, 10))
    fields = [pa.field("x", pa.float64(), False), pa.field("claim", pa.int64(), False)]
    grown = sampler.fit_resample(pa.table([X[:, 0], range(50)], schema=pa.schema(fields)), y)[0]
    assert grown.schema == pa.schema([fields[0], fields[1].with_nullable(True)])
    assert grown["claim"].to_pylist() == [*range(50), *[None] * 30]


@pytest.mark.parametrize("method", ["rbo", "smote", "rbu", "rus"])
def test_arrow_string_views(method):
    X, y = blobs((40, 10))
    texts = {"plan": list("abcde" * 10), "code": [f"c{at}" for at in range(50)]}
    plain, sampler = pa.table({"x": X[:, 0], **texts}), METHODS[method].build(random_state=0)
    views = pa.table({"x": X[:, 0]} | {at: pa.array(texts[at], pa.string_view()) for at in texts})
    grown = sampler.fit_resample(views, pa.chunked_array([list(map(str, y))], pa.string_view()))[0]
    assert grown.schema == views.schema
    assert grown.to_pylist() == sampler.fit_resample(plain, y)[0].to_pylist()


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(50, dtype=np.uint64) + 2**60),
        pd.Index(np.arange(50, dtype=np.uint64) + 2**63),
        pd.MultiIndex.from_product([range(10), list("abcde")]),
    ],
)
def test_y_keeps_an_index_that_x_does_not_share(sampler, index):
    X, y = blobs((40, 10))
    labels = sampler.fit_resample(pd.DataFrame(X), pd.Series(y, index))[1]
    assert labels.index[:50].tolist() == index.tolist()
    assert labels.index.is_unique
