"""Classify a name as a person's or an organization's from its tokens, without a model."""

import re

from connectionlens.model.entity import EntityType
from connectionlens.names.institutions import has_institution_word, is_institution
from connectionlens.names.legal_forms import ends_with_legal_form, is_legal_form, starts_with_legal_form
from connectionlens.names.organization import get_generic_words, load_organization_words
from connectionlens.names.particles import PARTICLES
from connectionlens.names.person import get_common_surnames, is_given_name, parse_person
from connectionlens.names.titles import is_title
from connectionlens.text.normalization import tokenize
from connectionlens.text.word_lists import load_word_set

_MAX_PERSON_TOKENS = 7
_CITED_AUTHOR = re.compile(r"[A-ZÀ-Þ][a-zà-ÿ]+ ([A-Z]{1,2})\.?")


def has_organization_marker(text: str) -> bool:
    """Return whether `text` has a legal form or an institution word that rules out a person."""
    words = text.split()
    # `Martin SA` is a cited author, and `Ada Bank` is a person.
    if len(words) == 2 and not is_institution(text):
        if words[1].isupper() and len(words[1]) < 3 and not words[0].isupper():
            return False
        if not ends_with_legal_form(text) and any(is_given_name(token) for token in tokenize(text)):
            return False
    return len(words) > 1 and (
        ends_with_legal_form(text) or starts_with_legal_form(text) or has_institution_word(text)
    )


def classify_name(text: str) -> EntityType | None:
    """Return `PERSON` or `ORGANIZATION` if the tokens of the name `text` show its type, else None."""
    if has_organization_marker(text) or _has_abbreviated_form(text):
        return EntityType.ORGANIZATION
    name = parse_person(text)
    tokens = name.content_tokens
    if 1 < len(name.tokens) <= _MAX_PERSON_TOKENS and get_generic_words().isdisjoint(tokens):
        has_known_name = any(is_given_name(token) or token in get_common_surnames() for token in tokens)
        # `Tolvane, Osric`, `Osric K. Tolvane` and `Osric Tolvane III` have the form of a person's name.
        has_person_form = (
            text.count(",") == 1 or name.generation or (len(name.tokens) == 3 and len(name.tokens[1]) == 1)
        )
        if (name.is_full and (has_known_name or (has_person_form and may_be_person(text)))) or is_title(
            text.split()[0]
        ):
            return EntityType.PERSON
    return EntityType.ORGANIZATION if ends_with_legal_form(text) else None


def _has_abbreviated_form(text: str) -> bool:
    """Return whether two or more words precede a legal form that could be initials, such as `S.L.`.

    `Berg A.B.` and `van den Berg A.B.` may be persons, and in `KIM MIN SE` nothing marks an abbreviation.
    """
    words = text.split()
    if len(words) < 3 or words[0].lower() in PARTICLES or not is_legal_form(form := words[-1]):
        return False
    return not form.rstrip(".").isalpha() or not (form.istitle() or text.isupper())


def may_be_person(text: str) -> bool:
    """Return whether `text` has two to four words, none of which is a dictionary word or has a digit."""
    tokens = parse_person(text).content_tokens
    dictionary = load_word_set("names/token_statistics", "dictionary")
    return (
        1 < len(tokens) <= 4
        and "".join(tokens).isalpha()
        and dictionary.isdisjoint(tokens)
        and get_generic_words().isdisjoint(tokens)
    )


def is_cited_author(text: str) -> bool:
    """Return whether `text` is a word and initials, like `Varga IK`, and not like `Norvex AG` or `Norvex UK`."""
    match = _CITED_AUTHOR.fullmatch(text)
    return (
        match is not None
        and not is_legal_form(match[1])
        and match[1].lower() not in load_organization_words("territories")
    )


def may_be_town(text: str) -> bool:
    """Return whether the supposed organization `text` can also be the name of a town."""
    return (
        not text.isupper() and not is_institution(text) and get_generic_words().isdisjoint(tokenize(text)[:1])
    )
