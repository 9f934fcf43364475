import json
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import pytest

from rareclass.evaluation.drift import RowSummary, check_rows, findings
from rareclass.evaluation.total_row import column_totals, find_total_row
from rareclass.model.privacy import private_schema
from rareclass.schema import Schema, apply_schema, type_table

WORDS = np.array(["late", "fee", "paid", "call", "twice", "wrong", "card", "lost"])


def rows(n, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": rng.lognormal(4, 1, n).round(2),
            "weight": rng.normal(78, 14, n).round(1),
            "usage": (100 * rng.beta(2, 3, n)).round(1),
            "bmi": np.where(rng.random(n) < 0.04, np.nan, rng.normal(27, 4, n)),
            "refunds": np.where(rng.random(n) < 0.8, 0, rng.lognormal(3, 1, n)),
            "period": rng.integers(1, 13, n),
            "weekday": rng.integers(0, 7, n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D"),
            "region": rng.choice(["north", "south", "east", "west"], n),
            "quarter": rng.choice(["2024-Q1", "2024-Q2", "2024-Q3"], n),
            "patient": [f"p{each}" for each in rng.integers(0, 400, n)],
            "note": [" ".join(each) for each in rng.choice(WORDS, (n, 6))],
        }
    )


@pytest.fixture(scope="module")
def schema():
    fitted = private_schema(type_table(rows(6000, 0)), [])
    return Schema.from_dict(json.loads(json.dumps(fitted.to_dict())))


@pytest.fixture(scope="module")
def new():
    return rows(3000, 1)


def check(schema, frame, importance=None, may_be_new=()):
    importance = importance or dict.fromkeys(frame, 1 / frame.shape[1])
    return check_rows(schema, apply_schema(schema, frame), importance, may_be_new)


@pytest.mark.parametrize("n_rows", [1, 3, 10, 100, 3000])
def test_honest_rows_give_no_finding(schema, new, n_rows):
    assert check(schema, new[:n_rows]) == []


@pytest.mark.parametrize(
    ("name", "damaged", "kind", "says"),
    [
        ("amount", lambda v: v * np.nan, "empty", "is empty"),
        ("bmi", lambda v: v * np.nan, "empty", "97% of the training rows"),
        ("day", lambda v: v.where(v.isna()), "empty", "is empty"),
        ("note", lambda v: v.str[:0], "empty", "is empty"),
        ("patient", lambda v: v.where(v == ""), "empty", "is empty"),
        ("amount", lambda v: v * 100, "units", "100 times larger"),
        ("amount", lambda v: v * 10, "units", "10 times larger"),
        ("amount", lambda v: v / 1000, "units", "1,000 times smaller"),
        ("refunds", lambda v: v * 100, "units", "times larger"),
        ("weight", lambda v: v * 2.2046, "units", "2.2 times larger"),
        ("weight", lambda v: v / 2.2046, "units", "2.2 times smaller"),
        ("usage", lambda v: v / 100, "units", "100 times smaller"),
        ("amount", lambda v: v * 0, "constant", "is 0 in every row"),
        ("refunds", lambda v: v * 0, "constant", "is 0 in every row"),
        ("weight", lambda v: v * 0 - 999, "constant", "is -999 in every row"),
        ("region", lambda v: v.str[0] + "1", "unknown", "never saw"),
    ],
)
def test_damage_breaks_the_rows(schema, new, name, damaged, kind, says):
    (found,) = check(schema, new.assign(**{name: damaged(new[name])}))
    assert (found.column, found.is_broken, found.kind) == (name, True, kind)
    assert repr(name) in str(found)
    assert says in str(found)


def test_a_wild_value_in_training_does_not_hide_other_units(new):
    old = rows(3000, 0)
    old.loc[0, "weight"] = 9999
    (found,) = check(type_table(old).schema, new.assign(weight=new.weight * 2.2046))
    assert found.is_broken


