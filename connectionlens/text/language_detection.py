"""Language identification with CLD2, for text that is long enough to classify reliably."""

import re
from collections.abc import Iterable

import pycld2

DEFAULT_LANGUAGE = "en"
#: The code of text in a script that CLD2 has no language for.
UNDETERMINED = "und"

_NON_LATIN_LETTER = re.compile(
    r"[^\W\d_\x00-\u036f\u1e00-\u2bff\ufb00-\ufb06\uff00-\uffef\U0001d400-\U0001d7ff]"
)
#: CLD2 rejects control characters, surrogates and noncharacters.
_REJECTED_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe-\U0010ffff]")
#: A name does not tell apart the languages of one script, so it gets the most common one.
_LANGUAGE_BY_SCRIPT = {
    re.compile("[\u3040-\u30ff]"): "ja",
    re.compile("[\u3400-\u9fff]"): "zh",
    re.compile("[\u0400-\u04ff]"): "ru",
    re.compile("[\u0600-\u06ff]"): "ar",
}
#: CLD2's codes that are not ISO 639-1, and languages that it cannot separate from a close relative.
_CODE_ALIASES = {"zh-Hant": "zh", "iw": "he", "jw": "jv", "sco": "en", "bs": "hr", "nn": "no"}
_LANGUAGE_NAMES: dict[str, str] = {code: name.title() for name, code in pycld2.LANGUAGES}
_MAX_SAMPLE_LENGTH = 2000
_MIN_PROSE_LENGTH, _MIN_PROSE_WORD_COUNT = 30, 4
#: The share of a text, in percent, that its language must cover.
_MIN_COVERAGE = 60


def select_prose(texts: Iterable[str]) -> str:
    """Join those of `texts` that are running text. Names and addresses mislead a detector."""
    samples = (text[:_MAX_SAMPLE_LENGTH] for text in texts if len(text) >= _MIN_PROSE_LENGTH)
    return " ".join(filter(_is_prose, samples))


def detect_language(prose: str, fallback: str, hint: str | None = None) -> str:
    """Return the ISO 639-1 code of `prose`, or `fallback` if CLD2 is not confident of one language."""
    is_reliable, code, coverage = _run_detector(prose, hint, best_effort=False)
    return code if is_reliable and code != UNDETERMINED and coverage >= _MIN_COVERAGE else fallback


def detect_value_language(text: str, field_language: str) -> str:
    """Return `field_language`, unless the script or the running text of the value `text` shows another."""
    text = text[:_MAX_SAMPLE_LENGTH]
    if not text.isascii() and _is_non_latin(text):
        _, code, _ = _run_detector(text, field_language, best_effort=True)
        if code == field_language:
            return code
        code = next((default for script, default in _LANGUAGE_BY_SCRIPT.items() if script.search(text)), code)
        return detect_language(text, code, code) if _is_prose(text) else code
    if len(text) < _MIN_PROSE_LENGTH:
        return field_language
    code = detect_language(text, field_language, field_language)
    return code if code == field_language or _is_prose(text) else field_language


def get_language_name(code: str) -> str:
    """Return the English name of the language `code`, for messages."""
    cld2_code = {"he": "iw", "jv": "jw"}.get(code, code)
    return _LANGUAGE_NAMES.get(cld2_code, f"the language {code!r}")


def _run_detector(text: str, hint: str | None, best_effort: bool) -> tuple[bool, str, int]:
    """Return whether the result is reliable, the most likely code, and the percentage of `text` in it."""
    if not text.isascii() or not text.isprintable():
        text = _REJECTED_CHARACTER.sub(" ", text)
    hints = {"hintLanguage": hint} if hint in _LANGUAGE_NAMES else {}
    is_reliable, _, ((_, code, coverage, _), *_) = pycld2.detect(text, True, bestEffort=best_effort, **hints)
    if code == "sr" and not _NON_LATIN_LETTER.search(text):
        code = "hr"
    is_unknown = code == "un" or code.startswith("xx")
    return is_reliable, UNDETERMINED if is_unknown else _CODE_ALIASES.get(code, code), coverage


def _is_non_latin(text: str) -> bool:
    letter_count = len(_NON_LATIN_LETTER.findall(text))
    return letter_count >= 2 and 2 * letter_count >= sum(map(str.isalpha, text))


def _is_prose(text: str) -> bool:
    """Whether most words are lower-case or in a script without case."""
    words = text.split()
    count = sum(word == word.lower() and word[0].isalpha() for word in words)
    is_unspaced = not text.isascii() and len(text) > 15 * len(words) and _is_non_latin(text)
    return is_unspaced or (count >= _MIN_PROSE_WORD_COUNT and 2 * count >= len(words))
