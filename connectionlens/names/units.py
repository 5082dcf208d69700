"""Decide whether the name of an organization identifies it only within a parent body or a town."""

from functools import lru_cache

from connectionlens.names.institutions import is_institution_word, is_university_word
from connectionlens.names.organization import (
    OrganizationName,
    get_known_acronym,
    is_dictionary_word,
    load_organization_words,
)
from connectionlens.names.parser import ParsedName


@lru_cache(maxsize=1 << 14)
def is_unit(name: ParsedName) -> bool:
    """Return whether `name` is like `Department of Pediatrics` or `Facultad de Medicina`."""
    parts = name.parts
    if not isinstance(parts, OrganizationName) or parts.legal_form or len(parts.tokens) < 2:
        return False
    if get_known_acronym(parts) or any(map(is_university_word, parts.tokens)):
        return False
    if not name.is_linkable or not load_organization_words("unit_tails").isdisjoint(
        (parts.tokens[0], parts.tokens[-1])
    ):
        return True
    is_national = not load_organization_words("national_adjectives").isdisjoint(parts.tokens)
    return not is_national and all(map(is_dictionary_word, parts.tokens))


@lru_cache(maxsize=1 << 14)
def is_site_specific(name: ParsedName) -> bool:
    """Return whether `name` in another town is another body, as for a hospital and unlike a company."""
    parts = name.parts
    if not isinstance(parts, OrganizationName) or parts.legal_form or get_known_acronym(parts):
        return False
    if not name.is_linkable or name.is_source_local:
        return True
    # `Laboratoires Norvex` is a company.
    if any(map(is_institution_word, set(parts.tokens) - load_organization_words("descriptors"))):
        return True
    return len(parts.content_tokens) < len(parts.tokens) and is_unit(name)


def is_unique_by_convention(name: ParsedName) -> bool:
    """Return whether `name` with no address rarely means a namesake: a university, or an acronym in its source."""
    tokens = name.parts.tokens if name.parts else ()
    return name.is_source_local or any(map(is_university_word, tokens))
