"""Separate superscript note markers from adjacent words: `Ruiz<sup>12</sup>` becomes `Ruiz 12`.

A loader encloses each superscript in `START` and `END` while it collects a text, then calls `separate_markers`.
"""

import re

# XML forbids both control characters, so they do not occur in the text.
START, END = "\x01", "\x02"

_SUPERSCRIPT = re.compile(f"{START}([^{START}{END}]*){END}")
_MARKER_PART = r"(?:\d{1,3}[a-z]?|[A-Za-z]|[ivx]{2,4}|TM|SM|[*†‡§¶#]+)"
_NOTE_MARKER = re.compile(rf"{_MARKER_PART}(?:[,;–*†‡-] ?{_MARKER_PART}|[*†‡])*[,.)]?\s*")
_LAST_WORD = re.compile(r"\w*\Z")
#: Together with its superscript this is an ordinal, an abbreviation or a unit: 2e, XIXe, No, m2.
_COMPOUND = re.compile(r"(?:\d+|[IVXL]+|[A-Zn]) [eoadr]|(?:[kcdm]?m|ft|in|[Rrχ]) [23]")
_WORD_START = re.compile(r"[^\W\d_]{2}")


def separate_markers(text: str) -> str:
    """Remove the delimiters from `text`, with a space between each note marker and the words beside it."""
    if START not in text:
        return text
    text = _SUPERSCRIPT.sub(_pad_marker, text.replace(END + START, ""))
    return text.replace(START, "").replace(END, "")


def is_note_marker(word: str, superscript: str) -> bool:
    """Return whether `superscript`, which directly follows `word`, is a note marker and not part of it."""
    return bool(_NOTE_MARKER.fullmatch(superscript)) and not _COMPOUND.fullmatch(f"{word} {superscript}")


def _pad_marker(match: re.Match[str]) -> str:
    last_word = _LAST_WORD.search(match.string[max(match.start() - 20, 0) : match.start()])
    word = last_word[0] if last_word else ""
    if not is_note_marker(word, match[1]):
        return match[1]
    precedes_word = match[1][-1].isalnum() and _WORD_START.match(match.string, match.end())
    return " " * bool(word) + match[1] + " " * bool(precedes_word)
