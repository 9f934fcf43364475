"""How new rows differ from their seeds."""

from collections.abc import Container, Iterable, Mapping
from functools import reduce
from itertools import count

import numpy as np
import pandas as pd

from rareclass._core.arrays import Mask
from rareclass.tables.source import Positions

_MOST_UNDONE = 0.1
_MOST_DECIMALS = 22  # higher powers of ten are not exact


def differs(new: pd.Series, old: pd.Series) -> Mask:
    """Cell by cell, with a missing value equal to another."""
    new, old = new.reset_index(drop=True), old.reset_index(drop=True)
    if isinstance(old.dtype, pd.CategoricalDtype):
        if new.dtype != old.dtype:
            new, old = new.astype(object), old.astype(object)
    elif old.dtype == object:  # lists and the like, which do not compare to one truth value
        new, old = (each.map(repr, na_action="ignore") for each in (new, old))
    return ~((new == old).fillna(False) | (new.isna() & old.isna())).to_numpy(bool)


def rounded(
    new: pd.DataFrame, columns: Mapping[str, pd.Series], seeds: Positions, fixed: Container[str]
) -> tuple[pd.DataFrame, float]:
    """`new` with its floats rounded as `columns` are, and the share of rows that copy their seeds.

    Fractions get further digits while rounding would undo too many of the moves, but not in
    the `fixed` columns, whose type has no room for them.
    """

    def moved(rows: pd.DataFrame, names: Iterable[str]) -> Mask:
        # An emptied cell, such as an identifier, does not make a row differ.
        changes = (
            differs(rows[name], columns[name].take(seeds)) & rows[name].notna().to_numpy()
            for name in names
        )
        return reduce(np.logical_or, changes, np.zeros(len(rows), bool))

    result, decimals = new.copy(deep=False), {}
    for name, column in columns.items():
        if column.dtype == new[name].dtype == np.float64:
            if (places := _decimals_used(column)) and name not in fixed:
                decimals[name] = places
            else:
                result[name] = _round(new[name].to_numpy(), places)
    otherwise = moved(result, columns.keys() - decimals.keys())
    n_moved = (otherwise | moved(new, decimals)).sum()
    for more in count():
        for name, places in decimals.items():
            result[name] = _round(new[name].to_numpy(), places + more)
        are_new = otherwise | moved(result, decimals)
        if are_new.sum() >= (1 - _MOST_UNDONE) * n_moved:
            break
    return result, float(1 - are_new.mean())


def _decimals_used(values: pd.Series) -> int:
    """The fewest decimals that give every value exactly."""
    numbers, places = values.dropna().to_numpy(), 0
    for pending in (numbers[:100], numbers):  # the first few spare most passes over all
        while len(pending := pending[_round(pending, places) != pending]):
            places += 1
    return places


def _round(values: np.ndarray, places: int) -> np.ndarray:
    """Values stay as they are where rounding would ask for more digits than a float has."""
    if places > _MOST_DECIMALS:
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        return np.where(abs(values) * 10.0**places < 1e15, np.round(values, places) + 0.0, values)
