"""New rows, described by how they differ from rows that exist."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.merging import side_by_side
from rareclass._kernels.points import Points
from rareclass.features.encoded import Encoded
from rareclass.schema import TypedTable


@dataclass(frozen=True)
class Steps:
    """Shifts that each go a share of the way from one row of `ends` to another.

    They are worked out for a few new rows at a time, as all would take as much room as the result.
    """

    ends: Any  # dense or CSR
    starts: Integers
    stops: Integers
    shares: Floats

    def __getitem__(self, rows: Any) -> Any:
        if sparse.issparse(self.ends):
            shifts, starts = side_by_side(self.ends, self.stops[rows], self.ends, self.starts[rows])
            shifts.data -= starts
            shifts.data *= np.repeat(self.shares[rows], np.diff(shifts.indptr))
            return shifts
        shifts = self.ends.take(self.stops[rows], axis=0)
        shifts -= self.ends.take(self.starts[rows], axis=0)
        shifts *= self.shares[rows, None]
        return shifts


@dataclass(frozen=True)
class NewRows:
    """Each new row is its seed row, with some numbers moved and some categories replaced."""

    seeds: Integers
    #: Dense, CSR or `Steps`, of shape (n_new, n_numbers or more) in the points' units. Exact
    #: copies have None.
    shifts: Any
    donors: dict[int, Integers] = field(default_factory=dict)  # by column, rows to take it from

    @classmethod
    def copies(cls, seeds: Integers) -> NewRows:
        return cls(seeds, None)

    @classmethod
    def at(cls, coordinates: Any, seeds: Integers, table: Encoded) -> NewRows:
        """From `Distances.matrix` coordinates. Unless the table is sparse, categories stay."""
        old = table.points(seeds)
        if table.is_sparse:
            return cls(seeds, sparse.csr_array(coordinates) - old.values)
        numbers = coordinates[:, : old.n_numeric]
        numbers = numbers.toarray() if sparse.issparse(numbers) else numbers
        return cls(seeds, numbers - old.values[:, : old.n_numeric])

    def take(self, rows: Integers) -> NewRows:
        donors = {at: each[rows] for at, each in self.donors.items()}
        return NewRows(self.seeds[rows], None if self.shifts is None else self.shifts[rows], donors)

    def points(self, table: Encoded) -> Points:
        made = table.points(self.seeds)
        if self.shifts is None:
            return made
        if made.is_sparse:
            return Points(made.values + self.shifts[:], made.n_numeric)
        numbers = made.values[:, : made.n_numeric]
        numbers[:] = numbers + self.shifts[:]
        for place, (at, codes) in enumerate(zip(table.distances.levels, table.codes, strict=True)):
            made.values[:, made.n_numeric + place] = codes[self.donors.get(at, self.seeds)]
        return made

    def in_user_units(self, table: Encoded) -> NewRows:
        """With one shift for each of the table's own columns."""
        if isinstance(self.shifts, Steps):
            ends = table.in_user_units(self.shifts.ends)
            return replace(self, shifts=replace(self.shifts, ends=ends))
        return replace(self, shifts=table.in_user_units(self.shifts))

    def typed(self, table: Encoded, kept: Integers, rounds: bool = True) -> TypedTable:
        """The kept rows and then the new ones. With `rounds`, integers move by whole steps."""
        grown, schema = table.table.take(np.append(kept, self.seeds)), table.table.schema
        shifts = self.in_user_units(table).shifts[:][:, schema.measured]
        for at, donors in self.donors.items():
            grown.codes[at][len(kept) :] = table.table.codes[at][donors]
        if grown.is_sparse:
            unmoved = sparse.csr_array((len(kept), shifts.shape[1]))
            return replace(grown, numbers=grown.numbers + sparse.vstack([unmoved, shifts], "csr"))
        shifts = shifts.toarray() if sparse.issparse(shifts) else shifts
        whole = [rounds and schema[at].parsing.is_integer for at in schema.measured.tolist()]
        grown.numbers[len(kept) :] += np.where(whole, np.rint(shifts), shifts)
        return grown
