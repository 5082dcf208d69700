"""Build the tables of a snapshot from the rows read from PostgreSQL: all of them, or those that changed."""

from typing import get_type_hints

import numpy as np

from connectionlens.explore.graph import edge_weights
from connectionlens.explore.graph.csr import BoolArray, EdgeList, IndexArray, Int64Array
from connectionlens.explore.graph.csr_builder import build_csr_graph
from connectionlens.explore.graph.csr_patch import GraphPatch, patch_graph
from connectionlens.explore.graph.edge_weights import compute_edge_costs
from connectionlens.explore.graph.indices import contains_each, pack_pairs
from connectionlens.explore.graph.merging import RowMerge
from connectionlens.explore.graph.specificity import FieldEdges, count_distinct, find_generic_edges
from connectionlens.explore.graph.tables import (
    LinkTable,
    MentionStatistics,
    RelationTable,
    SimilarityTable,
    SnapshotTables,
)
from connectionlens.explore.graph.vertex_ids import VertexIds
from connectionlens.explore.graph.vertex_numbering import StaleVertices, VertexNumbering
from connectionlens.model.arrays import sort_distinct
from connectionlens.model.entity import EntityType
from connectionlens.storage.graph_arrays import ENTITY_TYPES, GraphArrays
from connectionlens.storage.scratch_arrays import ScratchSpace, iter_blocks

_NO_VERTICES = np.zeros(0, np.int32)


def build_tables(rows: GraphArrays, scratch: ScratchSpace | None = None) -> SnapshotTables:
    """Build the tables of the whole graph, as an update of an empty one."""
    table_types = get_type_hints(SnapshotTables).values()
    empty = SnapshotTables(
        *(table_type(*[_NO_VERTICES] * len(table_type._fields)) for table_type in table_types)
    )
    ids = VertexIds.create_empty()
    vertices = empty.vertices._replace(
        section_starts=np.zeros(3, np.int64),
        run_starts=ids.run_starts,
        run_ids=ids.run_ids,
        other_ids=ids.other_ids,
    )
    empty = empty._replace(vertices=vertices)
    no_stale = StaleVertices._make([_NO_VERTICES] * len(StaleVertices._fields))
    return _TableBuilder(empty, no_stale, rows, scratch or ScratchSpace()).build_tables()


def update_tables(base: SnapshotTables, stale: StaleVertices, rows: GraphArrays) -> SnapshotTables:
    """Replace the edges of `stale` by `rows`. It consumes `base`, whose other edges keep their costs and flags."""
    return _TableBuilder(base, stale, rows, ScratchSpace()).build_tables()


