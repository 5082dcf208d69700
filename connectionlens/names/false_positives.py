"""Detect text that is reported as a name but is a title, a fragment, a code or a dictionary word."""

import re

from connectionlens.model.entity import EntityType
from connectionlens.names.classification import has_organization_marker
from connectionlens.names.institutions import has_institution_word
from connectionlens.names.legal_forms import ends_with_legal_form, is_legal_form
from connectionlens.names.organization import (
    get_generic_words,
    is_dictionary_word,
    load_organization_words,
    parse_organization,
)
from connectionlens.names.person import get_known_names, get_particles, is_given_name, parse_person
from connectionlens.names.scripts import is_ideographic
from connectionlens.names.titles import is_job_title, is_title, strip_job_title
from connectionlens.text.normalization import tokenize
from connectionlens.text.word_lists import load_word_map, load_word_set

_MAX_NAME_LENGTH = 300
_DOTTED_INITIALS = re.compile(r"(?:[A-Z]\.-?){2}[A-Z]\.?")
#: A slug, a color or a web address.
_CODE = re.compile(r"[^\W\d]\d{3}|\d[A-F]\w*[A-F]|[/@>]\S*[/.]")
_ANONYMIZED_LABEL = re.compile(r"[a-z]|\d\d?")
_FRAGMENT_START = re.compile(r"(?:of|and|for|de|du|des|et) ")
_COLOR_OR_TIMESTAMP = re.compile(
    r"[A-F]{6}|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)"
)
#: Part of a category path: `Sciences>Physics`.
_BREADCRUMB = re.compile(r"\w\s?>\s?\w")
#: What follows a weekday and month in `Tue May 14 09:30`, or a weekday in `Sat, 14 May`.
_TIMESTAMP_REMAINDER = re.compile(r" \d\d? \d\d:\d\d|, \d\d? [A-Z][a-z]{2} \d{4}")


def is_non_name(entity_type: str, text: str, is_typed_by_rule: bool = False) -> bool:
    """Return whether the supposed person, organization or location `text` is no entity at all.

    If `is_typed_by_rule`, the field is known to contain names, and only titles are rejected.
    """
    if is_ideographic(text):
        return False
    if _is_title_only(entity_type, text):
        return True
    if is_typed_by_rule:
        return False
    return _is_malformed(entity_type, text) or _is_dictionary_text(entity_type, text)


def has_organization_form(text: str, is_whole_value: bool) -> bool:
    """Return whether `text` supports an uncertain tagger: by a word such as `Ltd` or `Conseil`, or as an acronym."""
    tokens = tokenize(text)
    if has_organization_marker(text) or (
        len(tokens) > 1 and tokens[0] in load_organization_words("unit_heads", "generic_heads")
    ):
        return True
    return not all(map(is_dictionary_word, tokens)) and (
        is_whole_value or text.isupper() or tokens[0] in get_generic_words()
    )


def is_unlinkable(entity_type: str, text: str) -> bool:
    """Return whether `text` would link unrelated records if it were matched as a name of `entity_type`."""
    if _is_malformed(entity_type, text):
        return True
    tokens = tokenize(text[:60])
    if _is_anonymized(tokens) or _starts_with_job_title(entity_type, text):
        return True
    if entity_type == EntityType.PERSON:
        return "family" in tokens or "famille" in tokens or _is_remark(text)
    if entity_type == EntityType.LOCATION:
        return False
    if _DOTTED_INITIALS.fullmatch(text):
        return "".join(tokens) not in load_word_map("names/organizations", "acronyms").values()
    # A local body that names no location: `Commission départementale des gens du voyage`.
    return (
        tokens[0] in load_organization_words("unit_heads")
        and not load_organization_words("local_adjectives").isdisjoint(tokens)
        and text[0].isupper()
        and text[1:].islower()
    )


def starts_timestamp(following_text: str) -> bool:
    """Return whether `following_text` shows that the supposed name before it starts a time stamp."""
    return _TIMESTAMP_REMAINDER.match(following_text) is not None


