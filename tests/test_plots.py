import io
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE, RandomOverSampler
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB

import rareclass
from rareclass import plots, stats

SEEDS = st.integers(0, 2**32 - 1)


def axes():
    return Figure(figsize=(5, 3.5), layout="constrained").subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def row_names(ax):
    assert ax.yaxis_inverted()
    return [text.get_text() for text in ax.get_yticklabels()]


def dots(ax):
    return {each.get_label(): np.asarray(each.get_offsets()) for each in ax.collections}


def rendered_text(ax):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(stream := io.BytesIO(), format="svg")
    return [each.text or "" for each in ElementTree.fromstring(stream.getvalue()).iter()]


def table(n_common=120, n_rare=20, width=2):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (n_common, width)), rng.normal(2, 0.7, (n_rare, width))])
    return X * np.arange(1, width + 1) ** 3 + 50, np.repeat(["ok", "fraud"], [n_common, n_rare])


def study(n_sets, n_methods, seed=0):
    noise = np.random.default_rng(seed).normal(size=(n_sets, n_methods))
    return pd.DataFrame(noise + np.linspace(0, 3, n_methods)).round().add_prefix("m")


def every_plot(name):
    """Each plot that shows a user's text, with `name` as that text."""
    X, y = table()
    frame, labels = pd.DataFrame(X, columns=[name, "b"]), np.where(y == "ok", name, "z")
    scores = study(8, 3).rename(columns={"m0": name})
    bounds = pd.DataFrame({"mean": [1, 2], "low": 0, "high": 3}, [name, "b"])
    return [
        plots.potential(frame, labels, ax=axes()),
        plots.minority_types(frame, labels, ax=axes()),
        plots.roc(y, {name: X[:, 0]}, ax=axes()),
        plots.calibration(y, {name: X[:, 0] / 100}, ax=axes()),
        plots.critical_difference(scores, ax=axes()),
        plots.win_tie_loss(scores, name, ax=axes()),
        plots.win_tie_loss(scores, "m1", ax=axes()),
        plots.sweep(scores, ax=axes()),
        plots.sweep(bounds.rename_axis(name), ax=axes()),
        plots.intervals(bounds, highlight=name, xlabel=name, ax=axes()),
        plots.rank_scatter(scores[name], scores["m1"].rename(name), ax=axes()),
    ]


def test_users_text_stays_text():
    name = r"_$\bad{$ <b>\$"
    for ax in every_plot(name):
        assert any(name in text for text in rendered_text(ax))


@pytest.mark.filterwarnings("error")
def test_long_names_leave_room_for_the_plot_at_phone_width():
    for ax in every_plot("a long\nname\0 " * 40):
        assert any("…" in text for text in rendered_text(ax))
        ax.figure.draw_without_rendering()
        assert ax.get_position().width > 0.4
        assert ax.get_position().height > 0.45
        box = ax.figure.get_tightbbox()
        assert box.x0 > -0.05
        assert box.x1 < 5.05


def test_names_that_are_cut_alike_stay_distinct():
    scores = study(5, 2).set_axis([f"{'a' * 40}{n}{'z' * 40}" for n in (1, 2)], axis=1)
    assert len(set(row_names(plots.critical_difference(scores, ax=axes())))) == 2


