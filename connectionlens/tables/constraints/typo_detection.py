"""Typo and variant detection for cell values."""

import re
from collections import Counter
from functools import cached_property

from rapidfuzz.distance import OSA, Postfix, Prefix

from connectionlens.names.person import get_known_names
from connectionlens.tables.arrays import Int64Array
from connectionlens.text.normalization import normalize_text, tokenize

_NUMBER_PATTERN = re.compile(r"\d+")
_SHAPE_SUBSTITUTIONS = ((re.compile(r"[^\W\d]+(?: [^\W\d]+)*"), "a"), (_NUMBER_PATTERN, "9"))


def is_misspelling(text: str, reference: str) -> bool:
    """Return whether `text` is a misspelling of `reference`. Different numbers (2019, 2018) never are."""
    text, reference = text.casefold(), reference.casefold()
    edit_count = OSA.distance(text, reference, score_cutoff=(max_edits := max(1, len(reference) // 3)))
    # Typos are scattered. Many edits within one span indicate a different word.
    differing_length = (
        max(len(text), len(reference))
        - Prefix.similarity(text, reference)
        - Postfix.similarity(text, reference)
    )
    if edit_count > min(max_edits, max(2, differing_length / 2)):
        return False
    numbers, reference_numbers = _NUMBER_PATTERN.findall(text), _NUMBER_PATTERN.findall(reference)
    return numbers == reference_numbers or sum(map(str.isalpha, text)) > sum(map(str.isalpha, reference))


def is_correctable(text: str, reference: str) -> bool:
    """Return whether `text` is a misspelling of `reference` that can be corrected without a declared vote.

    An identifier never is, since its neighbors are valid too. Neither is a known name: Maria is not a typo of Mario.
    """
    tokens, reference_tokens = set(tokenize(text)), set(tokenize(reference))
    is_identifier = " " not in reference and reference.isupper() and len(reference) > 1
    has_code = any(not token.isalpha() for token in reference_tokens - tokens)
    is_name = not get_known_names().isdisjoint(tokens - reference_tokens)
    return not (is_identifier or has_code or is_name) and is_misspelling(text, reference)


class VariantIndex:
    """Decides which values of one column are variants of a more frequent value."""

    def __init__(self, texts: list[str], codes: Int64Array) -> None:
        self._texts = texts
        self._counts = Counter(codes.tolist())
        self._sample = codes[:: len(codes) // 5000 + 1]
        self._variant_cache: dict[tuple[int, int], bool] = {}

    def is_variant_of(self, variant: int, canonical: int) -> bool:
        """Return whether `variant` is `canonical` in a rarer format: `10:30 (estimated)` for `10:30`."""
        if (pair := (variant, canonical)) not in self._variant_cache:
            text, reference = self._texts[variant], self._texts[canonical]
            is_rarer = (
                self._shape_counts[_compute_shape(text)] < self._shape_counts[_compute_shape(reference)]
            )
            self._variant_cache[pair] = (
                is_rarer and f" {normalize_text(reference)} " in f" {normalize_text(text)} "
            )
        return self._variant_cache[pair]

    def is_much_rarer(self, code: int, other_code: int) -> bool:
        return 3 * self._counts[code] <= self._counts[other_code]

    @cached_property
    def _shape_counts(self) -> Counter[str]:
        return Counter(_compute_shape(self._texts[code]) for code in self._sample.tolist())


def _compute_shape(text: str) -> str:
    for pattern, symbol in _SHAPE_SUBSTITUTIONS:
        text = pattern.sub(symbol, text)
    return text
