"""The words of a page's text layer, with their boxes."""

import ctypes
import math
import re
from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from connectionlens.loaders.pdf import bidi
from connectionlens.loaders.pdf.lines import TextBox, rotate_upright
from connectionlens.loaders.superscripts import is_note_marker

# PDFium returns an end-of-line hyphen as U+0002, with no line break after it.
_WORD = re.compile(r"[^\s\x02]+\x02?")
_UNREADABLE = re.compile(r"\(cid:\d+\)|[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_LIGATURE_TRANSLATION = str.maketrans(
    {"\x02": "-", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
)
#: A glyph below this fraction of the height of its word's first glyph may be a superscript.
_MAX_SUPERSCRIPT_HEIGHT = 0.85


def extract_words(page: pdfium.PdfPage) -> list[TextBox]:
    """Return the words in drawing order, or [] if the fonts have no usable Unicode mapping."""
    with closing(page.get_textpage()) as text_page:
        handle = text_page.raw
        text = _read_characters(handle, text_page.count_chars())
        sample = range(0, len(text), 16)
        unmapped_count = sum(raw.FPDFText_HasUnicodeMapError(handle, index) == 1 for index in sample)
        if unmapped_count > len(sample) / 2 or sum(map(len, _UNREADABLE.findall(text))) > len(text) / 4:
            return []
        return [word for match in _WORD.finditer(text) if (word := _build_word_box(handle, match)).text]


def _read_characters(handle: object, count: int) -> str:
    """Return one character for each character index of a text page."""
    buffer = (ctypes.c_ushort * (count + 1))()
    length = raw.FPDFText_GetText(handle, 0, count, buffer) - 1
    text = bytes(buffer)[: 2 * max(length, 0)].decode("utf-16-le", "replace")
    # This call omits control characters and writes U+FFFE for the hyphen. Without omissions, the indices hold.
    if len(text) == length == count:
        return text.replace("\ufffe", "\x02")
    codes = (raw.FPDFText_GetUnicode(handle, index) for index in range(count))
    return "".join([chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes])


def _get_character_box(handle: object, index: int) -> raw.FS_RECTF:
    box = raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(handle, index, box)
    return box


def _build_word_box(handle: object, match: re.Match[str]) -> TextBox:
    text, start, end = match[0], match.start(), match.end()
    first = _get_character_box(handle, start)
    last = _get_character_box(handle, end - 1)
    quarter_turns = round(raw.FPDFText_GetCharAngle(handle, start) / (math.pi / 2)) % 4
    if not text.isascii() and bidi.RTL_LETTER.search(text):
        boxes = [_get_character_box(handle, index) for index in range(start, end)]
        upright = [
            rotate_upright(TextBox("", box.left, -box.top, box.right, -box.bottom), quarter_turns)
            for box in boxes
        ]
        text = bidi.order_characters(text, [box.left + box.right for box in upright])
        first, last = min(boxes, key=lambda box: box.left), max(boxes, key=lambda box: box.right)
    elif len(text) > 1 and not quarter_turns:
        marker_end = _get_character_box(handle, end - 2) if text[-1] in ".,;:)" else last
        if marker_end.bottom > first.bottom and _is_superscript(marker_end, first):
            text = _separate_marker(handle, match, first)
    if not (text.isascii() and text.isprintable()):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins surrogate pairs.
        text = _UNREADABLE.sub("", text.translate(_LIGATURE_TRANSLATION))
    left, right = min(first.left, last.left), max(first.right, last.right)
    box = TextBox(text, left, -max(first.top, last.top), right, -min(first.bottom, last.bottom))
    return rotate_upright(box, quarter_turns) if quarter_turns else box


def _is_superscript(box: raw.FS_RECTF, base: raw.FS_RECTF) -> bool:
    height = base.top - base.bottom
    return bool(
        box.top - box.bottom < _MAX_SUPERSCRIPT_HEIGHT * height and box.bottom > base.bottom + 0.2 * height
    )


def _separate_marker(handle: object, match: re.Match[str], first: raw.FS_RECTF) -> str:
    """Return the word `match` with a space before the note marker that ends it."""
    text = match[0]
    offset = next(
        offset
        for offset in range(len(text))
        if _is_superscript(_get_character_box(handle, match.start() + offset), first)
    )
    word, marker = text[:offset], text[offset:]
    return (
        f"{word} {marker}" if word[-1:].isalnum() and is_note_marker(word, marker.rstrip(".,;:)")) else text
    )
