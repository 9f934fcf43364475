"""The pipeline's second step: labelled rows, and how any sampler resamples them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from rareclass._core.arrays import Integers
from rareclass._core.containers import take_rows
from rareclass._core.inputs import read_input
from rareclass._core.labels import Labels
from rareclass.classifiers.encoding import Encoding, Source
from rareclass.classifiers.inspecting import needs_numbers
from rareclass.evaluation.folds import Design
from rareclass.features.encoded import Encoded
from rareclass.features.scaling import has_missing
from rareclass.samplers.adapter import draws_at_random
from rareclass.samplers.assembly import assemble
from rareclass.samplers.base import TableSampler
from rareclass.samplers.new_rows import NewRows
from rareclass.samplers.origins import origins
from rareclass.schema import MEASURED, Role, apply_schema


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a source. They are copied only when a sampler or a classifier reads them."""

    source: Source
    labels: Labels
    design: Design
    positions: Integers | None = None  # None for all

    def __len__(self) -> int:
        return len(self.labels.codes)

    @cached_property
    def y(self) -> np.ndarray:
        return self.labels.classes[self.labels.codes]

    def features(self, encoding: Encoding) -> Any:
        return self._select(encoding.of(self.source))

    def take(self, rows: Integers) -> Rows:
        positions = rows if self.positions is None else self.positions[rows]
        return Rows(self.source, self.labels.take(rows), self.design.take(rows), positions)

    def resampled(self, sampler: Any) -> Rows:
        """Weights follow their rows, and a new row takes its seed's. Groups and time are gone."""
        is_ours = isinstance(sampler, TableSampler) and not names_columns(sampler)
        rows = self._drawn_by_ours(sampler) if is_ours else self._drawn_by_another(sampler)
        if not rows.labels.counts.all():
            lost = self.labels.describe(int(rows.labels.counts.argmin()))
            raise ValueError(f"The sampler removed a whole class: {lost}.")
        weights = rows.design.weights
        if (undoing := getattr(sampler, "sample_weight_", None)) is not None:
            weights = undoing if weights is None else undoing * weights
        return replace(rows, design=Design(weights, others=rows.design.others))

    @cached_property
    def encoded(self) -> Encoded:
        return Encoded(self.source.distances, self._select(self.source.table))

    def _select(self, container: Any) -> Any:
        return container if self.positions is None else take_rows(container, self.positions)

    def _drawn_by_ours(self, sampler: TableSampler) -> Rows:
        kept, new = sampler.draw(None if sampler.is_blind else self.encoded, self.labels)
        if new.shifts is None or not len(new.seeds):
            return self.take(np.append(kept, new.seeds))
        given = None
        if self.source.is_final:
            given = self._select(self.source.given)
            given = assemble(given, read_input(given), self.encoded, kept, new)[0]
        return self._made(Source(new.typed(self.encoded, kept), given), np.append(kept, new.seeds))

    def _drawn_by_another(self, sampler: Any) -> Rows:
        if draws_at_random(sampler) and not getattr(sampler, "shrinkage", None):
            sampler.fit_resample(np.zeros((len(self), 1), np.int8), self.y)
            return self.take(sampler.sample_indices_)
        table, given = self.source.table, self.source.given
        gets_table = self.source.is_final or (given is not None and _reads_text(sampler, table))
        X = self._select(given) if gets_table else self.encoded.matrix()
        new_X, new_y = _fit_resample(sampler, X, self.y)
        seeds = getattr(sampler, "seed_indices_", np.empty(0, np.int64))
        kept = getattr(sampler, "sample_indices_", np.arange(len(self)) if len(seeds) else None)
        if kept is not None and not (len(seeds) or getattr(sampler, "shrinkage", None)):
            return self.take(kept)
        codes = np.searchsorted(self.labels.classes, new_y)
        if kept is not None:
            seeds = np.append(kept, seeds)
        elif not (self.design.weights is not None or self.design.others) and (
            gets_table or _is_all_numbers(table)
        ):  # nothing is taken from a seed but its class
            seeds = np.unique(self.labels.codes, return_index=True)[1][codes]
        else:
            seeds = origins(X, self.labels.codes, new_X, codes)
        if gets_table:
            typed = None if self.source.is_final else apply_schema(table.schema, new_X)
            return self._made(Source(typed, new_X), seeds)
        new = NewRows.at(new_X, seeds, self.encoded)
        return self._made(Source(new.typed(self.encoded, seeds[:0], rounds=False)), seeds)

    def _made(self, source: Source, seeds: Integers) -> Rows:
        return Rows(source, self.labels.take(seeds), self.design.take(seeds))


def names_columns(sampler: Any) -> bool:
    return any(getattr(sampler, name, None) is not None for name in ("ignore", "categorical"))


def _reads_text(sampler: Any, table: Any) -> bool:
    """Whether it should get the user's own table, and not the matrix of distances."""
    return names_columns(sampler) or not (needs_numbers(sampler) or _is_all_numbers(table))


def _is_all_numbers(table: Any) -> bool:
    others = table.codes or table.schema.having(*set(MEASURED) - {Role.NUMBER})
    return not (others or has_missing(table.numbers))


def _fit_resample(sampler: Any, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
    """imbalanced-learn's samplers fail on any frame but a pandas one."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    is_other_frame = isinstance(frame, nw.DataFrame) and not frame.implementation.is_pandas()
    if not is_other_frame or isinstance(sampler, TableSampler):
        return sampler.fit_resample(X, y)
    rows, labels = sampler.fit_resample(frame.to_pandas(), y)
    arrow = pa.Table.from_pandas(rows, preserve_index=False, nthreads=1)
    return nw.from_arrow(arrow, backend=frame.implementation).to_native(), labels
