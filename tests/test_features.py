import datetime as dt
import decimal
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from plain import squared_distances, standardised
from scipy import sparse

from rareclass import CellError, LeftOutWarning
from rareclass.features.encoded import Encoded, encode
from rareclass.schema import apply_schema


def later_points(seen, later, **options):
    fitted = encode(seen, once=False, **options).distances
    return Encoded(fitted, apply_schema(fitted.schema, later)).points().values


def distances(X, **options):
    points = encode(X, **options).points()
    values = points.values.toarray() if points.is_sparse else points.values
    return squared_distances(values, values, points.n_numeric)


def left_out(X, **options):
    return encode(X, **options).distances.left_out


def test_mixed_table_follows_the_rules(mixed, convert):
    frame, _ = mixed
    numbers = frame[["amount", "score", "visits"]].astype(float)
    numbers["huge"] = frame["huge"] - 2**60
    numbers["opened"] = (frame["opened"] - frame["opened"].min()).dt.days
    scaled = standardised(numbers.fillna(numbers.median()))
    labels = frame[["online", "checked", "plan", "city"]].astype(object).fillna("?").to_numpy()
    expected = squared_distances(scaled, scaled) + (labels[:, None] != labels).sum(axis=2)
    np.testing.assert_allclose(distances(convert(frame)), expected, atol=1e-10)


@pytest.mark.parametrize("other", ["objects", "arrow", "arrow types", "array"])
def test_other_holders_of_the_same_table_agree(mixed, other):
    frame, _ = mixed
    held = {
        "objects": frame.astype(object),
        "arrow": pa.Table.from_pandas(frame),
        "arrow types": pa.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype),
        "array": frame.to_numpy(),
    }[other]
    np.testing.assert_allclose(distances(held), distances(frame), atol=1e-10)


STEPS = [0, 1, 1, 5, None]
DAYS = [None if step is None else dt.date(2024, 3, 1 + step) for step in STEPS]


def stepped(make):
    return [None if step is None else make(step) for step in STEPS]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(DAYS),
        pd.Series(stepped(lambda step: f"2024-03-0{1 + step}")),
        pd.Series(pd.to_datetime(DAYS).tz_localize("Asia/Tokyo")),
        pd.Series(pd.to_datetime(DAYS).to_period("D")),
        pd.Series(stepped(lambda step: dt.timedelta(hours=step))),
        pd.Series(stepped(lambda step: dt.time(step))),
        pd.Series(stepped(decimal.Decimal)),
        pd.Series(stepped(lambda step: 2**70 + step)),
        pd.Series(stepped(lambda step: 2**64 - 9 + step), dtype="UInt64"),
        pd.Series(stepped(lambda step: -(2**62) + step), dtype="Int64"),
        pd.Series(stepped(lambda step: 1e300 * step)),
        pd.Series(stepped(lambda step: 1e-300 * step)),
        pd.Series(stepped(float), dtype="Sparse[float]"),
        pl.Series(DAYS),
        pl.Series(stepped(lambda step: dt.datetime(2024, 1, 1, step, tzinfo=dt.UTC))),
        pl.Series(stepped(lambda step: dt.timedelta(hours=step))),
        pl.Series(stepped(lambda step: dt.time(step))),
        pl.Series(stepped(decimal.Decimal)),
        pl.Series(stepped(lambda step: 2**70 + step), dtype=pl.Int128),
        pl.Series([0.0, 1.0, 1.0, 5.0, float("nan")]),
    ],
    ids=lambda column: str(column.dtype),
)
def test_ordered_values_of_any_type_are_measured(column):
    expected = distances(np.array([[0.0], [1], [1], [5], [1]]))
    np.testing.assert_allclose(distances(column.to_frame()), expected, atol=1e-9)


def test_many_categories_take_one_column():
    codes = np.random.default_rng(0).integers(5000, size=20_000)
    assert encode(pd.DataFrame({"shop": codes.astype(str)})).points().width == 1


def test_what_is_left_out_is_named(convert):
    rng, n = np.random.default_rng(0), 200
    frame = pd.DataFrame(
        {
            "row": np.arange(n),
            "fold_row": rng.permutation(2 * n)[:n],
            "order": [f"A-{i}" for i in range(n)],
            "repeated_order": [f"A-{i % 195}" for i in range(n)],
            "note": [f"called about item {i % 150}" for i in range(n)],
            "tags": [[i] for i in range(n)],
            "country": "NO",
            "year": 2024,
            "blank": np.nan,
            "running_floats": np.arange(n, dtype=float),
            "salary": rng.choice(90_000, n, replace=False),
            "job": rng.choice(["head of sales", "senior data analyst", "cook"], n),
        }
    )
    with pytest.warns(LeftOutWarning, match=r"'row' \(identifier\).*'note' \(free text\)"):
        reasons = left_out(convert(frame))
    assert reasons == {
        **dict.fromkeys(["row", "fold_row", "order", "repeated_order"], "identifier"),
        "note": "free text",
        "tags": "nested values",
        **dict.fromkeys(["country", "year", "blank"], "constant"),
    }


def test_an_array_has_no_identifiers():
    assert left_out(np.arange(200).reshape(-1, 2)) == {}


@pytest.mark.parametrize("ignore", ["a", ["a"], [0], [-3], [True, False, False]])
def test_options_override_the_guesses(ignore):
    frame = pd.DataFrame({"a": [0.5, 9, 2], "row": [1, 2, 3], "code": ["x", "y", "z"]})
    options = {"ignore": ignore, "categorical": ["row", "code"]}
    assert left_out(frame, **options) == {"a": "ignored"}
    assert distances(frame, **options).tolist() == (2 - 2 * np.eye(3)).tolist()


