"""Text normalization: remove case, accents, ligatures, invisible characters and punctuation."""

import re

from anyascii import anyascii

_WORD = re.compile(r"[a-z0-9]+")
_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f][^A-Za-z]*")
_SUPERSCRIPT = re.compile("[¹²³⁰⁴-⁹™℠]")
#: In a longer text, skipping the ASCII parts saves more than it costs.
_MAX_SHORT_TEXT_LENGTH = 60


class _TransliterationTable(dict[int, str]):
    """A table for `str.translate` that is filled on demand."""

    def __missing__(self, code_point: int) -> str:
        return self.setdefault(code_point, anyascii(_SUPERSCRIPT.sub(r" \g<0>", chr(code_point))))


_TRANSLITERATIONS = _TransliterationTable()


def convert_to_ascii(text: str) -> str:
    """Transliterate `text`, character by character. A superscript is a word of its own: `Ruiz¹` gives `Ruiz 1`."""
    if text.isascii():
        return text
    if len(text) <= _MAX_SHORT_TEXT_LENGTH:
        return text.translate(_TRANSLITERATIONS)
    return _NON_ASCII_RUN.sub(lambda run: run[0].translate(_TRANSLITERATIONS), text)


def tokenize(text: str) -> list[str]:
    """Return the normalized ASCII tokens of `text`: `L’Oréal S.A.` gives l, oreal, s, a."""
    return _WORD.findall(convert_to_ascii(text).lower())


def normalize_text(text: str) -> str:
    """Return the normalized tokens of `text`, joined by single spaces."""
    return " ".join(tokenize(text))


def tokenize_field_name(name: str) -> list[str]:
    """Return the normalized tokens of the field name `name`, splitting `camelCase`."""
    return tokenize(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name))
