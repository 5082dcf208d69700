"""Respell Chinese and Japanese names in another system of romanization."""

import re
from functools import lru_cache

_PINYIN_SYLLABLE = (
    "[jqx](?:i(?:an?g?|ao|ong|n?g?|e|u)|u(?:an|e|n)?)"
    "|(?!wong)(?:[zcs]h|[bpmfdtnlgkhrzcsyw])(?:[iu]?an?g?|i?ao|u?ai|en?g?|ei|in?g?|ong|ou?|i[eu]|u[aeino]?)"
)
_PINYIN_TOKEN = re.compile(f"({_PINYIN_SYLLABLE})({_PINYIN_SYLLABLE})?")
#: Pinyin to Wade-Giles without apostrophes, as regular expressions that apply in turn to one syllable.
_WADE_GILES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("^[zc]i$", "tzu"), ("^si$", "szu"), ("^([zcs]h|r)i$", r"\1ih"), ("^([gkh])e$", r"\1o"),
        ("^([dtnlzcsr]|[zc]h)uo$", r"\1o"), ("(?<=[iy])an$", "en"), ("(?<=[iuy])e$", "eh"), ("ong$", "ung"),
        ("^you$", "yu"), ("^([gk])ui$", r"\1uei"), ("^[zc](?!h)", "ts"), ("^(?:zh|[jq])", "ch"), ("^x", "hs"),
        ("^r", "j"), ("^b", "p"), ("^d", "t"), ("^g", "k"),
    )
]  # fmt: skip
_JAPANESE_TOKEN = re.compile("(?:(?:[sc]h|ts|[kgnhmr]y|kk|tt|[kgszjtdnhfbmyrw])?[aiueo]n?){2,}")
#: Hepburn to Kunrei-shiki.
_KUNREI = {"shi": "si", "chi": "ti", "tsu": "tu", "fu": "hu", "ji": "zi", "sh": "sy", "ch": "ty", "j": "zy"}
_HEPBURN_SYLLABLE = re.compile("|".join(_KUNREI))
_MAX_TOKENS = 3


def is_pinyin(token: str) -> bool:
    """Return whether `token` consists of one or two Mandarin syllables."""
    return _PINYIN_TOKEN.fullmatch(token) is not None


@lru_cache(maxsize=1 << 14)
def compute_respellings(tokens: tuple[str, ...]) -> dict[str, str]:
    """Map each other spelling of a person's `tokens`, concatenated in each order, to the name of its system."""
    if not 1 < len(tokens) <= _MAX_TOKENS:
        return {}
    spellings = {}
    if all(map(_JAPANESE_TOKEN.fullmatch, tokens)):
        kunrei = (_HEPBURN_SYLLABLE.sub(lambda match: _KUNREI[match[0]], token) for token in tokens)
        spellings[tuple(kunrei)] = "Kunrei-shiki"
    if all(map(is_pinyin, tokens)):
        spellings[tuple(map(_convert_to_wade_giles, tokens))] = "Wade-Giles"
    spellings.pop(tokens, None)
    return {
        "".join((*spelling[offset:], *spelling[:offset])): system
        for spelling, system in spellings.items()
        for offset in (0, 1, -1)
    }


@lru_cache(maxsize=1 << 14)
def _convert_to_wade_giles(token: str) -> str:
    match, syllables = _PINYIN_TOKEN.fullmatch(token), []
    for syllable in filter(None, match.groups() if match else ()):
        for pattern, replacement in _WADE_GILES:
            syllable = pattern.sub(replacement, syllable)
        syllables.append(syllable)
    return "".join(syllables)
