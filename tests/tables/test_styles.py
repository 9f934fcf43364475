import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("cells", "new", "expected"),
    [
        (["1.50", "20.25"], [3.14159, 7, -0.001], ["3.14", "7.00", "0.00"]),
        (["1.5", "20.125", "3"], [3.14159, 7], ["3.142", "7"]),
        (["1.234,55 €", "-2,00 €"], [1234567.891, -999], ["1.234.567,89 €", "-999,00 €"]),
        (["$1,234.55", "($2.00)"], [100000, -1234.567], ["$100,000.00", "($1,234.57)"]),
        (["-$1.50", "-$2.25"], [3, -4], ["$3.00", "-$4.00"]),
        (["29.0", "36.0"], [41.6], ["42.0"]),
        (["1 234", "12"], [123456, 5], ["123 456", "5"]),
        (["12.5%", "0", "7.0%"], [8.26], ["8.3%"]),
        (["1,25", "2,50"], [1e30, -np.inf, 1e15], ["1e+30", "-inf", "1000000000000000,00"]),
        (["1.5e-09", "2.25e-09"], [1.7777e-9], ["0.00000000178"]),
        (["1.5e-30", "2.5e-30"], [1.7777e-30], ["1.7777e-30"]),
        (["0.30000000000000004", "0.5"], [1 / 3], ["0.3333333333333333"]),
    ],
)
def test_new_numbers_look_like_the_others(with_cells, written, cells, new, expected):
    table, seeds = with_cells(cells), [0] * len(new)
    dtype = table.frame(["x"])["x"].dtype
    rows, copies = table.round_like(pd.DataFrame({"x": new}, dtype=dtype), seeds)
    lines = written(table, [], rows, seeds).decode().splitlines()
    assert [line.removeprefix("0;") for line in lines[1:]] == expected
    assert copies == 0


def test_digits_are_added_only_if_rounding_would_undo_the_moves(with_cells):
    table, seeds = with_cells(["1.5", "2.5"]), [0] * 20
    rows, copies = table.round_like(pd.DataFrame({"x": [1.5] * 10 + [1.50312] * 10}), seeds)
    assert (set(rows["x"]), copies) == ({1.5, 1.503}, 0.5)
    rows, copies = table.round_like(pd.DataFrame({"x": [1.51] + [1.72] * 19}), seeds)
    assert (set(rows["x"]), copies) == ({1.5, 1.7}, pytest.approx(0.05))
    rows, _ = table.round_like(pd.DataFrame({"x": [np.nextafter(1.5, 2)] * 20}), seeds)
    assert (rows["x"] > 1.5).all()
