"""Parse the surface form of an entity of any type into a key and a linkability flag."""

import re
from functools import lru_cache
from typing import NamedTuple

from connectionlens.model.entity import EntityType
from connectionlens.names.false_positives import is_unlinkable
from connectionlens.names.identifiers import compute_email_key, compute_uri_key
from connectionlens.names.institutions import is_institution
from connectionlens.names.organization import (
    OrganizationName,
    ends_in_toponym,
    get_generic_words,
    load_organization_words,
    parse_organization,
)
from connectionlens.names.person import PersonName, parse_person
from connectionlens.names.scripts import is_ideographic
from connectionlens.text.normalization import normalize_text, tokenize
from connectionlens.text.word_lists import load_word_map, load_word_set

PROPER_NAME_TYPES = (EntityType.PERSON, EntityType.ORGANIZATION, EntityType.LOCATION)

_LINE_BREAK_HYPHEN = re.compile(r"(?<=[^\W\d_])[-\xad]\s*\n\s*(?=[a-zà-ÿ])")
_INITIALISM = re.compile(r"(?:[A-Z]\.?){2,8}")


class ParsedName(NamedTuple):
    """A surface form and its parse."""

    type: str
    text: str
    #: Equal for different spellings of one name.
    key: str
    #: Whether the name alone may link records.
    is_linkable: bool
    parts: PersonName | OrganizationName | None = None

    @property
    def blocking_key(self) -> str:
        """The merge key that every name with this `key` has."""
        return f"core:{self.parts.fingerprint}" if isinstance(self.parts, OrganizationName) else self.key

    @property
    def initialism(self) -> str:
        """The lower-case letters of a name written like `WHO` or `W.H.O.`, else ""."""
        return self.text.replace(".", "").lower() if _INITIALISM.fullmatch(self.text) else ""

    @property
    def is_source_local(self) -> bool:
        """Whether the name is a short acronym, which in another source most often has another expansion."""
        if not isinstance(self.parts, OrganizationName) or self.parts.legal_form:
            return False
        letters = self.parts.fingerprint
        if len(letters) > 4 or not letters.isalpha() or not letters.isascii():
            return False
        if len(letters) == 4:
            return bool(self.initialism) and letters not in load_word_set(
                "names/token_statistics", "acronyms"
            )
        # Two letters are also a person's initials.
        return len(letters) < 3 or letters not in load_organization_words("well_known")


def clean_whitespace(text: str) -> str:
    """Return `text` on one line with single spaces, and without hyphenation at line breaks."""
    return " ".join((_LINE_BREAK_HYPHEN.sub("", text) if "\n" in text else text).split())


@lru_cache(maxsize=1 << 16)
def parse_name(entity_type: str, text: str) -> ParsedName:
    """Parse `text`, which has passed `clean_whitespace`, as the name of an entity of `entity_type`."""
    key = None
    if entity_type == EntityType.EMAIL:
        key = compute_email_key(text)
    elif entity_type == EntityType.URI:
        key = compute_uri_key(text)
    elif entity_type in PROPER_NAME_TYPES and not is_unlinkable(entity_type, text):
        if entity_type == EntityType.LOCATION:
            return _parse_location(text)
        if entity_type == EntityType.ORGANIZATION:
            organization = OrganizationName((text,), "") if is_ideographic(text) else parse_organization(text)
            return ParsedName(entity_type, text, organization.key, organization.is_linkable, organization)
        if not is_institution(text):
            person = PersonName((text,), False) if is_ideographic(text) else parse_person(text)
            key = person.key if person.tokens else f"{entity_type}:{text}"
            return ParsedName(entity_type, text, key, person.is_full, person)
    return ParsedName(
        entity_type, text, key or f"{entity_type}?{normalize_text(text) or text}", key is not None
    )


def _parse_location(text: str) -> ParsedName:
    if is_ideographic(text):
        return ParsedName(EntityType.LOCATION, text, f"location:{text}", len(text) > 1)
    expansions = load_word_map("names/organizations", "abbreviations")
    tokens = [expansions.get(token, token) for token in tokenize(text)]
    fingerprint = "".join(tokens[1:] if tokens[:1] == ["the"] else tokens)
    everyday_words = load_word_set("names/corpus_vocabulary", "everyday")
    # French towns are hyphenated dictionary words: `Pont-sur-Mer`.
    is_generic = text.count("-") < 2 and all(
        token in get_generic_words() or token in everyday_words for token in tokens
    )
    # One lower-case token, or up to three capitals, is more often a code than a location.
    is_code = len(tokens) == 1 and (text.islower() or (text.isupper() and len(text) < 4))
    is_ambiguous = len(fingerprint) < 3 or fingerprint.isdigit() or is_generic or is_code
    is_known = fingerprint in load_organization_words("territories") or ends_in_toponym(tokens)
    return ParsedName(EntityType.LOCATION, text, f"location:{fingerprint}", is_known or not is_ambiguous)
