"""Check a file of new rows against the training table, batch by batch."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rareclass._core.arrays import Floats
from rareclass._core.errors import TableError
from rareclass.evaluation.drift import Finding, findings
from rareclass.evaluation.row_summary import RowSummary
from rareclass.evaluation.total_row import column_totals, find_total_row
from rareclass.schema import TypedTable
from rareclass.tables import Table

if TYPE_CHECKING:
    from rareclass.model.trained import TrainedModel

_MOST_NAMED = 5
_LABELLING_COLUMNS = 5  # the word "Total" stands in one of the first few


@dataclass(frozen=True, eq=False)
class Inspection:
    """What the checks need to know of some batches. `a + b` adds later ones."""

    summary: RowSummary
    totals: Floats
    #: The last row: typed, as its first cells were written, and where it is.
    last: TypedTable
    last_cells: list[str | None]
    last_place: str

    @classmethod
    def of(cls, batch: Table, typed: TypedTable) -> Inspection:
        row, names = len(batch) - 1, batch.names[:_LABELLING_COLUMNS]
        return cls(
            RowSummary.of(typed.schema, typed),
            column_totals(typed),
            typed.take(np.array([row])),
            [batch.texts_at(name, [row])[0].as_py() for name in names],
            batch.place(row),
        )

    def __add__(self, later: Inspection) -> Inspection:
        return replace(
            later, summary=self.summary + later.summary, totals=self.totals + later.totals
        )

    def findings(self, model: TrainedModel) -> list[Finding]:
        return findings(model.schema_, self.summary, model.importances_, model.may_be_new)

    def refuse_faults(self, found: list[Finding], title: str) -> None:
        """A row of totals is one, and so is a broken column that matters."""
        if find_total_row(self.last, self.last_cells, self.totals) is not None:
            raise TableError(
                f"{self.last_place} is a row of totals, and no case. "
                "Remove it, or give --force to score it all the same."
            )
        if broken := [each.message for each in found if each.is_broken][:_MOST_NAMED]:
            raise TableError(
                f"{title} does not match the training rows. {' '.join(broken)} "
                "Correct the file, or give --force to score it all the same."
            )
