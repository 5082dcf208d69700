"""Fetch the stored details of a set of vertices in a few queries, and build result nodes and edges from them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from connectionlens.explore.quotations import extract_quotation, find_sentence_bounds, is_mid_sentence
from connectionlens.explore.relation_labels import format_relation_label, format_relation_note
from connectionlens.explore.results import Edge, EdgeBasis, Node, StepKind
from connectionlens.explore.snapshot import Snapshot
from connectionlens.model.entity import EntityType, TextSpans
from connectionlens.model.tree import Kind
from connectionlens.storage import entities, node_details
from connectionlens.storage.database import Database
from connectionlens.storage.node_details import (
    MentionRow,
    NodeDetails,
    NodeLinkRow,
    RelationRow,
    SimilarityLinkRow,
)
from connectionlens.text.sentences import split_sentences

RECORD_KIND, SHARED_VALUE_KIND = "record", "shared value"
#: A value with more words than this besides the name is prose, not a field that holds the name.
_MAX_CONTEXT_WORDS = 5
#: Node kinds whose text has no field name to give it a role.
_PROSE_KINDS = frozenset({Kind.DOCUMENT, Kind.PAGE, Kind.PARAGRAPH})
#: Only this many occurrences of a name in one value are candidates for the quotation.
_MAX_SPANS = 500
_MAX_SENTENCE_LENGTH = 2000
_MAX_LABEL_LENGTH = 120
#: A semicolon or a sentence boundary that more than an e-mail address follows.
_ADDRESS_SEPARATOR = re.compile(r"(?:;|\w{3}\.|\)[,.]) [^@]{25}")


class RecordEndpoint(NamedTuple):
    """A node at which a path enters or leaves a record, with the candidate spans in its value."""

    node: int
    spans: TextSpans
    #: The id of the entity, shared value or keyword at those spans.
    target_id: str = ""
    basis: str = EdgeBasis.STATED.value
    confidence: float = 1.0


class VertexDetails:
    """The stored details of the given vertices and of their records."""

    def __init__(self, db: Database, snapshot: Snapshot, vertices: Iterable[int]) -> None:
        self.snapshot = snapshot
        self._ids, self._records = snapshot.vertices.ids, snapshot.vertices.records.data
        requested_vertices = set(vertices)
        record_vertices = [vertex for vertex in requested_vertices if not snapshot.is_shared_vertex(vertex)]
        nodes = {self._ids[vertex] for vertex in record_vertices}
        self._nodes = node_details.get_node_details(
            db, nodes.union(self._ids[self._records[vertex]] for vertex in record_vertices)
        )
        self._mentions: defaultdict[tuple[int, int], list[MentionRow]] = defaultdict(list)
        for mention in node_details.get_mentions(db, nodes):
            self._mentions[mention.node, mention.entity].append(mention)
        entity_ids = [self._ids[vertex] for vertex in requested_vertices if snapshot.get_entity_type(vertex)]
        self._entities = {entity.id: entity for entity in entities.find_by_ids(db, entity_ids)}

    def get_node_details(self, vertex: int) -> NodeDetails:
        return self._nodes[self._ids[vertex]]

    def get_entity_name(self, entity_id: int) -> str:
        return self._entities[entity_id].name

    def build_record_node(self, vertex: int) -> Node:
        """Return the result node of the record that contains a node or relation vertex."""
        details = self.get_node_details(self._records[vertex])
        return Node(
            str(details.id),
            RECORD_KIND,
            format_record_label(details),
            details.source,
            details.location,
        )

    def build_shared_node(self, vertex: int, value_node: int) -> Node:
        """Return the result node of an entity, or of a shared value as it is spelled in `value_node`."""
        if entity := self._entities.get(self._ids[vertex]):
            return Node(str(entity.id), entity.type, entity.name)
        return Node(
            str(self._ids[vertex]),
            SHARED_VALUE_KIND,
            truncate_label(self.get_node_details(value_node).value or ""),
        )

    def build_endpoint(self, node: int, shared_vertex: int) -> RecordEndpoint:
        """Return the endpoint at which `node` holds or mentions `shared_vertex`."""
        target_id = str(self._ids[shared_vertex])
        if self.snapshot.vertices.is_whole_value[self.snapshot.find_mention_edge(node, shared_vertex)]:
            return RecordEndpoint(node, ((0, len(self.get_node_details(node).value or "")),), target_id)
        mentions = self._mentions[self._ids[node], self._ids[shared_vertex]]
        confidence = max(mention.confidence for mention in mentions)
        return RecordEndpoint(
            node, tuple((m.start, m.stop) for m in mentions), target_id, EdgeBasis.EXTRACTED.value, confidence
        )

    def build_edge(self, end: RecordEndpoint, from_: str, other_ends: Sequence[RecordEndpoint] = ()) -> Edge:
        """Return the edge from a record to `end`. Its quotation covers the `other_ends` in the same sentence."""
        details, span = self.get_node_details(end.node), end.spans[0]
        sentence_spans = [span] + [
            other.spans[0]
            for other in other_ends
            if other.node == end.node and other.spans and self._classify_pair(end, other) is StepKind.SENTENCE
        ]
        bounds = find_sentence_bounds(
            details.value or "", min(sentence_spans)[0], max(stop for _, stop in sentence_spans)
        )
        return _add_citation(
            details,
            Edge(from_, end.target_id, details.name, end.basis, round(end.confidence, 3)),
            bounds,
            [span],
        )

    def build_link_edge(self, link: NodeLinkRow, from_: str, to: str) -> Edge:
        """Return the edge for `link` between two result nodes, with a quotation of the value at its origin."""
        edge = Edge(from_, to, link.label, link.basis, round(link.confidence, 3))
        return _add_citation(self._nodes[link.origin], edge, (0, _MAX_LABEL_LENGTH))

    def build_relation_edge(self, rows: Sequence[RelationRow]) -> Edge:
        """Return one edge for the relations of `rows` that share the first row's quotation."""
        first, node = rows[0], self._nodes[rows[0].node]
        rows = [
            row
            for row in rows
            if (row.start, row.stop, row.unclear) == (first.start, first.stop, first.unclear)
        ]
        label, note = format_relation_label(rows), format_relation_note(rows)
        from_id, to_id = self.orient_relation(first)
        edge = Edge(str(from_id), str(to_id), label, first.basis, round(first.confidence, 3), note)
        if first.quote is not None:
            quotation = " | ".join(dict.fromkeys(row.quote for row in rows if row.quote))
            return _add_citation(node._replace(value=quotation), edge, (0, len(quotation)))
        spans = [(mention.start, mention.stop) for mention in self._mentions[first.node, to_id]]
        return _add_citation(node, edge, (first.start or 0, first.stop or 0), spans)

    def orient_relation(self, row: RelationRow) -> tuple[int, int]:
        """Return the entity ids of the subject and the object. For a tie, those of the person and the organization."""
        subject = int(self.snapshot.get_entity_vertices([row.subject])[0])
        is_reversed = row.tie_relation and self.snapshot.get_entity_type(subject) != EntityType.PERSON
        return (row.object, row.subject) if is_reversed else (row.subject, row.object)

    def classify_endpoints(self, ends: Sequence[RecordEndpoint]) -> StepKind:
        """Return the step kind of the most loosely related pair of `ends`."""
        kinds = {self._classify_pair(left, right) for left, right in combinations(ends, 2)}
        return next((k for k in (StepKind.COOCCURRENCE, StepKind.SENTENCE) if k in kinds), StepKind.FIELDS)

    def _classify_pair(self, left: RecordEndpoint, right: RecordEndpoint) -> StepKind:
        if left.node == right.node and left.spans and right.spans:
            start, end = min(left.spans[0][0], right.spans[0][0]), max(left.spans[0][1], right.spans[0][1])
            if (start, end) in (left.spans[0], right.spans[0]) and not self._is_in_prose(left):
                return StepKind.FIELDS
            between = (self.get_node_details(left.node).value or "")[start:end]
            is_separated = len(between) > _MAX_SENTENCE_LENGTH or len(split_sentences(between)) > 1
            return StepKind.COOCCURRENCE if is_separated else StepKind.SENTENCE
        if (
            self._is_in_prose(left)
            or self._is_in_prose(right)
            or self.snapshot.are_in_separate_items(left.node, right.node)
        ):
            return StepKind.COOCCURRENCE
        return StepKind.FIELDS

    def _is_in_prose(self, end: RecordEndpoint) -> bool:
        details = self.get_node_details(end.node)
        if not end.spans:
            return False
        if details.attribute_type:
            return self._is_shared_block(end.node)
        text, (start, stop) = details.value or "", end.spans[0]
        context_words = f"{text[:start]} {text[stop:]}".split(None, _MAX_CONTEXT_WORDS)
        return len(context_words) > _MAX_CONTEXT_WORDS or not _PROSE_KINDS.isdisjoint(
            (details.kind, self._nodes[details.record].kind)
        )

    def _is_shared_block(self, node: int) -> bool:
        """Return whether `node` lists several affiliations and recurs throughout its record, under each author.

        Such a list does not say which author has which.
        """
        if not _ADDRESS_SEPARATOR.search(self.get_node_details(node).value or ""):
            return False
        vertices = self.snapshot.vertices
        nodes = self.snapshot.get_record_nodes(self._records[node])
        nodes = nodes[vertices.fields[nodes] == vertices.fields[node]]
        edges, node_indices = self.snapshot.get_mention_edges(nodes)
        targets = vertices.mention_targets[edges]
        own_targets = targets[nodes[node_indices] == node]
        shared_counts = np.bincount(node_indices[np.isin(targets, own_targets)])
        copy_count = np.count_nonzero(shared_counts == len(own_targets))
        return bool(copy_count > max(1, len(nodes) // 2))


def select_nearest_spans(ends: Sequence[RecordEndpoint]) -> list[RecordEndpoint]:
    """Reduce each endpoint to one span: the one nearest to the other endpoints in the same value."""
    selected: list[RecordEndpoint] = []
    for index, end in enumerate(ends):
        others = [
            other for other in (*selected, *ends[index + 1 :]) if other.node == end.node and other.spans
        ]
        starts = [[start for start, _ in other.spans[:_MAX_SPANS]] for other in others]
        distances = [
            sum(min(abs(offset - span[0]) for offset in offsets) for offsets in starts)
            for span in end.spans[:_MAX_SPANS]
        ]
        selected.append(
            end._replace(spans=(end.spans[distances.index(min(distances))],)) if end.spans else end
        )
    return selected


def _add_citation(
    details: NodeDetails, edge: Edge, bounds: tuple[int, int], spans: Sequence[tuple[int, int]] = ()
) -> Edge:
    """Return `edge` with the quotation, source and location of `details`."""
    text = details.value or ""
    edge_fields = edge.from_, edge.to, edge.label, edge.basis, edge.confidence, edge.note
    citation = (
        details.source,
        details.checksum,
        details.location,
        details.field,
        str(details.id),
        str(details.record),
    )
    return Edge(
        *edge_fields,
        *extract_quotation(text, bounds, spans),
        *citation,
        *(is_mid_sentence(text, offset) for offset in bounds),
    )


def build_inferred_edge(link: SimilarityLinkRow) -> Edge:
    return Edge(
        str(link.origin),
        str(link.target),
        link.label,
        EdgeBasis.INFERRED.value,
        round(link.confidence, 3),
        link.reasons,
    )


def format_record_label(details: NodeDetails) -> str:
    if details.identifier:
        return f"{details.name} {details.identifier}"
    if details.kind == Kind.RESOURCE and details.value:
        return truncate_label(details.value)
    return details.location or details.source.rpartition("/")[2]


def truncate_label(text: str) -> str:
    """Return `text` on one line, truncated to `_MAX_LABEL_LENGTH` characters."""
    line = " ".join(text[: 8 * _MAX_LABEL_LENGTH].split())
    return line if len(line) <= _MAX_LABEL_LENGTH else f"{line[:_MAX_LABEL_LENGTH]}…"
