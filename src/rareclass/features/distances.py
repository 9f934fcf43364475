"""The one step from a table to the points that distances use."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rareclass._core.arrays import Floats, Integers
from rareclass._core.errors import CellError, LeftOutWarning, warn
from rareclass._core.inputs import Input, factorize, read_input
from rareclass._kernels.points import Points
from rareclass.features import scaling
from rareclass.features.encoded import Encoded
from rareclass.schema import roles as guesses
from rareclass.schema import values as columns
from rareclass.schema.values import MEASURED, Kind

# A sparse matrix is made dense only if it is this narrow, or this full.
_NARROW = 32
_FULL = 1 / 8
_FEW_COORDINATES = 256
# Past these, a difference or a squared distance could overflow.
_LARGEST, _LARGEST_UNSCALED = 1e307, 1e150


class Encoder:
    """Learns from one table how to turn it, and others like it, into points.

    Numbers and dates are standardised, and a missing one takes the median. Flags and categories
    become codes, one column each, and missing is a code of its own.

    Attributes
    ----------
    kinds : how each column was read, by position. Plain floats are numbers, and are not listed.
    measured : positions of the columns behind the points' numeric coordinates.
    levels : for each column behind a code, by position, its categories.
    """

    def __init__(self, standardize: bool = True, ignore: Any = None, categorical: Any = None):
        self.standardize, self.ignore, self.categorical = standardize, ignore, categorical

    @property
    def left_out(self) -> dict[Hashable, str]:
        """The reason for each column that plays no part, by name."""
        used = (*MEASURED, Kind.CATEGORY)
        return {
            self.names[at]: str(kind) for at, kind in sorted(self.kinds.items()) if kind not in used
        }

    @property
    def dates(self) -> list[int]:
        """Positions of the dates and durations."""
        return [at for at, kind in self.kinds.items() if kind in (Kind.DATE, Kind.DURATION)]

    def fit(self, X: Any, once: bool = False, warns: bool = True) -> Encoded:
        """`once` promises that `transform` will not be called, which can save finding medians.

        `warns` asks for a `LeftOutWarning` about columns that were left out on a guess.
        """
        table = read_input(X)
        self.names, self._was_frame = table.names, table.is_frame
        floats, codes = self._learn_columns(table)
        given, has_missing = self._numbers(table, floats)
        if has_missing or not once:
            self._medians = scaling.medians(given)
        numbers = scaling.filled(given, self._medians) if has_missing else given
        self.scaling = scaling.Scaling.learn(numbers, self.standardize)
        self.measured = self._numeric[self.scaling.varies]
        self._refuse_overflow(numbers)
        self.kinds |= dict.fromkeys(self._numeric[~self.scaling.varies].tolist(), Kind.CONSTANT)
        if warns:
            self._warn_of_guesses()
        return Encoded(self, table, given, numbers, codes)

    def fit_transform(self, X: Any) -> Points:
        return self.fit(X).points()

    def transform(self, X: Any) -> Points:
        table = read_input(X)
        if (
            self._was_frame
            and table.is_frame
            and set(table.names) == set(self.names)
            and table.names != self.names
        ):
            raise ValueError("The columns must be in the order that they had in fit.")
        given, has_missing = self._numbers(table, {})
        numbers = scaling.filled(given, self._medians) if has_missing else given
        codes = [self._codes(table, at) for at in self.levels]
        return Encoded(self, table, given, numbers, codes).points()

    def plain(self, X: Any) -> tuple[Any, list[int]]:
        """The table as floats, neither filled in nor scaled, and where its category codes are.

        It holds nothing learnt from other rows but which columns to use.
        """
        table = read_input(X)
        numbers, codes = self._numbers(table, {})[0], []
        for at, levels in self.levels.items():
            column = self._codes(table, at)
            codes.append(np.where(column == len(levels), np.nan, column))
        places = list(range(numbers.shape[1], numbers.shape[1] + len(codes)))
        if sparse.issparse(numbers):
            return sparse.hstack([numbers, *(each[:, None] for each in codes)], "csr"), places
        return np.ascontiguousarray(np.column_stack([numbers, *codes])), places

    def coordinates(self, points: Points) -> list[Any]:
        """Blocks of plain Euclidean coordinates: the numbers, then a sparse block a category."""
        if points.is_sparse:
            return [points.values]
        codes = points.values[:, points.n_numeric :].astype(np.int64).T
        return [points.values[:, : points.n_numeric], *self.one_hots(codes[: len(self.levels)])]

    def matrix(self, points: Points) -> Any:
        """The coordinates as one matrix for other libraries: sparse if dense would be wasteful."""
        if points.is_sparse or not self.levels:
            return _with_short_indices(points.values) if points.is_sparse else points.values
        numbers, *categories = self.coordinates(points)
        matrix = sparse.hstack([sparse.csr_array(numbers), *categories], format="csr")
        narrow = matrix.shape[1] <= max(_FEW_COORDINATES, points.width / _FULL)
        return matrix.toarray() if narrow else _with_short_indices(matrix)

    def one_hots(self, codes: Any) -> list[Any]:
        pairs = zip(codes, self.levels.values(), strict=True)
        return [_one_hot(column, len(levels) + 2) for column, levels in pairs]

    def _learn_columns(self, table: Input) -> tuple[dict[int, Floats], list[Integers]]:
        """Decide each column's kind, and return the conversions that deciding has already made."""
        self.kinds = dict.fromkeys(table.positions(self.ignore, "ignore"), Kind.IGNORED)
        self.levels: dict[int, pd.Index] = {}
        self._origins: dict[int, int] = {}
        declared = set(table.positions(self.categorical, "categorical"))
        floats, codes = {}, []
        for at in sorted(declared.union(np.flatnonzero(~table.float_columns()).tolist())):
            if at in self.kinds:
                continue
            column = table.column(at)
            kind = Kind.CATEGORY if at in declared else columns.stored_kind(column)
            if kind is Kind.CATEGORY:
                cells, values = factorize(column)
                levels = pd.Index(values, dtype=object)
                if at not in declared:
                    kind = guesses.kind_of_levels(column, levels, cells, table.is_frame)
                if kind is Kind.CATEGORY:
                    self.levels[at] = levels
                    codes.append(np.where(cells < 0, len(levels), cells))
            if kind in MEASURED:
                self._origins[at] = columns.integer_origin(column) if kind is Kind.INTEGER else 0
                floats[at] = columns.as_floats(column, kind, self._origins[at])
                if kind is Kind.INTEGER and table.is_frame and guesses.is_running(floats[at]):
                    kind = Kind.IDENTIFIER
            self.kinds[at] = kind

        numeric = np.ones(len(table.names), dtype=bool)
        numeric[[at for at, kind in self.kinds.items() if kind not in MEASURED]] = False
        self._keeps_sparse = False
        if sparse.issparse(table.values):
            n_stored = np.bincount(table.values.indices, minlength=len(numeric))
            numeric &= n_stored > 0
            n_cells = numeric.sum() * table.values.shape[0]
            self._keeps_sparse = (
                numeric.sum() > _NARROW and n_stored[numeric].sum() < _FULL * n_cells
            )
        self._numeric = np.flatnonzero(numeric)
        return floats, codes

    def _numbers(self, table: Input, floats: dict[int, Floats]) -> tuple[Any, bool]:
        """The numeric columns as float64, not yet filled in or scaled, and if a cell is missing."""
        numbers, numeric = table.values, self._numeric
        is_frame = isinstance(numbers, pd.DataFrame)
        are_floats = table.float_columns()[numeric].all() and not self.dates
        if (is_frame and not are_floats) or any(self._origins.values()):
            numbers = np.empty((len(numbers), len(numeric)), order="F")
            for place, at in enumerate(numeric.tolist()):
                numbers[:, place] = floats[at] if at in floats else self._floats(table, at)
        elif len(numeric) < numbers.shape[1]:
            numbers = (numbers.iloc if is_frame else numbers)[:, numeric]
        if isinstance(numbers, pd.DataFrame):
            numbers = numbers.to_numpy()
        if self._keeps_sparse:
            numbers = sparse.csr_array(numbers, dtype=np.float64)
        else:
            numbers = numbers.toarray() if sparse.issparse(numbers) else numbers
            numbers = np.ascontiguousarray(numbers, np.float64).view()
            numbers.flags.writeable = False  # or kernels would be compiled for both kinds
        return numbers, scaling.has_missing(numbers, table.names, numeric)

    def _floats(self, table: Input, at: int) -> Floats:
        kind = self.kinds.get(at, Kind.NUMBER)
        if kind is Kind.CONSTANT:
            return np.zeros(table.values.shape[0])
        column = table.column(at)
        try:
            if column.dtype.kind in "Mm" and kind in (Kind.NUMBER, Kind.INTEGER):
                raise TypeError(f"its type is {column.dtype}.")
            return columns.as_floats(column, kind, self._origins.get(at, 0))
        except (TypeError, ValueError) as error:
            name = table.names[at]
            raise ValueError(f"Column {name!r} no longer holds {kind}s: {error}") from error

    def _codes(self, table: Input, at: int) -> Integers:
        """Known categories, then one code for missing, then one for all that were not seen."""
        known = self.levels[at]
        cells, levels = factorize(table.column(at))
        recoded = columns.recode(levels, known)
        return np.append(np.where(recoded < 0, len(known) + 1, recoded), len(known))[cells]

    def _refuse_overflow(self, numbers: Any) -> None:
        limit = _LARGEST if self.standardize else _LARGEST_UNSCALED
        if max(-self.scaling.low.min(initial=0), self.scaling.high.max(initial=0)) > limit:
            rows, axes = (abs(numbers[:, self.scaling.varies]) > limit).nonzero()
            name = self.names[self.measured[axes[0]]]
            raise CellError(f"a value too large to measure (over {limit:g})", name, int(rows[0]))

    def _warn_of_guesses(self) -> None:
        guessed = (Kind.IDENTIFIER, Kind.FREE_TEXT, Kind.NESTED)
        named = [f"{name!r} ({why})" for name, why in self.left_out.items() if why in guessed]
        if named:
            warn(
                f"Left out of distances: {', '.join(named)}. "
                "Keep these from later steps too. Name a column in ignore= to agree, "
                "or in categorical= to use it.",
                LeftOutWarning,
            )


def _with_short_indices(matrix: Any) -> Any:
    """scikit-learn refuses 64-bit indices."""
    indices, starts = sparse.safely_cast_index_arrays(matrix)
    return sparse.csr_array((matrix.data, indices, starts), matrix.shape)


def _one_hot(codes: Integers, n_levels: int) -> Any:
    """A sparse column for each category, at a height that makes a mismatch cost 1."""
    cells = np.full(len(codes), np.sqrt(0.5))
    return sparse.csr_array((cells, codes, np.arange(len(codes) + 1)), (len(codes), n_levels))
