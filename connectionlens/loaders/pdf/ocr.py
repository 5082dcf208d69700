"""Optical character recognition with Tesseract, with detection of the script, language and orientation."""

import io
import os
import time
from collections import Counter
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from connectionlens.loaders import limits
from connectionlens.loaders.pdf import tesseract
from connectionlens.loaders.pdf.bidi import RTL_LETTER
from connectionlens.loaders.pdf.lines import TextBox, enclose_boxes, rotate_upright
from connectionlens.loaders.pdf.ocr_languages import (
    PACKS_BY_SCRIPT,
    detect_language_pack,
    format_missing_pack,
)
from connectionlens.model.errors import InputError

#: Thresholds on Tesseract's mean word confidence, from 0 to 100.
_SCRIPT_CHECK_CONFIDENCE, _MIN_TRUSTED_CONFIDENCE, _MIN_LINE_CONFIDENCE = 80, 70, 60
#: OCR finds a few spurious words in any photograph or chart.
_MIN_PICTURE_WORD_COUNT = 8
_MAX_CACHED_IMAGE_BYTES = 10_000_000


class OcrResult(NamedTuple):
    words: list[TextBox]
    warnings: list[str]


class _Word(NamedTuple):
    box: TextBox
    confidence: float


_Line = list[_Word]


def recognize_image(image: Any, is_picture: bool) -> OcrResult:
    """Return the words of a Pillow image in reading order. A picture (`is_picture`) need not contain text."""
    # Always send pixels that we encoded: Tesseract never decodes a document's own image data.
    pixels = io.BytesIO()
    image.convert("L").save(pixels, "PPM")
    # A letterhead recurs on every page.
    recognize = (
        _recognize_cached if is_picture and pixels.tell() <= _MAX_CACHED_IMAGE_BYTES else _recognize_text
    )
    try:
        return recognize(pixels.getvalue(), is_picture)
    except InputError as error:
        return OcrResult([], [str(error)])


def _recognize_text(pixels: bytes, is_picture: bool) -> OcrResult:
    deadline = time.monotonic() + 0.9 * limits.PAGE_TIMEOUT_SECONDS
    installed = tesseract.list_installed_packs()
    requested = [pack for pack in os.environ.get("CONNECTIONLENS_OCR", "").split("+") if pack]
    missing = [pack for pack in requested if pack not in installed]
    packs = [pack for pack in requested or ("eng", "fra") if pack in installed] or installed[:1]
    lines = _read_lines(pixels, packs, deadline)
    has_text = not is_picture or _count_words(lines) >= _MIN_PICTURE_WORD_COUNT
    if has_text and _compute_confidence(lines) < _SCRIPT_CHECK_CONFIDENCE:
        script_packs = PACKS_BY_SCRIPT.get(tesseract.detect_script(pixels, deadline), ())
        if usable := [pack for pack in script_packs if pack in installed][:1]:
            retry = _read_lines(pixels, [*usable, *packs[:1]], deadline)
            if _compute_confidence(retry) > _compute_confidence(lines):
                lines, packs = retry, [*usable, *packs[:1]]
        else:
            missing += script_packs[:1]
    text = " ".join(word.box.text for line in lines for word in line)
    if not missing and (pack := detect_language_pack(text)) and pack not in packs:
        if pack in installed:
            lines = _read_lines(pixels, [pack, *packs[:1]], deadline)
        else:
            missing.append(pack)
    warnings = [format_missing_pack(pack) for pack in missing] if lines else []
    if (
        has_text
        and lines
        and (confidence := _compute_confidence(lines)) < _MIN_TRUSTED_CONFIDENCE
        and not warnings
    ):
        warnings.append(
            f"OCR confidence is low ({confidence:.0f} of 100), so the text may be wrong or incomplete"
        )
    if is_picture:
        lines = [
            line
            for line in lines
            if _count_words([line], 2) and _compute_confidence([line]) >= _MIN_LINE_CONFIDENCE
        ]
    elif not lines:
        warnings.append("no text layer, and OCR found no text")
    return OcrResult(_build_upright_boxes(lines), warnings)


_recognize_cached = lru_cache(maxsize=2)(_recognize_text)


def _count_words(lines: list[_Line], min_length: int = 4) -> int:
    return sum(sum(map(str.isalnum, word.box.text)) >= min_length for line in lines for word in line)


def _compute_confidence(lines: list[_Line]) -> float:
    """Return the mean confidence of the words, weighted by their length."""
    words = [word for line in lines for word in line]
    return sum(word.confidence * len(word.box.text) for word in words) / max(
        sum(len(word.box.text) for word in words), 1
    )


def _read_lines(pixels: bytes, packs: list[str], deadline: float) -> list[_Line]:
    word_rows = tesseract.read_word_rows(pixels, tuple(packs), deadline)
    return [list(map(_parse_word, line)) for _, line in groupby(word_rows, key=lambda row: row[1:5])]


def _parse_word(row: list[str]) -> _Word:
    left, top, width, height = map(int, row[6:10])
    return _Word(
        TextBox(row[11].strip("\u200e\u200f") or row[11], left, top, left + width, top + height),
        float(row[10]),
    )


def _build_upright_boxes(lines: list[_Line]) -> list[TextBox]:
    """Return the word boxes in upright coordinates, each with the height of its line.

    Tesseract reads a rotated page, but reports the boxes in the coordinates of the rotated image.
    """
    votes = Counter({0: 0})
    for line in lines:
        for (previous, _), (box, _) in pairwise(line):
            x_step = box.left + box.right - previous.left - previous.right
            y_step = box.top + box.bottom - previous.top - previous.bottom
            quarter_turns = 2 * (x_step < 0) if abs(x_step) >= abs(y_step) else 1 + 2 * (y_step < 0)
            votes[(quarter_turns + 2 * bool(RTL_LETTER.search(box.text))) % 4] += 1
    [(quarter_turns, _)] = votes.most_common(1)
    words = []
    for line in lines:
        boxes = [rotate_upright(word.box, quarter_turns) for word in line]
        bounds = enclose_boxes(boxes, "")
        words += [box._replace(top=bounds.top, bottom=bounds.bottom) for box in boxes]
    return words
