"""Check a file of new rows against the training table, batch by batch."""

from typing import Any

from rareclass._core.errors import TableError
from rareclass.evaluation.drift import Finding, findings
from rareclass.evaluation.row_summary import RowSummary
from rareclass.evaluation.total_row import column_totals, find_total_row
from rareclass.model.trained import TrainedModel
from rareclass.schema import TypedTable
from rareclass.tables import Table

_MOST_NAMED = 5
_LABELLING_COLUMNS = 5  # the word "Total" stands in one of the first few


class Inspector:
    def __init__(self, model: TrainedModel) -> None:
        self._model = model
        self._summary: Any = None
        self._totals: Any = 0

    def add(self, batch: Table, typed: TypedTable) -> None:
        summary = RowSummary.of(self._model.schema_, typed)
        self._summary = summary if self._summary is None else self._summary + summary
        self._totals, self._last = self._totals + column_totals(typed), (batch, typed)

    def findings(self, force: bool) -> list[Finding]:
        """Unless forced, it refuses a row of totals, and a broken column that matters."""
        model, (batch, typed) = self._model, self._last
        found = findings(model.schema_, self._summary, model.importances_, model.may_be_new)
        if force:
            return found
        cells = [batch.texts(name)[-1].as_py() for name in batch.names[:_LABELLING_COLUMNS]]
        if (row := find_total_row(typed, cells, self._totals)) is not None:
            raise TableError(
                f"{batch.path}, {batch.unit} {batch.line(row)} is a row of totals, and no case. "
                "Remove it, or give --force to score it all the same."
            )
        if broken := [each.message for each in found if each.is_broken][:_MOST_NAMED]:
            raise TableError(
                f"{batch.path} does not match the training rows. {' '.join(broken)} "
                "Correct the file, or give --force to score it all the same."
            )
        return found
