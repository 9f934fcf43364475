"""Writing numbers as a column's own cells are written."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass.tables.numbers import NumberTexts, group_mark
from rareclass.tables.strings import Mask, as_mask, concatenate, matches, substitute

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
    def of(cls, texts: pa.Array, decimal: str) -> "NumberStyle":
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
        texts = _positional(numbers)
        digits = pc.ascii_ltrim(texts, "-")
        is_negative = pc.and_(pc.starts_with(texts, "-"), pc.not_equal(digits, "0"))
        parts = pc.split_pattern(concatenate(digits, "."), ".")
        whole, fraction = (pc.list_element(parts, at) for at in (0, 1))
        if self.group:
            backwards = substitute(pc.utf8_reverse(whole), r"(\d{3})", r"\1" + self.group)
            whole = pc.utf8_reverse(pc.utf8_rtrim(backwards, self.group))
        fraction = pc.ascii_rpad(fraction, self.least_decimals, "0")
        styled = pc.ascii_rtrim(concatenate(whole, self.decimal, fraction), self.decimal)
        as_it_is = concatenate(pc.replace_substring(digits, ".", self.decimal))
        digits = pc.if_else(pc.match_substring_regex(digits, "[ei]"), as_it_is, styled)
        before, after = (
            pc.if_else(is_negative, *pair)
            for pair in zip(self.negative, self.positive, strict=True)
        )
        return concatenate(before, digits, after)


def _positional(numbers: pa.Array) -> pa.Array:
    """The shortest exact texts, with an exponent only where the zeros would be too many."""
    texts = numbers.cast(pa.string())
    is_moderate = pc.match_substring_regex(texts, r"e[-+]1?\d$").fill_null(False)
    in_full = [
        np.format_float_positional(number, trim="-")
        for number in numbers.filter(is_moderate).to_numpy(zero_copy_only=False)
    ]
    return pc.replace_with_mask(texts, is_moderate, pa.array(in_full, pa.string()))


def _usual_affixes(texts: pa.Array, chosen: Mask) -> tuple[str, str] | None:
    if not chosen.any():
        return None
    parts = pc.extract_regex(texts.filter(chosen)[:100], _AFFIXES).to_pylist()
    pairs = [(part["before"], part["after"]) for part in parts]
    return max(pairs, key=lambda pair: (pairs.count(pair), len("".join(pair))))


def _unsigned(affix: str) -> str:
    return affix.translate(dict.fromkeys(map(ord, "-+\N{MINUS SIGN}()")))
