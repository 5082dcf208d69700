"""Builds the content of a case item, erases removed sources from it, and updates its ids."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from connectionlens.explore.results import Answer, Edge, EdgeBasis, EntityProfile, Node, Record, Step
from connectionlens.investigation.results import ItemContent
from connectionlens.model.entity import EntityType
from connectionlens.model.write_batch import get_source_id
from connectionlens.storage import cases, entities
from connectionlens.storage.database import Database

ERASED_LABEL = "(removed)"
#: The prefix of an id that no longer refers to anything in the graph.
STALE_ID_PREFIX = "stale:"

_ERASED_NOTE = "The source of this step has been removed, and its quotation erased."
_MAX_ENTITY_QUOTATIONS = 5
_ENTITY_TYPES = frozenset(EntityType)


@cache
def _get_adapter() -> TypeAdapter[ItemContent]:
    return TypeAdapter(ItemContent)


def parse_content(stored: dict[str, Any]) -> ItemContent:
    return _get_adapter().validate_python(stored)


def serialize_content(content: ItemContent) -> object:
    return _get_adapter().dump_python(content, mode="json")


def copy_answer(answer: Answer) -> ItemContent:
    return ItemContent(answer.nodes, answer.matches, answer.edges, answer.steps)


def copy_entity(profile: EntityProfile) -> ItemContent:
    """Copy an entity with its first mentions, taking one from each source before a second from any."""
    mentions = sorted(
        ((index, edge) for source in profile.sources for index, edge in enumerate(source.mentions)),
        key=lambda pair: pair[0],
    )
    quotations = tuple(edge for _, edge in mentions[:_MAX_ENTITY_QUOTATIONS])
    return ItemContent((Node(profile.id, profile.type, profile.name),), (profile.id,), quotations=quotations)


def copy_record(record: Record) -> ItemContent:
    """Copy the values of `record`, and an edge to each entity that it mentions."""
    quotations, edges_by_entity = [], {}
    for part in record.parts:
        if not (part.value and part.value.strip()):
            continue
        value_edge = Edge(
            record.id,
            part.id,
            part.name,
            EdgeBasis.STATED.value,
            1.0,
            quotation=part.value,
            highlights=tuple((mention.start, mention.end) for mention in part.mentions),
            source=record.source,
            checksum=record.checksum,
            location=part.location,
            field=part.field,
            node=part.id,
            record=record.id,
        )
        quotations.append(value_edge)
        for mention in part.mentions:
            edges_by_entity[mention.entity] = replace(
                value_edge,
                to=mention.entity,
                basis=EdgeBasis.EXTRACTED.value,
                confidence=mention.confidence,
                quotation=part.value[mention.start : mention.end],
                highlights=(),
            )
    node = Node(record.id, "record", record.label, record.source, record.location)
    return ItemContent((node,), (record.id,), tuple(edges_by_entity.values()), quotations=tuple(quotations))


def iter_edges(content: ItemContent) -> Iterator[Edge]:
    yield from (*content.edges, *content.quotations)
    for step in content.steps:
        yield from step.edges


def get_checksums(content: ItemContent) -> set[str]:
    return {edge.checksum for edge in iter_edges(content) if edge.checksum}


def transform_content(
    content: ItemContent,
    transform_node: Callable[[Node], Node],
    transform_edge: Callable[[Edge], Edge],
    transform_step: Callable[[Step], Step] = lambda step: step,
) -> ItemContent:
    """Apply the functions to every node, edge and step. `transform_step` receives the untransformed step."""
    steps = (
        replace(
            transform_step(step),
            record=step.record and transform_node(step.record),
            edges=tuple(map(transform_edge, step.edges)),
        )
        for step in content.steps
    )
    return replace(
        content,
        nodes=tuple(map(transform_node, content.nodes)),
        edges=tuple(map(transform_edge, content.edges)),
        steps=tuple(steps),
        quotations=tuple(map(transform_edge, content.quotations)),
    )


def erase_sources(content: ItemContent, removed_checksums: set[str]) -> ItemContent:
    """Erase the quotations, locations and labels that `content` copied from the removed sources.

    An entity that other sources mention regains its name in `update_ids`.
    """
    removed_edges = [edge for edge in iter_edges(content) if edge.checksum in removed_checksums]
    erased_ids = {node_id for edge in removed_edges for node_id in (edge.from_, edge.to, edge.record)}

    def is_erased(edge: Edge) -> bool:
        # The note of an inferred edge can repeat the names at its ends.
        return (
            edge.checksum in removed_checksums if edge.checksum else bool({edge.from_, edge.to} & erased_ids)
        )

    def erase_edge(edge: Edge) -> Edge:
        return (
            Edge(edge.from_, edge.to, ERASED_LABEL, edge.basis, edge.confidence) if is_erased(edge) else edge
        )

    erased_content = transform_content(
        content,
        lambda node: Node(node.id, node.kind, ERASED_LABEL) if node.id in erased_ids else node,
        erase_edge,
        lambda step: replace(step, note=_ERASED_NOTE) if any(map(is_erased, step.edges)) else step,
    )
    return replace(
        erased_content, quotations=tuple(edge for edge in erased_content.quotations if edge.checksum)
    )


def update_ids(db: Database, content: ItemContent, source_ids: dict[str, int | None]) -> ItemContent:
    """Replace the stored ids and entity names with the current ones. `source_ids` maps checksums to source ids."""
    node_kinds = {node.id: node.kind for node in content.nodes}
    # A record item has edges to entities that are not among its nodes.
    entity_ids = {edge.to for edge in content.edges if edge.to not in node_kinds}
    entity_ids.update(node_id for node_id, kind in node_kinds.items() if kind in _ENTITY_TYPES)
    successors = {
        str(old_id): entity for old_id, entity in entities.find_successors(db, map(int, entity_ids)).items()
    }
    id_offsets = _compute_id_offsets(db, content, source_ids)

    def update_id(old_id: str) -> str:
        if old_id in entity_ids:
            return str(successors[old_id].id) if old_id in successors else STALE_ID_PREFIX + old_id
        if node_kinds.get(old_id) == "shared value":
            return old_id
        number, separator, suffix = old_id.partition(":")
        offset = id_offsets.get(get_source_id(int(number)))
        return STALE_ID_PREFIX + old_id if offset is None else f"{int(number) + offset}{separator}{suffix}"

    def update_node(node: Node) -> Node:
        return replace(
            node,
            id=update_id(node.id),
            label=successors[node.id].name if node.id in successors else node.label,
        )

    def update_edge(edge: Edge) -> Edge:
        node_id, record_id = (old_id and update_id(old_id) for old_id in (edge.node, edge.record))
        return replace(
            edge, from_=update_id(edge.from_), to=update_id(edge.to), node=node_id, record=record_id
        )

    updated_content = transform_content(
        content, update_node, update_edge, lambda step: replace(step, ends=tuple(map(update_id, step.ends)))
    )
    return replace(updated_content, matches=tuple(map(update_id, content.matches)))


def _compute_id_offsets(
    db: Database, content: ItemContent, source_ids: dict[str, int | None]
) -> dict[int, int]:
    """Map each quoted source's stored id to the amount by which a reload has shifted its node ids.

    A source is omitted if it is not current, or if other load options have moved the quoted nodes.
    """
    id_offsets, expected_locations = {}, {}
    for edge in iter_edges(content):
        if edge.node and edge.checksum and (new_source_id := source_ids.get(edge.checksum)):
            old_source_id = get_source_id(int(edge.node))
            offset = id_offsets[old_source_id] = (new_source_id - old_source_id) << 32
            if offset:
                expected_locations[int(edge.node) + offset] = old_source_id, edge.location
    locations = cases.get_locations(db, expected_locations)
    for node_id, (old_source_id, expected_location) in expected_locations.items():
        if locations.get(node_id) != expected_location:
            id_offsets.pop(old_source_id, None)
    return id_offsets
