"""One schema from any source, and new rows converted to it."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from rareclass import CellError, RadialOversampler, ResampledClassifier, TableEncoder, diagnose
from rareclass.schema import Role, Schema, apply_schema, type_file, type_table
from rareclass.tables import read_table
from rareclass.workflows.labelled import Labelled

N_ROWS = 60
KINDS = ["floats", "integers", "flags", "categories", "days", "moments"]


def generated(kind, has_gaps, rng):
    start = np.datetime64("2023-01-01", "us")
    values = {
        "floats": lambda: pd.Series(rng.normal(size=N_ROWS).round(3)),
        "integers": lambda: pd.Series(rng.integers(-3, 9, N_ROWS), dtype="Int64"),
        "flags": lambda: pd.Series(rng.random(N_ROWS) < 0.5, dtype="boolean"),
        "categories": lambda: pd.Series(rng.choice(["north", "south", "east side"], N_ROWS)),
        "days": lambda: pd.Series(start + rng.integers(900, size=N_ROWS).astype("m8[D]")),
        "moments": lambda: pd.Series(start + rng.integers(10**6, size=N_ROWS).astype("m8[m]")),
    }[kind]()
    return values.mask(has_gaps & (rng.random(N_ROWS) < 0.2))


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(KINDS), st.booleans()), min_size=1), st.integers(0, 99))
def test_every_source_gives_one_schema_and_the_same_probabilities(tmp_path_factory, kinds, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("sources")
    frame = pd.DataFrame({f"c{at}": generated(*each, rng) for at, each in enumerate(kinds[:6])})
    frame["anchor"], y = rng.normal(size=N_ROWS).round(2), np.arange(N_ROWS) % 4 == 0
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_excel(folder / "t.xlsx", index=False)
    frame.to_parquet(folder / "t.parquet")
    files = [read_table(folder / f"t.{end}") for end in ("csv", "xlsx", "parquet")]
    frames = [frame, pl.from_pandas(frame), pd.read_csv(folder / "t.csv")]
    tables = [type_file(each, each.names, [], []) for each in files] + [*map(type_table, frames)]
    model = ResampledClassifier(LogisticRegression(), cv=2, view="linear", random_state=0)
    expected = model.fit(frame, y).predict_proba(frame)
    for table, source in zip(tables, files + frames, strict=True):
        restored = Schema.from_dict(json.loads(json.dumps(table.schema.to_dict())))
        assert table.schema == restored == tables[0].schema
        np.testing.assert_allclose(model.fit(table, y).predict_proba(source), expected)
        np.testing.assert_allclose(model.predict_proba(apply_schema(restored, source)), expected)


def roles(**columns):
    schema = type_table(pd.DataFrame(columns)).schema
    return [schema[at].role for at in range(len(columns))]


def test_text_in_a_frame_means_what_it_does_in_a_file(tmp_path):
    frame = pd.DataFrame(
        {
            "smoker": ["yes", "No", "YES", "no"] * 2,
            "seen": ["31.01.2024", "01.02.2024", "?", "02.02.2024"] * 2,
            "paid": ["$1,200.50", "$3.00", "(4.25)", "$8.00"] * 2,
            "visits": ["1", "?", "3", "3"] * 2,
            "city": ["Oslo", "oslo ", "Lima", "Oslo"] * 2,
        }
    )
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    of_frame, of_file = type_table(frame), type_file(read_table(path), list(frame), [], [])
    assert of_frame.schema == of_file.schema
    assert of_frame.values(2)[:3].tolist() == [1200.5, 3, -4.25]
    assert of_frame.schema[4].levels == ("Oslo", "Lima")
    assert roles(**frame) == [Role.FLAG, Role.DATE, Role.NUMBER, Role.NUMBER, Role.CATEGORY]


def test_whole_numbers_that_a_frame_holds_as_text_are_codes():
    assert roles(zip=[str(10_000 + n % 40) for n in range(200)]) == [Role.CATEGORY]


def test_an_ambiguous_date_in_a_frame_is_refused_but_training_settles_it():
    unclear = pd.DataFrame({"day": ["01/02/2024", "03/04/2024"]})
    with pytest.raises(CellError, match=r"'day' has '01/02/2024', which is ambiguous"):
        type_table(unclear)
    schema = type_table(pd.DataFrame({"day": ["31/01/2024", "01/02/2024"]})).schema
    days = apply_schema(schema, unclear).values(0).astype("M8[D]")
    assert days.tolist() == [dt.date(2024, 2, 1), dt.date(2024, 4, 3)]


@pytest.mark.parametrize(
    ("name", "role"),
    [
        *((name, Role.IDENTIFIER) for name in ("id", "order_no", "CustomerID", "Claim Number")),
        *((name, Role.NUMBER) for name in ("salary", "paid", "no_of_bytes", "piano")),
    ],
)
def test_order_alone_makes_no_identifier_but_a_name_does(name, role):
    assert roles(**{name: np.sort(np.random.default_rng(0).choice(10**6, 300, False))}) == [role]


def test_repeated_values_under_such_a_name_are_kept():
    assert roles(shop_id=np.arange(300) % 7) == [Role.NUMBER]


@pytest.mark.parametrize("source", ["frame", "csv", "parquet"])
def test_card_numbers_are_codes_and_timestamps_are_not(source, tmp_path):
    def with_check_digit(body):
        digits = [int(each) for each in str(body)][::-1]
        total = sum(sum(divmod(each * (2 - at % 2), 10)) for at, each in enumerate(digits))
        return body * 10 + -total % 10

    bodies = np.random.default_rng(0).integers(4 * 10**14, 5 * 10**14, 100).tolist()
    cards = [with_check_digit(body) for body in bodies]
    frame = pd.DataFrame({"a": cards, "b": cards[:20] * 5, "c": [body * 10 for body in bodies]})
    if source == "frame":
        table = type_table(frame)
    else:
        getattr(frame, f"to_{source}")(path := tmp_path / f"cards.{source}", index=False)
        table = type_file(read_table(path), list(frame), [], [])
    found = [table.schema[at].role for at in range(3)]
    assert found == [Role.IDENTIFIER, Role.CATEGORY, Role.NUMBER]


@pytest.mark.parametrize("years", [range(1940, 2006), range(2026, 2056), range(1998, 2003)])
def test_two_digit_years_stay_in_one_run_and_new_rows_follow(years):
    def days(years):
        return pd.DataFrame({"day": [f"14.03.{year % 100:02d}" for year in years]})

    def years_of(table):
        return pd.to_datetime(table.values(0), unit="D").year.tolist()

    table, beyond = type_table(days(years)), [years[0] - 3, years[-1] + 3]
    assert years_of(table) == list(years)
    restored = Schema.from_dict(table.schema.to_dict())
    assert [years_of(apply_schema(restored, days([year])))[0] for year in beyond] == beyond


@pytest.mark.parametrize("symbol", ["€", "Ł", "ฃ"])
def test_one_consistent_symbol_may_stand_beside_numbers(symbol):
    frame = pd.DataFrame({"a": [f"{symbol}{n}.50" for n in range(9)], "b": [*"АБВ"] * 3})
    table = type_table(frame.assign(b=frame["b"] + "1"))
    assert (table.values(0)[2], table.schema[1].role) == (2.5, Role.CATEGORY)


def test_hashes_from_a_narrow_column_are_missing():
    assert type_table(pd.DataFrame({"a": ["1.5", "########", "2"]})).schema[0].missing == 1 / 3


def test_new_rows_match_by_name_and_need_only_the_columns_in_use(mixed, convert):
    frame = mixed[0].assign(unit="kg", row=range(240))
    encoder = TableEncoder().fit(convert(frame))
    new = mixed[0].iloc[:, ::-1].rename(columns=str.upper).assign(extra=1)
    np.testing.assert_array_equal(encoder.transform(convert(new)), encoder.transform(frame))
    with pytest.raises(ValueError, match="no column 'amount'"):
        encoder.transform(frame.drop(columns="amount"))


def test_a_flag_is_known_in_any_spelling():
    schema = type_table(pd.DataFrame({"paid": [True, False]})).schema
    new = pd.DataFrame({"paid": ["no", "Y", "1", "unknown", "maybe"]})
    assert apply_schema(schema, new).codes[0].tolist() == [1, 0, 0, -1, 2]


def test_amounts_held_as_text_grow_in_their_own_spelling():
    frame = pd.DataFrame({"paid": [f"${n * 997 / 4:,.2f}" for n in range(60)]})
    grown, _ = RadialOversampler(gamma=1, random_state=0).fit_resample(frame, np.arange(60) > 50)
    assert grown["paid"].str.fullmatch(r"\$[\d,]+\.\d\d+").all()
    assert grown["paid"].nunique() > 60


@pytest.mark.parametrize("y", [np.arange(2000) % 60 + 18, np.arange(2000) % 40 * 500.0])
def test_a_numeric_target_with_many_values_is_no_set_of_classes(y, tmp_path):
    X = pd.DataFrame({"x": np.arange(2000) % 7})
    with pytest.raises(ValueError, match="is a measurement and not a column of classes"):
        diagnose(X, y)
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match="is a measurement"):
        Labelled.of(read_table(tmp_path / "t.csv"), "y")
    assert len(diagnose(X, np.arange(2000) % 26).counts) == 26
