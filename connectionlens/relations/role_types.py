"""Maps the role that a source states to a relation type and a direction."""

import re
from functools import lru_cache
from itertools import zip_longest

from connectionlens.model.entity import EntityType
from connectionlens.model.relation import RelationType
from connectionlens.schema.field_roles import list_base_forms, list_terms, split_words
from connectionlens.text.word_lists import load_word_map, load_word_set

_WORD_FILE = "relations/roles"
_SYMMETRIC_TYPES = (RelationType.FAMILY, RelationType.ASSOCIATE, RelationType.OTHER)
#: In these, a person and an organization can only be the subject and the object, in that order.
_AFFILIATION_TYPES = (
    RelationType.OWNERSHIP,
    RelationType.DIRECTORSHIP,
    RelationType.EMPLOYMENT,
    RelationType.MEMBERSHIP,
)
#: A product or a category is no party to these.
_PARTY_ONLY_TYPES = (RelationType.EMPLOYMENT, RelationType.PAYMENT, RelationType.CONTRACT)
_PARTY_TYPES = (EntityType.PERSON, EntityType.ORGANIZATION)


@lru_cache(1 << 12)
def classify_role(role: str) -> RelationType:
    """Return the type of the first of the comma- or slash-separated roles in `role` that has one, or `OTHER`."""
    types = map(_classify_single_role, re.split("[,/;]", role))
    return next(
        (relation_type for relation_type in types if relation_type is not RelationType.OTHER),
        RelationType.OTHER,
    )


def _classify_single_role(role: str) -> RelationType:
    types, words = load_word_map(_WORD_FILE, "types"), split_words(role)
    terms = (
        term
        for pair in zip_longest(words, words[1:], fillvalue="")
        for term in (" ".join(pair), *list_base_forms(pair[0]))
    )
    relation_type = next((RelationType(types[term]) for term in terms if term in types), RelationType.OTHER)
    if _has_term(role, "unspecific"):
        return RelationType.OTHER
    if relation_type is RelationType.DIRECTORSHIP and _has_term(role, "advisory"):
        return RelationType.MEMBERSHIP
    return relation_type


def orient_relation(
    relation_type: RelationType,
    role: str,
    party_types: tuple[EntityType | None, EntityType | None],
    is_directed: bool,
) -> tuple[RelationType, bool]:
    """Return the type that a relation with an inferred type can claim, and whether to swap its parties."""
    if relation_type in _AFFILIATION_TYPES and set(party_types) == set(_PARTY_TYPES):
        return relation_type, party_types[0] is EntityType.ORGANIZATION
    if relation_type in (RelationType.FAMILY, RelationType.ASSOCIATE) and set(party_types) != {
        EntityType.PERSON
    }:
        return RelationType.OTHER, False
    if relation_type in _SYMMETRIC_TYPES:
        return relation_type, False
    if relation_type in _PARTY_ONLY_TYPES and EntityType.THING in party_types:
        return RelationType.OTHER, False
    if relation_type is RelationType.EMPLOYMENT and EntityType.LOCATION in party_types:
        return RelationType.OTHER, False
    if relation_type in _AFFILIATION_TYPES and party_types[1] is EntityType.PERSON:
        return RelationType.OTHER, False
    if relation_type is RelationType.MEMBERSHIP and party_types.count(EntityType.ORGANIZATION) == 1:
        return relation_type, party_types[0] is EntityType.ORGANIZATION
    return (relation_type, is_inverse_role(role)) if is_directed else (RelationType.OTHER, False)


def is_inverse_role(role: str) -> bool:
    """Return whether `role` describes the object of its relation, as `subsidiary` does."""
    return _has_term(role, "inverse")


def _has_term(role: str, list_name: str) -> bool:
    return not load_word_set(_WORD_FILE, list_name).isdisjoint(list_terms(role))
