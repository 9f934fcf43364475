"""Numbers as people write them."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Mask
from rareclass._core.errors import UnreadableCell
from rareclass.schema.strings import as_mask, first, matches, substitute

_SPACE = r"[\s\pZ]"
_UNIT = r"%|[A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
_GROUP_MARKS = "\\pZ'\N{RIGHT SINGLE QUOTATION MARK}"
_SIGNS = "-+\N{MINUS SIGN}"
_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}
_PHONE = r"\+\d{9,}"
_PROBE_ROWS = 64
# What Arrow's own cast reads, less hexadecimals and zero-padded codes.
_PLAIN_INTEGER = r"-?(?:0|[1-9]\d*)"
PLAIN_FLOAT = r"-?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


def _either_way(mark: str) -> str:
    """Numbers such as 1.234, in which `mark` could group thousands or start the fraction."""
    return rf"-?[1-9]\d{{0,2}}[{mark}]\d{{3}}"


def _number(decimal: str) -> str:
    groups = rf"(?:[{_OTHER_MARK[decimal]}]\d{{3}})+|(?:[{_GROUP_MARKS}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{groups}){lakhs}"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"-?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


def group_mark(decimal: str) -> str:
    """A pattern that finds the `mark` between thousands."""
    return rf"\d(?P<mark>[{_OTHER_MARK[decimal]}{_GROUP_MARKS}])\d"


def cast_plain(cells: pa.ChunkedArray, *, point_is_decimal: bool) -> pa.ChunkedArray | None:
    """The column as numbers if one cast reads it rightly, which is the usual case."""
    # A cast that fails is slow, so look at the first rows before trying.
    probe = cells[:_PROBE_ROWS].drop_null()
    if len(probe) == 0 or not matches(probe, PLAIN_FLOAT).all():
        return None
    try:
        if matches(probe, _PLAIN_INTEGER).all():
            numbers = cells.cast(pa.int64())
            unsigned = pc.ascii_ltrim(cells, "-")
            padded = pc.and_(pc.starts_with(unsigned, "0"), pc.not_equal(unsigned, "0"))
            return None if pc.any(padded).as_py() else numbers
        return cells.cast(pa.float64()) if point_is_decimal else None
    except pa.ArrowInvalid:
        return None


def shows_decimal_point(cells: pa.ChunkedArray) -> bool:
    """Whether the first rows hold a number, such as 1.5, whose point cannot group thousands."""
    probe = cells[:_PROBE_ROWS]
    return bool((matches(probe, r"-?\d*\.\d.*") & ~matches(probe, _either_way("."))).any())


class NumberTexts:
    """Distinct, stripped texts, seen as numbers under each decimal mark."""

    def __init__(self, texts: pa.Array) -> None:
        self.texts = texts
        self._is_decorated = not matches(texts, r"-?[\d.,]+").all()
        self._unit = _unit_pattern(texts) if self._is_decorated else _UNIT
        self.bare = _undecorate(texts, self._unit) if self._is_decorated else texts
        self._fits = {mark: matches(self.bare, _number(mark)) for mark in ".,"}
        self.are_numbers: Mask = self._fits["."] | self._fits[","]

    def marks_shown(self) -> set[str]:
        """The decimal marks that some text needs in order to be a number."""
        return {mark for mark in ".," if (self._fits[mark] & ~self._fits[_OTHER_MARK[mark]]).any()}

    def have_fractions(self) -> bool:
        return bool((self.are_numbers & matches(self.bare, r".*[.,].*")).any())

    def are_codes(self) -> bool:
        """Whole numbers that are padded with zeros or too long to count anything, and phones."""
        is_code = matches(self.texts, r"\+?0\d+|\d{20,}") | matches(self.texts, _PHONE).all()
        return bool(is_code.any()) and not self.have_fractions()

    def read(
        self, decimal: str | None, settle: Callable[[str], str | None]
    ) -> tuple[pa.Array, str | None]:
        """The values and decimal mark. If all texts fit either, `settle` is given one's mark."""
        decimal = decimal or self._own_decimal(settle)
        mark = decimal or "."
        if not self._fits[mark].all():
            raise UnreadableCell(
                first(self.texts, ~self._fits[mark]),
                f"is not a number with a decimal {_MARK_NAMES[mark]}, as others here are. "
                "Fix the cell, or check --decimal.",
            )
        plain = substitute(self.bare, f"[{_OTHER_MARK[mark]}{_GROUP_MARKS}]", "")
        plain = pc.replace_substring(plain, mark, ".")
        is_whole = matches(plain, r"-?\d+").all()
        values = plain.cast(pa.int64() if is_whole and _fit_int64(plain) else pa.float64())
        return values, decimal

    def _own_decimal(self, settle: Callable[[str], str | None]) -> str | None:
        if self.marks_shown():
            return max(".,", key=lambda mark: int(self._fits[mark].sum()))
        has_mark = matches(self.bare, ".*[.,].*")
        if not has_mark.any():
            return None
        text = first(self.texts, has_mark)
        mark = "," if "," in text else "."
        if decimal := settle(mark):
            return decimal
        raise UnreadableCell(
            text,
            f"is ambiguous: the {_MARK_NAMES[mark]} may start a fraction or group thousands. "
            "Give the file's decimal mark with --decimal . or --decimal ,",
        )

    def unit(self, values: pa.Array) -> str:
        """The currency or percent sign, if any. Unlike units cannot be compared."""
        if not self._is_decorated:
            return ""
        units = pc.struct_field(pc.extract_regex(self.texts, f"(?P<unit>{self._unit})"), "unit")
        has_unit = as_mask(units.is_valid())
        if not has_unit.any():
            return ""
        model, unit = first(self.texts, has_unit), first(units, has_unit)
        differs = as_mask(pc.not_equal(units, unit))
        if unit == "%":  # 0.5 beside 50% may be either 50% or 0.5%
            differs = differs | (~has_unit & as_mask(pc.not_equal(values, 0)))
        if differs.any():
            raise UnreadableCell(
                first(self.texts, differs),
                f"is not in the same unit as {model!r}. Convert one, or --ignore the column.",
            )
        return unit


def _unit_pattern(texts: pa.Array) -> str:
    """The known units, and a column's only other symbol: a misjudged encoding makes Ł of £."""
    found = pc.extract_regex(texts, rf"(?P<symbol>[^[:ascii:]\pN{_GROUP_MARKS}\x{{2212}}])")
    symbols = pc.struct_field(found, "symbol").drop_null().unique()
    return f"{_UNIT}|{symbols[0]}" if len(symbols) == 1 else _UNIT


def _undecorate(texts: pa.Array, unit: str) -> pa.Array:
    """Drop currency and percent signs, and write each way of being negative as a leading `-`."""
    texts = substitute(texts, f"^([{_SIGNS}(]?){_SPACE}*(?:{unit}){_SPACE}*", r"\1")
    texts = substitute(texts, rf"{_SPACE}*(?:{unit})(\)?)$", r"\1")
    texts = substitute(texts, "^(?:\\((.+)\\)|(.*\\d)-|\N{MINUS SIGN}(.+))$", r"-\1\2\3")
    return substitute(texts, r"^\+([^-])", r"\1")


def _fit_int64(texts: pa.Array) -> bool:
    long = texts.filter(pc.greater(pc.binary_length(texts), 18))
    try:
        long.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return True
