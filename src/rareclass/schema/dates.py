"""Dates and times as people write them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rareclass._core.arrays import Mask
from rareclass._core.errors import UnreadableCell
from rareclass.schema.strings import first, matches, substitute

Moments = NDArray[np.datetime64]

_COMPACT_DAY = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d\.\d\d\.\d\d"
    r"|\d\d?(?:st|nd|rd|th|\.)?[-/ ]?[A-Za-z]{3,9}[.,]?[-/ ]?\d\d(?:\d\d)?"
    r"|(?:[A-Za-z]+, )?[A-Za-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}"
    f"|{_COMPACT_DAY}"
)
_CLOCK = r"\d\d?:\d\d.*"
_DATE = rf"(?P<day>{_DAY})(?:(?P<gap>T|,? +)(?P<clock>{_CLOCK}))?"
_PLAIN_DAYS = [f"%Y{gap}%m{gap}%d" for gap in ("-", "/", ".", "")] + [
    layout.format(month=month, year=year)
    for year in ("%y", "%Y")
    for month in ("%b", "%B")
    for layout in (
        *(f"%d{gap}{{month}}{gap}{{year}}" for gap in ("-", " ", "/", "")),
        "%d. {month} {year}",
        "%d {month}, {year}",
        "{month} %d, {year}",
        "{month} %d {year}",
        "%A, {month} %d, {year}",
    )
]
_ORDERED_DAYS = {
    order: [gap.join((*parts, year)) for year in ("%y", "%Y") for gap in "/.-"]
    for order, parts in {"dmy": ("%d", "%m"), "mdy": ("%m", "%d")}.items()
}
_LOCAL_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%I:%M%p"]
_CLOCKS = [clock + zone for zone in ("", "%z", " %z", " UTC") for clock in _LOCAL_CLOCKS]
_CLOCK_EPOCH = np.datetime64("1900-01-01", "us")


@dataclass(frozen=True)
class DateStyle:
    layout: str

    def spell(self, values: pd.Series) -> pa.Array:
        """The values in the file's layout, or in ISO 8601 where that would lose something."""
        moments = pd.to_datetime(values, utc=True)
        texts = moments.dt.strftime(self.layout)
        is_exact = pd.to_datetime(texts, format=self.layout, utc=True) == moments
        texts = texts.where(is_exact, moments.dt.strftime("%Y-%m-%d %H:%M:%S.%f"))
        return pa.array(texts.astype(object), pa.string(), from_pandas=True)


def look_like_dates(texts: pa.Array) -> Mask:
    return matches(texts, _DATE)


def are_compact_days(cells: pa.ChunkedArray) -> bool:
    """Whether all are like 20240131, and so are no quantities."""
    return all(matches(part.drop_null(), _COMPACT_DAY).all() for part in (cells[:64], cells))


def read_times(texts: pa.Array) -> pa.Array | None:
    """Distinct, stripped texts as times of day, if all of them are."""
    if not matches(texts, _CLOCK).all():
        return None
    moments, _ = _parse(texts, _LOCAL_CLOCKS)
    return None if np.isnat(moments).any() else pa.array(moments).cast(pa.time64("us"))


