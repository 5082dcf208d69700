"""Turn patched tables into the base of further patches, with no trace of the sources that were deleted."""

from collections.abc import Collection

import numpy as np

from connectionlens.explore.graph.csr import BoolArray, CsrGraph, merge_components
from connectionlens.explore.graph.tables import SnapshotTables
from connectionlens.model.arrays import expand_ranges
from connectionlens.storage.scratch_arrays import ScratchSpace, iter_blocks


def compact_tables(
    tables: SnapshotTables, field_ids: Collection[int], scratch: ScratchSpace
) -> SnapshotTables:
    """Consume `tables`. `field_ids` are the fields that still exist."""
    vertices = tables.vertices
    first_entity, first_value, first_relation = vertices.section_starts.tolist()
    deleted_nodes = np.flatnonzero(vertices.records[:first_entity] < 0)
    vertices.parents[deleted_nodes], vertices.fields[deleted_nodes] = deleted_nodes, 0
    # The id of a field or a shared value is a hash of its text. An unused value repeats the id before it.
    vertices.field_ids[~np.isin(vertices.field_ids, list(field_ids))] = 0
    value_range = slice(first_value - first_entity, first_relation - first_entity)
    value_ids = vertices.other_ids[value_range]
    value_ids[tables.mentions.record_counts[value_range] == 0] = np.iinfo(np.int64).min
    np.maximum.accumulate(value_ids, out=value_ids)
    is_deleted = np.zeros(tables.graph.csr_count, np.bool_)
    is_deleted[tables.graph.csr_indices[deleted_nodes]] = True
    return tables._replace(graph=_compact_graph(tables.graph, is_deleted, scratch))


def _compact_graph(graph: CsrGraph, is_deleted: BoolArray, scratch: ScratchSpace) -> CsrGraph:
    """Return `graph` with its edges in the order of their tails again, and without those that leave `is_deleted`."""
    offsets = scratch.allocate_zeros(len(graph.offsets), graph.offsets.dtype)
    heads, attributes = (
        scratch.allocate_zeros(len(column), column.dtype) for column in (graph.heads, graph.attributes)
    )
    for block in iter_blocks(graph.csr_count):
        starts, stops = graph.get_edge_ranges(np.arange(block.start, block.stop))
        stops[is_deleted[block]] = starts[is_deleted[block]]
        offsets[1:][block] = (stops - starts).cumsum() + offsets[block.start]
        edges, _ = expand_ranges(starts, stops)
        rows = slice(offsets[block.start], offsets[block.stop])
        heads[rows], attributes[rows] = graph.heads.take(edges), graph.attributes.take(edges)
    for labels in graph.components, graph.strong_components:
        merge_components(labels, labels[graph.patched_vertices])
    no_indices = np.zeros(0, offsets.dtype)
    return graph._replace(
        offsets=offsets,
        heads=heads[: offsets[-1]],
        attributes=attributes[: offsets[-1]],
        moved_tails=no_indices,
        moved_offsets=no_indices,
        patched_vertices=no_indices,
    )
