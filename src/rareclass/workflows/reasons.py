"""Why a row has its score, as text for a file."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Integers
from rareclass.schema import TypedTable
from rareclass.tables import Table

_LONGEST_VALUE = 60
_STARTS_A_FORMULA = ("=", "+", "-", "@")


def reason_texts(
    model: Any, typed: TypedTable, file: Table, rows: Integers, count: int
) -> np.ndarray:
    """For these rows of the file, the columns that raise the probability most, with their values.

    A row has fewer than `count` if fewer columns raise it.
    """
    contributions = model.explain(typed).iloc[:, :-1]
    values = contributions.to_numpy()
    order = np.argsort(-values, axis=1, kind="stable")[:, :count]
    order[np.take_along_axis(values, order, axis=1) <= 0] = -1
    texts = np.full((len(rows), count), None, dtype=object)
    for at in np.unique(order[order >= 0]).tolist():
        own, places = np.nonzero(order == at)
        name = file.find(str(contributions.columns[at]))
        cells = pc.utf8_trim_whitespace(file.texts_at(name, rows[own]))
        shown = pc.utf8_slice_codeunits(cells, 0, _LONGEST_VALUE).fill_null("(empty)")
        label = f"'{name}'" if name.startswith(_STARTS_A_FORMULA) else name
        parts = pa.scalar(label, shown.type), shown, pa.scalar(" = ", shown.type)
        texts[own, places] = pc.binary_join_element_wise(*parts).to_numpy()
    return texts
