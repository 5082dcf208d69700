"""Writing systems of names, and their romanization."""

import re

from anyascii import anyascii

_LATIN_LETTER = re.compile("[A-Za-z]")
#: Hebrew and Arabic; and the Indic, Thai, Burmese and Khmer scripts, whose inherent vowel has no letter.
_ABJAD_LETTER = re.compile("[\u05d0-\u06ff\u0900-\u0eff\u1000-\u109f\u1780-\u17ff]")
_ARABIC_ARTICLE = re.compile(r"\b\u0627\u0644(?=\w{3})")
#: Cyrillic soft and hard signs would become apostrophes and split a token, and the Indic letters for `sh` an `s`.
_RESPELLINGS = str.maketrans(dict.fromkeys("ьъЬЪ", "") | dict.fromkeys("शषশষ", "sh"))


def is_ideographic(text: str) -> bool:
    """Return whether `text` is in a script, such as Chinese, whose romanization conflates many names."""
    return not text.isascii() and max(text) >= "\u2e80" and not _LATIN_LETTER.search(text)


def is_abjad(text: str) -> bool:
    """Return whether `text` is in a script, such as Arabic or Devanagari, that leaves vowels unwritten."""
    return not text.isascii() and _ABJAD_LETTER.search(text) is not None


def romanize(text: str) -> str:
    """Return `text` in ASCII with its case and punctuation. Each ideograph becomes one token."""
    if text.isascii():
        return text
    text = _ARABIC_ARTICLE.sub("al-", text)
    romanized = anyascii(" ".join(text) if is_ideographic(text) else text.translate(_RESPELLINGS))
    if is_abjad(text):
        return romanized.replace("`", "").replace("'", "")
    # One capital may become several letters in mixed case: `Щ` is `Shch`.
    return romanized.upper() if text.isupper() else romanized
