"""The arrays of a snapshot that describe its vertices and edges. Vertices are referred to by index."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.explore.graph.csr import BoolArray, CsrGraph, IndexArray, Int64Array
from connectionlens.explore.graph.vertex_ids import VertexIds


class VertexTable(NamedTuple):
    """Map from vertex indices to nodes, entities, shared values and relations."""

    #: The indices of the first entity vertex, the first shared-value vertex and the first relation vertex.
    section_starts: Int64Array
    #: One element: the number of nodes that patches have changed since the graph's statistics were computed.
    patched_counts: Int64Array
    #: The arrays of `ids`.
    run_starts: IndexArray
    run_ids: Int64Array
    other_ids: Int64Array
    #: Indexed by vertex. A relation has the id and record of its node. The record is -1 for entities, shared
    #: values and deleted nodes.
    records: IndexArray
    #: Indexed by node. A node with no traversable edge to its parent is its own parent.
    parents: IndexArray
    fields: IndexArray
    #: Indexed by field: its id, and whether any node has several children in that field.
    field_ids: Int64Array
    is_list_field: BoolArray
    #: Indexed by entity: its type, as an index in `ENTITY_TYPES`.
    types: NDArray[np.int8]
    #: Indexed by entity: whether an answer may pass through it, and whether it is a street address.
    is_linkable: BoolArray
    is_address: BoolArray
    #: The mention edges, from a node to an entity or a shared value, sorted by node.
    mention_nodes: IndexArray
    mention_targets: IndexArray
    is_whole_value: BoolArray

    @property
    def ids(self) -> VertexIds:
        return VertexIds(self.run_starts, self.run_ids, self.other_ids)


class MentionStatistics(NamedTuple):
    #: Indexed by mention edge: its record, and whether its target is a category or template text in its field.
    records: IndexArray
    is_generic: BoolArray
    #: Indexed by shared vertex, from the first entity: its distinct records, and its distinct relation partners.
    record_counts: IndexArray
    counterpart_counts: IndexArray


class LinkTable(NamedTuple):
    """The directed links between nodes, such as foreign keys, sorted by target and then by origin."""

    origins: IndexArray
    targets: IndexArray
    #: The entity that the target describes, or -1.
    subjects: IndexArray
    #: Whether the target is a category of the origin's field, like a row of a small lookup table.
    is_generic: BoolArray


class RelationTable(NamedTuple):
    """Indexed by relation vertex, from the first one."""

    subjects: IndexArray
    objects: IndexArray
    #: An index in `RELATION_TYPES`, or -1 for a tie.
    types: NDArray[np.int8]
    #: Whether the object is a category of the relation's field, such as the language of a film.
    is_generic: BoolArray


class SimilarityTable(NamedTuple):
    """The similarity links, sorted by the lower vertex and then by the higher one."""

    lower: IndexArray
    higher: IndexArray
    confidences: NDArray[np.float32]


class SnapshotTables(NamedTuple):
    graph: CsrGraph
    vertices: VertexTable
    mentions: MentionStatistics
    links: LinkTable
    relations: RelationTable
    similarities: SimilarityTable
