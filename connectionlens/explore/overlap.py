"""The entities that two sets of sources both name, with a quotation from each set."""

import numpy as np

from connectionlens.explore.graph.csr import IndexArray, Int64Array
from connectionlens.explore.results import Edge, Overlap, Page
from connectionlens.explore.snapshot import Snapshot
from connectionlens.explore.vertex_details import VertexDetails
from connectionlens.model.entity import EntityType
from connectionlens.model.errors import UsageError
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage.database import Database
from connectionlens.storage.source_lookup import match_source_ids

#: Unrelated sources share these too, so they are listed only on request.
_UNSPECIFIC_TYPES = (EntityType.LOCATION, EntityType.DATE, EntityType.URI)


def find_overlap(
    db: Database, snapshot: Snapshot, left: str, right: str, entity_type: EntityType | None, page: slice
) -> Page[Overlap]:
    """Return the `page` of shared entities, those with the most mentions on their weaker side first.

    If one side contains the other, such as a directory and a file in it, the inner side is compared with the rest.
    """
    left_ids, right_ids = match_source_ids(db, [left]), match_source_ids(db, [right])
    if left_ids == right_ids:
        raise UsageError(f"Expected two different sources; {left!r} and {right!r} select the same content.")
    if right_ids < left_ids:
        left_ids -= right_ids
    else:
        right_ids -= left_ids
    types = (
        [entity_type] if entity_type else [member for member in EntityType if member not in _UNSPECIFIC_TYPES]
    )
    vertices = snapshot.vertices
    is_candidate = snapshot.has_entity_type(vertices.mention_targets, *types) & snapshot.is_linkable(
        vertices.mention_targets
    )
    mention_sources = vertices.ids[vertices.mention_nodes] >> SOURCE_SHIFT

    def count_mentions(source_ids: set[int]) -> tuple[IndexArray, IndexArray, Int64Array]:
        """Return the entities that `source_ids` mention, with the first node and the node count of each."""
        edges = np.flatnonzero(is_candidate & np.isin(mention_sources, list(source_ids)))
        targets, first_indices, counts = np.unique(
            vertices.mention_targets[edges], return_index=True, return_counts=True
        )
        return targets, vertices.mention_nodes[edges[first_indices]], counts

    left_targets, left_nodes, left_counts = count_mentions(left_ids)
    right_targets, right_nodes, right_counts = count_mentions(right_ids)
    shared, left_rows, right_rows = np.intersect1d(
        left_targets, right_targets, assume_unique=True, return_indices=True
    )
    counts = np.stack((left_counts[left_rows], right_counts[right_rows]))
    order = np.lexsort((-counts.max(axis=0), -counts.min(axis=0)))
    table = np.vstack((shared, left_nodes[left_rows], right_nodes[right_rows], counts))[:, order[page]]
    details = VertexDetails(db, snapshot, table[:3].ravel().tolist())

    def build_evidence(node: int, entity: int) -> Edge:
        return details.build_edge(details.build_endpoint(node, entity), details.build_record_node(node).id)

    def build_row(entity: int, left_node: int, right_node: int, left_count: int, right_count: int) -> Overlap:
        node = details.build_shared_node(entity, left_node)
        first, second = build_evidence(left_node, entity), build_evidence(right_node, entity)
        left_citation = first.source or "", first.location or "", first.node or "", left_count
        right_citation = second.source or "", second.location or "", second.node or "", right_count
        return Overlap(
            node.id, node.label, node.kind, first.quotation, second.quotation, *left_citation, *right_citation
        )

    return Page((build_row(*row) for row in table.T.tolist()), len(shared))
