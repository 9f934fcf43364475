"""A column as its distinct texts, so that each is examined once."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rareclass._core.arrays import Mask
from rareclass.schema.cells import Cells
from rareclass.schema.strings import as_text


@dataclass(frozen=True)
class Distinct:
    """Stripped `texts` in order of first use, and each row's position in them: -1 if missing."""

    texts: pa.Array
    codes: NDArray[np.intp]

    @classmethod
    def of(cls, cells: pa.ChunkedArray) -> Distinct:
        encoded = pc.utf8_trim_whitespace(cells).combine_chunks().dictionary_encode()
        return cls(encoded.dictionary, encoded.indices.fill_null(-1).to_numpy().astype(np.intp))

    @classmethod
    def of_cells(cls, cells: Cells) -> Distinct:
        """Quick for a dictionary, whose texts then keep its order, and may include unused ones."""
        stored: pa.ChunkedArray = cells.stored
        if cells.texts is not None or not pa.types.is_dictionary(stored.type):
            return cls.of(cells.as_text)
        coded = stored.cast(pa.dictionary(pa.int32(), stored.type.value_type)).combine_chunks()
        levels = cls.of(as_text(pa.chunked_array([coded.dictionary])))
        return cls(
            levels.texts, np.append(levels.codes, -1)[coded.indices.fill_null(-1).to_numpy()]
        )

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def without(self, missing: Mask) -> Distinct:
        new_codes = np.where(missing, -1, np.cumsum(~missing) - 1)
        return Distinct(self.texts.filter(~missing), np.append(new_codes, -1)[self.codes])

    def spread(self, values: pa.Array) -> pa.Array:
        """A value a row, from a value a text."""
        return values.take(pa.array(self.codes, mask=self.codes < 0))
