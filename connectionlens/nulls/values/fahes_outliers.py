"""FAHES's outlier detectors: repeated values that violate a field's syntactic pattern or numeric range.

A rare form is not sufficient, or `François-Noël` and the department `2A` would be flagged. A placeholder
lacks a feature that every real value of the field has, and it is repeated.
"""

import re
from heapq import nsmallest
from itertools import filterfalse, islice, pairwise
from statistics import median

from connectionlens.model.column import Column, NullLabel, NullStatus
from connectionlens.model.sampling import sample_evenly
from connectionlens.text.numbers import parse_numbers

_MIN_VALUE_COUNT = 6
_SAMPLE_SIZE = 100
#: Below this many distinct values, numbers are likely to be counts or codes.
_HIGH_CARDINALITY = 25
#: A fast prefilter that avoids parsing non-numeric fields.
_NUMERIC = re.compile(r"[\s$€£+−(-]*+[\d.,][\d\s,.']*+[%$€£)]?\s*")
_NINES = re.compile(r"-?9{2,}(?:\.0+|\.9+)?|-[19](?:\.0+)?")
#: Each syntactic pattern: its description, the character that it requires, and its full form.
_PATTERNS = (
    ("a number, date or code", re.compile(r"\d"), re.compile(r"\s*+(?:[^\s\d]*+\d\S*+\s*|[\d\W]++)")),
    ("an e-mail address", re.compile("@"), re.compile(r"\s*+[^\s@]++@\S++\s*")),
    ("a web address", re.compile(r"[./]"), re.compile(r"\s*+https?://\S++\s*")),
)


def _matches_most_values(pattern: re.Pattern[str], values: list[str]) -> bool:
    """Return whether at least 80% of `values` match `pattern`."""
    mismatches = filterfalse(pattern.fullmatch, values)
    return next(islice(mismatches, len(values) // 5, None), None) is None


def detect_syntactic_outliers(column: Column) -> dict[int, NullLabel]:
    """Return a label for each repeated word in a column of numbers, dates, codes or addresses."""
    if len(column.values) < _MIN_VALUE_COUNT:
        return {}
    sample = sample_evenly(column.values, _SAMPLE_SIZE)
    for description, required_character, pattern in _PATTERNS:
        if _matches_most_values(pattern, sample):
            outlier_indices = [
                index for index, value in enumerate(column.values) if not required_character.search(value)
            ]
            # Many distinct words indicate a second value type, not placeholders.
            if len(outlier_indices) > 5:
                return {}
            return {
                index: label
                for index in outlier_indices
                if (label := _classify_syntactic_outlier(index, description, column))
            }
    return {}


def _classify_syntactic_outlier(index: int, description: str, column: Column) -> NullLabel | None:
    count, median_count = column.counts[index], median(column.counts)
    if count < 2 or count < 2 * median_count:
        return None
    reason = f"repeated {count:,} times in a field where every other value is {description}"
    # In a column of repeated codes, a word may be another code.
    is_symbol = len(column.values[index].strip()) <= 2
    if (
        len(column.values) >= _HIGH_CARDINALITY
        and count >= 5 * median_count
        and (median_count == 1 or is_symbol)
    ):
        return NullLabel(NullStatus.NULL, reason, 0.9)
    return NullLabel(NullStatus.SUSPECTED, reason, 0.7)


def detect_numeric_outliers(column: Column) -> dict[int, NullLabel]:
    """Return a label for the minimum and maximum of `column` if they are outliers, like `-1` among distances."""
    if len(column.values) < _MIN_VALUE_COUNT or not _matches_most_values(
        _NUMERIC, sample_evenly(column.values, _SAMPLE_SIZE)
    ):
        return {}
    numbers = list(map(parse_numbers(column.values).get, column.values))
    counts: dict[float, int] = {}
    for number, count in zip(numbers, column.counts, strict=True):
        if number is not None:
            counts[number] = counts.get(number, 0) + count
    if len(counts) < _MIN_VALUE_COUNT:
        return {}
    ascending = sorted(counts)
    labels_by_number: dict[float | None, NullLabel | None] = {
        end[0]: _classify_extreme_value(end, counts) for end in (ascending, ascending[::-1])
    }
    if ascending[0] < 0 and 0 in counts:
        labels_by_number[0] = labels_by_number.get(0) or _classify_frequent_zero(counts)
    return {index: label for index, label in enumerate(map(labels_by_number.get, numbers)) if label}


def _classify_extreme_value(ordered_numbers: list[float], counts: dict[float, int]) -> NullLabel | None:
    """Classify the first of `ordered_numbers`, which are sorted from one end of the range to the other."""
    number, neighbors = ordered_numbers[0], ordered_numbers[1:11]
    gap, spread = abs(number - neighbors[0]), abs(neighbors[0] - ordered_numbers[-1])
    is_separated = gap >= 4 * median(abs(a - b) for a, b in pairwise(neighbors))
    is_repeated = counts[number] >= 3
    if number == 0:
        if is_separated and is_repeated:
            return NullLabel(
                NullStatus.SUSPECTED, "0 is repeated and far from the field's other numbers", 0.8
            )
        return _classify_frequent_zero(counts)
    is_distant = gap > 2 * spread
    if _NINES.fullmatch(f"{number:.12g}"):
        is_only_negative = number < 0 <= neighbors[0]
        is_outlier = (is_distant and abs(number) > 9) or (
            is_only_negative and (is_separated or neighbors[0] > 10)
        )
        # A single price of 999 or a single negative temperature is not evidence of a sentinel value.
        if is_outlier and (number <= -99 or (is_repeated and number != 99)):
            return NullLabel(NullStatus.NULL, "a code for a missing number, far from the field's others", 0.9)
        if is_outlier or (is_repeated and is_separated and abs(number) > 9):
            return NullLabel(NullStatus.SUSPECTED, "may be a code for a missing number", 0.7)
        if is_repeated and is_only_negative and len(counts) >= _HIGH_CARDINALITY:
            return NullLabel(NullStatus.SUSPECTED, "the field's only negative number, and repeated", 0.7)
    if is_repeated and is_distant and counts[number] > max(counts[other] for other in neighbors):
        return NullLabel(NullStatus.SUSPECTED, "repeated and far from the field's other numbers", 0.7)
    return None


def _classify_frequent_zero(counts: dict[float, int]) -> NullLabel | None:
    nearest = nsmallest(11, counts, key=abs)[1:]
    # Where every integer in the range occurs, as with minutes, 0 is a regular value of the scale.
    is_scale = 0.9 <= len(counts) / (max(counts) - min(counts) + 1) <= 1
    if (
        len(counts) >= _HIGH_CARDINALITY
        and not is_scale
        and counts[0] >= 8 * max(counts[number] for number in nearest)
    ):
        return NullLabel(NullStatus.SUSPECTED, "0 is far more frequent than the numbers near it", 0.6)
    return None