def test_pyplot_is_used_only_without_axes():
    code = """
import sys, matplotlib, matplotlib.figure
from rareclass import plots
matplotlib.use("agg")
ax = matplotlib.figure.Figure().subplots()
assert plots.type_shares({"safe": 1}, ax=ax) is ax and "matplotlib.pyplot" not in sys.modules
ax = plots.type_shares({"safe": 1})
assert sys.modules["matplotlib.pyplot"].gcf() is ax.figure
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_field_is_the_potential_at_its_place_in_the_users_units():
    X, y = table()
    image = plots.potential(X, y, gamma=0.8, ax=axes()).images[0]
    field, (left, right, bottom, top) = image.get_array(), image.get_extent()
    cells = np.random.default_rng(0).integers(len(field), size=(50, 2))
    places = [left, bottom] + (cells + 0.5) / len(field) * [right - left, top - bottom]
    scale = X.std(axis=0)
    expected = rareclass.mutual_class_potential(
        places / scale, X[y == "ok"] / scale, X[y == "fraud"] / scale, 0.8
    )
    np.testing.assert_allclose(field[cells[:, 1], cells[:, 0]], expected, atol=1e-8)


def test_the_rows_marked_removed_are_the_samplers():
    X, y = table()
    sampler = rareclass.RadialUndersampler(gamma=1, ratio=0.5, random_state=0)
    drawn = dots(plots.potential(X, y, sampler, ax=axes()))
    assert not hasattr(sampler, "sample_indices_")
    sampler.fit_resample(X, y)
    assert list(drawn) == ["ok: 70 kept", "ok: 50 removed", "fraud: 20 kept"]
    np.testing.assert_allclose(drawn["ok: 50 removed"], X[np.sort(sampler.removal_order_)])


@pytest.mark.parametrize(
    "sampler",
    [
        SMOTE(random_state=0),
        SMOTEENN(random_state=0),
        RandomOverSampler(random_state=0),
        rareclass.RadialOversampler(random_state=0),
        rareclass.HerdingUndersampler(random_state=0),
    ],
    ids=lambda sampler: type(sampler).__name__,
)
def test_kept_and_new_rows_are_the_samplers_output(sampler):
    X, y = table()
    X = X.round()  # many duplicates, some with both labels
    drawn = dots(plots.potential(X, y, sampler, ax=axes()))
    X_after, y_after = sampler.fit_resample(X, y)
    for label in ("ok", "fraud"):
        for fates, rows in (
            ("kept new", X_after[y_after == label]),
            ("kept removed", X[y == label]),
        ):
            parts = [
                places
                for text, places in drawn.items()
                if text.startswith(label) and text.split()[-1] in fates
            ]
            np.testing.assert_allclose(np.sort(np.vstack(parts), axis=0), np.sort(rows, axis=0))


def test_a_mixed_table_is_projected_and_says_so(mixed, convert):
    X, y = map(convert, mixed)
    ax = plots.potential(X, y, rareclass.RadialOversampler(random_state=0), ax=axes())
    assert legend(ax) == ["ok: 210 kept", "fraud: 30 kept", "fraud: 180 new"]
    assert "the field is that of the projected rows" in ax.get_xlabel()
    assert "projection" in plots.minority_types(X, y, ax=axes()).get_xlabel()


@pytest.mark.parametrize(
    "X",
    [
        np.arange(60.0)[:, None],
        np.arange(60.0)[:, None] * [1, 2, 3],
        [["a"], ["b"]] * 30,
        sparse.random_array((60, 500), density=0.02, rng=0).tocsr(),
    ],
    ids=["one column", "on a line", "one flag", "sparse"],
)
@pytest.mark.filterwarnings("error")
def test_any_shape_of_table_is_drawn(X):
    y = np.repeat([0, 1, 2], [30, 20, 10])
    ax = plots.potential(X, y, rareclass.RadialUndersampler(random_state=0), ax=axes())
    assert legend(ax) == ["other classes: 20 kept", "other classes: 30 removed", "class 2: 10 kept"]
    assert np.isfinite(ax.images[0].get_array()).all()


def test_the_samplers_choice_of_columns_is_the_pictures():
    X, y = table(width=3)
    sampler = rareclass.RadialUndersampler(ignore=["a"])
    ax = plots.potential(pd.DataFrame(X, columns=list("abc")), y, sampler, ax=axes())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "c")


def test_a_large_table_is_thinned_but_its_counts_and_field_are_the_whole_tables():
    X, y = table(60_000, 100)
    ax = plots.potential(X, y, gamma=0.5, ax=axes())
    assert {text: len(rows) for text, rows in dots(ax).items()} == {
        "ok: 60,000 rows": 400,
        "fraud: 100 rows": 100,
    }
    assert "sample" in ax.get_legend().get_title().get_text()
    # The mean of exp(-d² / g²) around the centre of a standard normal is g² / (g² + 2).
    assert ax.images[0].get_array().max() == pytest.approx(60_000 * 0.25 / 2.25, rel=0.05)


@pytest.mark.parametrize("step", [None, 3])
def test_rows_are_marked_by_their_types(step):
    X, y = table()
    types = rareclass.minority_types(X, y).iloc[::step]
    drawn = dots(plots.minority_types(X, y, types=types if step else None, ax=axes()))
    for name, share in types.value_counts(normalize=True).items():
        np.testing.assert_allclose(drawn[f"{name} {share:.0%}"], X[types.index[types == name]])


def test_type_shares_come_in_order_of_difficulty():
    ax = plots.type_shares(pd.Series({"outlier": 0.7, "safe": 0.3}), ax=axes())
    assert row_names(ax) == ["safe", "borderline", "rare", "outlier"]
    assert [bar.get_width() for bar in ax.patches] == [0.3, 0, 0, 0.7]
    assert plots.type_shares({"safe": 0.003}, ax=axes()).texts[0].get_text() == "0.3%"


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([0, 1, 9]), st.sampled_from([None, "ok"]))
def test_curves_carry_scikit_learns_areas(seed, decimals, positive):
    y = table()[1]
    truth = y == (positive or "fraud")
    scores = (np.random.default_rng(seed).normal(size=len(y)) + truth).round(decimals)
    ax = plots.roc(y, scores, positive=positive, ax=axes())
    assert float(legend(ax)[0][-6:-1]) == pytest.approx(roc_auc_score(truth, scores), abs=6e-4)
    ax = plots.precision_recall(y, {"a": scores}, positive=positive, ax=axes())
    expected = average_precision_score(truth, scores)
    assert float(legend(ax)[0][-6:-1]) == pytest.approx(expected, abs=6e-4)
    recall, precision = ax.lines[0].get_path().vertices.T
    assert abs(np.trapezoid(precision, recall)) == pytest.approx(expected)


@pytest.mark.parametrize("positive", [None, "ok"])
def test_the_positive_class_is_found_in_whole_probabilities(positive):
    X, y = table()
    probabilities = GaussianNB().fit(X, y).predict_proba(X)
    area = roc_auc_score(y == "fraud", probabilities[:, 0])
    ax = plots.roc(y, probabilities, positive=positive, ax=axes())
    assert legend(ax)[0] == f"model (AUC {area:.3f})"


def test_of_equal_classes_the_later_is_positive():
    assert legend(plots.roc([0, 0, 1, 1], [1, 2, 3, 4], ax=axes()))[0] == "model (AUC 1.000)"


def test_a_long_curve_is_thinned_and_keeps_its_shape():
    rng = np.random.default_rng(0)
    y = rng.random(100_000) < 0.1
    scores = rng.normal(size=len(y)) + y
    x, heights = plots.roc(y, scores, ax=axes()).lines[0].get_data()
    assert len(x) <= 2002
    assert np.trapezoid(heights, x) == pytest.approx(roc_auc_score(y, scores), abs=1e-4)


def test_calibration_spreads_small_probabilities_over_the_axes():
    rng = np.random.default_rng(0)
    chances = rng.beta(1, 100, 200_000)
    ax = plots.calibration(rng.random(len(chances)) < chances, chances, ax=axes())
    predicted, observed = ax.lines[0].get_data()
    np.testing.assert_allclose(observed, predicted, rtol=0.1, atol=5e-4)
    across = (ax.transData - ax.transAxes).transform(ax.lines[0].get_xydata())[:, 0]
    assert len(across) == 10
    assert np.ptp(across) > 0.6
    assert np.diff(across).min() > 0.04


def test_calibration_of_a_constant_is_one_point():
    ax = plots.calibration([0, 0, 0, 1], np.zeros(4), ax=axes())
    assert ax.lines[0].get_xydata().tolist() == [[0, 0.25]]


@settings(max_examples=25)
@given(st.integers(1, 80), st.integers(2, 25), SEEDS, st.sampled_from([0.05, 0.1]))
def test_bars_join_exactly_the_pairs_that_shaffer_does_not_separate(n_sets, k, seed, alpha):
    scores = study(n_sets, k, seed).sample(frac=1, axis=1, random_state=seed)
    ax = plots.critical_difference(scores, alpha=alpha, ax=axes())
    names = row_names(ax)
    assert stats.mean_ranks(scores)[names].is_monotonic_increasing
    spans = [each.get_segments()[0][:, 1] for each in ax.collections]
    bars = [{name for at, name in enumerate(names) if low < at < high} for low, high in spans]
    for pair in stats.pairwise(scores).itertuples():
        assert any({pair.method, pair.other} <= bar for bar in bars) == (pair.adjusted >= alpha)
    assert not any(one <= other or other <= one for one, other in combinations(bars, 2))


def test_win_tie_loss_stacks_the_counts():
    scores = pd.DataFrame({"a": [2, 2, 2, 2], "b": [3, 3, 3, 2], "c": [1, 1, 2, 3]})
    ax = plots.win_tie_loss(scores, "a", ax=axes())
    assert row_names(ax) == ["c", "b"]
    bars = [[(bar.get_x(), bar.get_width()) for bar in each] for each in ax.containers]
    assert legend(ax) == ["wins", "ties", "losses"]
    assert bars == [[(0, 2), (0, 0)], [(2, 1), (0, 1)], [(3, 1), (1, 3)]]


def test_sweep_sorts_numbers_and_keeps_the_order_of_other_values():
    scores = pd.DataFrame({"F1": [3, 1, 2]}, pd.Index([10, 0.1, 1], name="gamma"))
    ax = plots.sweep(scores, log=True, ax=axes())
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "gamma")
    assert ax.lines[0].get_xydata().tolist() == [[0.1, 1], [1, 2], [10, 3]]
    ax = plots.sweep(scores.set_axis(["z", 5, None]), ax=axes())
    assert [text.get_text() for text in ax.get_xticklabels()] == ["z", "5", "None"]
    assert ax.lines[0].get_ydata().tolist() == [3, 1, 2]


BOUNDS = pd.DataFrame({"mean": [5, 2, None], "low": [4, 0, None], "high": [7, 3, None]}, [*"abc"])


@pytest.mark.parametrize("reference", [2, "b"])
def test_intervals_mark_the_highlight_the_reference_and_failures(reference):
    ax = plots.intervals(BOUNDS, highlight="a", reference=reference, ax=axes())
    assert row_names(ax) == ["a", "b", "c"]
    assert ax.collections[1].get_segments()[0].tolist() == [[4, 0], [7, 0]]
    assert ax.lines[1].get_xydata().tolist() == [[5, 0]]
    assert list(ax.lines[2].get_xdata()) == [2, 2]
    assert [(text.get_text(), text.get_position()[1]) for text in ax.texts] == [("no result", 2)]


def test_rank_scatter_matches_by_index_and_fits_only_what_varies():
    trait, ranks = pd.Series({"a": 0, "b": 1, "c": 2}), pd.Series({"c": 1, "a": 5, "b": 3})
    ax = plots.rank_scatter(trait, ranks, ax=axes())
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[0, 5], [2, 1]])
    assert not plots.rank_scatter(trait * 0, ranks, ax=axes()).lines


@pytest.mark.parametrize(
    ("plot", "arguments", "options", "cause"),
    [
        (plots.potential, table(), {"gamma": 0}, "gamma must be"),
        (plots.potential, (np.ones((4, 2)), [0, 0, 0, 1]), {}, "No column"),
        (plots.minority_types, table(), {"types": pd.Series({999: "safe"})}, "position in X"),
        (plots.minority_types, table(), {"types": pd.Series({130: "odd"})}, "a type from"),
        (plots.type_shares, (pd.Series({"safe": 40}),), {}, "from 0 to 1"),
        (plots.roc, ([0, 0, 1], np.ones((3, 3))), {}, "one score"),
        (plots.roc, ([0, 0, 1], [0, np.nan, 1]), {}, "missing"),
        (plots.roc, ([0, 0, 1], [0, 0, 1]), {"positive": 2}, "classes are"),
        (plots.roc, ([0, 0], [0, 1]), {}, "one class"),
        (plots.roc, ([], []), {}, "no labels"),
        (plots.calibration, ([0, 0, 1], [-1, 0, 1]), {}, "needs probabilities"),
        (plots.curves, ("rock", {}), {}, "Did you mean 'roc'"),
        (plots.curves, ("roc", {}), {}, "no curves"),
        (plots.curves, ("roc", {"a": ([0, 1], [0])}), {}, "one length"),
        (plots.curves, ("roc", {"a": ([0, 100], [0, 100])}), {}, "from 0 to 1"),
        (plots.critical_difference, (study(3, 1),), {}, "two methods"),
        (plots.critical_difference, (study(3, 2),), {"alpha": 5}, "alpha"),
        (plots.win_tie_loss, (study(3, 2), "m"), {}, "no method"),
        (plots.sweep, (study(3, 2),), {"log": True}, "above 0"),
        (plots.intervals, (BOUNDS[["mean"]],), {}, "'low'"),
        (plots.intervals, (BOUNDS,), {"highlight": "z"}, "no row 'z'"),
        (plots.rank_scatter, (pd.Series({"a": 1}), pd.Series({"b": 1})), {}, "same data sets"),
    ],
)
def test_bad_input_is_named_before_anything_is_drawn(plot, arguments, options, cause):
    ax = axes()
    with pytest.raises(ValueError, match=cause):
        plot(*arguments, **options, ax=ax)
    assert not ax.has_data()
