"""Parsing each column's cells as numbers, flags, dates, times or categories."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Mask
from rareclass._core.errors import UnreadableCell
from rareclass.schema.categories import read_categories
from rareclass.schema.cells import Cells, Conventions, Parsing
from rareclass.schema.dates import DateTexts, are_compact_days, look_like_dates, read_times
from rareclass.schema.distinct import Distinct
from rareclass.schema.flags import are_flags, read_flags
from rareclass.schema.missing import missing_among_values
from rareclass.schema.numbers import NumberTexts, cast_plain, shows_decimal_point
from rareclass.schema.stored import as_arrow, to_series
from rareclass.schema.strings import as_mask, first, matches
from rareclass.schema.styles import NumberStyle

#: The unit of numbers that are stored as 0.5 and shown as 50%.
SHARE = "share"
_EVIDENCE_ROWS = 1000
_STYLE_ROWS = 20_000
# Up to this many whole numbers beside words are levels, as in 2, 3, 4, 5more.
_MOST_LEVELS = 10
_MOST_STRAYS = 20


@dataclass(frozen=True)
class TypedColumn:
    """A column's values, and how to write further values as the file would."""

    values: pd.Series
    spell: Callable[[pd.Series], pa.Array] = as_arrow
    parsing: Parsing = field(default=Parsing())

    @classmethod
    def of_text(cls, values: pd.Categorical) -> TypedColumn:
        return cls(pd.Series(values), _spell_text)


