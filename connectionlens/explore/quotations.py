"""Select the part of a text to quote around a span."""

from bisect import bisect_left
from collections.abc import Sequence

from connectionlens.model.entity import TextSpans
from connectionlens.text.sentences import split_sentences

#: The maximum number of characters quoted on each side of a span.
_CONTEXT_LENGTH = 220
#: A text with at most this many characters outside the span is quoted whole.
_MAX_UNSPLIT_REMAINDER = 20


def find_sentence_bounds(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the offsets of the sentence that contains `text[start:end]`, truncated at a word boundary."""
    if end - start + _MAX_UNSPLIT_REMAINDER >= len(text):
        return 0, len(text)
    low, high = max(0, start - _CONTEXT_LENGTH), min(len(text), end + _CONTEXT_LENGTH)
    if low:
        low = text.find(" ", low, start) + 1 or low
    if high < len(text):
        high = max(text.rfind(" ", end, high), end)
    sentences = [(low + first, low + last) for first, last in split_sentences(text[low:high])]
    overlapping = [(first, last) for first, last in sentences if first < end and last > start]
    return (min(start, overlapping[0][0]), max(end, overlapping[-1][1])) if overlapping else (start, end)


def is_mid_sentence(text: str, offset: int) -> bool:
    """Return whether `offset` lies strictly inside a sentence of `text`."""
    low = max(0, offset - _CONTEXT_LENGTH)
    sentences = split_sentences(text[low : offset + _CONTEXT_LENGTH])
    return any(low + start < offset < low + end for start, end in sentences)


def extract_quotation(
    text: str, bounds: tuple[int, int], spans: Sequence[tuple[int, int]]
) -> tuple[str, TextSpans]:
    """Return `text` within `bounds`, and the sorted `spans` that start there, relative to the quotation."""
    low, high = bounds
    contained = spans[bisect_left(spans, (low, 0)) : bisect_left(spans, (high, 0))]
    return text[low:high], tuple((start - low, min(end, high) - low) for start, end in contained)
