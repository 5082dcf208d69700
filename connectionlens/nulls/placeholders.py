"""Detection of placeholders for missing values, in the context of their column."""

import re
from functools import lru_cache
from itertools import compress
from statistics import median_low

from connectionlens.model.column import Column, NullLabel, NullStatus
from connectionlens.nulls.patterns import matches_field_name
from connectionlens.nulls.placeholder_words import (
    get_phrases,
    has_only_known_words,
    is_listed_phrase,
    normalize_phrase,
    states_absence,
)

PLACEHOLDER = NullLabel(NullStatus.NULL, "a placeholder for a missing value")
ABSENCE = NullLabel(NullStatus.NULL, "says that there is nothing", 0.95)
PUNCTUATION = NullLabel(NullStatus.NULL, "only punctuation or spaces")
VAGUE = NullLabel(NullStatus.SUSPECTED, "too vague to identify anything", 0.7)

#: A placeholder is short and has no digit, except `#DIV/0!` and `-0-`.
_CANDIDATE = re.compile(r"\s*+(?:[^0-9]{0,100}+|#DIV/0!|[-–—][-–—0 ]{2,9})\s*")
_MAX_CATEGORY_COUNT = 12
_SAMPLE_SIZE = 200
_PUNCTUATION_ONLY = re.compile(r"""[\s\-‐-―_?¿/\\.…*#,;:'"()\[\]{}∅\u200b\ufeff]*""")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NULL!|REF!|VALUE!|VALEUR!|NAME\?|NOM\?|DIV/0!|NUM!)|\\N")
_DASHED_ZERO = re.compile(r"[-–—]+ ?0+ ?[-–—]+")
_SINGLE_NAME = re.compile(r"[A-ZÀ-Þ][^\s\d]*(?: [A-Z]\.?)*")
_SLASHED = re.compile(r"\w\s?/\s?\w")


def detect_placeholders(column: Column) -> dict[int, NullLabel]:
    """Return a label for each value of `column` that is a placeholder or resembles one, by value index."""
    candidates = compress(enumerate(column.values), map(_CANDIDATE.fullmatch, column.values))
    return {
        index: label
        for index, value in candidates
        if has_only_known_words(value) and (label := _classify_in_column(value.strip(), index, column))
    }


def is_placeholder(text: str) -> bool:
    """Return whether `text` is a placeholder in at least one column context."""
    return bool(_PUNCTUATION_ONLY.fullmatch(text) or _classify_text(text))


@lru_cache(maxsize=4096)
def _classify_text(text: str) -> NullLabel | None:
    """Return the label of `text` without column context."""
    if is_listed_phrase(text) or _SPREADSHEET_ERROR.fullmatch(text) or _DASHED_ZERO.fullmatch(text):
        return PLACEHOLDER
    return ABSENCE if states_absence(text) else None


def _classify_in_column(text: str, index: int, column: Column) -> NullLabel | None:
    if _PUNCTUATION_ONLY.fullmatch(text):
        return None if _is_minus_sign(text, column) else PUNCTUATION
    label = _classify_text(text)
    if label is None or _SLASHED.fullmatch(text):
        return label
    phrase = normalize_phrase(text)
    if phrase in get_phrases("abbreviations", "refusals") and _is_plausible_code(text, column):
        return NullLabel(NullStatus.REAL, "looks like a placeholder, but is a code like the others here", 0.8)
    if phrase in get_phrases("names") and _is_plausible_name(text, index, column):
        if matches_field_name(column.field.name, "names") and text != "NULL":
            return NullLabel(NullStatus.REAL, "looks like a placeholder, but is a name in this field", 0.7)
        return NullLabel(NullStatus.SUSPECTED, "a placeholder, unless it is a name like the others here", 0.6)
    if phrase in get_phrases("refusals") and _is_boolean_column(column):
        return None
    if phrase in get_phrases("vague"):
        return None if _is_categorical(column) else VAGUE
    if phrase in get_phrases("choices") and _is_categorical(column):
        return NullLabel(NullStatus.SUSPECTED, "may be a real choice in this short list", 0.6)
    return label


def _sample_other_values(text: str, column: Column) -> list[str]:
    stripped = (value.strip() for value in column.values[:_SAMPLE_SIZE])
    return [value for value in stripped if value != text]


def _is_minus_sign(text: str, column: Column) -> bool:
    """Return whether `text` is a minus sign in a column that also contains `+`."""
    return text == "-" and "+" in _sample_other_values(text, column)


def _is_plausible_name(text: str, index: int, column: Column) -> bool:
    other_values = _sample_other_values(text, column)
    has_same_case = (
        2 * sum(map(str.isupper, other_values)) > len(other_values) if text.isupper() else text.istitle()
    )
    # A real name is not much more frequent than every other name.
    is_too_frequent = column.counts[index] > max(4, 2 * sorted([1, *column.counts])[-2])
    if not text.isalpha() or not has_same_case or is_too_frequent:
        return False
    if (len(other_values) < 3 or text.isupper()) and not matches_field_name(column.field.name, "names"):
        return False
    return sum(bool(_SINGLE_NAME.fullmatch(value)) for value in other_values) >= 0.6 * len(other_values)


def _is_plausible_code(text: str, column: Column) -> bool:
    if "." in text:
        # Initials in a column of given names.
        return text.isupper() and matches_field_name(column.field.name, "names")
    if len(text) > 3 or not text.isalpha():
        return False
    other_values, is_code_field = (
        _sample_other_values(text, column),
        matches_field_name(column.field.name, "codes"),
    )
    if not other_values:
        return is_code_field and len(text) == 2 and text.isupper()
    short_values = (value for value in other_values if value.isalpha() and len(value) <= 3)
    lengths = [len(value) for value in short_values if value[:2].isupper() == text.isupper()]
    min_count = max(0.3 * len(lengths), 1 if is_code_field else 3)
    return len(lengths) >= 0.6 * len(other_values) and lengths.count(len(text)) >= min_count


def _is_boolean_column(column: Column) -> bool:
    has_few_values = len(column.values) <= _MAX_CATEGORY_COUNT
    return has_few_values or not get_phrases("assents").isdisjoint(map(normalize_phrase, column.values))


def _is_categorical(column: Column) -> bool:
    """Return whether `column` has few distinct values, most of them repeated."""
    return 1 < len(column.values) <= _MAX_CATEGORY_COUNT and median_low(column.counts) >= 5
