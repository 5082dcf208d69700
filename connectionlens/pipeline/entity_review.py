"""Manual merges and splits. Each is logged as a decision, which overrides entity resolution from then on."""

from collections.abc import Callable, Collection, Hashable, Sequence

from connectionlens.explore.name_lookup import find_similar_entities
from connectionlens.model.entity import EntityType
from connectionlens.model.errors import UsageError
from connectionlens.model.results import Decision
from connectionlens.model.write_batch import compute_content_id
from connectionlens.names.organization import parse_organization
from connectionlens.names.parser import clean_whitespace, parse_name
from connectionlens.pipeline.entity_decisions import build_provenance_lookup
from connectionlens.pipeline.member_store import deserialize_local_entities
from connectionlens.pipeline.resolution_stage import apply_decision
from connectionlens.resolution.local_entity import LocalEntity, group_by
from connectionlens.resolution.stable_references import StableReference, build_stable_references
from connectionlens.storage import decisions, duplicate_candidates, entities, local_entities
from connectionlens.storage.database import Database
from connectionlens.storage.entities import EntityRow
from connectionlens.text.normalization import normalize_text

#: An entity id, or a spelling of an entity's name.
NameOrId = int | str
Partition = list[LocalEntity]

_MAX_LISTED_ENTITIES = 8
_MAX_LISTED_SOURCES = 3


def merge_entities(db: Database, names_or_ids: Sequence[NameOrId]) -> Decision:
    """Merge entities. A single name selects all entities with that name, and makes a generic name linkable."""
    arguments = list(dict.fromkeys(names_or_ids))
    is_single = len(arguments) == 1
    matches = (
        find_entities(db, arguments[0]) if is_single else [get_unique_entity(db, name) for name in arguments]
    )
    targets = list({entity.id: entity for entity in matches}.values())
    if len(targets) < 2 and (targets[0].joins or not is_single):
        raise UsageError(f"There is nothing to merge: {matches[0].name!r} is one entity already.")
    if dates := [entity.name for entity in targets if entity.type == EntityType.DATE]:
        raise UsageError(f"Cannot merge {dates[0]!r}: dates never link records.")
    names = list(dict.fromkeys(repr(entity.name) for entity in targets))
    summary = f"{' and '.join(names)} are one"
    if len(names) == 1:
        summary = f"the {len(targets)} called {summary}" if targets[1:] else f"{names[0]} links records"
    return _record_decision(db, "merge", [_load_local_entities(db, entity.id) for entity in targets], summary)


def merge_entity_pairs(db: Database, entity_pairs: Sequence[tuple[int, int]], summary: str) -> Decision:
    """Merge the two entity ids of each of `entity_pairs`, as one decision."""
    members = _load_local_entities(db, *{entity_id for pair in entity_pairs for entity_id in pair})
    partitions = group_by(members, lambda member: member.entity_id)
    indices = {entity_id: index for index, entity_id in enumerate(partitions)}
    payload = {
        "parts": _build_references(db, list(partitions.values())),
        "groups": [[indices[entity_id] for entity_id in pair] for pair in entity_pairs],
    }
    decision = decisions.add_decision(db, "merge", payload, summary)
    apply_decision(db, payload)
    return decision


def ignore_name(db: Database, name_or_id: NameOrId) -> Decision:
    """Mark the entities that match `name_or_id` as generic, so that they link no records."""
    matches = find_entities(db, name_or_id)
    if not any(entity.joins for entity in matches):
        raise UsageError(f"{matches[0].name!r} already links no records.")
    members = _load_local_entities(db, *(entity.id for entity in matches))
    return _record_decision(db, "split", [members], f"{matches[0].name!r} links no records")


def split_entity(
    db: Database,
    name_or_id: NameOrId,
    other: NameOrId | None = None,
    sources: Collection[str] = (),
    location: str = "",
) -> Decision:
    """Separate two entities or spellings, or move the mentions in `sources` or at `location` to a new entity.

    With only `name_or_id`, that spelling leaves its entity. If the entity has no other spelling, each source
    gets its own entity, or each record if there is one source.
    """
    entity = get_unique_entity(db, name_or_id)
    members = _load_local_entities(db, entity.id)
    if other is None or other == name_or_id:
        if sources or location:
            partitions, summary = _partition_by_location(db, entity, members, sources, location)
        else:
            partitions, summary = _partition_automatically(db, entity, members, name_or_id)
        if len(partitions) < 2:
            raise UsageError(
                f"There is nothing to split: all mentions of {entity.name!r} would stay together."
            )
        return _record_decision(db, "split", partitions, summary)
    if sources or location:
        raise UsageError("Pass either a second name, or --source or --location, but not both.")
    other_entity = get_unique_entity(db, other)
    if other_entity.id != entity.id:
        partitions = [members, _load_local_entities(db, other_entity.id)]
        summary = f"{entity.name!r} is not {other_entity.name!r}"
        return _record_decision(db, "split", partitions, summary, rejected_pair=(entity.id, other_entity.id))
    partitions = [_filter_by_spelling(members, name_or_id), _filter_by_spelling(members, other)]
    if not all(partitions) or partitions[0] == partitions[1]:
        raise UsageError(
            f"{name_or_id!r} and {other!r} are one name. Pass it once, and select mentions with --source or --location."
        )
    return _record_decision(db, "split", partitions, f"{name_or_id!r} is not {other!r}")


