"""Phonetic keys that are equal across the common romanizations of a name token."""

import re
from functools import lru_cache

#: Regular expression to its replacement. At each position, the first match applies. Each alternative starts with a
#: literal, and an empty group at its end identifies it, so that `re` rejects it by one comparison.
_REPLACEMENTS = {
    "s[ch]{1,2}t?s?ch|szcz|tsch|sch|tch|ch|sh|cz|sz": "c", "dzh|dj|zh": "j", "kh": "h", "gh": "g", "ph": "f",
    "th": "t", "dh": "d", "ck": "k", "t[sz]": "s", "f(?<=[oe]f)f$": "v", "c(?=[eiy])": "s", "c|q": "k", "x": "ks",
    "w": "v", "z": "s", "e[iyj]?e(?=v)": "e",
    "|".join(f"{letter}[eo](?=[b-df-hk-np-tv-xz])(?<!^j.)" for letter in "iyj"): "e", "ou|oo|ue": "u", "ee": "i",
    "oe": "o", "ae": "a", "y|j(?<=[aeiouy]j)(?![aeiou])": "i", "h(?<=[ae]h)$": "",
}  # fmt: skip
_PATTERN = re.compile("|".join(f"{branch}()" for pattern in _REPLACEMENTS for branch in pattern.split("|")))
_REPLACEMENT_BY_GROUP = ("", *(text for pattern, text in _REPLACEMENTS.items() for _ in pattern.split("|")))
_COARSE_CLASSES = str.maketrans("ghjdb", "kkctp")
_REPEATED_LETTER = re.compile(r"([a-z])(?=\1)")
_DELETE_VOWELS = str.maketrans("", "", "aeiouhj")
#: Arabic and Hebrew write `v` and `u` with one letter, and have no `p` and no `g` in most transcriptions.
_ABJAD_CLASSES = str.maketrans("pg", "bk", "v")


@lru_cache(maxsize=1 << 16)
def compute_phonetic_key(token: str) -> str:
    """Return the normalized `token` with one spelling per sound: `sergey`, `sergej` and `sergei` are equal."""
    return _REPEATED_LETTER.sub("", _PATTERN.sub(_get_replacement, token))


def _get_replacement(match: re.Match[str]) -> str:
    return _REPLACEMENT_BY_GROUP[match.lastindex or 0]


def compute_coarse_key(token: str) -> str:
    """Return the phonetic key of `token` with one letter for consonants that romanizations confuse.

    `Qasem` and `Ghasem`, `Sergei` and `Serhei`, `Chong` and `Jeong`, `Bak` and `Pak` have equal keys.
    """
    return compute_phonetic_key(token.replace("eo", "o").replace("eu", "u")).translate(_COARSE_CLASSES)


@lru_cache(maxsize=1 << 16)
def compute_consonant_skeleton(token: str) -> str:
    """Return the phonetic key of `token` without vowels and semivowels."""
    return compute_phonetic_key(token).translate(_DELETE_VOWELS)


def compute_abjad_skeleton(token: str) -> str:
    """Return the consonants of `token` that survive a transcription into Arabic or Hebrew script."""
    return _REPEATED_LETTER.sub("", compute_consonant_skeleton(token).translate(_ABJAD_CLASSES))
