"""The column of weights that `resample` writes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rareclass._core.arrays import Floats, Integers
from rareclass.schema.names import called
from rareclass.schema.schema import WEIGHT_COLUMN
from rareclass.study.methods import Effect, Method
from rareclass.tables import Scan, Table, TableError
from rareclass.workflows.columns import Columns


@dataclass(frozen=True)
class WeightColumn:
    """Weights that the input already has are multiplied in, and their column is replaced."""

    name: str
    #: The input's column whose place it takes.
    replaces: str | None
    #: That same column, unless the user ignores it.
    earlier: str | None

    @classmethod
    def of(
        cls, scan: Scan, columns: Columns, method: Method, name: str | None
    ) -> WeightColumn | None:
        if name is None and method.name != "guided":
            return None
        if method.effect in (Effect.ADDS, Effect.COMBINED):
            raise TableError(
                f"--weight-column undoes undersampling, but {method.name} adds rows. "
                "Leave the option out, or use a method such as guided."
            )
        if name is not None and not name.strip():
            raise TableError("--weight-column needs a name.")
        replaces = next(iter(called(WEIGHT_COLUMN, columns.ignored)), None)
        name = name.strip() if name else replaces or WEIGHT_COLUMN
        if called(name, scan.names) != [replaces]:
            scan.check_new_names([name])
        return cls(name, replaces, columns.weight)

    @property
    def instead_of(self) -> dict[str, str]:
        return {self.name: self.replaces} if self.replaces else {}

    def values(self, table: Table, rows: Integers, weights: Floats) -> dict[str, Floats]:
        """The column for these rows of `table`, given the weights that undo their sampling."""
        if self.earlier is None:
            return {self.name: weights}
        cells = table.frame([self.earlier])[self.earlier]
        earlier = pd.to_numeric(
            cells if cells.dtype.kind in "iufb" else cells.astype(str), "coerce"
        )
        numbers = earlier.to_numpy(float, na_value=np.nan)
        if not (usable := np.isfinite(numbers) & (numbers >= 0)).all():
            problem = "a weight must be a number of at least 0. Correct it, or --ignore the column."
            raise table.error_at(self.earlier, int(usable.argmin()), problem)
        return {self.name: weights * numbers[rows]}