def _partition_by_location(
    db: Database, entity: EntityRow, members: Partition, sources: Collection[str], location: str
) -> tuple[list[Partition], str]:
    get_provenance = build_provenance_lookup(db)
    scopes = entities.find_scopes_at_location(db, entity.id, location) if location else None
    selected = {
        member
        for member in members
        if (not sources or get_provenance(member).path in sources)
        and (scopes is None or member.scope_node_id in scopes)
    }
    description = ", ".join(filter(None, (*sorted(sources)[:_MAX_LISTED_SOURCES], location)))
    if not selected:
        raise UsageError(
            f"{entity.name!r} has no mention in {description}. `connectionlens mentions` lists its locations."
        )
    if location and entity.type != EntityType.PERSON:
        raise UsageError("Only a person can be split by --location. Split any other entity by --source.")
    return list(
        group_by(members, selected.__contains__).values()
    ), f"{entity.name!r} in {description} is another"


def _partition_automatically(
    db: Database, entity: EntityRow, members: Partition, name_or_id: NameOrId
) -> tuple[list[Partition], str]:
    get_provenance = build_provenance_lookup(db)
    strategies: dict[str, Callable[[LocalEntity], Hashable]] = {
        f"{name_or_id!r} is not the rest of {entity.name!r}": set(
            _filter_by_spelling(members, name_or_id)
        ).__contains__,
        f"{entity.name!r} is another in each source": lambda member: get_provenance(member).checksum,
        f"{entity.name!r} is another in each record": lambda member: get_provenance(member).record,
    }
    for summary, get_key in strategies.items():
        if len(partitions := group_by(members, get_key)) > 1:
            return list(partitions.values()), summary
    return [members], ""


def _filter_by_spelling(members: Partition, name_or_id: NameOrId) -> Partition:
    text = clean_whitespace(str(name_or_id))
    return [member for member in members if member.name.key == parse_name(member.name.type, text).key]


def _build_references(db: Database, partitions: list[Partition]) -> list[list[StableReference]]:
    key_hashes = {
        compute_content_id(member.name.blocking_key) for partition in partitions for member in partition
    }
    homonyms = deserialize_local_entities(local_entities.get_local_entities_in_blocks(db, key_hashes))
    return build_stable_references(partitions, homonyms, build_provenance_lookup(db))


def _record_decision(
    db: Database,
    action: str,
    partitions: list[Partition],
    summary: str,
    rejected_pair: tuple[int, int] | None = None,
) -> Decision:
    references = _build_references(db, partitions)
    if not all(references):
        raise UsageError(
            "Some of these records have the same content as others, so the decision could not identify them "
            "after a reload. Apply it to all of them together."
        )
    payload = {"parts": references}
    decision = decisions.add_decision(db, action, payload, summary)
    if rejected_pair:
        duplicate_candidates.reject_proposals(db, *rejected_pair, decision.id)
    apply_decision(db, payload)
    return decision


def _load_local_entities(db: Database, *entity_ids: int) -> Partition:
    return deserialize_local_entities(local_entities.get_local_entities_by_entity(db, entity_ids))


def find_entities(db: Database, name_or_id: NameOrId) -> list[EntityRow]:
    """Return the entity with the id, or the entities with the spelling. A decision never uses a fuzzy match."""
    query = clean_whitespace(str(name_or_id)).removeprefix("entity:").removeprefix("id:")
    is_id = query.isdecimal() and int(query[:20]) < 1 << 63
    if is_id and (matches := entities.find_by_ids(db, [int(query[:20])])):
        return matches
    candidates = entities.find_by_tokens(db, query)
    if query.isdecimal() and not candidates:
        raise UsageError(f"No entity has the id {query}. Its sources may have been removed.")
    exact_matches = [entity for entity in candidates if query in entity.spellings]
    matches = [
        entity for entity in candidates if normalize_text(query) in map(normalize_text, entity.spellings)
    ]
    if matches:
        # For a person, `Jean MARTIN` and `Jean Martin` are equally good matches.
        return exact_matches if exact_matches and exact_matches[0].type != EntityType.PERSON else matches
    # The legal form may be omitted if the rest is unambiguous.
    tokens = parse_organization(query).tokens
    matches = [
        entity
        for entity in candidates
        if entity.type == EntityType.ORGANIZATION
        and any(parse_organization(text).tokens == tokens for text in entity.spellings)
    ]
    if len(matches) == 1:
        return matches
    similar = candidates or [entity for entity, _ in find_similar_entities(db, query)]
    hint = f"Did you mean {similar[0].name!r}?" if similar else "`connectionlens entities` lists them."
    raise UsageError(f"No entity is called {query!r}. {hint}")


def get_unique_entity(db: Database, name_or_id: NameOrId) -> EntityRow:
    """Return the entity that matches `name_or_id`. Raise `UsageError` if none or several match."""
    matches = find_entities(db, name_or_id)
    if len(matches) > 1:
        listed = matches[:_MAX_LISTED_ENTITIES]
        locations = entities.get_first_mention_locations(db, (entity.id for entity in listed))
        id_lines = "".join(f"\n  {entity.id}  {entity.type}, {locations[entity.id]}" for entity in listed)
        raise UsageError(
            f"{len(matches)} entities are called {name_or_id!r}. Pass one of these ids:{id_lines}"
        )
    return matches[0]
