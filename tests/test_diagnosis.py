import numpy as np
import pytest
from plain import blobs, squared_distances, standardised

from rareclass import minority_types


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
