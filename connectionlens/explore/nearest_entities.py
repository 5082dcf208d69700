"""Rank the people and organizations that share records with an entity."""

from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from connectionlens.explore.graph.cooccurrence import iter_cooccurring_pairs
from connectionlens.explore.graph.csr import Int64Array
from connectionlens.explore.snapshot import Snapshot
from connectionlens.model.write_batch import SOURCE_SHIFT

#: Distances in tree edges: the addition for two separate list items, and the distance of a typed relation.
_SEPARATE_ITEM_DISTANCE, _RELATION_DISTANCE = 4, -2


class NearestEntity(NamedTuple):
    """A co-occurring entity, and the pair of nodes at which it is nearest to the profiled entity."""

    vertex: int
    record_count: int
    entity_node: int
    neighbor_node: int


class _Cooccurrence(NamedTuple):
    distance: int
    entity_node: int
    neighbor_node: int


def rank_nearest_entities(
    snapshot: Snapshot, mention_edges: Int64Array, related: Container[tuple[int, int]]
) -> defaultdict[int, list[NearestEntity]]:
    """Return, by source id, the entities that co-occur with `mention_edges`. A record's weight halves per edge.

    `related` holds the (source id, entity id) of each partner in a typed relation.
    """
    vertices = snapshot.vertices
    candidate_edges, _ = snapshot.get_party_mentions(np.unique(snapshot.mentions.records[mention_edges]))
    # Keyed by (source id, vertex), then by record.
    nearest_by_record: defaultdict[tuple[int, int], dict[int, _Cooccurrence]] = defaultdict(dict)
    for pairs in iter_cooccurring_pairs(snapshot, mention_edges, candidate_edges):
        distances = pairs.distances + _SEPARATE_ITEM_DISTANCE * pairs.in_separate_items
        order = np.lexsort((distances, pairs.right))
        order = order[np.diff(pairs.right[order], prepend=-1) > 0]
        left, right = pairs.left[order], pairs.right[order]
        entity_nodes, neighbor_nodes = vertices.mention_nodes[left], vertices.mention_nodes[right]
        keys = (
            vertices.ids[entity_nodes] >> SOURCE_SHIFT,
            vertices.mention_targets[right],
            vertices.records[entity_nodes],
        )
        rows = np.column_stack((*keys, distances[order], entity_nodes, neighbor_nodes))
        for source_id, vertex, record, *values in rows.tolist():
            by_record, cooccurrence = nearest_by_record[source_id, vertex], _Cooccurrence(*values)
            by_record[record] = min(by_record.get(record, cooccurrence), cooccurrence)

    def compute_weight(key: tuple[int, int]) -> float:
        is_related = (key[0], int(vertices.ids[key[1]])) in related
        return sum(
            0.5 ** (_RELATION_DISTANCE if is_related else item.distance)
            for item in nearest_by_record[key].values()
        )

    ranked: defaultdict[int, list[NearestEntity]] = defaultdict(list)
    for source_id, vertex in sorted(nearest_by_record, key=compute_weight, reverse=True):
        by_record = nearest_by_record[source_id, vertex]
        _, entity_node, neighbor_node = min(by_record.values())
        ranked[source_id].append(NearestEntity(vertex, len(by_record), entity_node, neighbor_node))
    return ranked