def test_a_wrong_name_lists_near_matches():
    with pytest.raises(ValueError, match=r"ignore names 'amont'.*Did you mean 'amount'"):
        left_out(pd.DataFrame({"amount": [1.0, 2.0]}), ignore=["amont"])


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array, pd.DataFrame])
def test_infinity_is_refused_by_column_and_first_row(wrap):
    X = np.ones((6, 3))
    X[4, 1], X[2, 2] = np.inf, -np.inf
    with pytest.raises(CellError, match="Column 2 has an infinite value, first in row 2") as caught:
        left_out(wrap(X), ignore=[0])
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("standardize", [True, False])
def test_wide_sparse_matches_dense(standardize):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 200)) * (rng.random((150, 200)) < 0.02)
    X[:, 0], X[:, 1], X[:, 2] = 1e9 + rng.normal(size=150), 7, rng.integers(4, size=150)
    X[rng.integers(150, size=30), rng.integers(9, size=30)] = np.nan
    options = {"standardize": standardize, "categorical": [2], "ignore": [3]}
    matrix = sparse.csr_matrix(X)
    assert encode(matrix, **options).points().is_sparse
    np.testing.assert_allclose(distances(matrix, **options), distances(X, **options), atol=1e-9)
    np.testing.assert_array_equal(matrix.toarray(), X)


def test_wide_sparse_is_never_made_dense():
    X = sparse.random_array((3000, 50_000), density=2e-4, format="csr", rng=0)
    tracemalloc.start()
    encode(X).points()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1] * 8 / 50


def test_new_rows_use_what_was_learned(convert):
    seen = convert(pd.DataFrame({"x": [0.0, 2, 2, 4], "c": ["a", "b", None, "a"]}))
    later = convert(pd.DataFrame({"x": [np.nan, 6, 2], "c": ["b", "z", None]}))
    np.testing.assert_allclose(later_points(seen, later), [[0, 1], [8**0.5, 3], [0, 2]])


def thinned(values):
    return np.random.default_rng(0).permutation(np.append(values[:-30:70], values[-30:]))


@pytest.mark.filterwarnings("ignore::rareclass.LeftOutWarning")
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (thinned(np.arange(3000)), True),
        (thinned(5 + 1000 * np.arange(3000)), True),
        (np.append(np.arange(400), [7, 7, 90]), True),
        (np.random.default_rng(0).integers(1, 900, size=60).cumsum(), False),
        (np.random.default_rng(0).integers(900, size=600), False),
        (np.random.default_rng(0).integers(10**6, size=9000), False),
        (1000 * np.random.default_rng(0).integers(200, size=100), False),
        (np.sort(np.random.default_rng(0).integers(90, size=100)), False),
    ],
)
def test_running_integers_are_told_from_measurements(values, expected):
    assert (left_out(pd.DataFrame({"n": values})) == {"n": "identifier"}) == expected


def test_numbers_held_as_text_are_measured_and_a_stray_word_is_named():
    numbers = pd.Series(np.arange(50) % 30 / 4)
    np.testing.assert_allclose(
        distances(numbers.astype(str).to_frame()), distances(numbers.to_frame())
    )
    for held in (numbers.astype(str), numbers.astype(object)):
        with pytest.raises(
            CellError, match=r"'x' has 'many', which is not a number.* first in row 7"
        ):
            left_out(held.mask(numbers.index == 7, "many").to_frame("x"))


@pytest.mark.parametrize(
    ("seen", "later"),
    [(["X", "007", "X"], [7]), ([1, 7, 1], ["7"]), ([1, 7, 1], [7.0]), ([False, True], ["TRUE"])],
)
def test_a_category_is_known_again_in_another_type(seen, later):
    frames = pd.DataFrame({"c": seen}), pd.DataFrame({"c": later})
    assert later_points(*frames, categorical="c").tolist() == [[1]]


def test_huge_integers_are_known_again_in_another_type():
    frame = pd.DataFrame({"n": np.array([0, 0, 8, 8], np.uint64) + 2**63})
    assert later_points(frame, pl.from_pandas(frame)).ravel().tolist() == [-1, -1, 1, 1]


def test_later_tables_match_by_name_and_must_keep_their_roles():
    frame = pd.DataFrame(np.eye(3) / 2)
    np.testing.assert_array_equal(later_points(frame, frame[[2, 1, 0]]), later_points(frame, frame))
    later = frame.copy()
    later[1] = pd.date_range("2024", periods=3)
    with pytest.raises(
        ValueError, match="Column 1 has '2024-01-01 00:00:00', which is not a number"
    ):
        later_points(frame, later)


@pytest.mark.parametrize("in_pandas", [False, True])
def test_arrow_dictionaries_of_numbers_are_categories(in_pandas):
    table = pa.table({"shop": pa.array([1, 50, 900, 1]).dictionary_encode()})
    X = table.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else table
    assert distances(X)[0].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("value", "standardize"), [(-1.7e308, True), (1e200, False)])
def test_a_value_that_would_overflow_distances_is_refused(wrap, value, standardize):
    X = np.eye(50)
    X[:, 0], X[7, 3] = 1, value
    with pytest.raises(CellError, match=r"Column 3 has a value too large.*first in row 7"):
        left_out(wrap(X), standardize=standardize)
    assert left_out(wrap(X), standardize=standardize, ignore=[3])[3] == "ignored"
