"""Match phrases in a text regardless of case and accents, and map the matches back to original offsets."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from connectionlens.model.entity import TextSpans
from connectionlens.model.errors import UsageError
from connectionlens.text.normalization import tokenize
from connectionlens.text.search_tokens import transliterate
from connectionlens.text.spans import merge_spans

#: Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, in which spaces do not delimit names.
_UNSPACED_SCRIPT_PATTERN = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
)
_NON_ASCII_PATTERN = re.compile(r"[^\x00-\x7f]")
#: Well below PostgreSQL's limit of 32,768 words and operators in a text-search query.
MAX_QUERY_WORDS, MAX_QUERY_LENGTH = 100, 2000

_transliterate_character = lru_cache(maxsize=1 << 14)(transliterate)


@dataclass(frozen=True)
class Phrase:
    """A sequence of consecutive normalized words, the last of which may be a prefix."""

    words: tuple[str, ...]
    is_prefix: bool
    #: Set for a script without spaces: the text to find as a substring, without normalization.
    literal: str = ""

    @classmethod
    def from_text(cls, text: str) -> Self:
        validate_query_length(text)
        literal = text.strip('"“”«»* ') if _UNSPACED_SCRIPT_PATTERN.search(text) else ""
        return cls(tuple(tokenize(transliterate(text))), text.rstrip('" ').endswith("*"), literal)

    @property
    def is_one_word(self) -> bool:
        """Whether the full-text index alone decides which values contain the phrase."""
        return len(self.words) == 1 and not self.literal

    @property
    def terms(self) -> list[tuple[str, bool]]:
        """Each word, or each unspaced run of `literal`, and whether it is a prefix."""
        if self.literal:
            return [(run, False) for run in _UNSPACED_SCRIPT_PATTERN.findall(self.literal)]
        last_index = len(self.words) - 1
        return [(word, self.is_prefix and index == last_index) for index, word in enumerate(self.words)]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        if self.literal:
            return re.compile(r"\s*".join(map(re.escape, self.literal.split())), re.IGNORECASE)
        # The lookbehind follows the first word, because a pattern with a literal prefix is much faster.
        first, *rest = self.words
        body = "".join(f"[^a-z0-9]+{word}" for word in rest)
        ending = "[a-z0-9]*" if self.is_prefix else "(?![a-z0-9])"
        return re.compile(f"{first}(?<![a-z0-9]{first}){body}{ending}")


def is_too_long(text: str) -> bool:
    return len(text) > MAX_QUERY_LENGTH or len(tokenize(text)) > MAX_QUERY_WORDS


def validate_query_length(text: str) -> None:
    if is_too_long(text):
        raise UsageError(
            f"A query is limited to {MAX_QUERY_WORDS} words and {MAX_QUERY_LENGTH:,} characters."
        )


def parse_phrase(text: str) -> Phrase:
    """Return all words of `text` as one phrase. Raise `UsageError` if it has none."""
    if not (phrase := Phrase.from_text(text)).words:
        raise UsageError(f"Expected at least one word or number in {text!r}.")
    return phrase


class NormalizedText:
    """A text and its lower-case ASCII transliteration, with a map between their offsets."""

    def __init__(self, text: str) -> None:
        self.original = text
        self.ascii = transliterate(text)

    def contains(self, phrase: Phrase) -> bool:
        return bool(phrase.pattern.search(self.original if phrase.literal else self.ascii))

    def find_spans(self, *phrases: Phrase) -> TextSpans:
        """Return the sorted, non-overlapping spans of `phrases` in the original text."""
        spans: list[tuple[int, int]] = []
        for phrase in phrases:
            if phrase.literal:
                spans += (match.span() for match in phrase.pattern.finditer(self.original))
            else:
                spans += self.map_spans(match.span() for match in phrase.pattern.finditer(self.ascii))
        return merge_spans(spans)

    def map_spans(self, ascii_spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        """Convert spans of `ascii` into spans of `original`."""
        return [
            (self._get_original_offset(start), self._get_original_offset(end - 1) + 1)
            for start, end in ascii_spans
        ]

    def _get_original_offset(self, ascii_offset: int) -> int:
        ascii_offsets, original_offsets, lengths = self._offset_map
        if (index := bisect_right(ascii_offsets, ascii_offset) - 1) < 0:
            return ascii_offset
        return original_offsets[index] + max(0, ascii_offset - ascii_offsets[index] - lengths[index] + 1)

    @cached_property
    def _offset_map(self) -> tuple[list[int], list[int], list[int]]:
        """Both offsets and the ASCII length of each character whose transliteration is not one character."""
        ascii_offsets, original_offsets, lengths, shift = [], [], [], 0
        for match in _NON_ASCII_PATTERN.finditer(self.original):
            if (length := len(_transliterate_character(match[0]))) != 1:
                ascii_offsets.append(match.start() + shift)
                original_offsets.append(match.start())
                lengths.append(length)
                shift += length - 1
        return ascii_offsets, original_offsets, lengths
