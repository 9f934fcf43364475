import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from rareclass import CellError
from rareclass._core.labels import read_labels
from rareclass.evaluation.folds import Design, make_folds

Y = (np.arange(300) % 10 == 0).astype(int)


def folds_of(y=Y, cv=5, groups=None, time=None, repeats=1, seed=0):
    design = Design.read(len(y), None, groups, time)
    return make_folds(read_labels(y, len(y)), design, cv, repeats, seed)


@given(st.integers(0, 999), st.booleans(), st.booleans(), st.sampled_from([20, 150]))
def test_folds_keep_groups_apart_and_look_only_backward(seed, by_group, by_time, n_groups):
    rng = np.random.default_rng(seed)
    groups = rng.integers(n_groups, size=300) if by_group else None
    time = rng.integers(40, size=300) if by_time else None
    folds = folds_of(groups=groups, time=time, seed=seed)
    assert len(folds) >= 2
    for fit, test in folds:
        assert set(Y[fit]) == set(Y[test]) == {0, 1}
        assert not set(fit) & set(test)
        assert not by_group or not set(groups[fit]) & set(groups[test])
        assert not by_time or time[fit].max() < time[test].min()
    if not by_time:
        assert sorted(np.concatenate([test for _, test in folds])) == list(range(300))


def test_rare_groups_are_shared_out_evenly_and_repeats_differ():
    folds = folds_of(groups=np.arange(300) // 5, repeats=2)
    assert [Y[test].sum() for _, test in folds] == [6] * 10
    assert len({tuple(test) for _, test in folds}) == 10


def test_a_small_class_gets_fewer_folds_or_is_named():
    assert len(folds_of(["ok"] * 20 + ["fraud"] * 3)) == 3
    with pytest.raises(ValueError, match="class 'fraud' has 1 row"):
        folds_of(["ok"] * 20 + ["fraud"])
    with pytest.raises(ValueError, match="in different groups, but class 1 has 30 rows"):
        folds_of(groups=np.where(Y, -1, np.arange(300)))


DAYS = pd.date_range("2023-12-01", periods=300)[::-1]


@pytest.mark.parametrize(
    "time",
    [
        DAYS,
        DAYS.strftime("%Y-%m-%d").tolist(),
        list(DAYS.date),
        pl.Series(DAYS),
        2**62 - np.arange(300),
        pd.Series(pd.Categorical(DAYS.strftime("%d %b"), DAYS[::-1].strftime("%d %b"), True)),
    ],
)
def test_time_in_any_form_has_its_true_order(time):
    assert Design.read(300, None, None, time).time.tolist() == list(range(299, -1, -1))


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"time": ["2024-01-01", "soon"] * 150}, "no date or number, first in row 1"),
        ({"time": [1.0, 2.0, np.nan] * 100}, "first in row 2"),
        ({"groups": ["a", None] * 150}, "missing group, first in row 1"),
    ],
)
def test_gaps_in_time_or_groups_are_named(given, problem):
    with pytest.raises(CellError, match=problem):
        folds_of(**given)


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"cv": [(np.arange(200), np.arange(150, 300))]}, "rows that it also fits on"),
        ({"cv": [(np.arange(200), np.arange(201, 205))]}, "lacks a class"),
        ({"cv": KFold(2), "time": np.arange(300)}, "later than its tests"),
        ({"cv": [(np.arange(99), np.arange(99, 300))], "groups": np.arange(300) // 2}, "groups"),
        ({"cv": 1}, "at least 2"),
        ({"groups": [1, 2]}, "one value for each of the 300 rows"),
    ],
)
def test_folds_that_would_leak_or_mislead_are_refused(given, problem):
    with pytest.raises(ValueError, match=problem):
        folds_of(**given)