class ColumnReader:
    """Types the columns of one file. Where one is ambiguous, the others may settle it."""

    def __init__(self, columns: Mapping[str, Cells], given: Conventions) -> None:
        self._columns, self._separator = columns, given.separator
        self._decimal, self._dates = given.decimal, given.dates

    @property
    def decimal(self) -> str | None:
        """The file's decimal mark, if it is given or shown."""
        return self._decimal or _only(self._marks_shown)

    @property
    def dates(self) -> str | None:
        """The file's order of day and month, if it is given or shown."""
        return self._dates or _only(self._orders_shown)

    def read(self, column: Cells) -> TypedColumn:
        if column.categories is not None:
            return TypedColumn.of_text(
                read_categories(Distinct.of(column.as_text), column.categories)
            )
        if column.texts is None:
            return _as_stored(column)
        if plain := self._guess_plain(column, column.as_text):
            return plain
        if column.is_numeric:
            return self.read_numbers(column)
        cells = without_missing(column.as_text)
        if plain := self._guess_plain(column, cells):
            return plain
        distinct = Distinct.of(cells)
        if len(distinct.texts) == 0:
            return self.read_numbers(column)
        if are_flags(distinct.texts):
            flags, style = read_flags(distinct.texts)
            spell = style.spell if column.stored is None else as_arrow
            return TypedColumn(to_series(distinct.spread(flags)), spell)
        if _most_rows(distinct, look_like_dates(distinct.texts)):
            dates = DateTexts(distinct.texts)
            if _most_rows(distinct, dates.are_dates):
                if column.stored is None:
                    return self._dates_of(distinct, dates, None, None)
                return self.read_dates(column)
        if (times := read_times(distinct.texts)) is not None:
            return TypedColumn(to_series(distinct.spread(times)))
        numbers = NumberTexts(distinct.texts)
        if not _are_quantities(distinct, numbers):
            return TypedColumn.of_text(read_categories(Distinct.of(column.as_text), None))
        if column.stored is None:
            return self._numbers_of(distinct, numbers, None)
        return self.read_numbers(column)

    def read_numbers(self, column: Cells, likely_mark: str | None = None) -> TypedColumn:
        """`likely_mark` counts only if nothing in this file shows the decimal mark."""
        stored = column.stored if _holds(column, _is_number) else None
        if stored is not None and column.texts is None:
            return _as_stored(column)
        cells: pa.ChunkedArray = column.as_text if stored is None else column.texts
        typed = self._read_plain(cells) or self._read_plain(cells := without_missing(cells))
        if typed is None:
            distinct = Distinct.of(cells)
            typed = self._numbers_of(distinct, NumberTexts(distinct.texts), likely_mark)
        if stored is None:
            return typed
        if typed.parsing.unit == "%":
            if not column.is_percentage:
                raise UnreadableCell(
                    cells.drop_null()[0].as_py(),
                    "is a percentage among plain numbers. Convert it, or --ignore the column.",
                )
            typed = replace(typed, values=typed.values / 100)
        return _beside_stored(typed, column)

    def read_dates(
        self, column: Cells, likely_order: str | None = None, first_year: int | None = None
    ) -> TypedColumn:
        """`likely_order` counts only if nothing in this file shows the order."""
        stored = column.stored if _holds(column, _is_date) else None
        if stored is not None and column.texts is None:
            return _as_stored(column)
        distinct = Distinct.of(without_missing(column.as_text if stored is None else column.texts))
        typed = self._dates_of(distinct, DateTexts(distinct.texts), likely_order, first_year)
        return typed if stored is None else _beside_stored(typed, column)

    def _guess_plain(self, column: Cells, cells: pa.ChunkedArray) -> TypedColumn | None:
        plain = self._read_plain(cells) if column.stored is None else None
        return None if plain and are_compact_days(cells) else plain

    def _read_plain(self, cells: pa.ChunkedArray) -> TypedColumn | None:
        point = self._decimal == "." if self._decimal else shows_decimal_point(cells)
        numbers = cast_plain(cells, point_is_decimal=point)
        if numbers is None:
            return None
        return self._numbers(numbers, cells, "." if numbers.type == pa.float64() else None, "")

    def _dates_of(
        self, column: Distinct, dates: DateTexts, likely: str | None, first_year: int | None
    ) -> TypedColumn:
        _refuse_strays(column.texts, ~dates.are_dates, "date")
        moments, style, order = dates.read(
            self._dates, lambda: self.dates if self._orders_shown else likely
        )
        moments, first_year = dates.in_one_run(moments, first_year)
        parsing = Parsing(dates=order, first_year=first_year)
        return TypedColumn(to_series(column.spread(pa.array(moments))), style.spell, parsing)

    def _numbers_of(
        self, column: Distinct, numbers: NumberTexts, likely: str | None
    ) -> TypedColumn:
        if len(column.texts) == 0:
            return self._numbers(pa.nulls(len(column.codes), pa.float64()), column.texts, None, "")
        _refuse_strays(column.texts, ~numbers.are_numbers, "number")
        values, decimal = numbers.read(self._decimal, lambda mark: self._settle(mark, likely))
        return self._numbers(column.spread(values), column.texts, decimal, numbers.unit(values))

    def _numbers(
        self, values: pa.Array, texts: pa.Array, decimal: str | None, unit: str
    ) -> TypedColumn:
        def spell(new: pd.Series) -> pa.Array:
            sample = texts.drop_null()[:: len(texts) // _STYLE_ROWS + 1].unique()
            return NumberStyle.of(sample, decimal or self.decimal or ".").spell(as_arrow(new))

        return TypedColumn(to_series(values), spell, Parsing(unit=unit, decimal=decimal))

    def _settle(self, mark: str, likely: str | None) -> str | None:
        if likely and not self._marks_shown:
            return likely
        # In a comma-separated file 1.234 is a fraction, unless something speaks against it.
        if mark == "." and self._separator == "," and self._marks_shown != {","}:
            return "."
        return _only(self._marks_shown)

    @cached_property
    def _marks_shown(self) -> set[str]:
        samples = [
            NumberTexts(texts) for texts in self._samples() if matches(texts, ".*[.,].*").any()
        ]
        return {mark for each in samples if each.are_numbers.all() for mark in each.marks_shown()}

    @cached_property
    def _orders_shown(self) -> set[str]:
        samples = [DateTexts(texts) for texts in self._samples() if look_like_dates(texts).all()]
        return {order for each in samples for order in each.orders_shown()}

    def _samples(self) -> Iterator[pa.Array]:
        for column in self._columns.values():
            if column.texts is not None:
                texts = Distinct.of(without_missing(column.texts[:_EVIDENCE_ROWS])).texts
                if len(texts):
                    yield texts


def without_missing(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Stripped, and null where a number, date or flag would be missing."""
    stripped = pc.utf8_trim_whitespace(cells)
    return pc.if_else(missing_among_values(stripped), None, stripped)


def _holds(column: Cells, is_of_kind: Callable[[pa.DataType], bool]) -> bool:
    return column.stored is not None and is_of_kind(column.stored.type)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _is_date(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def _as_stored(column: Cells) -> TypedColumn:
    return TypedColumn(to_series(column.stored), parsing=Parsing(unit=SHARE * column.is_percentage))


def _beside_stored(typed: TypedColumn, column: Cells) -> TypedColumn:
    """One column from the cells that were text and those that had a type."""
    read, whole = as_arrow(typed.values), _as_stored(column)
    stored = as_arrow(whole.values)
    if read.null_count == len(read):
        return whole
    if _is_date(stored.type):
        stored = stored.cast(read.type, safe=False)
    elif read.type != stored.type:
        read, stored = (each.cast(pa.float64(), safe=False) for each in (read, stored))
    values = pc.if_else(as_mask(read.is_valid()), read, stored)
    return TypedColumn(to_series(values), parsing=replace(typed.parsing, unit=whole.parsing.unit))


def _are_quantities(column: Distinct, numbers: NumberTexts) -> bool:
    """Whether the column is meant as numbers, even if some cells are not."""
    if numbers.are_codes():
        return False
    n_numbers = int(numbers.are_numbers.sum())
    n_words = len(column.texts) - n_numbers
    if n_words == 0:
        return True
    if n_numbers <= _MOST_LEVELS and not numbers.have_fractions():
        return False
    # Many different words among the numbers make a column of codes, such as tickets.
    few_words = n_words <= min(_MOST_STRAYS, max(1, n_numbers // 3))
    return few_words or _most_rows(column, numbers.are_numbers, share=0.99)


def _most_rows(column: Distinct, chosen: Mask, share: float = 0.5) -> bool:
    counts = column.counts()
    return bool(counts[chosen].sum() > share * counts.sum())


def _refuse_strays(texts: pa.Array, strays: Mask, kind: str) -> None:
    if strays.any():
        raise UnreadableCell(
            first(texts, strays),
            f"is not a {kind}, in a column of {kind}s. Fix or empty the cell, "
            "or --ignore the column.",
        )


def _only(options: set[str]) -> str | None:
    return next(iter(options)) if len(options) == 1 else None


def _spell_text(values: pd.Series) -> pa.Array:
    return as_arrow(values).cast(pa.string())
