"""Describe entities by what tells homonyms apart: attributes, the nearest organization, and the first record."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from connectionlens.explore.nearest_entities import rank_nearest_entities
from connectionlens.explore.results import Suggestion
from connectionlens.explore.snapshot import Snapshot
from connectionlens.explore.vertex_details import VertexDetails, truncate_label
from connectionlens.model.entity import EntityType
from connectionlens.model.subject import ValueKind
from connectionlens.storage import entity_details
from connectionlens.storage.database import Database
from connectionlens.text.normalization import normalize_text

_MAX_DESCRIBED_ENTITIES = 100
_ATTRIBUTE_FORMATS = {ValueKind.BIRTH_DATE: "born {}", ValueKind.COUNTRY: "{}", ValueKind.IDENTIFIER: "{}"}


def describe_homonyms(
    db: Database, get_snapshot: Callable[[], Snapshot], suggestions: Sequence[Suggestion]
) -> tuple[Suggestion, ...]:
    """Return `suggestions` with a description on each one that shares its name with another."""
    name_counts = Counter(normalize_text(suggestion.name) for suggestion in suggestions)
    entity_ids = [int(item.id) for item in suggestions if name_counts[normalize_text(item.name)] > 1]
    descriptions = (
        _describe_entities(db, get_snapshot(), entity_ids[:_MAX_DESCRIBED_ENTITIES]) if entity_ids else {}
    )
    return tuple(replace(item, description=descriptions.get(int(item.id), "")) for item in suggestions)


def _describe_entities(db: Database, snapshot: Snapshot, entity_ids: list[int]) -> dict[int, str]:
    vertices = snapshot.vertices
    edges = np.flatnonzero(np.isin(vertices.mention_targets, snapshot.get_entity_vertices(entity_ids)))
    first_edges = edges[np.unique(vertices.mention_targets[edges], return_index=True)[1]]
    nodes, targets = (
        vertices.mention_nodes[first_edges].tolist(),
        vertices.mention_targets[first_edges].tolist(),
    )
    companions = [_find_companion(snapshot, edge) for edge in first_edges.tolist()]
    details = VertexDetails(db, snapshot, [*nodes, *filter(None, companions)])
    attributes, descriptions = entity_details.get_attributes(db, entity_ids), {}
    for node, target, companion in zip(nodes, targets, companions, strict=True):
        entity_id, record = int(vertices.ids[target]), details.build_record_node(node)
        values = attributes[entity_id]
        parts = [
            pattern.format(values[kind][0]) for kind, pattern in _ATTRIBUTE_FORMATS.items() if kind in values
        ]
        if companion:
            parts.append(f"named with {truncate_label(details.build_shared_node(companion, node).label)}")
        parts.append(f"in {(record.source or '').rpartition('/')[2]}, {record.label}")
        descriptions[entity_id] = "; ".join(parts)
    return descriptions


def _find_companion(snapshot: Snapshot, mention_edge: int) -> int | None:
    """Return the organization nearest to a mention in its record, or else the nearest person."""
    by_source = rank_nearest_entities(snapshot, np.array([mention_edge]), related=())
    nearest = [item.vertex for items in by_source.values() for item in items]
    return min(
        nearest, key=lambda vertex: snapshot.get_entity_type(vertex) != EntityType.ORGANIZATION, default=None
    )
