"""Names, counts and shares as they stand in a sentence."""

from decimal import Decimal
from typing import Any

_LONGEST_SHOWN = 60


def quoted(name: Any) -> str:
    """A name or value for a sentence: short, and with no control characters."""
    is_long = isinstance(name, str) and len(name) > _LONGEST_SHOWN
    return repr(name[:_LONGEST_SHOWN] + "..." if is_long else name)


def percent(share: float) -> str:
    """Never rounded to none or all unless it is."""
    if 0 < share < 1e-7:
        return "<0.00001%"
    if 0 < share < 0.1:
        return f"{significant(100 * share, 2)}%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}" if count else f"no {noun}s"


def significant(value: float, digits: int = 3) -> str:
    """With this many significant digits however small it is, and with no exponent."""
    return format(Decimal(f"{value:.{digits}g}"), "f")
