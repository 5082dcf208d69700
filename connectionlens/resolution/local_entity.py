"""The unit of entity resolution: a record's subject, a person in one record, or another name in one source."""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import TypeVar

from connectionlens.model.entity import EntityType
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.names.parser import ParsedName
from connectionlens.resolution.attributes import Attribute, AttributeKind

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

_JSON_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False, ensure_ascii=False)


class MatchBasis(StrEnum):
    """Why a local entity is in its cluster. The values are stored, and shown as `mention.ground`."""

    NAME = "name"
    ORCID = "orcid"
    BIRTH_DATE = "birth date"
    EMAIL = "e-mail"
    AFFILIATION = "affiliation"
    ADDRESS = "address"
    MAIL_DOMAIN = "name and mail domain"
    COAUTHORS = "co-authors"
    IDENTIFIER = "identifier"
    DECISION = "decision"
    #: The entity links no records: by the user's decision, or because it is a shared sender address.
    GENERIC = "generic"


class NameRole(IntEnum):
    """The origin of a local entity's name, from the most to the least suitable for display."""

    #: The name of a record's subject.
    STATED = 0
    #: A name found in a value.
    MENTION = 1
    ALIAS = 2
    #: Display text of a subject that has no name.
    LABEL = 3


@dataclass(slots=True, eq=False)
class LocalEntity:
    """The mentions that are assumed to denote one entity within `scope_node_id`."""

    id: int
    scope_node_id: int
    name: ParsedName
    #: The mention count of each surface form, including short forms and aliases.
    spellings: dict[str, int]
    attributes: tuple[Attribute, ...] = ()
    role: NameRole = NameRole.MENTION
    entity_id: int = 0
    match_basis: str = MatchBasis.NAME

    @property
    def source_id(self) -> int:
        return self.id >> SOURCE_SHIFT

    @property
    def matches_by_name(self) -> bool:
        """Whether the name may be compared with other names. A subject that is a location or thing has none."""
        if self.role is NameRole.STATED:
            return self.name.parts is not None or self.name.type == EntityType.EMAIL
        return self.role is NameRole.MENTION

    @property
    def is_identified(self) -> bool:
        """Whether a key or an identifier, and not only a name, says which entity this is."""
        return any(
            kind in (AttributeKind.SUBJECT_KEY, AttributeKind.IDENTIFIER) for kind, _ in self.attributes
        )

    def add_attributes(self, attributes: Iterable[Attribute]) -> None:
        self.attributes = tuple(sorted({*self.attributes, *attributes}))

    def add_spelling(self, text: str, count: int = 1) -> None:
        self.spellings[text] = self.spellings.get(text, 0) + count

    def get_values(self, kind: str) -> list[str]:
        """Return the values of the attributes of `kind`."""
        return [value for attribute_kind, value in self.attributes if attribute_kind == kind]

    def serialize_details(self) -> str:
        """Return the JSON that is stored in `local_entity.attributes`."""
        return _JSON_ENCODER.encode((self.name.text, self.spellings, self.attributes, self.role))


def rank_spelling(name: ParsedName, spellings: Mapping[str, int]) -> tuple[int, int]:
    """Return a sort key of `name`. The highest-ranked spelling decides whether an entity is linkable.

    `Pau` shows that `PAU` is no code, but one `OFFICEDETOURISME` does not make `Office de tourisme` specific.
    """
    count = spellings.get(name.text, 0)
    return (count, name.is_linkable) if name.type == EntityType.ORGANIZATION else (name.is_linkable, count)


def group_by(items: Iterable[Item], get_key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Partition `items` by `get_key`, preserving their order."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(get_key(item), []).append(item)
    return groups
