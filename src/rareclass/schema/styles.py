"""Writing numbers as a column's own cells are written."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Mask
from rareclass.schema.numbers import NumberTexts, group_mark
from rareclass.schema.strings import as_mask, concatenate, joined, matches, substitute

_AFFIXES = r"^(?P<before>\D*?)[.,]?\d(?:.*\d)?[.,]?(?P<after>\D*)$"
_EXPONENT = r".*\d[.,]?[eE][-+]?\d.*"


@dataclass(frozen=True)
class NumberStyle:
    """`positive` and `negative` are what stands before and after the digits."""

    decimal: str = "."
    group: str = ""
    least_decimals: int = 0
    positive: tuple[str, str] = ("", "")
    negative: tuple[str, str] = ("-", "")

    @classmethod
    def of(cls, texts: pa.Array, decimal: str) -> NumberStyle:
        """The style of distinct, stripped numbers."""
        texts = texts.filter(matches(texts, r".*\d.*"))
        if len(texts) == 0:
            return cls(decimal)
        bare = NumberTexts(texts).bare
        group = pc.struct_field(pc.extract_regex(bare, group_mark(decimal)), "mark").drop_null()
        # A bare 0 says nothing about the style of the others, nor does 1e-05.
        telling = bare.filter(~matches(bare, f"0|{_EXPONENT}"))
        decimals = pc.binary_length(substitute(telling, f"^[^{decimal}]*[{decimal}]?", ""))
        is_negative = as_mask(pc.starts_with(bare, "-"))
        negative = _usual_affixes(texts, is_negative)
        unsigned = (
            ("", "") if negative is None else (_unsigned(negative[0]), _unsigned(negative[1]))
        )
        positive = _usual_affixes(texts, ~is_negative) or unsigned
        return cls(
            decimal,
            group[0].as_py() if len(group) else "",
            pc.min(decimals).as_py() or 0,
            positive,
            negative or ("-" + _unsigned(positive[0]), positive[1]),
        )

    def spell(self, numbers: pa.Array) -> pa.Array:
        """Texts that read back as exactly these values."""
        texts = _shortest(numbers)
        if self.least_decimals:
            texts = _padded(texts, self.least_decimals)
        if self.decimal != ".":
            texts = pc.replace_substring(texts, ".", self.decimal)
        if (self.group, self.positive, self.negative) == ("", ("", ""), ("-", "")):
            return texts
        digits, is_negative = pc.ascii_ltrim(texts, "-"), pc.starts_with(texts, "-")
        if self.group:
            rest = pc.ascii_ltrim(digits, "0123456789")
            whole = substitute(digits, r"\D.*", "")
            backwards = substitute(pc.utf8_reverse(whole), r"(\d{3})", r"\1" + self.group)
            digits = concatenate(pc.utf8_reverse(pc.utf8_rtrim(backwards, self.group)), rest)
        before, after = (
            pc.if_else(is_negative, *pair)
            for pair in zip(self.negative, self.positive, strict=True)
        )
        return concatenate(before, digits, after)


def _shortest(numbers: pa.Array) -> pa.Array:
    """The shortest exact texts, with an exponent only where the zeros would be too many."""
    if not pa.types.is_floating(numbers.type):
        return numbers.cast(pa.string())
    texts = pc.add(numbers, pa.scalar(0, numbers.type)).cast(pa.string())  # -0 becomes 0
    if not _have_letters(texts):
        return texts
    is_moderate = pc.match_substring_regex(texts, r"e[-+]1?\d$").fill_null(False)
    in_full = [
        np.format_float_positional(number, trim="-")
        for number in numbers.filter(is_moderate).to_numpy(zero_copy_only=False)
    ]
    return pc.replace_with_mask(texts, is_moderate, pa.array(in_full, pa.string()))


def _have_letters(texts: pa.Array) -> bool:
    """Whether any of these numbers has an exponent or is infinite."""
    codes = np.frombuffer(joined(texts.cast(pa.large_string())), np.uint8)
    return bool(codes.max(initial=0) > ord("9"))


def _padded(texts: pa.Array, least_decimals: int) -> pa.Array:
    points = pc.find_substring(texts, ".").fill_null(0).to_numpy()
    lengths = pc.binary_length(texts).fill_null(0).to_numpy()
    # Each ending is a tail of the longest, which a whole number gets.
    longest = "." + "0" * least_decimals
    endings = pa.array([longest[at:] for at in range(len(longest) + 1)])
    n_present = np.where(points < 0, 0, np.minimum(lengths - points, len(longest)))
    if _have_letters(texts):
        n_present[matches(texts, ".*[a-z].*")] = len(longest)
    return concatenate(texts, endings.take(n_present))


def _usual_affixes(texts: pa.Array, chosen: Mask) -> tuple[str, str] | None:
    if not chosen.any():
        return None
    parts = pc.extract_regex(texts.filter(chosen)[:100], _AFFIXES).to_pylist()
    pairs = [(part["before"], part["after"]) for part in parts]
    return max(pairs, key=lambda pair: (pairs.count(pair), len("".join(pair))))


def _unsigned(affix: str) -> str:
    return affix.translate(dict.fromkeys(map(ord, "-+\N{MINUS SIGN}()")))
