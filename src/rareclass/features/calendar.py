"""The parts of dates and times that repeat."""

import numpy as np

from rareclass._core.arrays import Floats
from rareclass.schema import Role, TypedTable

_SECONDS_A_DAY = 86_400
_THURSDAY = 3  # the weekday of day 0, counted from Monday


def calendar_part(days: Floats, part: str) -> Floats:
    """The "hour", "weekday", "day" or "month", from 0, of days since 1970. Gaps stay NaN."""
    whole, seconds = np.divmod(np.rint(np.nan_to_num(days) * _SECONDS_A_DAY), _SECONDS_A_DAY)
    if part in ("hour", "weekday"):
        values = seconds // 3600 if part == "hour" else (whole + _THURSDAY) % 7
    else:
        dates = whole.astype("datetime64[D]")
        months = dates.astype("datetime64[M]")
        values = (dates - months).astype(int) if part == "day" else months.astype(int) % 12
    return np.where(np.isnan(days), np.nan, values)


def repeating_parts(table: TypedTable) -> list[tuple[int, str]]:
    """Each column's position with each part that varies, and whose cycle the table spans."""
    cycles = {"hour": 0, "weekday": 7, "day": 31, "month": 365}
    found = []
    for at in table.schema.having(Role.DATE, Role.TIME):
        days = table.values(at)
        days = days[~np.isnan(days)]
        found += [
            (at, part)
            for part, cycle in cycles.items()
            if len(days) and np.ptp(days) > cycle and np.ptp(calendar_part(days, part))
        ]
    return found
