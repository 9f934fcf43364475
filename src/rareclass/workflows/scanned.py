"""The classes of a table that is read in batches, found in one pass over its labels."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Floats, Integers
from rareclass._core.labels import Labels, refuse_quantities, similar_labels
from rareclass.samplers.priority import row_uniforms
from rareclass.schema import categories
from rareclass.schema.cells import Cells
from rareclass.schema.distinct import Distinct
from rareclass.schema.names import called, shown
from rareclass.schema.schema import WEIGHT_COLUMN
from rareclass.schema.strings import as_text
from rareclass.tables import Scan, Table, TableError

_MANY_CLASSES, _MOST_SPELLINGS = 20, 10**6
_CODEC = "zstd"
SPAN_ROWS = 2**16  # Arrays of this size stay in the processor's cache.
_DEVIATIONS = 8


@dataclass(frozen=True)
class Columns:
    """What each column is for. The names are the table's own, however the user spelled them."""

    target: str
    features: list[str]
    ignored: list[str]
    categorical: list[str]
    weight: str | None  # it gives the label away, so it is among the ignored columns

    @classmethod
    def of(
        cls,
        table: Scan | Table,
        target: str | None,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        weight: str | None = None,
    ) -> "Columns":
        if not (target := target or table.target):
            raise TableError(
                f"Name the column of classes with --target. The columns are {shown(table.names)}."
            )
        target = table.find(target)
        ignored = [name for name in table.find_all(ignore) if name != target]
        usual = [
            name for name in called(WEIGHT_COLUMN, table.names) if name not in (target, *ignored)
        ]
        weight = table.find(weight) if weight else next(iter(usual), None)
        ignored = list(dict.fromkeys([*ignored, *usual, *filter(None, [weight])]))
        features = [name for name in table.names if name not in (target, *ignored)]
        if not features:
            raise TableError(f"There is no column to measure besides the target, {target!r}.")
        declared = [name for name in table.find_all(categorical) if name in features]
        return cls(target, features, ignored, declared, weight)


def check_classes(counts: dict[str, int], target: str) -> None:
    """Refuse identifiers and measurements."""
    if len(counts) > max(_MANY_CLASSES, (n_rows := sum(counts.values())) / 2):
        raise _no_classes(target, len(counts), n_rows)
    numbers = pd.to_numeric(pd.Series([*counts]).str.replace(",", "."), errors="coerce")
    if numbers.notna().all():
        refuse_quantities(numbers.to_numpy(), np.array([*counts.values()]), target)


class _Packed(NamedTuple):
    """The number of each row's spelling. Where one class is common, they pack into very little."""

    content: bytes
    n_rows: int
    dtype: np.dtype

    @classmethod
    def of(cls, numbers: Integers) -> "_Packed":
        small = numbers.astype(np.min_scalar_type(numbers.max()))
        return cls(pa.compress(small, _CODEC, asbytes=True), len(small), small.dtype)

    def unpacked(self) -> Integers:
        n_bytes = self.n_rows * self.dtype.itemsize
        return np.frombuffer(pa.decompress(self.content, n_bytes, _CODEC), self.dtype)


