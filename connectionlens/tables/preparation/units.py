"""Parsing of quantities: numbers with a currency or a unit of measurement."""

import re
from functools import cache

from connectionlens.text.numbers import ParsedNumber, parse_number
from connectionlens.text.word_lists import load_word_file

_QUANTITY_PATTERN = re.compile(r"(.{0,40}?\d)(\s?(?:[^\W\d]|°)[^,;]{0,12})")


def parse_quantity(cell: str) -> ParsedNumber | None:
    """Parse a number, optionally followed by a known unit, which becomes its `suffix`."""
    if parsed := parse_number(cell):
        return parsed
    # A single capital after digits is a code (`2A`, `3G`), not a unit.
    match = _QUANTITY_PATTERN.fullmatch(cell)
    if not match or _find_unit(match[2]) is None or (len(match[2]) == 1 and match[2].isupper()):
        return None
    parsed = parse_number(match[1])
    return parsed._replace(suffix=match[2]) if parsed and not parsed.prefix else None


def get_unit(parsed: ParsedNumber) -> str:
    """Return the canonical unit or currency of `parsed`, or an empty string."""
    affixes = (parsed.prefix + parsed.suffix).strip()
    return affixes and (_find_unit(affixes) or affixes)


def _find_unit(spelling: str) -> str | None:
    units, key = _load_units(), spelling.strip().lower().removesuffix(".")
    # Only a spelling of two or more letters has a plural: `ms` is not meters.
    return units.get(key) or (units.get(key.removesuffix("s")) if len(key) > 2 else None)


@cache
def _load_units() -> dict[str, str]:
    spellings = load_word_file("tables/preparation/units")
    return {spelling: unit for unit, others in spellings.items() for spelling in (unit, *others)}
