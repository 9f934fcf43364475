"""A workbook's cell styles.

openpyxl refuses a whole workbook for one style that it finds invalid, even an unused one. So
reading takes only the number formats, and the rest of a style is loaded when a cell is written.
"""

import re
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from openpyxl.styles import Alignment, Border, Fill, Font, Protection, is_date_format
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE

# Built-in formats of East Asian and Thai dates, which openpyxl does not know.
_REGIONAL_DATES = {*range(27, 37), *range(50, 59), *range(71, 82)}


class Style:
    """One entry of a stylesheet."""

    def __init__(self, entry: Element, stylesheet: Element) -> None:
        self._entry, self._stylesheet = entry, stylesheet
        self._format_id = number = int(entry.get("numFmtId", 0))
        custom = stylesheet.find(f"{{*}}numFmts/*[@numFmtId='{number}']")
        self._is_built_in = custom is None and number < BUILTIN_FORMATS_MAX_SIZE
        self.number_format: str = BUILTIN_FORMATS.get(number, "General")
        if custom is not None:
            self.number_format = custom.get("formatCode", "General")
        is_regional = self._is_built_in and number in _REGIONAL_DATES
        self.is_date = is_regional or is_date_format(self.number_format)
        self.is_percentage = "%" in re.sub(r'"[^"]*"|\\.', "", self.number_format)

    def apply(self, cell: Any) -> None:
        cell.number_format = self.number_format
        if self._is_built_in:
            cell._style.numFmtId = self._format_id
        for kind in (Font, Fill, Border, Alignment, Protection):
            name = kind.__name__.lower()
            try:
                # The entry holds the part itself, or its position in one of the stylesheet's lists.
                listed = self._stylesheet.findall(f"{{*}}{name}s/*")
                listed = listed[int(self._entry.get(f"{name}Id", 0)) :][:1]
                for node in listed or self._entry.findall(f"{{*}}{name}"):
                    if (part := kind.from_tree(node)) is not None:
                        setattr(cell, name, part)
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"a cell's {name} is invalid ({error}). Clear its format"
                ) from None


def read_styles(xml: bytes | None) -> list[Style]:
    stylesheet = fromstring(xml or b"<styleSheet/>")
    # A family only hints at a substitute font, and many programs give one that openpyxl refuses.
    for family in stylesheet.iterfind("{*}fonts/*/{*}family"):
        if int(family.get("val", 0)) > Font.family.max:
            family.set("val", "0")
    entries = stylesheet.findall("{*}cellXfs/{*}xf") or [Element("xf")]
    return [Style(entry, stylesheet) for entry in entries]
