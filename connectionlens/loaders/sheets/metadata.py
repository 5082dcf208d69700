"""Cell metadata, and the number formats that change the digits a cell displays."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import NamedTuple

#: Converts a cell's unformatted text to its displayed text.
CellFormatter = Callable[[str], str]

#: The predefined number formats of Excel that matter here, by id.
BUILT_IN_FORMATS = {9: "0%", 10: "0.00%", 20: "h:mm"}

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e-\d+)?")
_DIGIT_MASK = re.compile(r"0[0#][0# -]*")


class MergedRange(NamedTuple):
    """Zero-based and inclusive."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class SheetMetadata:
    #: By row number: (column index, formatter) pairs.
    formatters: defaultdict[int, list[tuple[int, CellFormatter]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    #: By row number: the targets of its hyperlinks.
    links: defaultdict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    comments: list[str] = field(default_factory=list)
    merged_ranges: list[MergedRange] = field(default_factory=list)
    #: References of formula cells with no cached value, which is common in generated files.
    uncalculated_cells: list[str] = field(default_factory=list)
    #: Whether calamine must read the merged cells, and the links. Each costs it another pass over the sheet.
    has_unread_merges: bool = False
    has_unread_links: bool = False

    def add_comment(self, row_index: int, column_index: int, text: str) -> None:
        letters = ""
        while column_index >= 0:
            column_index, remainder = column_index // 26 - 1, column_index % 26
            letters = chr(ord("A") + remainder) + letters
        self.comments.append(f"{letters}{row_index + 1}: {text}")


def find_formatter(format_code: str) -> CellFormatter | None:
    """Return the formatter for an Excel number format, if the format displays other digits than the value's."""
    if format_code.endswith("%") and not format_code.endswith("\\%"):
        return format_percentage
    if re.fullmatch(r"hh?:mm(;@)?", format_code):
        return _format_minutes
    if _DIGIT_MASK.fullmatch(mask := re.sub(r'["\\]', "", format_code)):
        return partial(_apply_digit_mask, mask)
    return None


def format_percentage(text: str) -> str:
    return f"{(Decimal(text) * 100).normalize():f}%" if _NUMBER.fullmatch(text) else text


def _format_minutes(text: str) -> str:
    return text.removesuffix(":00")


def _apply_digit_mask(mask: str, text: str) -> str:
    """Format a postal code or a telephone number that the sheet stores as a number."""
    digit_count = mask.count("0") + mask.count("#")
    if not text.isdigit() or len(text) > digit_count:
        return text
    digits = iter(text.zfill(digit_count))
    return "".join(next(digits) if character in "0#" else character for character in mask)
