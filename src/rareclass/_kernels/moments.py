"""Passes over the cells of a dense matrix, with nothing held but a few numbers a column."""

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.compiling import compiled


@compiled
def add_extents(values: Floats, low: Floats, high: Floats, mean: Floats) -> None:
    share = 1 / len(values)  # a plain sum could overflow
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value = values[row, column]
            low[column], high[column] = min(low[column], value), max(high[column], value)
            mean[column] += value * share


@compiled
def add_deviations(
    values: Floats, centre: Floats, unit: Floats, sums: Floats, squares: Floats
) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            deviation = (values[row, column] / 2 - centre[column] / 2) / unit[column]
            sums[column] += deviation
            squares[column] += deviation * deviation


@compiled
def scale_rows(
    values: Floats, rows: Integers, columns: Integers, centre: Floats, scale: Floats, out: Floats
) -> None:
    for row in range(len(rows)):
        source = rows[row]
        for place in range(len(columns)):
            column = place if len(columns) == values.shape[1] else columns[place]
            out[row, place] = (values[source, column] - centre[place]) / scale[place]
