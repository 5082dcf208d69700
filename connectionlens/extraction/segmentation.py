"""Splits a text into the segments that a tagger processes independently."""

import re
from collections.abc import Iterator
from itertools import pairwise

from connectionlens.model.entity import TextSpans
from connectionlens.names.abbreviations import LEGAL_FORMS_AFTER_COMMA
from connectionlens.text.line_breaks import find_hard_breaks
from connectionlens.text.sentences import split_sentences

_MAX_SEGMENT_LENGTH = 1000
_COMMA_OUTSIDE_NAME = rf",\s(?!{'|'.join(LEGAL_FORMS_AFTER_COMMA)})"
#: Split points for an overlong sentence, starting with the one least likely to be inside a name.
_SPLIT_PATTERNS = tuple(
    re.compile(rf".*{separator}", re.DOTALL)
    for separator in (r";\s", _COMMA_OUTSIDE_NAME, r"\s[a-z]{4,20}\s", r"\n", r"\s", r"\W")
)


def split_unmasked(text: str, masked_spans: TextSpans) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each part of `text` outside `masked_spans`."""
    start = 0
    for mask_start, mask_end in (*masked_spans, (len(text), len(text))):
        if start < mask_start:
            yield start, text[start:mask_start]
        start = max(start, mask_end)


def split_segments(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each sentence, in pieces of at most `_MAX_SEGMENT_LENGTH` characters."""
    for start, end in _find_sentences(text):
        while end - start > _MAX_SEGMENT_LENGTH:
            window = start + _MAX_SEGMENT_LENGTH // 2, start + _MAX_SEGMENT_LENGTH
            matches = (pattern.match(text, *window) for pattern in _SPLIT_PATTERNS)
            stop = next((match.end() for match in matches if match), window[1])
            yield start, text[start:stop]
            start = stop
        yield start, text[start:end]


def _find_sentences(text: str) -> Iterator[tuple[int, int]]:
    """Yield sentence offsets. The lines of a signature, an address or a list are separate sentences."""
    for offset, block_end in pairwise((0, *find_hard_breaks(text), len(text))):
        yield from ((offset + start, offset + end) for start, end in split_sentences(text[offset:block_end]))
