"""Detection of fully and partly redacted values."""

import re
from functools import lru_cache
from itertools import compress

from connectionlens.model.column import Column, NullLabel, NullStatus
from connectionlens.model.entity import TextSpans
from connectionlens.names.particles import build_particle_pattern
from connectionlens.nulls.patterns import get_word_list
from connectionlens.nulls.placeholders import is_placeholder
from connectionlens.text.normalization import normalize_text
from connectionlens.text.spans import merge_spans

#: A value with at most this many words besides its redactions is treated as one name, in any case.
_MAX_NAME_WORDS = 5
_WINDOW_SIZE = 120
#: Each alternative starts with a literal character, so `re` can skip other characters quickly.
_REDACTION = re.compile(
    r"\[(?P<note>[^\[\]]{3,50})\]|\((?P<aside>[^()\d]{6,25})\)|<(?P<tag>[^<>\d]{6,25})>"
    r"|\(b\) ?\([1-9]\)(?: ?\([A-F]\))?|██*|■■+|\*\*\*\*+|XXXX+|xxxx+|REDACTED"
)
_CAPITALIZED = r"[A-ZÀ-Þ][\w'’&]*+"
_PARTICLES = rf"(?:{build_particle_pattern('of')}\s+|[dl]['’])*"
_NAME_BEFORE = re.compile(rf"(?:\b{_CAPITALIZED}[\s-]+{_PARTICLES})*\w*$")
_NAME_AFTER = re.compile(rf"\w*(?:[\s-]+{_PARTICLES}{_CAPITALIZED})*")


def detect_redactions(column: Column) -> dict[int, NullLabel]:
    """Return a label for each value of `column` that contains a redaction, by value index."""
    candidates = compress(enumerate(column.values), map(_REDACTION.search, column.values))
    return {index: label for index, value in candidates if (label := _classify_value(value))}


def _classify_value(value: str) -> NullLabel | None:
    redaction_spans = [
        match.span()
        for match in _REDACTION.finditer(value)
        if _is_redaction_marker(match["note"], match["aside"] or match["tag"])
    ]
    if not redaction_spans:
        return None
    offsets = [0, *(offset for span in redaction_spans for offset in span), len(value)]
    remaining_text = " ".join(
        value[start:end] for start, end in zip(offsets[::2], offsets[1::2], strict=True)
    )
    if is_placeholder(remaining_text):
        return NullLabel(NullStatus.NULL, "blanked out by the publisher")
    is_single_name = len(remaining_text.split()) <= _MAX_NAME_WORDS
    masked_spans = ((0, len(value)),) if is_single_name else _find_redacted_names(value, redaction_spans)
    return NullLabel(NullStatus.REDACTED, "partly blanked out by the publisher", 1.0, masked_spans)


@lru_cache(maxsize=4096)
def _is_redaction_marker(note: str | None, word: str | None) -> bool:
    """Return whether `note` (in brackets) contains a redaction term, or `word` (in parentheses) is one."""
    if word:
        return normalize_text(word) in get_word_list("redactions")
    if note:
        normalized_note = f" {normalize_text(note)} "
        return normalized_note.count(" ") <= 6 and any(
            f" {entry} " in normalized_note for entry in get_word_list("redactions")
        )
    return True


def _find_redacted_names(value: str, redaction_spans: list[tuple[int, int]]) -> TextSpans:
    """Extend each of `redaction_spans` over adjacent capitalized words, which belong to the redacted name."""
    name_spans = []
    for start, end in redaction_spans:
        before = _NAME_BEFORE.search(value, max(0, start - _WINDOW_SIZE), start)
        after = _NAME_AFTER.match(value, end, end + _WINDOW_SIZE)
        name_spans.append((before.start() if before else start, after.end() if after else end))
    return merge_spans(name_spans)