class _TableBuilder:
    """Each `_build` method merges one table, and records the edges that this adds and removes."""

    def __init__(
        self, base: SnapshotTables, stale: StaleVertices, rows: GraphArrays, scratch: ScratchSpace
    ) -> None:
        self._base, self._stale, self._rows, self._scratch = base, stale, rows, scratch
        self._numbering = VertexNumbering(base.vertices, stale, rows, scratch)
        self._vertices = vertices = self._numbering.vertices
        self._first_entity, _, self._first_relation = vertices.section_starts.tolist()
        self._shared_count = self._first_relation - self._first_entity
        self._added_edges: list[EdgeList] = []
        #: Pairs of vertex arrays, in the numbering of `base`.
        self._removed_edges: list[tuple[IndexArray, IndexArray]] = []

    def build_tables(self) -> SnapshotTables:
        self._add_tree_edges()
        relations, counterpart_counts = self._build_relations()
        mentions = self._build_mention_statistics(counterpart_counts)
        links = self._build_links(counterpart_counts)
        similarities = self._build_similarities(counterpart_counts)
        is_leaf_only = self._scratch.allocate_zeros(len(self._vertices.ids), np.bool_)
        is_leaf_only[
            self._first_entity : self._first_entity + len(self._vertices.types)
        ] = ~self._vertices.is_linkable
        columns = zip(*self._added_edges, strict=True)
        added_edges = EdgeList._make(self._scratch.concatenate(parts, parts[0].dtype) for parts in columns)
        self._added_edges.clear()
        if first_new_node := self._numbering.first_new_node:
            removed = np.hstack(self._removed_edges)
            patch = GraphPatch(
                first_new_node, self._numbering.build_tail_merge(), removed, added_edges, is_leaf_only
            )
            graph = patch_graph(self._base.graph, patch)
        else:
            graph = build_csr_graph(added_edges, is_leaf_only, self._scratch)
        return SnapshotTables(graph, self._vertices, mentions, links, relations, similarities)

    def _add_tree_edges(self) -> None:
        vertices, numbering = self._vertices, self._numbering
        sibling_counts = numbering.sibling_counts
        dtypes = numbering.dtype, numbering.dtype, np.uint16
        parents, children, costs = (
            self._scratch.allocate_zeros(len(sibling_counts), dtype) for dtype in dtypes
        )
        edge_count = 0
        for block in iter_blocks(len(sibling_counts)):
            rows = np.flatnonzero(sibling_counts[block]) + block.start
            edges, nodes = slice(edge_count, edge_count + len(rows)), rows + numbering.first_new_node
            penalties = edge_weights.LIST_ITEM_PENALTY * vertices.is_list_field[vertices.fields[nodes]]
            costs[edges] = compute_edge_costs(edge_weights.CHILD_COST, sibling_counts[rows], 1) + penalties
            parents[edges], children[edges], edge_count = vertices.parents[nodes], nodes, edges.stop
        tree_edges = EdgeList.from_columns(parents, children, costs, is_stated=True)
        self._added_edges.append(tree_edges.select_edges(slice(edge_count)))

    def _build_relations(self) -> tuple[RelationTable, Int64Array]:
        """Return the table, and the number of distinct relation partners of each shared vertex."""
        numbering, old, rows = self._numbering, self._base.relations, self._rows.relations
        merge, old_objects = numbering.relation_merge, numbering.renumber_vertices(old.objects)
        new_subjects, new_objects = (
            numbering.find_entities(rows["subject"]),
            numbering.find_entities(rows["object"]),
        )
        subjects = merge.merge_column(numbering.renumber_vertices(old.subjects), new_subjects)
        objects = merge.merge_column(old_objects, new_objects)
        parties, partners = np.r_[subjects, objects] - self._first_entity, np.r_[objects, subjects]
        counterpart_counts = count_distinct(parties, partners, self._shared_count)

        base_costs = np.where(
            rows["is_ambiguous"], edge_weights.AMBIGUOUS_RELATION_COST, edge_weights.RELATION_COST
        )
        removed_vertices = np.flatnonzero(~merge.is_kept) + self._base.vertices.section_starts[2]
        for new_parties, old_parties in (new_subjects, old.subjects), (new_objects, old.objects):
            degrees = counterpart_counts[new_parties - self._first_entity]
            costs = compute_edge_costs(base_costs, 1, degrees, np.sqrt(rows["confidence"]))
            relation_vertices = merge.new_rows + self._first_relation
            self._added_edges.append(
                EdgeList.from_columns(relation_vertices, new_parties, costs, rows["is_stated"])
            )
            self._removed_edges.append((removed_vertices, old_parties[~merge.is_kept]))

        is_party = self._has_type(new_objects, EntityType.PERSON, EntityType.ORGANIZATION)
        edges = FieldEdges(numbering.find_nodes(rows["node"]), new_objects, np.ones_like(is_party), is_party)
        is_generic = (
            self._classify_edges(
                edges, numbering.old_relation_nodes[old.is_generic], old_objects[old.is_generic]
            )
            & ~is_party
        )
        types = merge.merge_column(old.types, rows["type"].astype(np.int8))
        return RelationTable(
            subjects, objects, types, merge.merge_column(old.is_generic, is_generic)
        ), counterpart_counts

    def _build_mention_statistics(self, counterpart_counts: Int64Array) -> MentionStatistics:
        vertices, merge, old = self._vertices, self._numbering.mention_merge, self._base.vertices
        nodes, targets = vertices.mention_nodes[merge.new_rows], vertices.mention_targets[merge.new_rows]
        is_whole_value, shared_indices = vertices.is_whole_value[merge.new_rows], targets - self._first_entity
        node_degrees = nodes.searchsorted(nodes, "right") - nodes.searchsorted(nodes)
        # A value that names one person and nothing else, such as an author, is a party without any relation.
        is_party = self._has_type(targets, EntityType.PERSON) & (node_degrees == 1)
        is_party |= counterpart_counts[shared_indices] > 0
        is_location = self._has_type(targets, EntityType.LOCATION)
        is_candidate = ~is_location & np.append(vertices.is_linkable, True).take(shared_indices, mode="clip")
        edges = FieldEdges._make(
            column[is_candidate] for column in (nodes, targets, is_whole_value, is_party)
        )
        is_new_generic = is_location.copy()
        was_generic = np.flatnonzero(self._base.mentions.is_generic)
        old_targets = self._numbering.renumber_vertices(old.mention_targets[was_generic])
        is_new_generic[is_candidate] = self._classify_edges(
            edges, old.mention_nodes[was_generic], old_targets
        )
        is_generic = merge.merge_column(self._base.mentions.is_generic, is_new_generic)

        removed_rows = np.flatnonzero(~merge.is_kept)
        touched_targets = np.r_[targets, self._numbering.renumber_vertices(old.mention_targets[removed_rows])]
        touched_targets = sort_distinct(touched_targets[touched_targets >= 0])
        touched_rows = np.flatnonzero(contains_each(vertices.mention_targets, touched_targets))
        touched_indices = vertices.mention_targets[touched_rows] - self._first_entity

        # A frequent identifier or IRI stays traversable if some record describes it. See `explore.strength`.
        is_weak = is_new_generic.copy()
        is_identifier = (shared_indices >= len(vertices.types)) | self._has_type(targets, EntityType.URI)
        if (is_weak & is_identifier).any():
            is_described = np.zeros(self._shared_count, np.bool_)
            is_described[touched_indices[~is_generic[touched_rows]]] = True
            is_weak &= ~(is_identifier & is_described[shared_indices])
        # With at least the degree of the target's relations, a mention always costs more than a relation.
        degrees = np.bincount(touched_indices, minlength=self._shared_count)
        degrees = np.maximum(degrees[shared_indices], counterpart_counts[shared_indices])
        base_costs = np.where(is_whole_value, edge_weights.VALUE_COST, edge_weights.MENTION_COST)
        base_costs += edge_weights.LOCATION_PENALTY * is_location
        confidences = self._rows.mention_edges["confidence"]
        costs = compute_edge_costs(base_costs, node_degrees, degrees, confidences)
        self._added_edges.append(EdgeList.from_columns(nodes, targets, costs, is_whole_value, is_weak))
        self._removed_edges.append((old.mention_nodes[removed_rows], old.mention_targets[removed_rows]))

        records = merge.merge_column(self._base.mentions.records, vertices.records[nodes])
        shared_merge = self._numbering.shared_merge
        no_counts = np.zeros(len(shared_merge.new_rows), np.int32)
        record_counts = shared_merge.merge_column(self._base.mentions.record_counts, no_counts)
        touched_counts = count_distinct(touched_indices, records[touched_rows], self._shared_count)
        record_counts[touched_targets - self._first_entity] = touched_counts[
            touched_targets - self._first_entity
        ]
        return MentionStatistics(records, is_generic, record_counts, counterpart_counts.astype(np.int32))

    def _build_links(self, counterpart_counts: Int64Array) -> LinkTable:
        numbering, old, rows, parents = (
            self._numbering,
            self._base.links,
            self._rows.links,
            self._vertices.parents,
        )
        origins, targets = numbering.find_nodes(rows["origin"]), numbering.find_nodes(rows["target"])
        # A link between a node and its parent would duplicate their tree edge.
        is_distinct = (parents[origins] != targets) & (parents[targets] != origins)
        origins, targets = origins[is_distinct], targets[is_distinct]
        subjects = self._find_subjects(targets)
        is_party = self._has_type(subjects, EntityType.PERSON, EntityType.ORGANIZATION)
        edges = FieldEdges(origins, targets, np.ones_like(is_party), is_party)
        is_generic = self._classify_edges(edges, old.origins[old.is_generic], old.targets[old.is_generic])

        is_kept = ~contains_each(old.origins, self._stale.nodes)
        merge = RowMerge.from_sorted_keys(
            pack_pairs(old.targets, old.origins), is_kept, pack_pairs(targets, origins)
        )
        old_subjects = old.subjects.copy()
        old_subjects[old.subjects >= 0] = numbering.renumber_vertices(old.subjects[old.subjects >= 0])
        table = LinkTable(
            merge.merge_column(old.origins, origins),
            merge.merge_column(old.targets, targets),
            merge.merge_column(old_subjects, subjects),
            merge.merge_column(old.is_generic, is_generic),
        )
        _, origin_indices, out_degrees = np.unique(origins, return_inverse=True, return_counts=True)
        in_degrees = table.targets.searchsorted(targets, "right") - table.targets.searchsorted(targets)
        # As with mentions, the links to an entity's record always cost more than its relations.
        subject_degrees = np.pad(counterpart_counts, (1, 0)).take(
            subjects - self._first_entity + 1, mode="clip"
        )
        in_degrees = np.maximum(in_degrees, subject_degrees)
        confidences = rows["confidence"][is_distinct]
        costs = compute_edge_costs(
            edge_weights.LINK_COST, out_degrees[origin_indices], in_degrees, confidences
        )
        self._added_edges.append(
            EdgeList.from_columns(origins, targets, costs, rows["is_stated"][is_distinct])
        )
        self._removed_edges.append((old.origins[~is_kept], old.targets[~is_kept]))
        return table

    def _find_subjects(self, nodes: IndexArray) -> IndexArray:
        """Return, for each node, the first subject that is named at or after it in its record, or -1."""
        rows, records = self._rows.subject_names, self._vertices.records
        name_nodes = self._numbering.find_nodes(rows["node"])
        name_indices = name_nodes.searchsorted(nodes)
        subjects = np.append(self._numbering.find_entities(rows["entity"]), -1)[name_indices].astype(
            nodes.dtype
        )
        subjects[np.append(records[name_nodes], -1)[name_indices] != records[nodes]] = -1
        return subjects

    def _build_similarities(self, counterpart_counts: Int64Array) -> SimilarityTable:
        numbering, old, rows = self._numbering, self._base.similarities, self._rows.similarity_links
        lower, higher = numbering.find_entities(rows["lower"]), numbering.find_entities(rows["higher"])
        stale_entities = self._stale.similar_entities
        is_kept = ~contains_each(old.lower, stale_entities) & ~contains_each(old.higher, stale_entities)
        old_lower, old_higher = (
            numbering.renumber_vertices(old.lower),
            numbering.renumber_vertices(old.higher),
        )
        merge = RowMerge.from_sorted_keys(
            pack_pairs(old_lower, old_higher), is_kept, pack_pairs(lower, higher)
        )
        table = SimilarityTable(
            merge.merge_column(old_lower, lower),
            merge.merge_column(old_higher, higher),
            merge.merge_column(old.confidences, rows["confidence"]),
        )
        degrees = np.bincount(np.r_[table.lower, table.higher] - self._first_entity)
        # With at least the degrees of their relations, a guess between two entities costs more than a relation.
        lower_degrees, higher_degrees = (
            np.maximum(degrees[indices], counterpart_counts[indices])
            for indices in (lower - self._first_entity, higher - self._first_entity)
        )
        # Uncertainty about identity costs more than uncertainty about a mention's boundaries.
        costs = compute_edge_costs(
            edge_weights.SIMILARITY_COST, lower_degrees, higher_degrees, rows["confidence"] ** 4
        )
        is_weak = rows["confidence"] < edge_weights.MIN_SIMILARITY
        self._added_edges.append(
            EdgeList.from_columns(lower, higher, costs, is_stated=False, is_weak=is_weak)
        )
        self._removed_edges.append((old.lower[~is_kept], old.higher[~is_kept]))
        return table

    def _classify_edges(self, edges: FieldEdges, old_nodes: IndexArray, old_targets: IndexArray) -> BoolArray:
        """Return the mask of generic `edges`: by the statistics of new sources, or as in the base's edges.

        An edge inherits the flag of a generic edge of the base, from `old_nodes` to `old_targets`, with the same field
        and target. `old_targets` is renumbered, and -1 for a dropped entity, whose flag passes to its node's edges.
        """
        first_new_node, fields = self._numbering.first_new_node, self._vertices.fields
        is_generic = np.zeros(len(edges.nodes), np.bool_)
        is_new = edges.nodes >= first_new_node
        new_edges = FieldEdges._make(column[is_new] for column in edges)
        is_generic[is_new] = find_generic_edges(self._vertices, new_edges, first_new_node)
        if not len(edges.nodes) or not len(old_nodes):
            return is_generic
        is_relevant = contains_each(old_targets, np.unique(edges.targets))
        old_pairs = np.unique(pack_pairs(fields[old_nodes[is_relevant]], old_targets[is_relevant]))
        is_generic |= contains_each(pack_pairs(fields[edges.nodes], edges.targets), old_pairs)
        return (
            is_generic | contains_each(edges.nodes, np.unique(old_nodes[old_targets < 0])) & ~edges.is_party
        )

    def _has_type(self, vertices: IndexArray, *entity_types: EntityType) -> BoolArray:
        """Return which of `vertices`, which are shared vertices or -1, are entities of `entity_types`."""
        types, indices = self._vertices.types, vertices - self._first_entity
        is_match = (indices >= 0) & (indices < len(types))
        is_match[is_match] = np.isin(types[indices[is_match]], list(map(ENTITY_TYPES.index, entity_types)))
        return np.asarray(is_match)