@pytest.mark.parametrize(
    "honest",
    [
        lambda t: t.assign(patient="new" + t.patient),
        lambda t: t.assign(day=t.day + pd.Timedelta(days=4000)),
        lambda t: t.assign(period=13),
        lambda t: t.assign(period=t.period + 12),
        lambda t: t.assign(period=t.period + 30),
        lambda t: t.assign(quarter="2024-Q4"),
        lambda t: t.assign(period=5, weekday=0, region="north"),
        lambda t: t.nlargest(30, "amount"),
        lambda t: t.nlargest(300, "amount"),
        lambda t: t.nsmallest(30, "usage"),
        lambda t: t.nsmallest(30, "refunds"),
        lambda t: t[t.bmi.isna()][:30],
        lambda t: t[:1].assign(amount=np.nan, weight=1e6, region="moon"),
    ],
)
def test_new_people_later_periods_and_selections_are_not_broken(schema, new, honest):
    assert [each for each in check(schema, honest(new)) if each.is_broken] == []


def test_drift_is_measured_and_the_broken_come_first(schema, new):
    moved = new.assign(weight=new.weight + 14, region=new.region.replace("east", "west"))
    found = check(schema, moved.assign(usage=np.nan))
    assert [(each.column, each.is_broken) for each in found] == [
        ("usage", True),
        ("weight", False),
        ("region", False),
    ]
    # Two normal curves one deviation apart differ by 0.38, and a quarter changed their region.
    assert [each.size for each in found] == pytest.approx([1, 0.38, 0.25], abs=0.03)


def test_only_damage_that_matters_breaks_the_rows(schema, new):
    empty = new.assign(usage=np.nan)
    assert not check(schema, empty, {"amount": 0.99, "usage": 0.01})[0].is_broken
    lesser = ["usage", "weight", "bmi", "refunds", "period", "weekday", "region"]
    importance = {"amount": 0.72} | dict.fromkeys(lesser, 0.04)
    found = check(schema, new.assign(**dict.fromkeys(lesser, np.nan)), importance)
    assert [each.is_broken for each in found] == [True] * 7


def test_a_column_that_may_be_new_is_checked_for_gaps_only(schema, new):
    assert check(schema, new.assign(region="moon"), may_be_new=["region"]) == []
    assert check(schema, new.assign(region=None), may_be_new=["region"])[0].is_broken


def test_batches_give_the_same_findings(schema, new):
    table = apply_schema(schema, new.assign(amount=new.amount * 100, weight=new.weight + 9))
    importance = {"amount": 0.5, "weight": 0.5}
    batches = np.split(np.arange(len(table)), [0, 1, 8, 1500])
    summary = reduce(add, (RowSummary.of(schema, table.take(each)) for each in batches))
    assert findings(schema, summary, importance) == check_rows(schema, table, importance) != []


def test_a_schema_without_quantiles_still_finds_an_empty_column(schema, new):
    data = schema.to_dict()
    for column in data["columns"]:
        for key in ("n_rows", "zeros", "quantiles", "magnitudes", "novelty"):
            del column[key]
    found = check(Schema.from_dict(data), new.assign(amount=np.nan))
    assert [(each.column, each.is_broken) for each in found] == [("amount", True)]


@pytest.mark.parametrize(
    ("summed", "label", "is_total"),
    [
        (["amount", "weight", "usage"], None, True),
        (["amount"], None, True),
        (["amount"], "Grand Total:", True),
        ([], "TOTAL", True),
        ([], None, False),
        ([], "north", False),
    ],
)
def test_a_row_of_totals(schema, new, summed, label, is_total):
    last = pd.DataFrame([new[:50][summed].sum().to_dict() | {"region": label}])
    table = apply_schema(schema, pd.concat([new[:50], last], ignore_index=True))
    assert find_total_row(table, [label]) == (50 if is_total else None)
    first, second = table.take(np.arange(49)), table.take(np.arange(49, 51))
    totals = column_totals(first) + column_totals(second)
    assert find_total_row(second, [label], totals) == (1 if is_total else None)


def test_an_ordinary_row_is_no_total_for_one_word_or_one_lucky_sum(schema, new):
    few = new[:5].assign(period=[1, 1, 1, 1, 4])
    assert find_total_row(apply_schema(schema, few)) is None
    assert find_total_row(apply_schema(schema, new[:5]), ["Total"]) is None
