import numpy as np
import pandas as pd
import pytest
from plain import squared_distances
from scipy import sparse

from rareclass import TableEncoder
from rareclass.features.encoded import encode


def test_distances_are_those_that_the_samplers_use(mixed, convert):
    X = convert(mixed[0])
    points, matrix = encode(X).points(), TableEncoder().fit_transform(X)
    expected = squared_distances(points.values, points.values, points.n_numeric)
    np.testing.assert_allclose(squared_distances(matrix, matrix), expected, atol=1e-9)


def test_names_unseen_categories_and_identifiers():
    X = pd.DataFrame({"id": [1, 2, 3, 4], "x": [1.0, 3.0, 1.0, 3.0], "kind": ["a", "b", "a", None]})
    encoder = TableEncoder().set_output(transform="pandas").fit(X)
    new = encoder.transform(pd.DataFrame({"id": [9, 9], "x": [np.nan, 4.0], "kind": ["b", "z"]}))
    assert encoder.left_out_ == {"id": "identifier"}
    assert new.round(2).to_dict("list") == {
        "x": [0, 2],
        "kind=a": [0, 0],
        "kind=b": [0.71, 0],
        "kind=missing": [0, 0],
    }


def test_thousands_of_categories_cost_few_columns():
    codes = np.append(np.arange(6000) % 3000, [7] * 50)
    encoder = TableEncoder(max_levels=5, categorical="shop").fit(pd.DataFrame({"shop": codes}))
    assert len(encoder.get_feature_names_out()) == 5
    assert "shop=7" in encoder.get_feature_names_out()


def test_a_wide_sparse_matrix_stays_sparse():
    X = sparse.random_array((200, 500), density=0.01, format="csr", rng=0)
    assert TableEncoder().fit_transform(X).nnz == X.nnz


def test_an_arrays_columns_are_named_as_in_scikit_learn():
    encoder = TableEncoder().fit([[1.0, "a"], [3.0, "b"]])
    assert encoder.get_feature_names_out().tolist() == ["x0", "x1=a", "x1=b"]
    with pytest.raises(ValueError, match="input_features should have length"):
        encoder.get_feature_names_out(["amount"])
