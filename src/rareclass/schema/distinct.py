"""A column as its distinct texts, so that each is examined once."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rareclass._core.arrays import Mask


@dataclass(frozen=True)
class Distinct:
    """Stripped `texts` in order of first use, and each row's position in them: -1 if missing."""

    texts: pa.Array
    codes: NDArray[np.intp]

    @classmethod
    def of(cls, cells: pa.ChunkedArray) -> "Distinct":
        encoded = pc.utf8_trim_whitespace(cells).combine_chunks().dictionary_encode()
        return cls(encoded.dictionary, encoded.indices.fill_null(-1).to_numpy().astype(np.intp))

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def without(self, missing: Mask) -> "Distinct":
        new_codes = np.where(missing, -1, np.cumsum(~missing) - 1)
        return Distinct(self.texts.filter(~missing), np.append(new_codes, -1)[self.codes])

    def spread(self, values: pa.Array) -> pa.Array:
        """A value a row, from a value a text."""
        return values.take(pa.array(self.codes, mask=self.codes < 0))
