"""Pattern-based detection of denials (`has no ties to`) and disclosures (`is a consultant for`)."""

import re
from functools import cache

from connectionlens.nulls.patterns import FOREST_LANGUAGES, compile_pattern, get_word_list, list_languages
from connectionlens.text.normalization import tokenize

_WINDOW_SIZE = 80
_SUBJECT = re.compile(r"(?:\b[A-ZÀ-Þ][\w.'’&-]*\s+)*(?:[a-z]+\s+){0,2}$")
_DIGIT = re.compile(r"\d")
_LOWER_CASE_WORD = re.compile(r"\b[a-zà-ÿ]\w*")


@cache
def index_trigger_words() -> dict[str, set[str]]:
    """Return the languages of each negation trigger word, with and without adjacent punctuation."""
    languages_by_word: dict[str, set[str]] = {}
    for language in list_languages("denial_cues"):
        for word in get_word_list("denial_cues", languages=(language,)):
            for variant in (word, word.replace("'", "’"), f"({word}", f"{word}.", f"{word},"):
                languages_by_word.setdefault(variant, set()).add(language)
    return languages_by_word


def find_trigger_languages(text: str) -> set[str]:
    """Return the languages that have a negation trigger word in `text`. This is a fast prefilter."""
    if " " not in text:
        return set()
    languages_by_word = index_trigger_words()
    return set().union(*map(languages_by_word.__getitem__, languages_by_word.keys() & text.lower().split()))


def find_denial_languages(text: str, pattern_names: tuple[str, ...] = ("denial",)) -> list[str]:
    """Return the languages in which one of `pattern_names` matches `text`, sorted."""
    return [
        language
        for language in sorted(find_trigger_languages(text))
        if any(compile_pattern(name, (language,)).search(text) for name in pattern_names)
    ]


def find_denial(clause: str, languages: tuple[str, ...] = FOREST_LANGUAGES) -> str:
    """Return the suffix of `clause` that starts at a denial pattern, or an empty string if none matches."""
    if find_trigger_languages(clause).isdisjoint(languages):
        return ""
    without_idioms = compile_pattern("idiom", languages).sub(lambda idiom: "_" * len(idiom[0]), clause)
    denial = compile_pattern("denial", languages).search(without_idioms)
    return clause[denial.start() :] if denial else ""


def find_subject_start(clause: str, denial_offset: int) -> int:
    """Return the offset of the denial's subject, or 0 if only generic words precede `denial_offset`."""
    generic_words = get_word_list("generic", languages=FOREST_LANGUAGES)
    preceding_words = tokenize(" ".join(_LOWER_CASE_WORD.findall(clause, 0, denial_offset)))
    if all(word in generic_words or word in get_word_list("preamble") for word in preceding_words):
        return 0
    subject = _SUBJECT.search(clause, max(0, denial_offset - _WINDOW_SIZE), denial_offset)
    return subject.start() if subject and subject[0][:1].isupper() else denial_offset


def states_only_absence(clause: str) -> bool:
    """Return whether `clause` starts by stating the absence of funding or activity, and has no digit."""
    absence = None if _DIGIT.search(clause) else compile_pattern("absence").search(clause)
    return bool(absence and find_subject_start(clause, absence.start()) == 0)


def is_explicit_disclosure(clause: str, languages: tuple[str, ...]) -> bool:
    """Return whether `clause` matches a disclosure pattern and is neither negated nor a question."""
    return bool(compile_pattern("disclosure", languages).search(clause)) and not (
        "?" in clause or compile_pattern("negation", languages).search(clause)
    )
