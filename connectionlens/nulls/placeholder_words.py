"""Recognition of placeholder phrases in the languages of `data/`, without column context."""

import re
import unicodedata
from functools import cache, lru_cache

from connectionlens.nulls.patterns import get_word_list, list_languages
from connectionlens.text.normalization import tokenize

_WORD = re.compile(r"(?:[^\W\d_][\u0300-\u036f\u064b-\u065f]*)+")
#: Text in these scripts is not transliterated, which would turn 娜 into `na`.
_NON_LATIN_SCRIPT = re.compile(r"[\u0370-\u1dff\u2e80-\ufdff]")
_PHRASE_LISTS = ("placeholders", "abbreviations", "names", "choices", "refusals", "vague")
#: Shorter words pass the prefilter, since they may be parts of a spaced or dotted phrase.
_MIN_FILTERED_WORD_LENGTH = 4


def has_only_known_words(text: str) -> bool:
    """Return whether every word of `text` occurs in a placeholder list. This is a fast prefilter."""
    first_word = _WORD.search(text)
    return not first_word or (_is_known_word(first_word[0]) and all(map(_is_known_word, _WORD.findall(text))))


@lru_cache(maxsize=4096)
def normalize_phrase(text: str) -> str:
    """Return the normalized letters of `text`. A repeated word (`nan nan`) counts once."""
    words = _split_words(text)
    return "".join(words[:1] if len(set(words)) == 1 and len(words[0]) > 2 else words)


@cache
def get_phrases(*list_names: str) -> frozenset[str]:
    """Return the normalized entries of `list_names`, in all languages."""
    return frozenset(normalize_phrase(entry) for name in list_names for entry in get_word_list(name))


def is_listed_phrase(text: str) -> bool:
    """Return whether `text` is an entry of a placeholder list, in any case, spacing or punctuation."""
    if normalize_phrase(text) in get_phrases(*_PHRASE_LISTS):
        return True
    # Without its punctuation, such an abbreviation can be a name (`BD`); in upper case with dots, initials.
    are_initials = text.isupper() and "." in text
    return not are_initials and text.lower().replace(" ", "").rstrip(".") in get_word_list("punctuated")


def states_absence(text: str) -> bool:
    """Return whether `text` is a negation and generic words of one language: `no data provided`."""
    words = _split_words(text)
    # Short capitalized words can be names: `Ni`, `Le Pas`.
    if all(len(word) < 4 for word in words) and (text.istitle() or text.isupper()):
        return False
    return any(
        vocabulary.issuperset(words) and not negations.isdisjoint(words)
        for negations, vocabulary in _get_absence_vocabularies()
    )


def _split_words(text: str) -> list[str]:
    if not _NON_LATIN_SCRIPT.search(text):
        return tokenize(text)
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return _WORD.findall(
        "".join(character for character in decomposed if not unicodedata.combining(character))
    )


def _get_words(list_name: str, language: str) -> frozenset[str]:
    entries = get_word_list(list_name, languages=(language,))
    return frozenset(word for entry in entries for word in _split_words(entry))


@cache
def _get_absence_vocabularies() -> list[tuple[frozenset[str], frozenset[str]]]:
    """Return the negations of each language, and the same with its generic words."""
    negations = {language: _get_words("negations", language) for language in list_languages("negations")}
    return [(words, words | _get_words("generic", language)) for language, words in negations.items()]


@cache
def _get_known_words() -> frozenset[str]:
    phrase_words = (
        word for name in _PHRASE_LISTS for entry in get_word_list(name) for word in _split_words(entry)
    )
    vocabularies = (vocabulary for _, vocabulary in _get_absence_vocabularies())
    return get_phrases(*_PHRASE_LISTS).union(phrase_words, *vocabularies)


@lru_cache(maxsize=1 << 16)
def _is_known_word(word: str) -> bool:
    return len(word) < _MIN_FILTERED_WORD_LENGTH or "".join(_split_words(word)) in _get_known_words()
