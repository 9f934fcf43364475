"""Choosing each column's type."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rareclass.tables.categories import read_categories
from rareclass.tables.dates import DateTexts, look_like_dates
from rareclass.tables.distinct import Distinct
from rareclass.tables.errors import UnreadableCell
from rareclass.tables.flags import are_flags, read_flags
from rareclass.tables.missing import missing_among_values
from rareclass.tables.numbers import NumberStyle, NumberTexts, cast_plain, shows_decimal_point
from rareclass.tables.source import Column, Source
from rareclass.tables.strings import Mask, first, matches

_EVIDENCE_ROWS = 1000
# Up to this many whole numbers beside words are levels, as in 2, 3, 4, 5more.
_MOST_LEVELS = 10
_MOST_STRAYS = 20


@dataclass(frozen=True)
class TypedColumn:
    """A column's values, and how to write further values as the file would."""

    values: pd.Series
    spell: Callable[[pd.Series], pa.Array]

    @classmethod
    def of_text(cls, values: pd.Categorical) -> "TypedColumn":
        return cls(pd.Series(values), _spell_text)


class ColumnReader:
    """Types the columns of one file. Where one is ambiguous, the others may settle it."""

    def __init__(self, source: Source, decimal: str | None, dates: str | None) -> None:
        self._source = source
        self._decimal = source.decimal or decimal
        self._dates = dates

    def read(self, column: Column) -> TypedColumn:
        if column.categories is not None:
            return TypedColumn.of_text(
                read_categories(Distinct.of(column.cells), column.categories)
            )
        if plain := self._read_plain(column.cells):
            return plain
        stripped = pc.utf8_trim_whitespace(column.cells)
        cells = pc.if_else(missing_among_values(stripped), None, stripped)
        typed = self._read_plain(cells) or self._read_styled(Distinct.of(cells), column.is_numeric)
        return typed or TypedColumn.of_text(read_categories(Distinct.of(stripped), None))

    def _read_plain(self, cells: pa.ChunkedArray) -> TypedColumn | None:
        point = self._decimal == "." if self._decimal else shows_decimal_point(cells)
        numbers = cast_plain(cells, point_is_decimal=point)
        if numbers is None:
            return None
        return self._numbers(numbers, NumberStyle("." if numbers.type == pa.float64() else None))

    def _read_styled(self, column: Distinct, is_numeric: bool) -> TypedColumn | None:
        """The column as flags, dates or numbers, or None if it is text."""
        texts = column.texts
        if len(texts) == 0:
            return self._numbers(pa.nulls(len(column.codes), pa.float64()), NumberStyle())
        if not is_numeric and are_flags(texts):
            flags, flag_style = read_flags(texts)
            return TypedColumn(_to_series(column.spread(flags)), flag_style.spell)
        if not is_numeric and _most_rows(column, look_like_dates(texts)):
            dates = DateTexts(texts)
            if _most_rows(column, dates.are_dates):
                _refuse_strays(texts, ~dates.are_dates, "date")
                moments, date_style = dates.read(self._dates, lambda: _only(self._orders_shown))
                return TypedColumn(_to_series(column.spread(moments)), date_style.spell)
        numbers = NumberTexts(texts)
        if not is_numeric and not _are_quantities(column, numbers):
            return None
        _refuse_strays(texts, ~numbers.are_numbers, "number")
        values, number_style = numbers.read(self._decimal, self._settle_decimal)
        return self._numbers(column.spread(values), number_style)

    def _numbers(self, values: pa.Array, style: NumberStyle) -> TypedColumn:
        return TypedColumn(_to_series(values), partial(self._spell_numbers, style))

    def _spell_numbers(self, style: NumberStyle, values: pd.Series) -> pa.Array:
        decimal = style.decimal or self._decimal or _only(self._marks_shown) or "."
        return style.spell(values, decimal)

    def _settle_decimal(self, mark: str) -> str | None:
        if mark == "." and self._source.favours_point and self._marks_shown != {","}:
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
        for column in self._source.columns.values():
            texts = Distinct.of(column.cells[:_EVIDENCE_ROWS]).texts
            if len(texts := texts.filter(~missing_among_values(texts))):
                yield texts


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


def _to_series(values: pa.Array) -> pd.Series:
    dtypes = {pa.bool_(): pd.BooleanDtype()}
    if values.null_count:
        dtypes[pa.int64()] = pd.Int64Dtype()
    return values.to_pandas(types_mapper=dtypes.get).rename(None)


def _spell_text(values: pd.Series) -> pa.Array:
    return pa.array(values, from_pandas=True).cast(pa.string())
