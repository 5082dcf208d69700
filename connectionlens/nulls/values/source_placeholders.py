"""Detection of a source's own missing-value marker, such as `-0-` or `ZZ9`, which no word list contains.

A marker is far more frequent than a column's other values and has a syntactic pattern that none of them has.
One such column is not enough evidence, since a real value can be both. The same value must also occur in a
column of another kind: no real value is at once a typical date, name and address.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from connectionlens.model.column import Column, LabeledValue, NullLabel, NullStatus
from connectionlens.model.sampling import sample_evenly

_MIN_VALUE_COUNT = 10
_MIN_OCCURRENCE_COUNT = 5
#: The minimum ratio of a marker's count to the median count of the column's values.
_MIN_FREQUENCY_RATIO = 5
_MAX_MARKER_LENGTH = 30
_SAMPLE_SIZE = 300
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_LETTERS = re.compile(r"[^\W\d_]+(?:[\s'’.,-]+[^\W\d_]+)*\.?")
_DIGITS = re.compile(r"\d+")

_MARKER = NullLabel(
    NullStatus.NULL, "this source's marker for a missing value, in fields of several kinds", 0.9
)


def detect_source_placeholders(columns: Sequence[Column]) -> Iterator[LabeledValue]:
    """Yield each use of a marker in `columns` of one source."""
    dominant_patterns: dict[str, set[str]] = defaultdict(set)
    outliers = set()
    for column in columns:
        if mode := _find_frequent_mode(column):
            sample = sample_evenly(column.values, _SAMPLE_SIZE)
            patterns = [_get_syntactic_pattern(value) for value in sample if value.strip() != mode]
            dominant_patterns[mode].add(max(sorted(set(patterns)), key=patterns.count))
            if _get_syntactic_pattern(mode) not in patterns:
                outliers.add(mode)
    markers = {value for value in outliers if _has_text_and_other_pattern(dominant_patterns[value])}
    if markers:
        for column_index, column in enumerate(columns):
            for value_index, value in enumerate(column.values):
                if value.strip() in markers:
                    yield LabeledValue(column_index, value_index, _MARKER)


def _find_frequent_mode(column: Column) -> str:
    """Return the most frequent value of `column` if it is short, not a number, and unusually frequent."""
    if len(column.values) < _MIN_VALUE_COUNT:
        return ""
    mode_count = max(column.counts)
    if mode_count < _MIN_OCCURRENCE_COUNT or mode_count < _MIN_FREQUENCY_RATIO * median(column.counts):
        return ""
    mode = column.values[column.counts.index(mode_count)].strip()
    return mode if len(mode) <= _MAX_MARKER_LENGTH and not _NUMBER.fullmatch(mode) else ""


def _get_syntactic_pattern(value: str) -> str:
    """Return `value` with each run of words replaced by `a` and each run of digits by `9`."""
    return _DIGITS.sub("9", _LETTERS.sub("a", value.strip()))


def _has_text_and_other_pattern(patterns: set[str]) -> bool:
    """Return whether `patterns` has both plain words and a pattern with digits."""
    return "a" in patterns and any("9" in pattern for pattern in patterns)
