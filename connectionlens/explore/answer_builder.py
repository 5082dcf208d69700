"""Convert Steiner trees into answers: one step per record, each with its quotations."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from connectionlens.explore.contracted_tree import ContractedTree
from connectionlens.explore.graph import edge_weights
from connectionlens.explore.graph.steiner import SteinerTree
from connectionlens.explore.results import Answer, EdgeBasis, Node, Step, StepKind, Strength
from connectionlens.explore.snapshot import Snapshot
from connectionlens.explore.step_ratings import StepRating, describe_weakness
from connectionlens.explore.term_resolution import NAMED_TYPES, TermMatches
from connectionlens.explore.tree_selection import RatedTree
from connectionlens.explore.vertex_details import (
    RECORD_KIND,
    SHARED_VALUE_KIND,
    RecordEndpoint,
    VertexDetails,
    build_inferred_edge,
    select_nearest_spans,
    truncate_label,
)
from connectionlens.model.entity import EntityType
from connectionlens.storage import node_details
from connectionlens.storage.database import Database
from connectionlens.storage.node_details import NAME_MATCH_BASIS, RelationRow

#: Distinguishes an identifier or an address from a name.
_IDENTIFIER_PATTERN = re.compile(r"\d{3}|[@:]")
_RECORD_STEPS = {
    StepKind.FIELDS: ("Fields of one record, whose names say how they relate.", StepRating.FIELDS),
    StepKind.SENTENCE: ("Co-occurrence only: named in the same sentence.", StepRating.SENTENCE),
    StepKind.COOCCURRENCE: (
        "Co-occurrence only: in the same record, with no relation stated.",
        StepRating.COOCCURRENCE,
    ),
}
_RELATION_RATINGS = {
    EdgeBasis.STATED: StepRating.STATED,
    EdgeBasis.INFERRED: StepRating.DISCOVERED_KEY,
    EdgeBasis.EXTRACTED: StepRating.EXTRACTED,
}


class _RatedStep(NamedTuple):
    step: Step
    rating: StepRating
    #: The roots of the contracted tree that the step touches.
    roots: tuple[int, ...]
    #: The vertex without which the step is impossible. None for a step that is a single edge.
    own_vertex: int | None = None


class AnswerFactory:
    """Builds the answers to one query."""

    def __init__(
        self, db: Database, snapshot: Snapshot, term_matches: Sequence[TermMatches], stated_only: bool
    ) -> None:
        self._db, self._snapshot, self._term_matches, self._stated_only = (
            db,
            snapshot,
            term_matches,
            stated_only,
        )

    def build_answers(self, rated_trees: Sequence[RatedTree]) -> list[Answer]:
        builders = self._create_builders([rated.tree for rated in rated_trees]) if rated_trees else []
        return [builder.build_answer(rated) for builder, rated in zip(builders, rated_trees, strict=True)]

    def find_rejected_vertices(
        self, tree: SteinerTree, is_rejected: Callable[[Step], bool]
    ) -> list[int] | None:
        """Return None if no step of `tree` is rejected, or else the vertices of the rejected steps."""
        (builder,) = self._create_builders([tree])
        rejected = [rated for rated in builder.build_steps() if is_rejected(rated.step)]
        return [rated.own_vertex for rated in rejected if rated.own_vertex is not None] if rejected else None

    def _create_builders(self, trees: Sequence[SteinerTree]) -> list["_AnswerBuilder"]:
        contracted_trees = [ContractedTree(self._snapshot, tree) for tree in trees]
        edges = _EdgeDetails(self._db, self._snapshot, contracted_trees)
        return [
            _AnswerBuilder(edges, tree, self._term_matches, self._stated_only) for tree in contracted_trees
        ]


class _EdgeDetails:
    """The database rows behind the boundary edges of some trees. One query per edge kind."""

    def __init__(self, db: Database, snapshot: Snapshot, trees: Sequence[ContractedTree]) -> None:
        ids, records, is_shared = (
            snapshot.vertices.ids,
            snapshot.vertices.records.data,
            snapshot.is_shared_vertex,
        )
        edges = [edge for tree in trees for edge in tree.iter_boundary_edges()]
        links = [link for edge in edges if (link := snapshot.find_link(*edge)) is not None]
        link_targets, subjects = (
            snapshot.links.targets[links].tolist(),
            snapshot.links.subjects[links].tolist(),
        )
        #: The entity that each linked record describes, both as vertices.
        self.subjects = {
            records[target]: subject
            for target, subject in zip(link_targets, subjects, strict=True)
            if subject >= 0
        }
        matches = [vertex for tree in trees for vertex in tree.matches]
        self.vertices = VertexDetails(
            db, snapshot, [*matches, *(tail for tail, _ in edges), *self.subjects.values()]
        )

        self.relations: defaultdict[tuple[int, int, int], list[RelationRow]] = defaultdict(list)
        for row in node_details.get_relations(
            db, {ids[tail] for tail, _ in edges if tail >= snapshot.first_relation}
        ):
            self.relations[row.node, row.subject, row.object].append(row)
        similar_ids = {ids[tail] for tail, head in edges if is_shared(tail) and is_shared(head)}
        self.similarity_links = {
            frozenset((link.origin, link.target)): link
            for link in reversed(node_details.get_similarity_links(db, similar_ids))
        }
        origin_ids = {ids[origin] for origin in snapshot.links.origins[links].tolist()}
        self.links = {
            frozenset((link.origin, link.target)): link
            for link in node_details.get_node_links(db, origin_ids, ())
        }
        self.placeholder_record_ids = node_details.find_placeholder_records(
            db, {ids[records[target]] for target in link_targets}
        )
        self.identities = node_details.get_subject_identities(
            db, {(ids[tail], ids[head]) for tail, head in edges if is_shared(tail) and not is_shared(head)}
        )
        self.match_bases = node_details.get_match_bases(
            db,
            {
                (ids[tail], ids[records[head]])
                for tail, head in edges
                if is_shared(tail) and not is_shared(head)
            },
        )


class _AnswerBuilder:
    def __init__(
        self,
        edges: _EdgeDetails,
        tree: ContractedTree,
        term_matches: Sequence[TermMatches],
        stated_only: bool,
    ) -> None:
        self._edges, self._tree, self._term_matches, self._stated_only = (
            edges,
            tree,
            term_matches,
            stated_only,
        )
        self._details, self._snapshot = edges.vertices, edges.vertices.snapshot
        self._ids, self._records = self._snapshot.vertices.ids, self._snapshot.vertices.records.data
        self._nodes: dict[int, Node] = {}
        for root in tree.predecessors:
            self._nodes[root] = self._build_node(root)
        self._keywords = {
            term_index: self._build_keyword_node(term_index, vertex)
            for term_index, vertex in enumerate(tree.matches)
            if not self._snapshot.is_shared_vertex(vertex)
        }

    def build_answer(self, rated_tree: RatedTree) -> Answer:
        rated_steps = list(self.build_steps())
        steps = tuple(rated.step for rated in rated_steps)
        matches = [
            self._keywords[term_index][0] if term_index in self._keywords else self._nodes[vertex]
            for term_index, vertex in enumerate(self._tree.matches)
        ]
        # A relation is presented as an edge that cites its record, not as a node.
        inner_nodes = [node for root, node in self._nodes.items() if root < self._snapshot.first_relation]
        edges = tuple(edge for step in steps for edge in step.edges)
        # An entity has no location of its own, so it takes that of the first edge that cites it.
        citations = {end: edge for edge in reversed(edges) if edge.source for end in (edge.from_, edge.to)}
        nodes = tuple(
            replace(node, source=edge.source, location=edge.location)
            if not node.source and (edge := citations.get(node.id))
            else node
            for node in dict.fromkeys((matches[0], *inner_nodes, *matches))
        )
        score, match_ids = (
            edge_weights.compute_score(rated_tree.tree.cost),
            tuple(node.id for node in matches),
        )
        assessment = self._assess_steps(rated_steps, rated_tree)
        return Answer(score, nodes, edges, steps, match_ids, *assessment, self._build_summary(steps, matches))

    def build_steps(self) -> Iterator[_RatedStep]:
        snapshot = self._snapshot
        for root, predecessor in self._tree.predecessors.items():
            if (
                predecessor is not None
                and snapshot.is_shared_vertex(root)
                and snapshot.is_shared_vertex(predecessor)
            ):
                yield self._build_inferred_step(predecessor, root)
            elif predecessor is not None and max(root, predecessor) < snapshot.first_entity:
                yield self._build_link_step(*reversed(self._tree.boundary_edges[root][0]))
            if snapshot.is_shared_vertex(root):
                continue
            build_step = (
                self._build_record_step if root < snapshot.first_entity else self._build_relation_step
            )
            step, rating = build_step(root)
            if step.edges:
                identity_note, identity_rating = self._describe_identity(predecessor, root)
                roots = (root, *(self._tree.get_root(head) for _, head in self._tree.boundary_edges[root]))
                step = replace(step, note=f"{step.note} {identity_note}".strip())
                yield _RatedStep(step, max(rating, identity_rating), roots, root)

    def _assess_steps(
        self, steps: Sequence[_RatedStep], rated_tree: RatedTree
    ) -> tuple[Strength, int | None, str]:
        """Return the answer's strength, the index of its weakest step, and why that step is the weakest."""
        if not steps:
            return Strength.STRONG, None, ""
        if weakness := rated_tree.weakness:
            root = self._tree.get_root(weakness.vertex)
            index = max(
                range(len(steps)), key=lambda index: (root in steps[index].roots, steps[index].rating)
            )
            return Strength.WEAK, index, describe_weakness(weakness.kind, self._nodes[root].label)
        index = max(range(len(steps)), key=lambda index: steps[index].rating)
        return steps[index].rating.strength, index, steps[index].rating.description

    def _build_summary(self, steps: Sequence[Step], matches: Sequence[Node]) -> str:
        """Return a heading that names what the answer passes through."""
        if not steps:
            return "The same entity"
        if len(steps) == 1:
            return f"Directly, in {steps[0].record.label}" if steps[0].record else "By a similarity of names"
        step_counts = Counter(end for step in steps for end in step.ends)
        labels = [
            node.label
            for root, node in self._nodes.items()
            if root < self._snapshot.first_relation and node.kind != RECORD_KIND and step_counts[node.id] > 1
        ]
        match_labels = {node.label for node in matches}
        linked_labels = (
            self._details.build_shared_node(subject, subject).label
            for root in self._nodes
            if root < self._snapshot.first_entity
            and (subject := self._edges.subjects.get(self._records[root]))
        )
        labels += (label for label in linked_labels if label not in match_labels)
        return f"Through {' · '.join(dict.fromkeys(labels))}" if labels else "Through linked records"

    def _build_node(self, root: int) -> Node:
        boundary_edges, first_relation = self._tree.boundary_edges[root], self._snapshot.first_relation
        if self._snapshot.is_shared_vertex(root):
            return self._details.build_shared_node(root, boundary_edges[0][1] if boundary_edges else root)
        record = self._details.build_record_node(root)
        is_linked = any(head < self._snapshot.first_entity for _, head in boundary_edges)
        if is_linked and (subject := self._edges.subjects.get(self._records[root])):
            record = replace(
                record, label=f"{self._details.build_shared_node(subject, subject).label} ({record.label})"
            )
        # A record that is entered twice gets two nodes, so that the answer remains a tree.
        earlier_ids = (node.id for other, node in self._nodes.items() if other < first_relation)
        return (
            replace(record, id=f"{record.id}:{root}")
            if root < first_relation and record.id in earlier_ids
            else record
        )

    def _build_keyword_node(self, term_index: int, vertex: int) -> tuple[Node, RecordEndpoint]:
        details = self._details.get_node_details(vertex)
        text = details.value or ""
        spans = self._term_matches[term_index].find_spans(text, details.masked_spans or []) or (
            (0, len(text)),
        )
        label = truncate_label(text[slice(*spans[0])])
        node = Node(f"{details.id}:match{term_index}", "text", label, details.source, details.location)
        return node, RecordEndpoint(vertex, spans, node.id)

    def _build_record_step(self, root: int) -> tuple[Step, StepRating]:
        details, record = self._details, self._nodes[root]
        ends = [
            details.build_endpoint(node, head)
            if self._snapshot.is_shared_vertex(head)
            else RecordEndpoint(node, ())
            for node, head in self._tree.boundary_edges[root]
        ]
        caveats = []
        for term_index, (node, end) in self._keywords.items():
            if self._tree.get_root(end.node) == root:
                ends.insert(len(ends) if term_index else 0, end)
                if self._term_matches[term_index].entities and not self._stated_only:
                    caveats.append(
                        f"“{node.label}” is matched as words only, and may mean something else here."
                    )
        ends = select_nearest_spans(ends)
        kind = details.classify_endpoints(ends)
        note, rating = _RECORD_STEPS[kind]
        edges = tuple(details.build_edge(end, record.id, ends) for end in ends if end.target_id)
        step = Step(
            kind, tuple(end.target_id or record.id for end in ends), " ".join((note, *caveats)), record, edges
        )
        return step, max(rating, StepRating.KEYWORD) if caveats else rating

    def _build_relation_step(self, vertex: int) -> tuple[Step, StepRating]:
        relations, index = self._snapshot.relations, vertex - self._snapshot.first_relation
        subject_id, object_id = self._ids[relations.subjects[index]], self._ids[relations.objects[index]]
        rows = self._edges.relations[self._ids[vertex], subject_id, object_id]
        edge = self._details.build_relation_edge(rows)
        is_tie = rows[0].tie_relation is not None
        kind, note = (
            (StepKind.TIE, "A declared tie.") if is_tie else (StepKind.RELATION, "A stated relation.")
        )
        if edge.basis == EdgeBasis.INFERRED:
            note = "A relation in a record."
        ends = tuple(str(self._ids[party]) for _, party in self._tree.boundary_edges[vertex])
        rating = _RELATION_RATINGS[EdgeBasis(edge.basis)]
        step = Step(kind, ends, f"{note} {edge.note}".strip(), self._nodes[vertex], (edge,))
        return step, StepRating.AMBIGUOUS if rows[0].unclear else rating

    def _build_link_step(self, left: int, right: int) -> _RatedStep:
        vertices = {self._ids[left]: left, self._ids[right]: right}
        link = self._edges.links[frozenset(vertices)]
        roots = tuple(map(self._tree.get_root, vertices.values()))
        origin, target = (
            self._nodes[self._tree.get_root(vertices[id_])] for id_ in (link.origin, link.target)
        )
        note, rating = "A link that the file states.", StepRating.STATED
        if link.basis != EdgeBasis.STATED:
            note, rating = "A foreign key that was discovered from the values.", StepRating.DISCOVERED_KEY
        if self._ids[self._records[vertices[link.target]]] in self._edges.placeholder_record_ids:
            note += " It leads to a record of nulls, which may be a placeholder that unrelated records share."
            rating = StepRating.PLACEHOLDER
        edge = self._details.build_link_edge(link, origin.id, target.id)
        step = Step(StepKind.LINK, tuple(self._nodes[root].id for root in roots), note, origin, (edge,))
        return _RatedStep(step, rating, roots)

    def _build_inferred_step(self, left: int, right: int) -> _RatedStep:
        ids = self._ids[left], self._ids[right]
        edge = build_inferred_edge(self._edges.similarity_links[frozenset(ids)])
        note = f"Inferred, score {edge.confidence:.2f}: {edge.note}."
        step = Step(StepKind.INFERRED, tuple(map(str, ids)), note, None, (edge,))
        return _RatedStep(step, StepRating.INFERRED, (left, right))

    def _find_match_bases(self, entity: int, root: int) -> set[str]:
        """Return why `entity` is the same at `root` and in the preceding record, or nothing if both use its key."""
        heads = [head for _, head in self._tree.boundary_edges[entity]]
        nodes = heads[0], next(head for head in heads if self._tree.get_root(head) == root)
        entity_id = self._ids[entity]
        left, right = identities = [
            self._edges.identities.get((entity_id, self._ids[node])) for node in nodes
        ]
        if left and right and left.key and left.key == right.key:
            return set()
        if left and right and not set(left.identifiers).isdisjoint(right.identifiers):
            return {"identifier"}
        return {
            (identity and identity.basis)
            or self._edges.match_bases[entity_id, self._ids[self._records[node]]]
            for node, identity in zip(nodes, identities, strict=True)
        }

    def _describe_identity(self, predecessor: int | None, root: int) -> tuple[str, StepRating]:
        """Explain why the entity `predecessor` is the same in the record of `root` and in the preceding record."""
        if predecessor is None or not self._snapshot.is_shared_vertex(predecessor):
            return "", StepRating.STATED
        node = self._nodes[predecessor]
        records = self._records[self._tree.boundary_edges[predecessor][0][1]], self._records[root]
        is_name = node.kind in NAMED_TYPES or (
            node.kind == SHARED_VALUE_KIND and not _IDENTIFIER_PATTERN.search(node.label)
        )
        is_attribute = (
            node.kind in (EntityType.LOCATION, EntityType.THING) and predecessor not in self._tree.matches
        )
        min_rating = StepRating.SHARED_ATTRIBUTE if is_attribute else StepRating.STATED
        if records[0] in (-1, records[1]) or not is_name:
            return "", min_rating
        if not (bases := self._find_match_bases(predecessor, root)):
            return "", min_rating
        if NAME_MATCH_BASIS not in bases:
            note = f"{node.label} is the same {node.kind} in both records by {' and '.join(sorted(bases))}."
            return note, min_rating
        rating = StepRating.SAME_PERSON_NAME if node.kind == EntityType.PERSON else StepRating.SAME_NAME
        return f"That both records mean the same {node.label} rests on the name alone.", max(
            rating, min_rating
        )
