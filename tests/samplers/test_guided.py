import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import blobs
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from rareclass import GuidedUndersampler, ResampledClassifier
from rareclass.samplers import guided
from rareclass.samplers.priority import PrioritySample, row_uniforms

X, Y = blobs((5800, 200))


def drawn(X=X, y=Y, **options):
    sampler = GuidedUndersampler(**{"random_state": 0} | options)
    sampler.fit_resample(X, y)
    return sampler


@given(st.integers(0, 999), st.integers(0, 120), st.integers(1, 9))
def test_batches_merge_to_the_rows_of_highest_priority(seed, count, n_batches):
    rng = np.random.default_rng(seed)
    sizes, positions = rng.lognormal(size=100), np.arange(100)
    batches = np.array_split(rng.permutation(positions), n_batches)
    sample = PrioritySample.merged(
        [PrioritySample.of_batch(count, rows, sizes[rows], seed) for rows in batches]
    )
    priorities = sizes / row_uniforms(seed, positions)
    cutoff = [*sorted(priorities, reverse=True), *[0] * 21][count]
    assert sample.positions.tolist() == positions[priorities > cutoff].tolist()
    assert sample.weights.tolist() == [max(1, cutoff / size) for size in sizes[sample.positions]]


def test_each_rows_weight_is_unbiased():
    sizes, totals = np.geomspace(1, 30, 12), np.zeros(12)
    for seed in range(3000):
        sample = PrioritySample.of_batch(6, np.arange(12), sizes, seed)
        totals[sample.positions] += sample.weights
    np.testing.assert_allclose(totals / 3000, 1, atol=0.15)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_hard_rows_are_kept_and_their_weights_undo_that(container):
    sampler = drawn(container(X), sampling_strategy={0: 600})
    kept, weights = sampler.sample_indices_, sampler.sample_weight_
    assert np.bincount(Y[kept]).tolist() == [600, 200]
    assert (weights[Y[kept] == 1] == 1).all()
    risk = LogisticRegression().fit(X, Y).predict_proba(X)[:, 1]
    common, weights = kept[Y[kept] == 0], weights[Y[kept] == 0]
    assert risk[common].mean() > 2 * risk[Y == 0].mean()
    assert weights.sum() == pytest.approx(5800, rel=0.2)
    assert risk[common] @ weights == pytest.approx(risk[Y == 0].sum(), rel=0.1)


def test_threads_and_batches_change_nothing(monkeypatch):
    expected = drawn(n_jobs=1)
    monkeypatch.setattr(guided, "_BATCH_ROWS", 700)
    sampler = drawn(n_jobs=2)
    np.testing.assert_array_equal(sampler.sample_indices_, expected.sample_indices_)
    np.testing.assert_array_equal(sampler.sample_weight_, expected.sample_weight_)


@pytest.mark.parametrize("counts", [(300, 60, 10), (2, 1), (9, 1)])
def test_every_class_is_cut_to_the_smallest(counts):
    X, y = blobs(counts)
    assert set(np.bincount(y[drawn(X, y).sample_indices_])) == {min(counts)}


def test_the_smallest_class_can_be_cut_too():
    sampler = drawn(sampling_strategy={1: 50})
    assert sampler.sample_weight_[Y[sampler.sample_indices_] == 1] == pytest.approx(4, rel=0.4)


def test_any_table_keeps_its_own_rows(mixed):
    frame, y = mixed
    sampler = GuidedUndersampler(random_state=0)
    assert sampler.fit_resample(frame, y)[0].equals(frame.iloc[sampler.sample_indices_])


@pytest.mark.parametrize("weight", [None, 2.0])
def test_the_pipeline_passes_the_weights_on(weight):
    model = ResampledClassifier(LogisticRegression(), GuidedUndersampler(), random_state=0)
    model.fit(X, Y, sample_weight=weight and np.where(Y, 1, weight))
    uncalibrated = np.mean([each.intercept_ for each in model.estimators_])
    expected = LogisticRegression().fit(X, Y, weight and np.where(Y, 1, weight)).intercept_[0]
    assert uncalibrated == pytest.approx(expected, abs=0.4)
