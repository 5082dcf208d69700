"""Tesseract language packs, and detection of the one that a text needs."""

import re
from functools import cache
from typing import Any

from connectionlens.loaders import programs

#: By the script name that Tesseract reports, in order of preference.
PACKS_BY_SCRIPT = {
    "Cyrillic": ("rus", "ukr", "bul", "srp", "bel"),
    "Greek": ("ell",),
    "Arabic": ("ara", "fas", "urd"),
    "Hebrew": ("heb",),
    "Han": ("chi_sim", "chi_tra", "jpn"),
    "Japanese": ("jpn",),
    "Katakana": ("jpn",),
    "Hiragana": ("jpn",),
    "Korean": ("kor",),
    "Hangul": ("kor",),
    "Devanagari": ("hin",),
    "Bengali": ("ben",),
    "Tamil": ("tam",),
    "Thai": ("tha",),
    "Armenian": ("hye",),
    "Georgian": ("kat",),
}
_LANGUAGE_PACK_PAIRS = (
    "az:aze bg:bul ca:cat cs:ces da:dan de:deu en:eng es:spa et:est fi:fin fr:fra hr:hrv hu:hun is:isl it:ita "
    "lt:lit lv:lav nl:nld no:nor pl:pol pt:por ro:ron ru:rus sk:slk sl:slv sq:sqi sv:swe tr:tur uk:ukr vi:vie"
)
_PACK_BY_LANGUAGE = dict(pair.split(":") for pair in _LANGUAGE_PACK_PAIRS.split())
# Names and codes say little about the language, so only lowercase words are classified.
_LOWERCASE_WORD = re.compile(r"(?<![\w./@-])[^\W\d_]{2,}(?![\w/@-]|\.\w)")
_MIN_WORD_COUNT = 5
_MIN_PROBABILITY = 0.9


def detect_language_pack(text: str) -> str:
    """Return the pack for the language of `text`, or "" if the language is uncertain."""
    words = [word for word in _LOWERCASE_WORD.findall(text) if word.islower()]
    if len(words) < _MIN_WORD_COUNT:
        return ""
    language, probability = _load_identifier().classify(" ".join(words))
    return _PACK_BY_LANGUAGE[language] if probability >= _MIN_PROBABILITY else ""


def format_missing_pack(pack: str) -> str:
    hint = programs.format_install_hint(f"tesseract-ocr-{pack.replace('_', '-')}", "tesseract-lang")
    return f"OCR language pack {pack} is not installed, so the text may be wrong; {hint}"


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(list(_PACK_BY_LANGUAGE))
    return identifier