class ScannedLabels:
    """Spellings are merged over the whole table, so the classes do not depend on the batches.

    Attributes
    ----------
    classes : ndarray of str
        Sorted. A class's code is its position here.
    sizes : ndarray
        The number of rows, by code.
    counts : dict
        The same by name, largest first.
    """

    def __init__(self, scan: Scan, target: str) -> None:
        self._packed: list[_Packed] = []
        self._starts = [0]
        spellings, uses, declared = self._read(scan, target)
        # `read_labels` names a class by its commonest spelling, or on a tie by the first.
        order = np.argsort(-uses, kind="stable")
        texts = pa.chunked_array([spellings], pa.string()).take(order)
        merged = categories.read_labels(Distinct.of(texts), declared)
        self._code_of = merged.codes[order.argsort()]
        if (are_missing := (self._code_of < 0) & (uses > 0)).any():
            raise self._missing_label(scan, target, int(uses[are_missing].sum()))
        self.classes = merged.categories.to_numpy(object)
        self.sizes = np.zeros(len(self.classes), np.int64)
        np.add.at(self.sizes, self._code_of, uses)
        by_size = np.argsort(-self.sizes, kind="stable")
        self.counts = {self.classes[code]: int(self.sizes[code]) for code in by_size}
        check_classes(self.counts, target)
        if len(self.classes) < 2:
            only = Labels(self.classes, np.arange(0), self.sizes).describe(0)
            raise TableError(f"Two or more classes are needed, but there is one class: {only}.")

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def similar_labels(self) -> list[tuple[str, str]]:
        return similar_labels(self.counts)

    def codes(self, start: int, stop: int) -> Integers:
        first, last = (bisect_right(self._starts, at) - 1 for at in (start, stop - 1))
        numbers = np.concatenate([each.unpacked() for each in self._packed[first : last + 1]])
        return self._code_of.take(numbers[start - self._starts[first] :][: stop - start])

    def refuse_stray_class(self) -> None:
        try:
            Labels(self.classes, np.arange(0), self.sizes).refuse_stray_class()
        except ValueError as error:
            for one, other in self.similar_labels:
                error.add_note(f"The labels {one!r} and {other!r} may be one class.")
            raise

    def cutoffs(self, counts: Integers, seed: int) -> Floats:
        """For each class, the bound that the `row_uniforms` of just so many rows stay within.

        Those are the rows of `uniform_sample`. Only numbers near the bound are held to find it.
        """
        cutoffs = (counts >= self.sizes).astype(float)
        margins = _DEVIATIONS * (np.sqrt(counts) + _DEVIATIONS)
        while (is_open := (counts > 0) & (cutoffs == 0)).any():
            low, high = ((counts + side * margins) / self.sizes for side in (-1, 1))
            n_below, near = np.zeros_like(counts), []
            for positions, codes in self._spans():
                numbers = row_uniforms(seed, positions)
                within = np.flatnonzero(numbers <= (high * is_open).take(codes))
                numbers, codes = numbers[within], codes[within]
                is_below = numbers < low[codes]
                n_below += np.bincount(codes[is_below], minlength=len(counts))
                near.append((numbers[~is_below], codes[~is_below]))
            numbers, codes = map(np.concatenate, zip(*near, strict=True))
            for code in np.flatnonzero(is_open):
                candidates, rank = np.sort(numbers[codes == code]), counts[code] - n_below[code]
                cutoffs[code] = candidates[rank - 1] if 0 < rank <= len(candidates) else 0
            margins *= 2
        return cutoffs

    def uniform_sample(self, counts: Integers, seed: int) -> tuple[Integers, Integers]:
        """The ascending positions of up to so many rows of each class, and their codes."""
        cutoffs, parts = self.cutoffs(counts, seed), []
        for positions, codes in self._spans():
            is_kept = row_uniforms(seed, positions) <= cutoffs.take(codes)
            parts.append((positions[is_kept], codes[is_kept]))
        positions, codes = map(np.concatenate, zip(*parts, strict=True))
        return positions, codes

    def _spans(self) -> Iterator[tuple[Integers, Integers]]:
        for start, packed in zip(self._starts, self._packed, strict=False):
            yield np.arange(start, start + packed.n_rows), self._code_of.take(packed.unpacked())

    def _read(
        self, scan: Scan, target: str
    ) -> tuple[list[str | None], Integers, tuple[str, ...] | None]:
        """The stripped spellings, how many rows use each, and any declared classes."""
        numbered: dict[str | None, int] = {}
        uses = np.zeros(0, np.int64)
        for batch in scan.batches([target], description="Counting classes", only=True):
            texts, places = _spellings(cells := batch.source.columns[target])
            numbers = np.array([numbered.setdefault(text, len(numbered)) for text in texts])
            uses = np.pad(uses, (0, len(numbered) - len(uses)))
            np.add.at(uses, numbers, np.bincount(places, minlength=len(texts)))
            for start in range(0, len(places), SPAN_ROWS):
                self._packed.append(_Packed.of(numbers.take(places[start : start + SPAN_ROWS])))
                self._starts.append(len(self) + self._packed[-1].n_rows)
            if len(numbered) > _MOST_SPELLINGS:
                raise _no_classes(target, len(numbered), len(self))
        return list(numbered), uses, cells.categories

    def _missing_label(self, scan: Scan, target: str, n_missing: int) -> TableError:
        first = next(rows[codes < 0][0] for rows, codes in self._spans() if codes.min() < 0)
        row = scan.take([first])
        text = (row.source.columns[target].as_text[0].as_py() or "").strip()
        held = f" ({text!r})" if text else ""
        others = f", the first of {n_missing}" if n_missing > 1 else ""
        problem = f"the label is missing{held}{others}. Every row needs a class."
        return row.error_at(target, 0, problem)


def _spellings(cells: Cells) -> tuple[list[str | None], Integers]:
    """Stripped texts in order of first use, and each row's position among them."""
    values: pa.ChunkedArray = cells.stored
    if cells.texts is not None or not pa.types.is_integer(values.type):  # Integers need no text.
        values = cells.as_text
    coded = values.combine_chunks().dictionary_encode(null_encoding="encode")
    texts = pc.utf8_trim_whitespace(as_text(coded.dictionary))
    return texts.to_pylist(), coded.indices.to_numpy()


def _no_classes(target: str, n_values: int, n_rows: int) -> TableError:
    return TableError(
        f"{target!r} has {n_values:,} different values in {n_rows:,} rows, "
        "so it is not a column of classes."
    )
