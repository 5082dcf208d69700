"""Stable references: identify the local entities of a decision across reloads.

A reference is a name plus a scope key: global, a source path or checksum, a record digest, or an attribute
such as a birth date. Each partition of a decision stores every reference that matches only its own local
entities.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from connectionlens.names.parser import ParsedName, parse_name
from connectionlens.names.person import PersonName
from connectionlens.resolution.attributes import AttributeKind
from connectionlens.resolution.local_entity import LocalEntity

_GLOBAL_SCOPE_KEY = ""


class StableReference(NamedTuple):
    type: str
    text: str
    scope_key: str

    @property
    def name(self) -> ParsedName:
        return parse_name(self.type, self.text)


class Provenance(NamedTuple):
    """The source and record of a local entity."""

    path: str
    checksum: str
    #: Digest of the record's values. Empty if the scope is larger than a record, and for a name other than a person's.
    record: str


ProvenanceLookup = Callable[[LocalEntity], Provenance]


def _compute_scope_keys(local_entity: LocalEntity, get_provenance: ProvenanceLookup) -> set[str]:
    def format_attributes(*kinds: AttributeKind) -> set[str]:
        return {f"{kind} {value}" for kind, value in local_entity.attributes if kind in kinds}

    provenance = get_provenance(local_entity)
    source_keys = {f"path {provenance.path}", f"source {provenance.checksum}"}
    identifier_keys = format_attributes(AttributeKind.IDENTIFIER, AttributeKind.SUBJECT_KEY)
    person = local_entity.name.parts
    if not isinstance(person, PersonName):
        address_keys = format_attributes(AttributeKind.COUNTRY, AttributeKind.STATE, AttributeKind.SITE)
        return {_GLOBAL_SCOPE_KEY, *source_keys, *identifier_keys, *address_keys}
    location_keys = {f"record {provenance.record}"} if provenance.record else source_keys
    attribute_keys = format_attributes(AttributeKind.ORCID, AttributeKind.BIRTH_DATE)
    # A common name gets no global key: the next version of a file may contain a homonym.
    if attribute_keys or person.is_common:
        return attribute_keys | identifier_keys | location_keys
    return {_GLOBAL_SCOPE_KEY, *identifier_keys, *location_keys, *source_keys}


def build_stable_references(
    partitions: Sequence[Sequence[LocalEntity]],
    homonyms: Iterable[LocalEntity],
    get_provenance: ProvenanceLookup,
) -> list[list[StableReference]]:
    """Return, for each partition in `partitions`, the references that match no other local entity.

    `homonyms` must contain every local entity that shares a name key with a partition.
    """
    partition_indices = {
        local_entity.id: index for index, partition in enumerate(partitions) for local_entity in partition
    }
    names_by_reference: defaultdict[tuple[str, str], dict[int | None, ParsedName]] = defaultdict(dict)
    for local_entity in homonyms:
        for scope_key in _compute_scope_keys(local_entity, get_provenance):
            names_by_reference[local_entity.name.key, scope_key][partition_indices.get(local_entity.id)] = (
                local_entity.name
            )
    references: list[list[StableReference]] = [[] for _ in partitions]
    for (_, scope_key), names in sorted(names_by_reference.items()):
        index, name = names.popitem()
        if index is not None and not names:
            references[index].append(StableReference(name.type, name.text, scope_key))
    return references


class StableReferenceIndex:
    """Index from stable reference to the local entities that it matches."""

    def __init__(self, local_entities: Iterable[LocalEntity], get_provenance: ProvenanceLookup) -> None:
        self._by_reference: defaultdict[tuple[str, str], list[LocalEntity]] = defaultdict(list)
        for local_entity in local_entities:
            for scope_key in _compute_scope_keys(local_entity, get_provenance):
                self._by_reference[local_entity.name.key, scope_key].append(local_entity)

    def find_local_entities(self, references: Iterable[StableReference]) -> list[LocalEntity]:
        return list(
            {
                local_entity: None
                for reference in references
                for local_entity in self._by_reference[reference.name.key, reference.scope_key]
            }
        )
