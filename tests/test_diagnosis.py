import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import blobs, squared_distances, standardised
from scipy import sparse, stats

from rareclass import diagnose, minority_types
from rareclass.diagnosis import examining, leaks, rules
from rareclass.diagnosis.types import chance_of_allies


def test_types_follow_the_five_nearest_others():
    X, y = blobs((500, 80, 200), width=3)
    squared = squared_distances(standardised(X)[y == 1], standardised(X))
    allies = (y[squared.argsort()[:, 1:6]] == 1).sum(axis=1)
    names = np.array(["outlier", "rare", "borderline", "borderline", "safe", "safe"])
    types = minority_types(X * [1, 30, 900], np.array(["ok", "fraud", "late"])[y])
    assert types.to_dict() == dict(zip(np.flatnonzero(y == 1), names[allies], strict=True))


def test_a_distant_class_is_safe_in_a_mixed_table(mixed, convert):
    X, y = mixed
    X = X[["score", "plan"]].assign(apart=(y == "fraud") * 2.0)
    assert minority_types(convert(X), convert(y)).value_counts()["safe"] >= 28


def test_a_file_sorted_by_class_does_not_look_safe():
    X = np.random.default_rng(0).integers(3, size=(3000, 2))
    assert (minority_types(X, np.arange(3000) < 150) == "safe").mean() < 0.05


def test_too_few_rows():
    with pytest.raises(ValueError, match="more than 5 rows"):
        minority_types(np.eye(5), [0, 0, 0, 1, 1])


def test_a_crowd_of_equal_rows_gets_the_shares_of_its_mix():
    y = np.random.default_rng(0).random(20_000) < 0.2
    shares = minority_types(np.arange(20_000)[:, None] % 2, y).value_counts(normalize=True)
    assert shares["outlier"] == pytest.approx(0.8**5, abs=0.03)
    assert shares["rare"] == pytest.approx(5 * 0.2 * 0.8**4, abs=0.03)


