"""Writing the batches of a scan to one file."""

from collections.abc import Iterable, Mapping

from numpy.typing import ArrayLike

from rareclass.tables.common_types import CommonTypes
from rareclass.tables.output import Output
from rareclass.tables.source import Format
from rareclass.tables.table import Table


class ScanWriter:
    """Appends batches, in the order of the calls. `Scan.writer` makes one."""

    def __init__(self, output: Output, batches: Iterable[Table]) -> None:
        self._output, self._batches = output, batches
        self._types: CommonTypes | None = None

    def write_with(self, batch: Table, columns: Mapping[str, ArrayLike]) -> None:
        """All rows of the batch as they were, with further columns on the right."""
        self.write(batch, None, columns)

    def write(
        self,
        batch: Table,
        rows: ArrayLike | None,
        columns: Mapping[str, ArrayLike] | None = None,
        instead_of: Mapping[str, str] | None = None,
    ) -> None:
        """Some rows of the batch as they were.

        Parameters
        ----------
        batch : Table
        rows : array of int
            Positions within the batch.
        columns : mapping of name to Series, optional
            Further columns, with a value for each of `rows`. All batches need the same names.
        instead_of : mapping of name to name, optional
            For any of `columns`, the column of the input whose place it takes.
        """
        needs_types = self._output.save and batch.source.format is Format.DELIMITED
        if needs_types and self._types is None:
            self._types = CommonTypes.of(self._batches)
        typed = self._types.cells if self._types else None
        batch.append_to(self._output, rows, columns or {}, instead_of=instead_of, typed=typed)
