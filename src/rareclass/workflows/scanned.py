"""A labelled file that is read in batches. One pass over its labels finds the classes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Integers
from rareclass._core.labels import similar_labels
from rareclass.samplers.large.labels import Packed, PackedLabels
from rareclass.schema import Schema, TypedTable, apply_schema, categories, type_file
from rareclass.schema.distinct import Distinct
from rareclass.schema.strings import as_text
from rareclass.tables import Scan, Table, TableError
from rareclass.workflows.columns import Columns, check_classes, no_classes
from rareclass.workflows.labelled import Labelled, at_lines, by_line

_MOST_SPELLINGS = 10**6


class ScannedTable:
    """It is a `LargeTable`, for the samplers. `counts` has the rows by class, largest first."""

    def __init__(self, scan: Scan, columns: Columns) -> None:
        self.scan, self.columns = scan, columns
        self.names, self.most_rows, self.n_bytes = scan.names, scan.most_rows, scan.n_bytes
        self.ignore, self.categorical = None, columns.categorical
        self.labels = labels = _read_labels(scan, columns.target)
        by_size = np.argsort(-labels.sizes, kind="stable")
        self.counts = {labels.classes[code]: int(labels.sizes[code]) for code in by_size}
        check_classes(self.counts, columns.target)
        if len(self.counts) < 2:
            only = labels.as_labels().describe(0)
            raise TableError(f"Two or more classes are needed, but there is one class: {only}.")

    @property
    def similar_labels(self) -> list[tuple[str, str]]:
        return similar_labels(self.counts)

    def refuse_stray_class(self) -> None:
        try:
            self.labels.as_labels().refuse_stray_class()
        except ValueError as error:
            for one, other in self.similar_labels:
                error.add_note(f"The labels {one!r} and {other!r} may be one class.")
            raise

    def labelled(self, rows: Table, positions: Integers) -> Labelled:
        """The `rows` from these ascending positions, with the whole table's classes and counts."""
        labels = pd.Categorical.from_codes(self.labels.codes_at(positions), self.labels.classes)
        y = pd.Series(labels, name=self.columns.target)
        return Labelled(table=rows, y=y, counts=self.counts, **vars(self.columns))

    def typed_rows(self, positions: Integers) -> TypedTable:
        with by_line(rows := self.scan.take(positions)):
            return type_file(rows, self.columns.features, [], self.categorical)

    @contextmanager
    def holding(self, positions: Integers) -> Iterator[pd.DataFrame]:
        with by_line(rows := self.scan.take(positions)):
            yield rows.frame(self.columns.features)

    def map_typed[Result](
        self,
        schema: Schema,
        work: Callable[[TypedTable, int], Result],
        description: str = "Scoring",
    ) -> Iterator[Result]:
        names, typed_work = map(str, schema.names), partial(_typed_work, schema, work)
        return self.scan.map(typed_work, names, description=description, only=True)


def _typed_work[Result](
    schema: Schema, work: Callable[[TypedTable, int], Result], batch: Table
) -> Result:
    with at_lines(batch):
        return work(apply_schema(schema, batch), batch.start)


def _read_labels(scan: Scan, target: str) -> PackedLabels:
    """Spellings are merged over the whole table, so the classes do not depend on the batches."""
    numbered: dict[str | None, int] = {}
    uses, batches = np.zeros(0, np.int64), []
    read = partial(_spellings, target)
    for texts, counts, spans in scan.map(read, [target], description="Counting classes", only=True):
        numbers = np.array([numbered.setdefault(text, len(numbered)) for text in texts])
        uses = np.pad(uses, (0, len(numbered) - len(uses)))
        np.add.at(uses, numbers, counts)
        batches.append((spans, numbers))
        if len(numbered) > _MOST_SPELLINGS:
            raise no_classes(target, len(numbered), int(uses.sum()))
    # `read_labels` names a class by its commonest spelling, or on a tie by the first.
    order = np.argsort(-uses, kind="stable")
    spellings = pa.chunked_array([list(numbered)], pa.string()).take(order)
    declared = scan.head.source.columns[target].categories
    merged = categories.read_labels(Distinct.of(spellings), declared)
    code_of, classes = merged.codes[order.argsort()], merged.categories.to_numpy(object)
    sizes = np.bincount(code_of + 1, uses, len(classes) + 1).astype(np.int64)
    labels = PackedLabels(classes, sizes[1:], [(spans, code_of[own]) for spans, own in batches])
    if n_missing := sizes[0]:
        first = next(start + codes.argmin() for start, codes in labels.spans() if codes.min() < 0)
        raise scan.take([first]).missing_label(target, 0, n_missing)
    return labels


def _spellings(target: str, batch: Table) -> tuple[list[str | None], Integers, list[Packed]]:
    """Stripped texts in order of first use, how many rows use each, and each row's."""
    cells = batch.source.columns[target]
    values: pa.ChunkedArray = cells.stored
    if cells.texts is not None or not pa.types.is_integer(values.type):  # Integers need no text.
        values = cells.as_text
    runs = pc.run_end_encode(values.combine_chunks())  # They are long where one class is common.
    coded = runs.values.dictionary_encode(null_encoding="encode")
    texts, places = pc.utf8_trim_whitespace(as_text(coded.dictionary)), coded.indices.to_numpy()
    lengths = np.diff(runs.run_ends.to_numpy(), prepend=0)
    counts = np.bincount(places, lengths).astype(np.int64)
    rows = places.astype(np.min_scalar_type(len(texts))).repeat(lengths)
    return texts.to_pylist(), counts, Packed.spans(rows, len(texts))
