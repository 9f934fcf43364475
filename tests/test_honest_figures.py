"""Copies, repeated people, time and leaks, with default options."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import rareclass
from rareclass._core.labels import read_labels
from rareclass._core.phrases import percent, significant
from rareclass.cli import main
from rareclass.evaluation.copies import copy_groups
from rareclass.evaluation.folds import Design, make_folds
from rareclass.evaluation.suspects import find_suspects
from rareclass.evaluation.thresholds import Goal
from rareclass.schema import type_table
from rareclass.tables import read_table


def noise(n, seed=0, rate=0.1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)).round(3), columns=list("uvw"))
    return frame.assign(y=(rng.random(n) < rate).astype(int))


def visits(first=0):
    people = noise(300, first).assign(patient=[f"MRN{first + n}" for n in range(300)])
    return pd.concat([people] * 4, ignore_index=True).assign(pulse=noise(1200, 9)["u"])


def outbreaks():
    week = np.arange(3000) // 75
    rows = noise(3000).assign(seen=pd.Timestamp("2022-01-03") + pd.to_timedelta(7 * week, "D"))
    rate = np.where(np.isin(week, [3, 12, 19, 27, 35]), 0.5, 0.01)
    return rows.assign(y=(np.random.default_rng(1).random(3000) < rate).astype(int))


@pytest.fixture
def trained(tmp_path):
    def train(frame, **options):
        frame.to_csv(tmp_path / "t.csv", index=False)
        table = read_table(tmp_path / "t.csv")
        return rareclass.train_file(table, tmp_path / "model", target="y", **options)

    return train


def test_copies_are_told_from_rows_that_coincide():
    rows = noise(500).drop(columns="y")
    groups = copy_groups(type_table(pd.concat([rows, rows[:100]])))
    assert groups.tolist() == [*range(500), *range(100)]
    assert copy_groups(type_table(rows > 0)) is None
    messages = pd.DataFrame({"text": [f"call me at {n % 400} today" for n in range(500)]})
    assert copy_groups(type_table(messages)).max() == 399


def test_copies_do_not_flatter_train_or_compare(trained):
    twice = pd.concat([noise(600)] * 2)
    assert not trained(twice).model.fits_[0].promise.expected.beats_chance
    options = {"methods": "none", "classifiers": "forest", "baselines": False, "n_jobs": 1}
    X, y = twice.drop(columns="y"), twice["y"]
    assert rareclass.compare(X, y, cv=2, **options).scores["roc_auc"].mean() < 0.6
    own = [(np.arange(600), np.arange(600, 1200))]
    assert rareclass.compare(X, y, cv=own, **options).scores["roc_auc"].mean() > 0.95


@pytest.mark.parametrize("numbered", [False, True])
def test_new_and_known_people_each_get_their_own_figures(trained, tmp_path, numbered):
    old, new = visits(), visits(1000)
    if numbered:
        old, new = (each.assign(patient=each["patient"].str[3:].astype(int)) for each in (old, new))
    trained(old)
    assert b"MRN" not in zipfile.ZipFile(tmp_path / "model").read("model.json")
    model = rareclass.load(tmp_path / "model")
    assert model.expected_for(new)["roc_auc"].low < 0.55
    assert model.expected_for(old)["roc_auc"].low > 0.9
    assert model.predict_proba(new)[:, 1].max() < 0.4
    mixed = pd.concat([new[:5], old[:5]])
    apart = [model.predict_proba(each) for each in (new[:5], old[:5])]
    np.testing.assert_array_equal(model.predict_proba(mixed), np.vstack(apart))


def test_an_ignored_column_still_shows_repeated_people(trained):
    rows = visits()
    rows[["u", "v", "w"]] += 0.01 * noise(1200, 5)[["u", "v", "w"]]
    model = trained(rows, ignore=["patient"]).model
    assert model.fits_[0].promise.rows == "rows with a new 'patient'"
    assert model.expected_for(rows.drop(columns="patient"))["roc_auc"].low < 0.55


def test_later_rows_lead_unless_new_rows_are_said_to_be_alike(tmp_path, capsys):
    outbreaks().to_csv(path := tmp_path / "t.csv", index=False)
    line = ["train", str(path), "--target", "y", "-o", str(tmp_path / "model")]
    main(line)
    printed = " ".join(capsys.readouterr().out.split())
    assert "On rows with a later 'seen', cross-validation" in printed
    assert "On rows from the same period of 'seen', expect instead a ROC AUC of 0.9" in printed
    assert "drifts along 'seen'" in printed
    main([*line, "--alike"])
    assert "a later" not in capsys.readouterr().out


@pytest.mark.parametrize(("rows", "column"), [(visits(), "new '"), (outbreaks(), "later 'seen'")])
def test_compare_splits_by_what_changes_the_result(rows, column):
    options = {"methods": "none", "classifiers": "cart", "baselines": False, "n_jobs": 1}
    X, y = rows.drop(columns="y"), rows["y"]
    careful, alike = (rareclass.compare(X, y, alike=each, **options) for each in (False, True))
    assert careful.scores["roc_auc"].mean() < 0.6 < alike.scores["roc_auc"].mean()
    assert f"These scores are for rows with a {column}" in " ".join(careful.conclusion())


def test_a_measurement_a_birth_date_and_a_harmless_shop_are_no_suspects():
    rng, rows = np.random.default_rng(0), noise(4000)
    rows["age"], rows["shop"] = rng.integers(18, 90, 4000), rng.integers(80, size=4000).astype(str)
    rows["birth_date"] = pd.to_datetime(-365 * rows["age"], unit="D")
    rows["Year"] = rng.integers(1994, 1996, 4000)
    is_rare = rng.random(4000) < (rows["age"] / 100) ** 3
    found = find_suspects([type_table(rows.drop(columns="y"))], is_rare.to_numpy())
    assert [(each.kind, each.name) for each in found] == [("time", "Year")]


@pytest.mark.parametrize("n_early", [20, 100, 180])
def test_two_periods_make_a_fold(n_early):
    time = np.arange(200) >= n_early
    design = Design.read(200, None, None, 1994 + time)
    ((fit, test),) = make_folds(read_labels(np.arange(200) % 5 == 0, 200), design, 5, 1, 0)
    assert (len(fit), test.min()) == (n_early, n_early)


def test_a_few_rare_rows_get_wide_intervals(trained):
    rows = noise(500).assign(y=(np.arange(500) % 100 == 1).astype(int))
    estimates = trained(rows.assign(u=rows["u"] + 12 * rows["y"])).model.expected_for(rows)
    assert estimates["recall"].low < 0.6
    assert estimates["roc_auc"].low < 0.9


def test_a_label_split_over_flags_is_named_by_every_command_that_fits(trained):
    cause = np.random.default_rng(0).permutation(np.repeat(range(4), [1380, 40, 40, 40]))
    rows = noise(1500).assign(y=(cause > 0) * 1, **{f"c{k}": (cause == k) * 1 for k in (1, 2, 3)})
    X, y = rows.drop(columns="y"), rows["y"]
    assert {leak.column for leak in rareclass.diagnose(X, y).leaks} == {"c1", "c2", "c3"}
    warning = "Column 'c1' may give the label away, together with 'c2', 'c3'"
    assert trained(rows).leaks[0].startswith(warning)
    assert warning in " ".join(
        rareclass.compare(X, y, methods="none", classifiers="nb").conclusion()
    )


def test_columns_that_mark_the_same_few_rows_are_no_leak():
    y, marked = np.arange(3000) < 200, (np.arange(3000) < 50) * 1
    X = noise(3000).drop(columns="y").assign(a=marked, b=marked, c=marked, d=marked)
    assert not [leak for leak in rareclass.diagnose(X, y).leaks if leak.column]


def test_a_column_filled_for_one_of_several_classes_is_a_leak():
    y = np.random.default_rng(0).choice(["ok", "late", "lost"], 2000, p=[0.8, 0.17, 0.03])
    X = noise(2000).drop(columns="y")
    (leak,) = rareclass.diagnose(X.assign(fee=X["u"].where(y == "late")), y).leaks
    assert (leak.column, leak.about, leak.rule) == ("fee", "late", "has a value")


def test_a_tiny_rate_is_printed_with_its_digits():
    assert (percent(1.2e-5), percent(3e-7), significant(1.234e-5)) == (
        "0.0012%",
        "0.00003%",
        "0.0000123",
    )


def test_each_operating_point_is_the_plain_one():
    scores, codes = np.linspace(0.01, 1, 100), (np.arange(100) % 2 * (np.arange(100) >= 20))
    shares = np.column_stack([1 - scores, scores])

    def flagged(**goal):
        return scores >= Goal(**goal).choose(shares, codes, 1, None)

    assert flagged(flag_rate=0.25).sum() == 25
    assert codes[flagged(recall=0.5)].sum() == 21
    assert codes[flagged(recall=1)].sum() == 40
    assert codes[flagged(precision=0.52)].sum() == 13
    assert flagged(threshold=0.955).sum() == 5
    with pytest.raises(ValueError, match=r"The nearest is 1%"):
        flagged(flag_rate=0.001)
