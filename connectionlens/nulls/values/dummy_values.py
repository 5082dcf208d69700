"""Detection of dummy values entered in mandatory fields: `000000000`, `blablabla`, `1900-01-01`."""

import re

from connectionlens.model.column import Column, NullLabel, NullStatus
from connectionlens.names.identifiers import is_dummy_identifier
from connectionlens.nulls.placeholders import is_placeholder
from connectionlens.text.dates import is_dummy_date

DUMMY_IDENTIFIER = NullLabel(NullStatus.NULL, "a dummy identifier", 0.95)
REPEATED_PATTERN = NullLabel(NullStatus.NULL, "a repeated pattern", 0.9)
DEFAULT_DATE = NullLabel(NullStatus.SUSPECTED, "a default date that software writes for a missing one", 0.8)

#: With this many digits or more, a digit pattern is unlikely to occur by chance.
_MIN_CONCLUSIVE_DIGITS = 9
_HIGH_CARDINALITY = 1000
_CANDIDATE = re.compile(
    r"""\s*(?:
        (?P<date>(?:\d{4}-\d\d-\d\d|\d\d/\d\d/\d{4})(?:[T ][0:.Z]+)?)
        |(?P<number>(?:[A-Z]{2}\ ?|[+(])?
            (?=(?P<digit>\d)\D?(?:(?P=digit)|\d\D?(?P=digit))|0|1\D?2|9\D?8)  # Most numbers stop here.
            \d[\d\ .()-]{3,24})
        |(?!(?:[ACGTU]+|[A-F]{6})\s*$)  # Genes and colours repeat by nature.
            (?P<repeat>(?i:(?P<letter>[a-z])(?P=letter){3,}|(?P<unit>[a-z]{2,3})(?:\ ?(?P=unit)){2,}))
        |(?P<mailbox>[A-Za-z._-]{2,12})@[\w.-]+
    )\s*""",
    re.VERBOSE,
)
_DECIMAL = re.compile(r"[+(]?[\d ]+\.\d+\)?")
_ROUND_AMOUNT = re.compile(r"[1-9][\d .]*00")
_NOT_DIGIT = re.compile(r"\D")


def detect_dummy_values(column: Column) -> dict[int, NullLabel]:
    """Return a label for each dummy value of `column`, by value index."""
    labels = {}
    for index, match in enumerate(map(_CANDIDATE.fullmatch, column.values)):
        if match and (label := _classify_match(match, index, column)):
            labels[index] = label
    return labels


def _classify_match(match: re.Match[str], index: int, column: Column) -> NullLabel | None:
    if number := match["number"]:
        return _classify_number(number.strip(), index, column)
    if mailbox := match["mailbox"]:
        # Short mailboxes are initials.
        return DUMMY_IDENTIFIER if len(mailbox) > 3 and is_placeholder(mailbox) else None
    if date := match["date"]:
        return DEFAULT_DATE if is_dummy_date(date) else None
    return REPEATED_PATTERN


def _classify_number(text: str, index: int, column: Column) -> NullLabel | None:
    digits = _NOT_DIGIT.sub("", text)
    is_amount = _DECIMAL.fullmatch(text) or _ROUND_AMOUNT.fullmatch(text)
    if len(digits) < 5 or is_amount or not is_dummy_identifier(digits):
        return None
    if len(digits) >= _MIN_CONCLUSIVE_DIGITS or not digits.strip("0"):
        return DUMMY_IDENTIFIER
    if column.rule.identifier or text != digits or _is_expected_by_chance(index, column):
        return None
    return NullLabel(NullStatus.SUSPECTED, "may be a dummy identifier, but is short enough to be real", 0.6)


def _is_expected_by_chance(index: int, column: Column) -> bool:
    """Return whether `column` has an adjacent number (as row numbers do) or enough values to include this one."""
    if len(column.values) > _HIGH_CARDINALITY and column.counts[index] == 1:
        return True
    digits = column.values[index].strip()
    return any(str(int(digits) + step).zfill(len(digits)) in column.values for step in (-1, 1))
