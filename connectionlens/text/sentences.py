"""Sentence segmentation in linear time."""

import re

from connectionlens.text.language_data import get_language_words

_TERMINATOR = re.compile(
    r"""[.!?…。！？][)\]"”’»]{0,3}(?P<gap>\s*)"""
    r"|\n[^\S\n]*\n\s*"  # A single line break is a soft wrap.
)
_NEXT_WORD = re.compile(r"""[(\["“‘«•]?\s?(\w{1,30})""")
_INITIALS = re.compile(r"(?:[^\W\d_]{1,2}(?:\.-?|-))*[^\W\d_]")
_ADDRESS = re.compile(r"@|://|www\.")
_WINDOW_SIZE = 40


def split_sentences(text: str) -> list[tuple[int, int]]:
    """Return the (start, end) offsets of each sentence in `text`, excluding surrounding white space."""
    boundaries = [
        terminator.end() for terminator in _TERMINATOR.finditer(text) if _ends_sentence(text, terminator)
    ]
    spans = []
    for start, end in zip([0, *boundaries], [*boundaries, len(text)], strict=True):
        segment = text[start:end]
        if length := len(segment.strip()):
            start += len(segment) - len(segment.lstrip())
            spans.append((start, start + length))
    return spans


def _ends_sentence(text: str, terminator: re.Match[str]) -> bool:
    mark = terminator[0][0]
    if mark in "\n。！？":
        return True
    following = _NEXT_WORD.match(text, terminator.end())
    if not following or following[1].islower():
        return False
    before = text[max(0, terminator.start() - _WINDOW_SIZE) : terminator.start()]
    word = before.rsplit(None, 1)[-1].lstrip('(["“‘«') if before[-1:].strip() else ""
    if not terminator["gap"] and not _is_missing_space(
        word, text[terminator.end() : terminator.end() + _WINDOW_SIZE]
    ):
        return False
    if mark != "." or terminator.start("gap") > terminator.start() + 1:
        return True
    if word in get_language_words("titles"):
        return False
    if following[1][0].isdigit() and len(word) <= 3:  # `no. 12`, `p. 4`
        return False
    if word in get_language_words("endings"):
        return following[0][0].isupper() and following[1] not in get_language_words("endings")
    if word[-1:].isupper() and _INITIALS.fullmatch(word):
        return following[1] in get_language_words("openers")
    return True


def _is_missing_space(word: str, after: str) -> bool:
    """Return whether a period with no following space separates two sentences (`from Acme.She is`)."""
    if len(word) < 3 or "." in word or not after[0].isupper():
        return False
    return word[-1].islower() and not _ADDRESS.search(word + after.split(None, 1)[0])
