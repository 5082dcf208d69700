"""Restore the logical order of right-to-left text (Hebrew, Arabic) from the positions of its glyphs."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

from connectionlens.loaders.pdf.lines import MIN_CELL_GAP, TextBox, enclose_boxes, group_lines

RTL_LETTER = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LTR_RUN = re.compile(r"[\dA-Za-zÀ-ɏ]+(?:[.,:/@_-][\dA-Za-zÀ-ɏ]+)*")
_PUNCTUATED_NUMBER = re.compile(r"^([.,:;!،؟]+)(\d.*)")
_LETTER = re.compile(r"[^\W\d_]")


def order_characters(text: str, centers: Sequence[float]) -> str:
    """Return a right-to-left word in logical order. `centers` has the x coordinate of each character."""
    glyphs = list(zip(centers, text, strict=True))
    letter_centers = [center for center, character in glyphs if RTL_LETTER.match(character)]
    # The letters of a ligature share one position, so the sort alone cannot order them.
    if letter_centers[0] < letter_centers[-1]:
        glyphs.reverse()
    text = "".join(character for _, character in sorted(glyphs, key=lambda glyph: -glyph[0]))
    return unicodedata.normalize("NFKC", _LTR_RUN.sub(lambda run: run[0][::-1], text))


def order_words(words: list[TextBox]) -> list[TextBox]:
    """Merge `words` into phrases in logical order. Mirror a right-to-left page, so that layout analysis applies."""
    if not any(RTL_LETTER.search(word.text) for word in words):
        return words
    is_rtl_page = _is_mostly_rtl(words)
    boxes = []
    for line in group_lines(words):
        phrases: list[list[TextBox]] = []
        for word in sorted(line, key=lambda word: word.left):
            if not phrases or word.left > phrases[-1][-1].right + MIN_CELL_GAP * word.height:
                phrases.append([])
            phrases[-1].append(word)
        boxes += [
            _merge_phrase(phrase, is_rtl_page) for phrase in (reversed(phrases) if is_rtl_page else phrases)
        ]
    return [box._replace(left=-box.right, right=-box.left) for box in boxes] if is_rtl_page else boxes


def _is_mostly_rtl(words: list[TextBox]) -> bool:
    text = "".join(word.text for word in words)
    return 2 * len(RTL_LETTER.findall(text)) > len(_LETTER.findall(text))


def _merge_phrase(words: list[TextBox], is_rtl_page: bool) -> TextBox:
    """Merge `words`, which are sorted from left to right. A word with no letter takes the phrase's direction."""
    has_letters = any(_LETTER.search(word.text) for word in words)
    is_rtl = _is_mostly_rtl(words) or (
        is_rtl_page and has_letters and bool(RTL_LETTER.search(words[-1].text))
    )

    def is_rtl_word(text: str) -> bool:
        return bool(RTL_LETTER.search(text)) if _LETTER.search(text) else is_rtl

    if is_rtl:
        # The punctuation that follows a number is drawn on its left.
        words = [word._replace(text=_PUNCTUATED_NUMBER.sub(r"\2\1", word.text)) for word in words]
    runs = [
        list(run)[:: -1 if is_rtl_run else 1]
        for is_rtl_run, run in groupby((word.text for word in words), key=is_rtl_word)
    ]
    texts = (text for run in (reversed(runs) if is_rtl else runs) for text in run)
    return enclose_boxes(words, " ".join(texts))
