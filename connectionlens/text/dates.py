"""Parse dates of any precision, and find dates in running text."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from connectionlens.text.word_lists import load_word_map

_TIME = r"(?:[T ]+\d\d?:\d\d[\d:.,]*\s?(?:[AP]M)?\s?(?:Z|[A-Z]{3}|[-+][\d:]+)?)?"
_YEAR_LAST = re.compile(rf"(\d\d?)([-/. ])(\d\d?)\2(\d{{4}}|\d\d){_TIME}")
_YEAR_FIRST = re.compile(
    rf"(\d{{4}})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d\d)(\d\d))?(?:\.0|Z|[-+]\d\d:\d\d)?{_TIME}"
)
_NORMALIZED_DATE = re.compile(r"\d{4} \d\d \d\d")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_SERIAL_NUMBER = re.compile(r"[1-5]\d{4}(?:\.0)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_CLOCK_TIME = re.compile(r"\d\d?:\d\d(?::\d\d)?(?: ?[-+]\d{4})?")
_NUMBER_OR_WORD = re.compile(r"\d+|[^\W\d_]+")
#: Two-digit years below this value are in the 21st century.
_CENTURY_PIVOT = 30
_MAX_DATE_LENGTH = 60
_DUMMY_DATE = re.compile(
    r"""(?:(?:0001|1753|1800|1900|1970)-01-01|1899-12-3[01]|9999-12-31|01/01/(?:0001|1900|1970)
        |31/12/9999|12/31/9999|00/00/0000|0000-00-00|99/99/9999)(?:[T ]00:00[0:.Z]*)?""",
    re.VERBOSE,
)
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
#: A superset of the years in dates. It is scanned for much faster than an alternation.
_STANDALONE_YEAR = re.compile(r"[12][05-9]\d\d(?!\d)(?<!\w....)")
_YEAR_BESIDE_NUMBER = re.compile(r"(?<=\d[-/.])|\d{4}[-/]\d")
_ASCII_WORD = re.compile("[A-Z]+")
#: Maximum distance, in characters, between the year and either end of a date in text.
_WINDOW_SIZE = 24


class PartialDate(NamedTuple):
    """A date in which an unknown `month` or `day` is 0."""

    year: int
    month: int = 0
    day: int = 0

    def isoformat(self) -> str:
        """Return `1970-12-31`, `1970-12` or `1970`."""
        return "-".join(f"{number:02}" for number in self if number)


def parse_date(text: str, month_first: bool = False, allow_serial: bool = False) -> PartialDate | None:
    """Parse `text` as one date, or return None.

    `month_first` decides how `04/05/1970` is read. `allow_serial` accepts a spreadsheet's day number, and is
    for fields that are known to contain dates.
    """
    text = text.strip().removeprefix("+")
    if len(text) > _MAX_DATE_LENGTH:
        return None
    if match := _YEAR_FIRST.fullmatch(text):
        return _build_date(*(int(group) for group in match.groups() if group))
    if match := _YEAR_LAST.fullmatch(text):
        day, month = int(match[1]), int(match[3])
        if month > 12 or (month_first and day <= 12):
            day, month = month, day
        return _build_date(_expand_year(match[4]), month, day)
    if match := _MONTH_AND_YEAR.fullmatch(text):
        return _build_date(int(match[2]), int(match[1]))
    if allow_serial and _SERIAL_NUMBER.fullmatch(text):
        return PartialDate(*(_SPREADSHEET_EPOCH + timedelta(int(text[:5]))).timetuple()[:3])
    return _parse_textual_date(text)


def _parse_textual_date(text: str) -> PartialDate | None:
    tokens = _NUMBER_OR_WORD.findall(_CLOCK_TIME.sub(" ", text).lower())
    month_numbers = load_word_map("text/calendar", "months")
    months = [int(month_numbers[token]) for token in tokens if token in month_numbers]
    numbers = [token for token in tokens if token.isdecimal()]
    # Up to four other tokens: a weekday, an ordinal suffix, `de` or `of`, a time zone.
    if len(months) != 1 or not 0 < len(numbers) <= 2 or len(tokens) - len(numbers) > 5:
        return None
    *days, year = sorted(numbers, key=len)
    if len(year) != 4 and (len(year) != 2 or not days):
        return None
    return _build_date(_expand_year(year), months[0], *map(int, days))


def _expand_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (2000 if year < _CENTURY_PIVOT else 1900)


def _build_date(year: int, month: int = 0, day: int = 0) -> PartialDate | None:
    if not 1000 < year < 2200 or month > 12 or day > 31:
        return None
    return PartialDate(year, month, day if month else 0)


def is_month_first(texts: Iterable[str]) -> bool:
    """Return whether most unambiguous dates in `texts` have the form `12/31/1970`."""
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(text.strip()))]
    return sum(int(match[3]) > 12 for match in matches) > sum(int(match[1]) > 12 for match in matches)


def is_numeric_date(text: str) -> bool:
    """Return whether `text` is a day, month and year in digits with separators, with an optional time."""
    match = _YEAR_FIRST.fullmatch(text)
    return bool(match[3]) if match else _YEAR_LAST.fullmatch(text) is not None


def starts_with_normalized_date(text: str) -> bool:
    """Return whether `text` starts with an ISO date as `normalize_text` returns it: `1970 12 31`."""
    return _NORMALIZED_DATE.match(text) is not None


def is_dummy_date(text: str) -> bool:
    """Return whether `text` is a default that software stores for a missing date, such as `1900-01-01`."""
    return _DUMMY_DATE.fullmatch(text.strip()) is not None


def may_contain_date(text: str) -> bool:
    """Return whether `find_dates` finds a date in `text`. It is faster for a text without a year."""
    return len(text) > 4 and _STANDALONE_YEAR.search(text) is not None and any(find_dates(text))


def find_dates(text: str) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) offsets of the dates in `text` that have a month and a four-digit year."""
    # The date pattern is slow, so it runs only in a window around each year that can be part of a date.
    end = 0
    for year in _STANDALONE_YEAR.finditer(text):
        window = max(end, year.start() - _WINDOW_SIZE), year.end() + _WINDOW_SIZE
        if not (
            _YEAR_BESIDE_NUMBER.match(text, year.start()) or _may_name_month(text[window[0] : year.start()])
        ):
            continue
        for match in _compile_date_pattern().finditer(text, *window):
            if match.start() <= year.start() < match.end():
                end = match.end()
                yield match.span()
                break


