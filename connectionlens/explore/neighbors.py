"""Single-hop navigation: the neighbors of an entity, a shared value or a record."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from connectionlens.explore.graph.csr import Int64Array
from connectionlens.explore.results import Edge, Neighbours, Node
from connectionlens.explore.snapshot import Snapshot
from connectionlens.explore.term_resolution import find_excluded_vertices, get_vertex_index
from connectionlens.explore.vertex_details import VertexDetails, build_inferred_edge
from connectionlens.model.entity import EntityType
from connectionlens.storage import entities, node_details
from connectionlens.storage.database import Database
from connectionlens.storage.node_details import NodeLinkRow, RelationRow, SimilarityLinkRow

NeighborPairs = list[tuple[Node, Edge]]
#: The edges of one kind, and the function that converts a slice of them.
_Section = tuple[Sequence[Any], Callable[[Any], NeighborPairs]]


def list_neighbors(
    db: Database, snapshot: Snapshot, id_: str, avoid: Sequence[str], limit: int | None, offset: int
) -> Neighbours:
    """Return one page of the neighbors of `id_`, except those that a term of `avoid` matches.

    An entity lists its relations, similarity links and records. A record lists its links, then its mentions.
    """
    excluded = [int(vertex) for text in avoid for vertex in find_excluded_vertices(db, snapshot, text)]
    sections = _NeighborFinder(db, snapshot, id_, excluded).list_sections()
    total = sum(len(edges) for edges, _ in sections)
    start, stop = offset, total if limit is None else offset + limit
    neighbors: NeighborPairs = []
    for edges, convert in sections:
        if page := edges[max(0, start) : max(0, stop)]:
            neighbors += convert(page)
        start, stop = start - len(edges), stop - len(edges)
    return build_neighbor_page(neighbors, total)


def build_neighbor_page(neighbors: NeighborPairs, total: int) -> Neighbours:
    return Neighbours(
        tuple(dict.fromkeys(node for node, _ in neighbors)), tuple(edge for _, edge in neighbors), total
    )


def build_similarity_neighbors(
    db: Database, entity_id: int, links: Sequence[SimilarityLinkRow]
) -> NeighborPairs:
    neighbor_ids = [link.target if link.origin == entity_id else link.origin for link in links]
    return _pair_with_entities(db, neighbor_ids, map(build_inferred_edge, links))


def _pair_with_entities(db: Database, entity_ids: Sequence[int], edges: Iterable[Edge]) -> NeighborPairs:
    nodes = {row.id: Node(str(row.id), row.type, row.name) for row in entities.find_by_ids(db, entity_ids)}
    return [(nodes[entity_id], edge) for entity_id, edge in zip(entity_ids, edges, strict=True)]


class _NeighborFinder:
    def __init__(self, db: Database, snapshot: Snapshot, id_: str, excluded: Collection[int]) -> None:
        self._db, self._snapshot, self._public_id = db, snapshot, str(id_)
        self._vertex = get_vertex_index(db, snapshot, id_)
        self._id = int(snapshot.vertices.ids[self._vertex])
        self._excluded = list(excluded)
        self._excluded_ids = set(snapshot.vertices.ids[self._excluded].tolist())

    def list_sections(self) -> list[_Section]:
        is_shared = self._snapshot.is_shared_vertex(self._vertex)
        return self._list_entity_sections() if is_shared else self._list_record_sections()

    def _list_entity_sections(self) -> list[_Section]:
        def get_quotation_key(row: RelationRow) -> tuple[int, ...]:
            return row.unclear, row.node, row.start or 0, row.stop or 0, row.subject, row.object

        is_allowed = self._excluded_ids.isdisjoint
        rows = node_details.get_relations(self._db, entities=[self._id])
        rows = sorted(
            (row for row in rows if is_allowed((row.node, row.subject, row.object))), key=get_quotation_key
        )
        links = node_details.get_similarity_links(self._db, [self._id])
        return [
            ([list(group) for _, group in groupby(rows, get_quotation_key)], self._convert_relations),
            (
                [link for link in links if is_allowed((link.origin, link.target))],
                lambda page: build_similarity_neighbors(self._db, self._id, page),
            ),
            self._build_mention_section(
                np.flatnonzero(self._snapshot.vertices.mention_targets == self._vertex)
            ),
        ]

    def _list_record_sections(self) -> list[_Section]:
        snapshot, vertices = self._snapshot, self._snapshot.vertices
        nodes = snapshot.get_record_nodes(vertices.records[self._vertex])
        node_ids = vertices.ids[nodes].tolist()
        links = node_details.get_node_links(self._db, node_ids, node_ids)
        edges = snapshot.get_mention_edges(nodes)[0]
        targets = vertices.mention_targets[edges]
        # Dates and values that a single record holds lead to no other record.
        is_shared = (targets < snapshot.first_value) | (
            snapshot.mentions.record_counts[targets - snapshot.first_entity] > 1
        )
        return [
            (
                [link for link in links if self._excluded_ids.isdisjoint((link.origin, link.target))],
                self._convert_links,
            ),
            self._build_mention_section(
                edges[is_shared & ~snapshot.has_entity_type(targets, EntityType.DATE)]
            ),
        ]

    def _build_mention_section(self, edges: Int64Array) -> _Section:
        vertices = self._snapshot.vertices
        is_excluded = np.isin(
            [vertices.mention_nodes[edges], vertices.mention_targets[edges]], self._excluded
        )
        return edges[~is_excluded.any(axis=0)].tolist(), self._convert_mentions

    def _convert_relations(self, groups: Sequence[list[RelationRow]]) -> NeighborPairs:
        details = self._fetch_nodes([rows[0].node for rows in groups])
        neighbor_ids = [rows[0].object if rows[0].subject == self._id else rows[0].subject for rows in groups]
        return _pair_with_entities(self._db, neighbor_ids, map(details.build_relation_edge, groups))

    def _convert_links(self, links: Sequence[NodeLinkRow]) -> NeighborPairs:
        details = self._fetch_nodes([node_id for link in links for node_id in (link.origin, link.target)])
        records, neighbors = self._snapshot.vertices.records, []
        for link in links:
            origin, target = self._snapshot.get_node_vertices([link.origin, link.target]).tolist()
            is_outgoing = records[origin] == records[self._vertex]
            neighbor = details.build_record_node(target if is_outgoing else origin)
            ends = (self._public_id, neighbor.id) if is_outgoing else (neighbor.id, self._public_id)
            neighbors.append((neighbor, details.build_link_edge(link, *ends)))
        return neighbors

    def _convert_mentions(self, edges: list[int]) -> NeighborPairs:
        vertices = self._snapshot.vertices
        nodes, targets = vertices.mention_nodes[edges].tolist(), vertices.mention_targets[edges].tolist()
        details, neighbors = VertexDetails(self._db, self._snapshot, nodes + targets), []
        for node, target in zip(nodes, targets, strict=True):
            is_incoming = target == self._vertex
            neighbor = (
                details.build_record_node(node) if is_incoming else details.build_shared_node(target, node)
            )
            record_id = neighbor.id if is_incoming else self._public_id
            neighbors.append((neighbor, details.build_edge(details.build_endpoint(node, target), record_id)))
        return neighbors

    def _fetch_nodes(self, node_ids: list[int]) -> VertexDetails:
        return VertexDetails(self._db, self._snapshot, self._snapshot.get_node_vertices(node_ids).tolist())