class DateTexts:
    """Distinct, stripped texts, seen as dates with the day first and with the month first."""

    def __init__(self, texts: pa.Array) -> None:
        self.texts = texts
        parts = pc.extract_regex(texts, f"^{_DATE}$")
        days, gaps, clocks = (pc.struct_field(parts, i).fill_null("") for i in range(3))
        days = substitute(days, r"(\d)(?:st|nd|rd|th)|([A-Za-z])\.|(Sep)t\b", r"\1\2\3")
        self._have_short_years = ~matches(days, r".*\d{4}.*")
        has_clock = matches(clocks, ".+")
        times, clock_layout = _parse(clocks, _CLOCKS)
        since_midnight = np.where(has_clock, times - _CLOCK_EPOCH, np.timedelta64(0, "us"))
        tail = first(gaps, has_clock) + clock_layout if has_clock.any() else ""
        self._readings: dict[str, tuple[Moments, DateStyle]] = {}
        for order, layouts in _ORDERED_DAYS.items():
            midnights, layout = _parse(days, layouts + _PLAIN_DAYS)
            self._readings[order] = midnights + since_midnight, DateStyle(layout + tail)
        self._fits = {order: ~np.isnat(reading[0]) for order, reading in self._readings.items()}
        self.are_dates: Mask = self._fits["dmy"] | self._fits["mdy"]

    def orders_shown(self) -> set[str]:
        """The orders that some text needs in order to be a date."""
        others = {"dmy": "mdy", "mdy": "dmy"}
        return {order for order in others if (self._fits[order] & ~self._fits[others[order]]).any()}

    def read(
        self, order: str | None, settle: Callable[[], str | None]
    ) -> tuple[Moments, DateStyle, str | None]:
        """The values, and the order if it mattered. `settle` gives it if all texts fit either."""
        order = order or self._own_order(settle)
        if not self._fits[order].all():
            leading = "day" if order == "dmy" else "month"
            raise UnreadableCell(
                first(self.texts, ~self._fits[order]),
                f"is not a date with the {leading} first. Fix the cell, or check --dates.",
            )
        moments, style = self._readings[order]
        return moments, style, order if self._order_matters().any() else None

    def in_one_run(self, moments: Moments, first_year: int | None) -> tuple[Moments, int | None]:
        """Two-digit years moved into the hundred from `first_year`, or into one that is chosen."""
        short = np.flatnonzero(self._have_short_years)
        if not len(short):
            return moments, first_year
        moments, years = moments.copy(), pd.DatetimeIndex(moments[short]).year.to_numpy()
        first_year = first_year or _first_year(np.unique(years % 100))
        shifts = first_year + (years - first_year) % 100 - years
        for shift in np.unique(shifts).tolist():
            moved = short[shifts == shift]
            moments[moved] = pd.DatetimeIndex(moments[moved]) + pd.DateOffset(years=shift)
        return moments, first_year

    def _order_matters(self) -> Mask:
        return self._readings["dmy"][0] != self._readings["mdy"][0]

    def _own_order(self, settle: Callable[[], str | None]) -> str:
        differs = self._order_matters()
        if self.orders_shown() or not differs.any():
            return max(self._fits, key=lambda order: int(self._fits[order].sum()))
        if order := settle():
            return order
        raise UnreadableCell(
            first(self.texts, differs),
            "is ambiguous: the day or the month may come first. "
            "Say which with --dates dmy or --dates mdy.",
        )


def _first_year(endings: NDArray[np.int32]) -> int:
    """Years form one run, broken at their widest gap, that ends within 50 years from now.

    Half of that gap goes to each side, for the earlier and later years that new rows may have.
    """
    now, gaps = date.today().year, np.diff(endings, append=endings[0] + 100)
    last = np.lexsort([(now - endings) % 100, -gaps])[0]
    last_year = now + 50 - (now + 50 - endings[last]) % 100
    return int(last_year + gaps[last] // 2 - 99)


def _parse(texts: pa.Array, layouts: Sequence[str]) -> tuple[Moments, str]:
    """Each text in UTC by the first layout that fits it, else NaT, and the layout most used."""
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
    moments = np.full(len(distinct), np.datetime64("NaT", "us"))
    uses = dict.fromkeys(layouts, 0)
    for layout in layouts:
        pending = np.isnat(moments) & (distinct != "")
        if not pending.any():
            break
        parsed = pd.to_datetime(distinct[pending], format=layout, errors="coerce", utc=True)
        moments[pending] = parsed.tz_localize(None).as_unit("us").to_numpy()
        uses[layout] = int(parsed.notna().sum())
    return moments[encoded.indices.to_numpy()], max(uses, key=uses.__getitem__)
