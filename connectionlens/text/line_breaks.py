"""Tell deliberate line breaks (a signature, an address, a list) from those of wrapped prose."""

import re
from itertools import pairwise

#: Mail programs and editors wrap at a greater width, so a line that leaves more room was ended on purpose.
_MIN_WRAP_WIDTH = 55
_MIN_PROSE_WORD_COUNT = 3
_LOWERCASE_WORD = re.compile(r"(?<!\S)[^\W\d_]+[,;]?(?!\S)")


def find_hard_breaks(text: str) -> list[int]:
    """Return the offsets of the newline characters in `text` that no name or sentence runs across."""
    if "\n" not in text:
        return []
    lines = text.split("\n")
    width = min(max(map(len, lines)), 80)
    offsets = []
    offset = -1
    for line, next_line in pairwise(lines):
        offset += len(line) + 1
        if not _is_wrapped(line.rstrip(), next_line.strip(), width):
            offsets.append(offset)
    return offsets


def _is_wrapped(line: str, next_line: str, width: int) -> bool:
    if not line or not next_line:
        return False
    next_word = next_line.split(maxsplit=1)[0]
    if next_word[0].islower() and not re.search(r"[@/:]|\.\w", next_word):
        return True
    lowercase_words = [word for word in _LOWERCASE_WORD.findall(line) if word.islower()]
    # `Head of` and `was paid by` need their next word.
    if (
        lowercase_words
        and line.endswith(" " + lowercase_words[-1])
        and (line[-1].isalpha() and len(lowercase_words[-1]) <= 4)
    ):
        return True
    filled_length = len(line) + 1 + len(next_word)
    if len(lowercase_words) >= _MIN_PROSE_WORD_COUNT:
        return filled_length >= 0.7 * width
    return filled_length >= max(_MIN_WRAP_WIDTH, 0.85 * width)
