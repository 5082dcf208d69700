"""Group the names other than persons' into local entities whose scope is the whole source."""

from collections.abc import Iterator, Sequence

from connectionlens.model.entity import EntityType
from connectionlens.names.organization import (
    OrganizationName,
    compute_acronym,
    extract_stated_acronym,
    is_acronym_of,
)
from connectionlens.names.parser import ParsedName
from connectionlens.resolution.addresses import qualify_names
from connectionlens.resolution.attributes import Attribute, AttributeKind
from connectionlens.resolution.local_entity import LocalEntity, rank_spelling
from connectionlens.resolution.span_typing import TypedSpan

#: Maximum number of characters between a name and the parenthesized acronym that follows it.
_MAX_DEFINITION_GAP = 2


class SourceNames:
    """The source-scoped local entities of one source: one for each name key and address."""

    def __init__(self, root_node_id: int, ids: Iterator[int]) -> None:
        self._root_node_id, self._ids = root_node_id, ids
        self.local_entities: dict[tuple[str, tuple[Attribute, ...]], LocalEntity] = {}

    def add_name(self, name: ParsedName, count: int, address: tuple[Attribute, ...]) -> LocalEntity:
        """Count `count` mentions of `name`, and return their local entity. `address` separates homonyms."""
        local_entity = self.local_entities.get((name.key, address))
        if local_entity is None:
            local_entity = LocalEntity(next(self._ids), self._root_node_id, name, {}, address)
            self.local_entities[name.key, address] = local_entity
        local_entity.add_spelling(name.text, count)
        current, spellings = local_entity.name, local_entity.spellings
        if name is not current and _rank_name(name, spellings) > _rank_name(current, spellings):
            local_entity.name = name
        return local_entity

    def add_value(self, spans: Sequence[TypedSpan]) -> list[LocalEntity]:
        """Return the local entity of each of the `spans` of one field value, which are in text order."""
        local_entities = [
            self.add_name(name, typed.span.node_count, address)
            for typed, (name, address) in zip(spans, qualify_names(spans), strict=True)
        ]
        organizations = [
            (typed, local_entity)
            for typed, local_entity in zip(spans, local_entities, strict=True)
            if local_entity.name.type == EntityType.ORGANIZATION
        ]
        if organizations:
            _add_acronym_attributes(organizations)
        return local_entities


def _rank_name(name: ParsedName, spellings: dict[str, int]) -> tuple[bool, tuple[int, int]]:
    # `Teva` shows that `TEVA` is a word and not an acronym.
    return not name.is_source_local, rank_spelling(name, spellings)


def _add_acronym_attributes(organizations: list[tuple[TypedSpan, LocalEntity]]) -> None:
    """Record which organizations of one value are the acronym of another in that value."""
    by_initialism = {typed.name.initialism: local_entity for typed, local_entity in organizations}
    by_initialism.pop("", None)
    for index, ((span, name, _), local_entity) in enumerate(organizations):
        if not isinstance(name.parts, OrganizationName) or name.initialism:
            continue
        letters = extract_stated_acronym(name.text)
        if not letters and by_initialism:
            letters = (
                initials if (initials := compute_acronym(name.text, name.parts)) in by_initialism else ""
            )
            for following, _ in organizations[index + 1 : index + 2]:
                initialism = following.name.initialism
                is_adjacent = following.span.start - span.end <= _MAX_DEFINITION_GAP
                if (
                    is_adjacent
                    and 2 < len(initialism) <= len(initials)
                    and is_acronym_of(initialism, " ".join(initials))
                ):
                    letters = initialism
        if letters:
            local_entity.add_attributes([Attribute(AttributeKind.ACRONYM, letters)])
            if letters in by_initialism:
                by_initialism[letters].add_attributes(
                    [Attribute(AttributeKind.EXPANSION, name.parts.fingerprint)]
                )
