"""Blocking keys. Two local entities are compared only if they share one.

A shared *merge key* can make them one entity. A shared *link key* can only add a similarity link. Merge keys
are narrow, so the graph that they induce has small components, each of which is resolved independently.
"""

import re
from collections.abc import Iterator
from enum import StrEnum

from connectionlens.model.entity import EntityType
from connectionlens.names.identifiers import is_role_address
from connectionlens.names.organization import (
    OrganizationName,
    compute_acronym,
    get_generic_words,
    get_known_acronym,
)
from connectionlens.names.parser import parse_name
from connectionlens.names.person import PersonName, get_formal_name
from connectionlens.names.phonetics import compute_phonetic_key
from connectionlens.resolution.attributes import AttributeKind, is_full_date
from connectionlens.resolution.local_entity import LocalEntity, NameRole

_NAME_MAILBOX = re.compile(r"email:([a-z]{2,}(?:[._][a-z]+(?:-[a-z]+)?){1,2})@")
#: Among thousands of names, some share any four initials by chance.
_MIN_ACRONYM_LENGTH, _MAX_ACRONYM_LENGTH = 5, 8


class BlockType(StrEnum):
    """The prefix of a blocking key. The first four are the prefixes of name keys."""

    PERSON = "person"
    ORGANIZATION = "core"
    LOCATION = "location"
    EMAIL = "email"
    FIRST_AND_LAST_NAME = "ends"
    BIRTH_DATE = "born"
    ORCID = "orcid"
    IDENTIFIER = "identifier"
    SUBJECT = "subject"
    INITIAL = "initial"
    PHONETIC = "sound"
    BRAND = "brand"
    ACRONYM = "acronym"


# Access to an enum member is slow, and these are used for every person or attribute.
_FIRST_AND_LAST_NAME_PREFIX, _INITIAL_PREFIX = f"{BlockType.FIRST_AND_LAST_NAME}:", f"{BlockType.INITIAL}:"
_KEY_KINDS = frozenset(map(AttributeKind, ("email", "orcid", "subject_key", "identifier", "birth_date")))


def get_block_type(key: str) -> str:
    return key.partition(":")[0]


def build_identifier_key(code: str) -> str:
    """Return the merge key of the identifiers with the normalized `code`, in any scheme."""
    return f"{BlockType.IDENTIFIER}:{code}"


def get_merge_keys(local_entity: LocalEntity) -> Iterator[str]:
    """Yield the merge keys of `local_entity`, possibly with duplicates."""
    name = local_entity.name
    yield name.blocking_key
    person = name.parts if isinstance(name.parts, PersonName) and local_entity.matches_by_name else None
    tokens = person.content_tokens if person else []
    if person and person.is_full and len(tokens) > 1:
        yield _FIRST_AND_LAST_NAME_PREFIX + " ".join(
            sorted(map(compute_phonetic_key, (get_formal_name(tokens[0]), tokens[-1])))
        )
    for kind, value in local_entity.attributes:
        if kind not in _KEY_KINDS:
            continue
        if kind == AttributeKind.EMAIL:
            yield value
        elif kind == AttributeKind.ORCID:
            yield f"{BlockType.ORCID}:{value}"
        elif kind == AttributeKind.SUBJECT_KEY:
            yield f"{BlockType.SUBJECT}:{value}"
        elif kind == AttributeKind.IDENTIFIER:
            yield build_identifier_key(value.partition(":")[2])
        elif kind == AttributeKind.BIRTH_DATE and person and len(person.tokens) > 1 and is_full_date(value):
            yield from (f"{BlockType.BIRTH_DATE}:{value} {token}" for token in tokens)
    if name.type == EntityType.EMAIL and (implied_key := get_implied_name_key(name.key)):
        yield implied_key


def get_implied_name_key(email_key: str) -> str | None:
    """Return the key of the uncommon full name that an address such as `ines.varga@` spells, if any."""
    if not (match := _NAME_MAILBOX.match(email_key)) or is_role_address(email_key):
        return None
    name = parse_name(EntityType.PERSON, match[1].replace(".", " ").replace("_", " ").title())
    return name.key if isinstance(name.parts, PersonName) and not name.parts.is_common else None


def get_link_keys(local_entity: LocalEntity) -> Iterator[str]:
    """Yield the link keys of `local_entity`, possibly with duplicates."""
    name = local_entity.name
    if local_entity.role is not NameRole.MENTION:
        aliases = (parse_name(name.type, text) for text in local_entity.get_values(AttributeKind.ALIAS))
        yield from (alias.blocking_key for alias in aliases if alias.is_linkable)
    if not local_entity.matches_by_name:
        return
    if isinstance(name.parts, PersonName):
        tokens = name.parts.tokens
        if len(tokens) > 1 and any(kind != AttributeKind.BIRTH_DATE for kind, _ in local_entity.attributes):
            yield f"{_INITIAL_PREFIX}{tokens[0][0]} {tokens[-1]}"
    elif isinstance(name.parts, OrganizationName):
        if name.is_linkable:
            yield from _get_organization_link_keys(local_entity, name.parts)
        if acronym := get_known_acronym(name.parts):
            yield f"{BlockType.ACRONYM}:{acronym}"
    elif name.type == EntityType.LOCATION and name.is_linkable and " " not in name.text:
        # A location in a brand block disables its links: not every `Boston ...` belongs to one group.
        yield f"{BlockType.BRAND}:{name.key.partition(':')[2]}"


def _get_organization_link_keys(local_entity: LocalEntity, organization: OrganizationName) -> Iterator[str]:
    yield f"{BlockType.PHONETIC}:" + " ".join(sorted(map(compute_phonetic_key, organization.content_tokens)))
    stem = organization.stem
    # The key extends to the first distinctive token, or every `University of` would share one block.
    generic_count = next(
        (index for index, token in enumerate(stem) if token not in get_generic_words()), len(stem)
    )
    yield f"{BlockType.BRAND}:" + " ".join(stem[: generic_count + 1])
    initialism = local_entity.name.initialism
    letters = initialism or compute_acronym(local_entity.name.text, organization)
    if initialism or _MIN_ACRONYM_LENGTH <= len(letters) <= _MAX_ACRONYM_LENGTH:
        yield f"{BlockType.ACRONYM}:{letters}"
    yield from (
        f"{BlockType.ACRONYM}:{acronym}" for acronym in local_entity.get_values(AttributeKind.ACRONYM)
    )
