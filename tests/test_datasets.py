import numpy as np
import pytest

from rareclass import datasets
from rareclass.datasets import FINAL, PRELIMINARY, load_keel


def test_every_set_of_the_paper_loads_with_the_minority_as_one():
    assert (len(set(PRELIMINARY)), len(set(FINAL) - set(PRELIMINARY))) == (20, 30)
    for name in PRELIMINARY + FINAL:
        X, y = load_keel(name)
        assert np.isfinite(X).all()
        assert set(y) == {0, 1}
        assert y.mean() < 0.5


@pytest.mark.parametrize(
    ("name", "shape", "imbalance_ratio"),
    [
        ("pima", (768, 8), 1.87),
        ("cleveland-0_vs_4", (173, 13), 12.31),
        ("abalone19", (4174, 8), 129.44),
        ("kddcup-rootkit-imap_vs_back", (2225, 41), 100.14),
    ],
)
def test_figures_of_table_1(name, shape, imbalance_ratio):
    X, y = load_keel(name)
    assert X.shape == shape
    assert round((y == 0).sum() / y.sum(), 2) == imbalance_ratio


def test_categories_are_coded_in_sorted_order_and_rows_keep_theirs():
    X, _ = load_keel("abalone19")
    assert X[:5, 0].tolist() == [2, 2, 0, 2, 1]  # M, M, F, M, I


def test_several_classes_are_coded_by_falling_size():
    sizes = np.bincount(load_keel("kr-vs-k")[1]).tolist()
    assert len(sizes) == 18
    assert sizes == sorted(sizes, reverse=True)


def test_an_unknown_name():
    with pytest.raises(ValueError, match="Did you mean 'haberman'"):
        load_keel("habermann")


def test_without_the_optional_package(monkeypatch):
    monkeypatch.setattr(datasets, "find_spec", lambda _: None)
    with pytest.raises(ModuleNotFoundError, match=r"rareclass\[datasets\]"):
        load_keel("pima")
