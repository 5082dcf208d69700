"""Build the profile of an entity: its relations, mentions and co-occurring entities by source, and a timeline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from connectionlens.explore import neighbors, term_resolution
from connectionlens.explore.nearest_entities import NearestEntity, rank_nearest_entities
from connectionlens.explore.results import (
    CooccurringEntity,
    DeclaredTie,
    EntityProfile,
    ShowResult,
    SourceSummary,
    StepKind,
)
from connectionlens.explore.snapshot import Snapshot
from connectionlens.explore.vertex_details import VertexDetails, select_nearest_spans
from connectionlens.model.relation import Relation
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.names.name_match import MIN_EQUIVALENT_SCORE
from connectionlens.storage import entity_details, node_details
from connectionlens.storage.database import Database
from connectionlens.storage.entities import EntityRow
from connectionlens.storage.node_details import RelationRow

#: If a name matches more entities than this, only exact matches get a profile.
_MAX_ENTITIES = 5
_DEFAULT_NEIGHBOR_COUNT = 10


def show_entity(db: Database, snapshot: Snapshot, name: str, limit: int | None) -> ShowResult:
    """Return the profiles of the entities that match `name`. `limit` caps each list."""
    matches = term_resolution.resolve_term(db, snapshot, name)
    selected = [
        entity
        for entity, score in matches.entities
        if len(matches.entities) <= _MAX_ENTITIES or (entity.joins and score >= MIN_EQUIVALENT_SCORE)
    ]
    profiles = (
        _ProfileBuilder(db, snapshot, entity, limit).build_profile() for entity in selected[:_MAX_ENTITIES]
    )
    return ShowResult(matches.to_resolved_term(), tuple(profiles))


class _ProfileBuilder:
    """Collects everything about one entity by source id, then fetches the details of the listed items."""

    def __init__(self, db: Database, snapshot: Snapshot, entity: EntityRow, limit: int | None) -> None:
        self._db, self._snapshot, self._entity, self._limit = db, snapshot, entity, limit
        vertices, self._vertex = snapshot.vertices, int(snapshot.get_entity_vertices([entity.id])[0])
        mention_edges = np.flatnonzero(vertices.mention_targets == self._vertex)
        self._nodes: defaultdict[int, list[int]] = defaultdict(list)
        for node in vertices.mention_nodes[mention_edges].tolist():
            self._nodes[int(vertices.ids[node]) >> SOURCE_SHIFT].append(node)
        self._mention_counts = entity_details.count_mentions_by_source(db, entity.id)

        rows = _interleave_relations(node_details.get_relations(db, entities=[entity.id]))
        self._ties = _group_by_source(row for row in rows if row.tie_relation)
        self._relations = _group_by_source(row for row in rows if not row.tie_relation)
        self._dated_relations = sorted(filter(_get_sort_date, rows), key=_get_sort_date)
        self._related_kinds = {
            (row.node >> SOURCE_SHIFT, party): StepKind.TIE if row.tie_relation else StepKind.RELATION
            for row in rows
            for party in (row.subject, row.object)
        }
        self._nearest = rank_nearest_entities(snapshot, mention_edges, self._related_kinds)
        self._neighbor_limit = limit or _DEFAULT_NEIGHBOR_COUNT
        # A truncated timeline keeps the latest relations.
        self._timeline = self._dated_relations[-(limit or 0) :]
        self._details = VertexDetails(db, snapshot, self._iter_listed_vertices())

    def build_profile(self) -> EntityProfile:
        db, entity = self._db, self._entity
        links = node_details.get_similarity_links(db, [entity.id])
        summaries = map(self._build_source_summary, {*self._nodes, *self._ties, *self._relations})
        return EntityProfile(
            str(entity.id),
            entity.name,
            entity.type,
            entity.mentions,
            tuple(entity.spellings),
            entity.joins,
            neighbors.build_neighbor_page(
                neighbors.build_similarity_neighbors(db, entity.id, links[: self._limit]), len(links)
            ),
            tuple(
                sorted(summaries, key=lambda s: (-s.tie_count - s.relation_count, -s.mention_count, s.source))
            ),
            entity_details.get_attributes(db, [entity.id])[entity.id],
            tuple(map(self._build_relation, self._timeline)),
            len(self._dated_relations),
        )

    def _iter_listed_vertices(self) -> Iterator[int]:
        groups = (*self._ties.values(), *self._relations.values())
        rows = [row for group in groups for row in group[: self._limit]] + self._timeline
        yield from self._snapshot.get_node_vertices([row.node for row in rows]).tolist()
        yield from self._snapshot.get_entity_vertices(
            [id_ for row in rows for id_ in (row.subject, row.object)]
        ).tolist()
        for nodes in self._nodes.values():
            yield from nodes[: self._limit]
        for nearest in self._nearest.values():
            for item in nearest[: self._neighbor_limit]:
                yield from (item.vertex, item.entity_node, item.neighbor_node)

    def _build_source_summary(self, source_id: int) -> SourceSummary:
        details, nodes, nearest = self._details, self._nodes[source_id], self._nearest[source_id]
        ties, relations = self._ties[source_id], self._relations[source_id]
        node = nodes[0] if nodes else int(self._snapshot.get_node_vertices([(ties or relations)[0].node])[0])
        return SourceSummary(
            details.get_node_details(node).source,
            self._mention_counts.get(source_id, len(nodes)),
            tuple(
                details.build_edge(
                    details.build_endpoint(node, self._vertex), details.build_record_node(node).id
                )
                for node in nodes[: self._limit]
            ),
            len(ties),
            tuple(map(self._build_tie, ties[: self._limit])),
            tuple(self._build_neighbor(source_id, item) for item in nearest[: self._neighbor_limit]),
            len(nearest),
            len(relations),
            tuple(map(self._build_relation, relations[: self._limit])),
        )

    def _build_tie(self, row: RelationRow) -> DeclaredTie:
        person, organization = map(self._details.get_entity_name, self._details.orient_relation(row))
        return DeclaredTie(
            person,
            organization,
            row.tie_relation or "",
            row.year,
            row.unclear,
            self._details.build_relation_edge([row]),
        )

    def _build_relation(self, row: RelationRow) -> Relation:
        details, edge = self._details, self._details.build_relation_edge([row])
        record = details.get_node_details(int(self._snapshot.get_node_vertices([row.record])[0]))
        year = None if row.start_date or row.end_date or not row.year else str(row.year)
        return Relation(
            subject=details.get_entity_name(row.subject),
            object=details.get_entity_name(row.object),
            type=row.type,
            role=row.role or row.tie_relation or "",
            amount=row.amount,
            currency=row.currency,
            share=row.share,
            start=row.start_date or year,
            end=row.end_date or year,
            record=record.identifier or record.location,
            source=record.source,
            location=edge.location or "",
            quote=edge.quotation,
            subject_id=str(row.subject),
            object_id=str(row.object),
            node=str(row.node),
            unclear=row.unclear,
            basis=row.basis,
            key_coverage=row.key_coverage,
        )

    def _build_neighbor(self, source_id: int, item: NearestEntity) -> CooccurringEntity:
        details = self._details
        node = details.build_shared_node(item.vertex, item.neighbor_node)
        ends = (
            details.build_endpoint(item.entity_node, self._vertex),
            details.build_endpoint(item.neighbor_node, item.vertex),
        )
        kind = self._related_kinds.get((source_id, int(node.id))) or details.classify_endpoints(
            select_nearest_spans(ends)
        )
        return CooccurringEntity(node, item.record_count, kind)


def _interleave_relations(rows: list[RelationRow]) -> list[RelationRow]:
    """Order `rows` round-robin by parties and role, so that duplicates do not displace distinct relations."""
    counters: defaultdict[tuple[object, ...], Iterator[int]] = defaultdict(count)
    return sorted(rows, key=lambda row: next(counters[row.subject, row.object, row.tie_relation or row.role]))


def _group_by_source(rows: Iterable[RelationRow]) -> defaultdict[int, list[RelationRow]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.node >> SOURCE_SHIFT].append(row)
    return groups


def _get_sort_date(row: RelationRow) -> str:
    """Return the ISO date at which `row` stands in a timeline, or an empty string if it is undated."""
    return row.start_date or row.end_date or str(row.year or "")