def _may_name_month(text: str) -> bool:
    return not text.isascii() or not _get_upper_case_months().isdisjoint(_ASCII_WORD.findall(text.upper()))


@cache
def _get_upper_case_months() -> frozenset[str]:
    return frozenset(map(str.upper, load_word_map("text/calendar", "months")))


@cache
def _compile_date_pattern() -> re.Pattern[str]:
    month_names = sorted(load_word_map("text/calendar", "months"))
    year, month = _YEAR.pattern, rf"(?i:{'|'.join(month_names)})\.?"
    day_number, month_number = r"(?:3[01]|[12]\d|0?[1-9])", r"(?:1[0-2]|0?[1-9])"
    day = rf"{day_number}(?:st|nd|rd|th|er)?"
    formats = (
        rf"{year}(?P<a>[-/]){month_number}(?P=a){day_number}",
        rf"{day_number}(?P<b>[-/.]){day_number}(?P=b){year}",
        rf"(?:0[1-9]|1[0-2])/{year}",
        rf"{day}(?:\.|\s(?:of|de))?[\s-]{month}(?:,|\sde)?[\s-]{year}",
        rf"(?=[^\W\d]{{3,12}}\.?,?\s\d){month}(?:\s{day})?,?\s{year}",
    )
    return re.compile(rf"(?<![\w/.])(?:{'|'.join(formats)})(?![\d/]|\.\d)")
