"""Parse and format numbers in locale-dependent notations: `1 234,50 €`, `$1,234.50`, `(12)`, `4 %`."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

_UNIT = r"[$€£¥%]|EUR|USD|GBP|CHF"
_AMOUNT = re.compile(
    rf"([-−+]?)((?:{_UNIT})\s?)?([-−]?)([0-9.,](?:[0-9.,'’\s]*[0-9.])?)([eE][-+]?[0-9]+)?(\s?(?:{_UNIT}))?"
)
_DIGITS = {
    mark: re.compile(
        rf"(0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+|(?=[{mark}]\d))(?:[{mark}](\d*))?"
    )
    for mark, group in (".,", ",.")
}
_UNFORMATTED_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.([0-9]{1,2}|[0-9]{4,20}))?")
_GROUPING = re.compile(r"\D")
#: Longer integers are identifiers, and a float would lose their last digits.
_MAX_DIGITS = 15
_MAX_LENGTH = 60
#: Squares and cubes of larger values overflow a float.
_MAX_MAGNITUDE = 1e100


class ParsedNumber(NamedTuple):
    """The value of a cell for each decimal mark under which it parses: `1,234` has two values."""

    values: dict[str, float]
    decimals: int = 0
    prefix: str = ""
    suffix: str = ""

    @property
    def is_ambiguous(self) -> bool:
        return len(self.values) == 2 and self.values["."] != self.values[","]

    def get_value(self, mark: str) -> float:
        return self.values[mark] if mark in self.values else next(iter(self.values.values()))


@dataclass(frozen=True, slots=True)
class NumberFormat:
    """The number format of a column."""

    decimal_mark: str = "."
    decimals: int = 0
    prefix: str = ""
    suffix: str = ""

    def format_number(self, number: float) -> str:
        """Format `number`, with up to two more decimals than the column has."""
        whole, _, fraction = f"{abs(number):.{self.decimals + 2}f}".partition(".")
        fraction = fraction.rstrip("0")
        # Pad three decimals, which could be parsed as a thousands group.
        fraction += "0" if len(fraction) == 3 and whole != "0" else ""
        digits = whole + (self.decimal_mark + fraction if fraction else "")
        return f"{'-' if number < 0 and digits != '0' else ''}{self.prefix}{digits}{self.suffix}"


def parse_number(cell: str) -> ParsedNumber | None:
    """Parse `cell` as a number. Return None for other text and for a code with a leading zero (`007`)."""
    if unformatted := _UNFORMATTED_NUMBER.fullmatch(cell):
        number = float(cell)
        return (
            ParsedNumber({".": number}, len(unformatted[1]))
            if unformatted[1]
            else ParsedNumber({".": number, ",": number})
        )
    is_parenthesized = cell.startswith("(") and cell.endswith(")")
    amount = len(cell) <= _MAX_LENGTH and _AMOUNT.fullmatch(cell[1:-1] if is_parenthesized else cell)
    if not amount:
        return None
    sign, prefix, inner_sign, digits, exponent, suffix = amount.groups("")
    minus = "-" if is_parenthesized or sign.strip("+") or inner_sign else ""
    values, decimals = {}, 0
    for mark, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(digits):
            whole, fraction = _GROUPING.sub("", parts[1]), parts[2] or ""
            number = float(f"{minus}0{whole}.{fraction}{exponent}")
            if len(whole) <= _MAX_DIGITS and abs(number) < _MAX_MAGNITUDE:
                values[mark] = number
                decimals = max(decimals, min(100, len(fraction) - int(exponent[1:] or 0)))
    return ParsedNumber(values, decimals, prefix, suffix) if values else None


def format_plain_number(number: float) -> str:
    """Format `number` with a decimal point and no grouping, unit or exponent."""
    return f"{Decimal(repr(number + 0.0)).normalize():f}"


def count_decimal_marks(parsed_numbers: Iterable[ParsedNumber]) -> Counter[str]:
    """Count, for each decimal mark, the numbers that parse only with that mark."""
    return Counter(next(iter(parsed.values)) for parsed in parsed_numbers if len(parsed.values) == 1)


def parse_numbers(cells: Iterable[str]) -> dict[str, float]:
    """Map each numeric cell to its value, using the majority decimal mark of `cells`. `007` parses as 7."""
    numbers, parsed_numbers, decimal_point_count = {}, {}, 0
    for cell in cells:
        stripped = cell.strip().removesuffix("%")
        if len(stripped) <= _MAX_DIGITS and stripped.isdecimal():
            numbers[cell] = float(stripped)
        elif unformatted := _UNFORMATTED_NUMBER.fullmatch(stripped):
            numbers[cell] = float(stripped)
            decimal_point_count += bool(unformatted[1])
        elif parsed := parse_number(cell.strip()):
            parsed_numbers[cell] = parsed
    if not parsed_numbers:
        return numbers
    mark_counts = count_decimal_marks(parsed_numbers.values())
    mark = "," if mark_counts[","] > mark_counts["."] + decimal_point_count else "."
    return numbers | {cell: parsed.get_value(mark) for cell, parsed in parsed_numbers.items()}