def abbreviates_term(acronym: str, preceding_text: str) -> bool:
    """Return whether `preceding_text` defines `acronym` as a term, as in `area under the curve (AUC)`."""
    if not preceding_text.endswith("(") or not (tokens := tokenize(preceding_text)[-len(acronym) - 2 :]):
        return False
    is_body = has_institution_word(" ".join(tokens)) or not load_organization_words("unit_heads").isdisjoint(
        tokens
    )
    return not is_body and tokens[-1][0] in acronym[-2:] and any(token[0] == acronym[0] for token in tokens)


def _is_malformed(entity_type: str, text: str) -> bool:
    if len(text) > _MAX_NAME_LENGTH or not tokenize(text[:60]) or _COLOR_OR_TIMESTAMP.fullmatch(text):
        return True
    if entity_type == EntityType.PERSON:
        return bool(_CODE.search(text))
    if _FRAGMENT_START.match(text) or _BREADCRUMB.search(text):
        return True
    return entity_type == EntityType.LOCATION and " " not in text and bool(_CODE.search(text))


def _is_title_only(entity_type: str, text: str) -> bool:
    if entity_type == EntityType.PERSON:
        return is_job_title(text) or not parse_person(text).tokens
    if all(is_title(word) or word.lower() == "the" for word in text.split()) and not text.isupper():
        return True
    remainder = strip_job_title(text)
    if remainder is None or not _starts_with_job_title(entity_type, text):
        return False
    return all(map(is_dictionary_word, remainder))


def _starts_with_job_title(entity_type: str, text: str) -> bool:
    if strip_job_title(text) is None or ends_with_legal_form(text):
        return False
    # `Président Ines Varga` is a person with a title, and `Vice Media` is a company.
    return is_job_title(text) or (entity_type != EntityType.PERSON and not text.lower().startswith("vice"))


def _is_dictionary_text(entity_type: str, text: str) -> bool:
    tokens = tokenize(text)
    is_weekday = len(tokens) == 1 and tokens[0] in load_word_set("text/calendar", "weekdays")
    if entity_type == EntityType.PERSON:
        tokens = parse_person(text).content_tokens
        if any(token in get_known_names() or is_given_name(token) for token in tokens):
            return False
        # One unknown word in capitals is far more often a heading, an occupation or an acronym.
        if len(tokens) == 1 and (is_weekday or (text.isupper() and text.isalpha())):
            return True
        dictionary = load_word_set("names/token_statistics", "dictionary")
        # One everyday word is often a surname, but two with no given name are a phrase.
        everyday_words = load_word_set("names/corpus_vocabulary", "everyday") if len(tokens) > 1 else ()
        return all(token in dictionary or token in everyday_words for token in tokens)
    if entity_type == EntityType.LOCATION:
        return False
    if len(tokens) > 1:
        if not all(token.isdigit() or is_dictionary_word(token) for token in tokens):
            return False
        # Two words of which the second is in lower case, such as `Laboratory tests`, start a sentence.
        is_sentence_case = (
            len(tokens) == 2 and text[1:].islower() and not parse_organization(text).is_linkable
        )
        return text.islower() or is_sentence_case
    return is_legal_form(text) or (is_dictionary_word(tokens[0]) and not parse_organization(text).is_linkable)


def _is_remark(text: str) -> bool:
    """Return whether a supposed person is words in sentence case, none of them a name: `Pendiente de verificar`."""
    if " " not in text or not (text[0].isupper() and text[1:].islower()):
        return False
    tokens = set(tokenize(text)) - get_particles()
    return tokens.isdisjoint(get_known_names()) and not any(map(is_given_name, tokens))


def _is_anonymized(tokens: list[str]) -> bool:
    if len(tokens) == 2 and tokens[0] in load_organization_words("anonymized_heads"):
        return _ANONYMIZED_LABEL.fullmatch(tokens[1]) is not None
    return " ".join(tokens) in load_organization_words("non_entities")
