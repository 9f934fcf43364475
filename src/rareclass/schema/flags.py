"""True and false as people write them."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_PAIRS = {
    "true": "false",
    "yes": "no",
    "y": "n",
    "t": "f",
    "wahr": "falsch",
    "vrai": "faux",
    "verdadero": "falso",
}
_OPPOSITES = _PAIRS | {false: true for true, false in _PAIRS.items()}


@dataclass(frozen=True)
class FlagStyle:
    true: str
    false: str

    def spell(self, values: pd.Series) -> pa.Array:
        return pc.if_else(pa.array(values.astype("boolean")), self.true, self.false)


def are_flags(texts: pa.Array) -> bool:
    """Whether distinct, stripped texts all say true or false."""
    words = pc.ascii_lower(texts)
    if not pc.all(pc.is_in(words, pa.array(list(_OPPOSITES)))).as_py():
        return False
    # F alone, or F beside N, is more likely a code.
    used = set(words.to_pylist())
    letters_only = all(len(word) == 1 for word in used)
    return not letters_only or used in ({"y", "n"}, {"t", "f"})


def truth_of(text: str) -> bool | str:
    """What a cell says in a column that is known to hold flags, or else its text."""
    word = {"1": "true", "0": "false"}.get(text, text.lower())
    return word in _PAIRS if word in _OPPOSITES else text


def read_flags(texts: pa.Array) -> tuple[pa.Array, FlagStyle]:
    spellings = texts.to_pylist()
    values = [text.lower() in _PAIRS for text in spellings]
    opposite = _OPPOSITES[spellings[0].lower()]
    by_value = {not values[0]: opposite} | dict(zip(values[::-1], spellings[::-1], strict=True))
    return pa.array(values), FlagStyle(by_value[True], by_value[False])
