"""Add and remove a few vertices and edges of a CSR graph, in time proportional to their neighborhoods."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.explore.graph.array_file import replace_tail
from connectionlens.explore.graph.csr import (
    LEAF_POTENTIAL,
    MAX_COMPONENT_LABEL,
    BoolArray,
    CsrGraph,
    EdgeList,
    IndexArray,
    Int64Array,
)
from connectionlens.explore.graph.indices import contains_each, pack_pairs
from connectionlens.explore.graph.merging import RowMerge


class GraphPatch(NamedTuple):
    #: Vertices below this index keep their indices. `tail_merge` renumbers the others.
    stable_count: int
    tail_merge: RowMerge
    #: Two rows of old vertex indices. They include every edge of a dropped vertex.
    removed_edges: IndexArray
    #: These two use the new vertex indices.
    added_edges: EdgeList
    is_leaf_only: BoolArray


def patch_graph(graph: CsrGraph, patch: GraphPatch) -> CsrGraph:
    """Return the patched graph. It consumes the unpatched `graph`. Changed lists move to the end of the edges."""
    removed = graph.csr_indices[patch.removed_edges]
    removed_keys = np.unique(np.r_[pack_pairs(*removed), pack_pairs(*removed[::-1])])
    graph, added = _add_vertices(graph, patch), patch.added_edges
    endpoints = np.unique(np.r_[added.left, added.right])
    inner_endpoints = endpoints[~patch.is_leaf_only[endpoints]]
    graph.has_weak_edge[np.r_[added.left[added.is_weak], added.right[added.is_weak]]] = True

    both_directions = EdgeList.concatenate([added, added._replace(left=added.right, right=added.left)])
    arcs = both_directions.select_edges(~patch.is_leaf_only[both_directions.right])
    arcs = arcs._replace(left=graph.csr_indices[arcs.left], right=graph.csr_indices[arcs.right])
    arcs = EdgeList.concatenate(
        [arcs, *_reopen_pendant_paths(graph, graph.csr_indices[inner_endpoints], removed_keys)]
    )
    # Zero is a valid potential for any edge cost.
    graph.potentials[arcs.left] = np.minimum(graph.potentials[arcs.left], 0)

    tails = np.unique(np.r_[arcs.left, removed.ravel()])
    arcs = EdgeList.concatenate([_list_kept_arcs(graph, tails, removed_keys), arcs])
    arcs = arcs.select_edges(arcs.left.argsort(kind="stable"))
    edge_count = len(graph.heads)
    return graph._replace(
        heads=replace_tail(graph.heads, edge_count, arcs.right),
        attributes=replace_tail(graph.attributes, edge_count, arcs.pack_attributes()),
        moved_tails=tails,
        moved_offsets=np.r_[arcs.left.searchsorted(tails), len(arcs.left)] + edge_count,
        patched_vertices=inner_endpoints,
    )


def _add_vertices(graph: CsrGraph, patch: GraphPatch) -> CsrGraph:
    """Renumber the vertices, and append a CSR index with no edges for each new one."""
    stable_count, csr_count = patch.stable_count, graph.csr_count
    merge = patch.tail_merge
    is_leaf_only = patch.is_leaf_only[stable_count:][merge.new_rows]
    new_count = len(merge.new_rows)

    def renumber_column(column: NDArray[Any], new_values: Int64Array | bool) -> NDArray[Any]:
        tail = merge.merge_column(column[stable_count:], np.full(new_count, new_values, column.dtype))
        return replace_tail(column, stable_count, tail)

    csr_indices = renumber_column(graph.csr_indices, np.arange(csr_count, csr_count + new_count))
    new_components = np.where(is_leaf_only, -1, MAX_COMPONENT_LABEL)
    no_edges = np.full(new_count, graph.offsets[-1])
    vertices = replace_tail(graph.vertices, csr_count, no_edges)
    vertices[csr_indices[stable_count:]] = np.arange(stable_count, len(csr_indices))
    return graph._replace(
        csr_indices=csr_indices,
        components=renumber_column(graph.components, new_components),
        strong_components=renumber_column(graph.strong_components, new_components),
        has_weak_edge=renumber_column(graph.has_weak_edge, False),
        vertices=vertices,
        offsets=replace_tail(graph.offsets, csr_count + 1, no_edges),
        potentials=replace_tail(graph.potentials, csr_count, is_leaf_only * np.int16(LEAF_POTENTIAL)),
    )


def _reopen_pendant_paths(
    graph: CsrGraph, csr_indices: IndexArray, removed_keys: NDArray[Any]
) -> list[EdgeList]:
    """Return the arcs that lead back into the pendant subtrees of `csr_indices`, which may now lie on a cycle."""
    reversed_arcs, visited = [], csr_indices[:0]
    while len(pendant := np.setdiff1d(csr_indices[graph.potentials[csr_indices] == LEAF_POTENTIAL], visited)):
        arcs = _list_kept_arcs(graph, pendant, removed_keys)
        reversed_arcs.append(arcs._replace(left=arcs.right, right=arcs.left))
        csr_indices, visited = arcs.right, np.r_[visited, pendant]
    return reversed_arcs


def _list_kept_arcs(graph: CsrGraph, tails: IndexArray, removed_keys: NDArray[Any]) -> EdgeList:
    """Return the directed edges from the CSR indices `tails` that are not removed."""
    arcs = graph.list_arcs(tails)
    return arcs.select_edges(~contains_each(pack_pairs(arcs.left, arcs.right), removed_keys))
