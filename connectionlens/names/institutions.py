"""Words that mark the name of an institution or a company, in several languages."""

import re
from functools import cache

from connectionlens.text.normalization import normalize_text, tokenize
from connectionlens.text.word_lists import load_word_set

_FILE = "names/institutions"
_PRECEDING_WORD = re.compile(r"([^\W\d_]+)(?: [A-ZÀ-Þ]\w+ et)?[ -]$")
_FOLLOWING_WORD = re.compile(r" ([A-Z][a-z]+)\b(?! (?:of|de|du) )")


@cache
def _get_stems() -> tuple[str, ...]:
    return tuple(load_word_set(_FILE, "stems"))


def _has_institution_stem(token: str) -> bool:
    return token.startswith(_get_stems()) and not token.startswith("hospitality")


def is_institution_word(token: str) -> bool:
    """Return whether the normalized `token` denotes a university, hospital, school, foundation or the like."""
    return _has_institution_stem(token) or token in load_word_set(_FILE, "institutions")


def is_university_word(token: str) -> bool:
    """Return whether the normalized `token` denotes a university."""
    return token.startswith(("univer", "uniwer"))


def has_institution_word(text: str) -> bool:
    """Return whether `text` has a word, such as `Bank` or `University`, that no person or town is named."""
    organization_words = load_word_set(_FILE, "organization_words")
    return any(token in organization_words or is_institution_word(token) for token in tokenize(text))


def is_institution(text: str) -> bool:
    """Return whether `text` has several tokens and starts or ends with a word such as `University`."""
    tokens = tokenize(text)
    return len(tokens) > 1 and (_has_institution_stem(tokens[0]) or _has_institution_stem(tokens[-1]))


def is_eponym(preceding_text: str, following_text: str) -> bool:
    """Return whether the context of a person's name makes it part of an institution's or a street's name."""
    prefix, suffix = _PRECEDING_WORD.search(preceding_text), _FOLLOWING_WORD.match(following_text)
    return bool(
        (prefix and normalize_text(prefix[1]) in load_word_set(_FILE, "eponym_prefixes"))
        or (suffix and normalize_text(suffix[1]) in load_word_set(_FILE, "eponym_suffixes"))
    )
