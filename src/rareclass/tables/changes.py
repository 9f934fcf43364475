"""How new rows differ from their seeds."""

import pandas as pd

from rareclass.tables.strings import Mask


def differs(new: pd.Series, old: pd.Series) -> Mask:
    """Cell by cell, with a missing value equal to another."""
    new, old = new.reset_index(drop=True), old.reset_index(drop=True)
    if isinstance(old.dtype, pd.CategoricalDtype):
        if new.dtype != old.dtype:
            new, old = new.astype(object), old.astype(object)
    elif old.dtype == object:  # lists and the like, which do not compare to one truth value
        new, old = (each.map(repr, na_action="ignore") for each in (new, old))
    return ~((new == old).fillna(False) | (new.isna() & old.isna())).to_numpy(bool)
