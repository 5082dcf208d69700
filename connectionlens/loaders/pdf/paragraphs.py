"""Group lines into paragraphs, and remove end-of-line hyphenation."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median_low

from connectionlens.loaders.pdf.lines import TextBox

_WORD = re.compile(r"\w+(?:-\w+)*")
_TRAILING_HYPHEN = re.compile(r"(\w[\w-]*)[-‐\xad]$")
SENTENCE_END = re.compile(r"[.!?:;؟。][\"”»’)\]]*$")


class Dehyphenator:
    """Uses the words of the document so far to distinguish a lexical hyphen from hyphenation."""

    def __init__(self) -> None:
        self._words: set[str] = set()

    def add_words(self, texts: Iterable[str]) -> None:
        self._words.update(_WORD.findall(" ".join(texts).lower()))

    def join_lines(self, text: str, line: str, separator: str = " ") -> str:
        """Return `text` followed by its next `line`."""
        before, after = _TRAILING_HYPHEN.search(text[-60:]), _WORD.match(line)
        if not (before and after):
            return f"{text}{separator}{line}" if text else line
        head, tail = before[1], after[0]
        if text[-1] == "\xad" or f"{head}{tail}".lower() in self._words:
            return text[:-1] + line
        # `Jean-Pierre`, `2019-2020` and `cost-effective` keep the hyphen.
        is_lexical = not (head[-1].isalpha() and tail[0].islower()) or f"{head}-{tail}".lower() in self._words
        return text + line if is_lexical else text[:-1] + line


def group_paragraphs(lines: list[TextBox], dehyphenator: Dehyphenator) -> Iterator[str]:
    """Yield the paragraphs of consecutive `lines`."""
    if not lines:
        return
    gaps = [(b.top - a.bottom) / a.height for a, b in pairwise(lines) if b.top > a.top and a.height > 0]
    # Line spacing above double is a paragraph break.
    typical_gap = min(median_low(gaps), 1.3) if len(gaps) > 2 else 0.3
    text, right = lines[0].text, lines[0].right
    for previous, line in pairwise(lines):
        right = max(right, line.right) if line.compute_overlap(previous) > 0 else previous.right
        first_word = (line.right - line.left) * (line.text + " ").index(" ") / len(line.text)
        is_short = previous.right + first_word + previous.height < right
        ends_sentence = SENTENCE_END.search(previous.text[-6:])
        is_separated = (
            not -previous.height < line.top - previous.bottom < (typical_gap + 0.45) * previous.height
        )
        is_indented = line.left > previous.left + 0.5 * previous.height
        continues_sentence = not ends_sentence and (
            line.text[0].islower() or _TRAILING_HYPHEN.search(previous.text[-60:])
        )
        if not continues_sentence and (is_separated or (ends_sentence and (is_short or is_indented))):
            yield text
            text, right = line.text, line.right
        else:
            text = dehyphenator.join_lines(
                text, line.text, "\n" if is_short and not continues_sentence else " "
            )
    yield text