def noise(n_rows=4000, n_rare=40, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "amount": np.where(rng.random(n_rows) < 0.3, np.nan, rng.lognormal(size=n_rows)),
            "visits": rng.poisson(3, n_rows),
            "postcode": [f"P{code}" for code in rng.integers(n_rows // 2, size=n_rows)],
            "plan": rng.choice(["a", "b", "c"], n_rows, p=[0.9, 0.09, 0.01]),
            "case": [f"C-{code}" for code in rng.permutation(n_rows)],
        }
    )
    return X, rng.permutation(n_rows) < n_rare


def test_counts_ratio_and_types_of_three_classes():
    X, y = blobs((500, 80, 200), width=3)
    y = np.array(["ok", "fraud", "late"])[y]
    found = diagnose(X, y)
    assert list(found.counts.items()) == [("ok", 500), ("late", 200), ("fraud", 80)]
    assert (found.positive, found.imbalance_ratio) == ("fraud", 6.25)
    assert found.types.rows == minority_types(X, y).to_dict()
    assert found.types.shares == minority_types(X, y).value_counts(normalize=True).to_dict()
    late = diagnose(X, y, positive="late")
    assert (late.imbalance_ratio, list(late.types.rows)) == (2.5, list(np.flatnonzero(y == "late")))
    assert late.command() == "rareclass.compare(X, y, positive='late')"
    with pytest.raises(ValueError, match="'lost'"):
        diagnose(X, y, positive="lost")


def test_every_container_gives_one_diagnosis():
    X, y = blobs((300, 30), width=4)
    X = np.column_stack([X, y * 2.5])
    X[1], X[5:9, 0] = X[0], np.nan
    expected = diagnose(X, y)
    assert [(leak.column, leak.rule) for leak in expected.leaks if leak.column] == [(4, "is 2.5")]
    for table in (sparse.csr_array(X), pd.DataFrame(X), X.tolist()):
        found = diagnose(table, y)
        assert (found.types, found.copies) == (expected.types, expected.copies)
        assert (found.leaks, found.columns) == (expected.leaks, expected.columns)


def test_columns_of_a_mixed_table(mixed, convert):
    X, y = mixed
    found = diagnose(convert(X), convert(y), ignore="score", categorical=["visits"])
    read = {column.name: (column.read_as, column.used, column.missing) for column in found.columns}
    assert read["opened"] == ("date", True, X["opened"].isna().sum())
    assert read["visits"] == ("category", True, X["visits"].isna().sum())
    assert read["score"] == ("ignored", False, 0)
    assert found.command() == "rareclass.compare(X, y, ignore=['score'], categorical=['visits'])"


def test_a_wide_sparse_matrix_stays_sparse():
    X = sparse.random_array((3000, 60_000), density=2e-4, rng=0, format="lil")
    y = np.arange(3000) % 100 == 7
    X[np.flatnonzero(y), 51_234] = 1
    tracemalloc.start()
    found = diagnose(X.tocsr(), y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [leak.column for leak in found.leaks] == [51_234]
    assert peak < 3000 * 60_000
    assert len(found.summary()) < 6000


def test_a_sample_is_typed_exactly_and_says_so(monkeypatch):
    monkeypatch.setattr(examining, "_TYPING_STEPS", 0)
    X, y = blobs((3000, 1500), width=2)
    part, whole = diagnose(X, y), diagnose(X, y, type_all=True)
    assert (part.types.sampled, len(part.types.rows)) == (True, 1000)
    assert (whole.types.sampled, len(whole.types.rows)) == (False, 1500)
    assert part.types.rows.items() <= whole.types.rows.items()
    assert "A random 1,000 of the 1,500" in part.sections()["types"].note


@given(
    st.lists(
        st.tuples(*[st.sampled_from([0.0, -0.0, 1.0, 1 + 2e-16, np.nan])] * 2, st.integers(0, 2)),
        min_size=2,
        max_size=30,
    ).filter(lambda rows: len({row[2] for row in rows}) > 1),
    st.sampled_from([np.array, sparse.csr_array, pd.DataFrame]),
)
def test_conflicts_are_those_of_a_plain_count(rows, container):
    rows = [*rows, (7.0, 7.0, 0), (8.0, 8.0, 1)]  # so that neither column is constant
    groups = {}
    for at, (*cells, _) in enumerate(rows):
        groups.setdefault(tuple("gap" if np.isnan(cell) else cell for cell in cells), []).append(at)
    X, y = np.array(rows)[:, :2], [row[2] for row in rows]
    copies = diagnose(container(X), y).copies
    mixed = [group for group in groups.values() if len({y[at] for at in group}) > 1]
    assert [(each.rows, each.labels) for each in copies.conflicts] == [
        (group, [y[at] for at in group]) for group in mixed
    ]
    distinct = sum(len({y[at] for at in group}) for group in groups.values())
    assert (copies.repeats, copies.conflicting_rows) == (len(y) - distinct, sum(map(len, mixed)))


def test_conflicts_pass_over_identifiers_and_keep_huge_integers_apart(convert):
    X = pd.DataFrame({"id": list("abcdef"), "big": 2**60 + np.array([0, 0, 1, 1, 5, -(2**60)])})
    found = diagnose(convert(X), [0, 1, 0, 0, 0, 1])
    assert [each.rows for each in found.copies.conflicts] == [[0, 1]]


def test_an_oversampled_table_is_called_out():
    X, y = blobs((400, 20), width=3)
    rows = np.append(np.arange(420), np.repeat(np.flatnonzero(y), 4))
    assert "oversampled" in " ".join(diagnose(X[rows], y[rows]).problems())
    assert "oversampled" not in " ".join(diagnose(X, y).problems())


def leaking_columns():
    rng, (_, y) = np.random.default_rng(1), noise()
    n, spread = len(y), rng.normal(size=len(y))
    day = np.datetime64("2024-01-01") + rng.integers(300, size=n)
    serial = np.argsort(np.argsort(y + rng.random(n)))
    return {
        "threshold": (spread + 12 * y, "or more"),
        "narrow band": (np.where(y, spread / 1e5, spread), " to "),
        "both ends": (np.where(y, 9 * np.sign(spread) + spread, spread), "is up to -"),
        "sentinel": (np.where(y, -999, spread), "is -999"),
        "numeric codes": (np.where(y, 0, 1) + 2 * rng.integers(3, size=n), "is "),
        "count": (rng.integers(2, size=n) + y * rng.integers(2, 6, size=n), "is 2 or more"),
        "date": (day + 400 * y, "is 2025-"),
        "category": (np.where(y, "sued", rng.choice(["paid", "open"], n)), "is 'sued'"),
        "one of many categories": (
            np.where(y, "Z", rng.integers(900, size=n).astype(str)),
            "is 'Z'",
        ),
        "a code of its own": (np.where(y, np.arange(n).astype(str), "none"), "anything but 'none'"),
        "missing": (np.where(y, np.nan, spread), "is missing"),
        "present": (np.where(y, day, np.datetime64("NaT", "D")), "has a value"),
        "present and constant": (np.where(y, 1, np.nan), "has a value"),
        "flag": (y, "is True"),
        "serial number": (serial, "is 3960 or more"),
        "serial code": ([f"C{number:05}" for number in serial], "is 'C03960' or more"),
        "suffix": ([f"{at:04}{'ab'[int(rare)]}" for at, rare in enumerate(y)], "like '####b'"),
    }


@pytest.mark.parametrize("kind", leaking_columns())
def test_a_leak_is_caught_at_one_percent(kind, convert):
    (X, y), (cells, words) = noise(), leaking_columns()[kind]
    X = X.assign(told=cells)
    [leak] = diagnose(convert(X), y).leaks
    assert (leak.column, leak.verdict, leak.hits, leak.picked) == ("told", "leak", 40, 40)
    assert words in leak.rule


def test_a_partial_leak_is_a_suspect_and_stays_in_the_comparison():
    X, y = noise()
    X["sued"] = y & (np.cumsum(y) <= 24)
    found = diagnose(X, y)
    assert [(leak.verdict, leak.hits, leak.picked) for leak in found.leaks] == [("suspect", 24, 24)]
    assert found.command() == "rareclass.compare(X, y)"
    assert diagnose(X.assign(sued=y), y).command() == "rareclass.compare(X, y, ignore=['sued'])"
    assert not diagnose(X.assign(sued=y), y, ignore="sued").leaks


def test_a_value_that_only_a_third_of_the_class_has_is_a_suspect():
    X, y = noise(4000, 150)
    found = diagnose(X.assign(sued=y & (np.cumsum(y) <= 55)), y)
    assert [(leak.verdict, leak.hits, leak.picked) for leak in found.leaks] == [("suspect", 55, 55)]


def test_a_leak_is_found_when_the_positive_class_is_the_common_one():
    X, y = noise()
    found = diagnose(X.assign(sued=y), y, positive=False)
    assert (found.clues_about, [leak.column for leak in found.leaks]) == (True, ["sued"])


@pytest.mark.parametrize("n_blocks", [1, 4])
def test_row_order_gives_the_label_away(n_blocks):
    X, _ = noise()
    found = diagnose(X, np.arange(4000) % (4000 // n_blocks) < 20)
    assert [(leak.column, leak.verdict) for leak in found.leaks] == [(None, "leak")]
    assert "order of the rows" in " ".join(found.problems())


def test_people_with_several_rows_become_groups():
    X, _ = noise()
    person = np.random.default_rng(0).permutation(4000) // 5
    found = diagnose(X.assign(person=[f"p{each}" for each in person]), person % 40 == 0)
    assert found.command() == "rareclass.compare(X, y, groups='person')"


@given(st.integers(0, 10_000), st.sampled_from([20, 60, 600]), st.sampled_from([1, 2, 3, 5, 10]))
def test_noise_gives_no_clue(seed, n_rows, n_rare):
    found = diagnose(*noise(n_rows, n_rare, seed))
    assert not found.clues


def test_noise_seldom_shows_a_pattern_and_a_small_shifted_class_does():
    assert sum(diagnose(*noise(600, 15, seed)).has_pattern for seed in range(40)) <= 2
    X, y = noise(600, 15)
    found = diagnose(X.assign(age=np.random.default_rng(0).normal(size=600) + 1.2 * y), y)
    assert (found.has_pattern, found.clues, found.leaning) == (True, [], ["age"])
    assert found.sections()["clues"].note.endswith("high or low in 'age'.")


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans())))
def test_chances_are_scipys(rows):
    _, is_rare = map(np.array, zip(*rows, *[(4, False)] * 5, (7, True), strict=True))
    n_rare, n_rows = int(is_rare.sum()), len(is_rare)
    expected = stats.hypergeom.pmf(range(6), n_rows - 1, n_rare - 1, 5)
    np.testing.assert_allclose(chance_of_allies(n_rare, n_rows), expected)


def test_threads_change_nothing(mixed, monkeypatch):
    monkeypatch.setattr(leaks, "_WORTH_THREADS", 0)
    X, y = mixed
    X = X.assign(sued=y == "fraud", paid=(y == "fraud") * 9 + X["score"])
    assert diagnose(X, y, n_jobs=2) == diagnose(X, y, n_jobs=1)


def test_rows_that_are_near_to_all_others_make_no_pattern():
    y = np.arange(600) % 10 == 0
    tables = [sparse.random_array((600, 2000), density=0.003, rng=seed) for seed in range(12)]
    assert not any(diagnose(X, y).types.beats_chance for X in tables)


@given(st.lists(st.tuples(st.sampled_from([*range(6), np.nan]), st.booleans()), min_size=1))
def test_the_range_rule_has_the_best_f1_of_all_ranges(rows):
    values, is_rare = map(np.array, zip(*rows, (0.0, True), strict=True))
    inside = [(values >= low) & (values <= high) for low in range(7) for high in range(6)]
    masks = inside + [~mask & ~np.isnan(values) for mask in inside]
    masks += [mask | np.isnan(values) for mask in masks]
    best = max(is_rare[mask].sum() / (mask.sum() + is_rare.sum()) for mask in masks)
    rule = rules.by_range(values, is_rare, str)
    assert rule.hits / (rule.picked + is_rare.sum()) == pytest.approx(best)


@pytest.mark.parametrize(
    ("shift", "verdict", "step"),
    [
        (0, "Expect little", "resampling cannot make"),
        (0.6, "hard to learn", "wary of SMOTE"),
        (1.1, "overlaps", "tuned threshold or class weights"),
        (2, "easy to learn", "no resampling"),
    ],
)
def test_advice_follows_the_evidence(shift, verdict, step):
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.05
    found = diagnose(rng.normal(size=(4000, 6)) + shift * y[:, None], y)
    assert verdict in found.overview()[1]
    assert step in " ".join(found.suggestions())


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1], [2]], ["a", "b"]),
        (np.eye(7), [0, 0, 0, 0, 0, 0, 1]),
        (np.ones((40, 2)), np.arange(40) % 4 == 0),
        (sparse.csr_array((40, 2)), np.arange(40) % 4 == 0),
        (np.full((40, 1), np.nan), pd.to_datetime(np.arange(40) % 2, unit="D")),
        (pd.DataFrame({("a", 1): [[1], [2], None] * 9}), [b"x", b"y", b"y"] * 9),
    ],
)
def test_a_poor_table_gets_strict_json_and_no_comparison(X, y):
    found = diagnose(X, y)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False)) == found.to_dict()
    assert found.command() is None
    assert "Put the table right first" in found.summary()


def test_a_stray_label_is_named():
    found = diagnose(np.arange(60.0)[:, None], ["ok", "ok", "fraud"] * 19 + ["ok", "ok", "fruad"])
    assert found.similar_labels == [("fraud", "fruad")]
    assert "positive=" in found.problems()[1]
