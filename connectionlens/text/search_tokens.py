"""The tokens under which a text is stored in the full-text index."""

import re
from string import ascii_lowercase, digits

from connectionlens.text.normalization import convert_to_ascii

#: Hebrew points and Arabic harakat. They are optional in writing, and `anyascii` would turn them into letters.
VOWEL_MARKS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed"
#: What can separate the digit groups of one identifier or phone number.
DIGIT_SEPARATOR = r"(?: ?\(|\)[ -]?|[ .,/-])"
MIN_IDENTIFIER_DIGITS = 6
#: No word starts with this, so a digit-run token never matches a word or prefix query.
DIGIT_RUN_PREFIX = "_"
#: The token of a text without a word, such as `--`.
NO_WORDS_TOKEN = DIGIT_RUN_PREFIX
#: A longer token is indexed and looked up by a prefix of this length.
MAX_TOKEN_LENGTH = 200
#: Joins texts that are tokenized together. No text contains it, and `split_words` returns it as a word.
TEXT_SEPARATOR = " \0 "

_VOWEL_MARK_PATTERN = re.compile(f"[{VOWEL_MARKS}]")
_DIGIT_RUN_PATTERN = re.compile(f"[0-9](?:{DIGIT_SEPARATOR}?+[0-9]){{{MIN_IDENTIFIER_DIGITS - 1},}}+")
_NON_DIGIT_PATTERN = re.compile(r"[^0-9]")
_PUNCTUATION_TO_SPACE = bytes(
    byte if chr(byte) in ascii_lowercase + digits + TEXT_SEPARATOR else ord(" ") for byte in range(256)
)


def transliterate(text: str) -> str:
    """Return `text` in lower-case ASCII, without vowel marks. Each character is converted independently."""
    return (text if text.isascii() else convert_to_ascii(_VOWEL_MARK_PATTERN.sub("", text))).lower()


def find_digit_runs(ascii_text: str) -> list[str]:
    """Return each maximal run of at least `MIN_IDENTIFIER_DIGITS` digits, with its separators removed."""
    return [_NON_DIGIT_PATTERN.sub("", run) for run in _DIGIT_RUN_PATTERN.findall(ascii_text)]


def split_words(ascii_text: str) -> list[bytes]:
    """Return the words that `tokenize` finds in the transliterated `ascii_text`, five times as fast."""
    return ascii_text.encode().translate(_PUNCTUATION_TO_SPACE).split()


def find_digit_tokens(ascii_text: str) -> dict[int, bytes]:
    """Return a token for each digit run that is not itself a word, by the offset of the run."""
    tokens = {}
    for match in _DIGIT_RUN_PATTERN.finditer(ascii_text):
        start, end = match.span()
        if (
            not match[0].isdigit()
            or ascii_text[start - 1 : start].isalpha()
            or ascii_text[end : end + 1].isalpha()
        ):
            tokens[start] = (DIGIT_RUN_PREFIX + _NON_DIGIT_PATTERN.sub("", match[0])).encode()
    return tokens
