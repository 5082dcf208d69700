"""Build a CSR graph in several passes over its edges. Each pass holds one block of edges in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from connectionlens.explore.graph.csr import (
    COST_MASK,
    LEAF_POTENTIAL,
    MAX_COMPONENT_LABEL,
    BoolArray,
    CsrGraph,
    EdgeList,
    IndexArray,
)
from connectionlens.explore.graph.indices import select_index_dtype
from connectionlens.storage.scratch_arrays import ScratchSpace, iter_blocks

_MAX_PRUNING_DEPTH = 16
#: The largest component is identified from about this many vertices.
_COMPONENT_SAMPLE_SIZE = 100_000


def build_csr_graph(
    edges: EdgeList, is_leaf_only: BoolArray, scratch: ScratchSpace | None = None
) -> CsrGraph:
    """Build the graph. A vertex with `is_leaf_only` set can be a leaf of a tree but not an inner vertex."""
    return _CsrBuilder(edges, is_leaf_only, scratch or ScratchSpace()).build_graph()


class _CsrBuilder:
    def __init__(self, edges: EdgeList, is_leaf_only: BoolArray, scratch: ScratchSpace) -> None:
        self._edges, self._is_leaf_only, self._scratch = edges, is_leaf_only, scratch
        self._vertex_count = len(is_leaf_only)
        self._dtype = select_index_dtype(max(self._vertex_count, 2 * len(edges.left)))
        self._one = self._dtype.type(1)
        #: Over the inner edges that are not pruned: each vertex's degree, and the sum of its neighbors, which may
        #: wrap around. For a leaf or a pruned vertex, that sum is the neighbor through which it is attached.
        self._degrees, self._neighbor_sums = self._allocate_array(), self._allocate_array()
        self._is_pendant = self._allocate_array(np.bool_)

    def build_graph(self) -> CsrGraph:
        strong_labels = self._label_components(None)
        components = self._narrow_labels(self._label_components(strong_labels))
        strong_components = self._narrow_labels(strong_labels)
        del strong_labels
        has_weak_edge = self._allocate_array(np.bool_)
        for edges in self._iter_edges():
            has_weak_edge[edges.left[edges.is_weak]] = has_weak_edge[edges.right[edges.is_weak]] = True
        self._prune_pendant_subtrees()
        csr_indices, vertices = self._order_vertices()
        offsets, arc_count = self._compute_offsets(csr_indices)
        potentials = self._compute_potentials(csr_indices, vertices)
        arc_columns = self._fill_arcs(csr_indices, offsets[1:], arc_count)
        vertex_columns = csr_indices, components, strong_components, has_weak_edge
        no_vertices = np.zeros(0, self._dtype)
        return CsrGraph._make(
            (*vertex_columns, vertices, offsets, potentials, *arc_columns, *[no_vertices] * 3)
        )

    def _allocate_array(self, dtype: DTypeLike | None = None) -> NDArray[Any]:
        return self._scratch.allocate_zeros(self._vertex_count, dtype or self._dtype)

    def _iter_edges(self) -> Iterator[EdgeList]:
        return (self._edges.select_edges(block) for block in iter_blocks(len(self._edges.left)))

    def _iter_inner_edges(self, is_outer: BoolArray) -> Iterator[EdgeList]:
        """Yield the edges between two different vertices for which `is_outer` is not set."""
        for edges in self._iter_edges():
            is_inner = ~is_outer[edges.left] & ~is_outer[edges.right] & (edges.left != edges.right)
            yield edges.select_edges(is_inner)

    def _label_components(self, strong_labels: IndexArray | None) -> IndexArray:
        """Label each vertex with the lowest one of its component: over the strong edges, or add the weak ones."""
        labels = self._allocate_array()
        for block in iter_blocks(self._vertex_count):
            labels[block] = (
                np.arange(block.start, block.stop) if strong_labels is None else strong_labels[block]
            )
        for edges in self._iter_inner_edges(self._is_leaf_only):
            is_used = ~edges.is_weak if strong_labels is None else edges.is_weak
            _unite_sets(labels, edges.left[is_used], edges.right[is_used])
        for block in iter_blocks(self._vertex_count):
            inner_vertices = np.flatnonzero(~self._is_leaf_only[block]) + block.start
            _compress_paths(labels, inner_vertices)
            labels[block][self._is_leaf_only[block]] = -1
        return labels

    def _narrow_labels(self, labels: IndexArray) -> NDArray[np.int8]:
        """Map `labels` to one byte. If two small components collide, a search merely explores both in vain."""
        sample = labels[:: self._vertex_count // _COMPONENT_SAMPLE_SIZE + 1]
        values, counts = np.unique(np.r_[sample[sample >= 0], 0], return_counts=True)
        largest, narrow_labels = values[counts.argmax()], self._allocate_array(np.int8)
        for block in iter_blocks(self._vertex_count):
            hashed_labels = (labels[block] % (MAX_COMPONENT_LABEL - 1) + 1) * (labels[block] != largest)
            narrow_labels[block] = np.where(labels[block] < 0, -1, hashed_labels)
        return narrow_labels

    def _prune_pendant_subtrees(self) -> None:
        degrees, neighbor_sums = self._degrees, self._neighbor_sums
        for edges in self._iter_inner_edges(self._is_leaf_only):
            for vertices, neighbors in (edges.left, edges.right), (edges.right, edges.left):
                np.add.at(degrees, vertices, self._one)
                np.add.at(neighbor_sums, vertices, neighbors.astype(self._dtype, copy=False))
        for _ in range(_MAX_PRUNING_DEPTH):
            pruned_count = 0
            for block in iter_blocks(self._vertex_count):
                leaves = (np.flatnonzero(degrees[block] == 1) + block.start).astype(self._dtype)
                leaves = leaves[degrees[neighbor_sums[leaves]] > 1]
                neighbors = neighbor_sums[leaves]
                np.subtract.at(degrees, neighbors, self._one)
                np.subtract.at(neighbor_sums, neighbors, leaves)
                degrees[leaves], self._is_pendant[leaves] = 0, True
                pruned_count += len(leaves)
            if not pruned_count:
                break
        for block in iter_blocks(self._vertex_count):
            self._is_pendant[block] |= self._is_leaf_only[block]

    def _order_vertices(self) -> tuple[IndexArray, IndexArray]:
        """Return the CSR index of each vertex, and its inverse. Pendant vertices come last."""
        csr_indices, vertices, count = self._allocate_array(), self._allocate_array(), 0
        for is_pendant in False, True:
            for block in iter_blocks(self._vertex_count):
                selected = np.flatnonzero(self._is_pendant[block] == is_pendant) + block.start
                vertices[count : count + len(selected)] = selected
                csr_indices[selected] = np.arange(count, count + len(selected))
                count += len(selected)
        return csr_indices, vertices

    def _iter_arcs(self, csr_indices: IndexArray) -> Iterator[EdgeList]:
        """Yield the directed edges between CSR indices, except those that enter a pendant subtree."""
        for edges in self._iter_edges():
            arcs = EdgeList.concatenate([edges, edges._replace(left=edges.right, right=edges.left)])
            is_entering = self._is_pendant[arcs.right] & (self._neighbor_sums[arcs.right] == arcs.left)
            is_entering &= ~self._is_leaf_only[arcs.left]
            arcs = arcs.select_edges(
                ~is_entering & ~self._is_leaf_only[arcs.right] & (arcs.left != arcs.right)
            )
            yield arcs._replace(left=csr_indices[arcs.left], right=csr_indices[arcs.right])

    def _compute_offsets(self, csr_indices: IndexArray) -> tuple[IndexArray, int]:
        """Return a zero followed by the first arc of each CSR index, and the number of arcs."""
        offsets, arc_count = self._scratch.allocate_zeros(self._vertex_count + 1, self._dtype), 0
        counts = offsets[1:]
        for arcs in self._iter_arcs(csr_indices):
            np.add.at(counts, arcs.left, self._one)
        for block in iter_blocks(self._vertex_count):
            stops = counts[block].cumsum() + arc_count
            counts[block] = stops - counts[block]
            arc_count = int(stops[-1])
        return offsets, arc_count

    def _compute_potentials(self, csr_indices: IndexArray, vertices: IndexArray) -> NDArray[np.int16]:
        """Assign each edge's cost to its higher-degree endpoint, so that such vertices expand as late as possible."""
        potentials, degrees = self._allocate_array(np.int16), self._degrees
        for block in iter_blocks(self._vertex_count):
            upper_bounds = (degrees[vertices[block]] > 0) * COST_MASK
            potentials[block] = np.where(self._is_pendant[vertices[block]], LEAF_POTENTIAL, upper_bounds)
        for edges in self._iter_inner_edges(self._is_pendant):
            costs = edges.costs.astype(np.int16)
            left_shares = costs * (degrees[edges.left] > degrees[edges.right])
            np.minimum.at(potentials, csr_indices[edges.left], left_shares)
            np.minimum.at(potentials, csr_indices[edges.right], costs - left_shares)
        return potentials

    def _fill_arcs(self, csr_indices: IndexArray, stops: IndexArray, arc_count: int) -> list[NDArray[Any]]:
        """Return the per-arc columns of the graph. `stops` advances from the first arc of each vertex past its last."""
        dtypes = self._dtype, np.uint16
        columns = [self._scratch.allocate_zeros(arc_count, dtype) for dtype in dtypes]
        for unsorted_arcs in self._iter_arcs(csr_indices):
            order = unsorted_arcs.left.argsort(kind="stable")
            tails, values = unsorted_arcs.left[order], (unsorted_arcs.right, unsorted_arcs.pack_attributes())
            run_starts = np.flatnonzero(np.diff(tails, prepend=-1))
            run_lengths, run_tails = np.diff(run_starts, append=len(tails)), tails[run_starts]
            positions = np.arange(len(tails)) + (stops[run_tails] - run_starts).repeat(run_lengths)
            stops[run_tails] += run_lengths
            for column, column_values in zip(columns, values, strict=True):
                column[positions] = column_values[order]
        return columns


def _unite_sets(parents: IndexArray, left: IndexArray, right: IndexArray) -> None:
    """Unite the sets of each pair of vertices in the forest `parents`, whose roots are their lowest members."""
    while len(left):
        left, right = _compress_paths(parents, left), _compress_paths(parents, right)
        is_distinct = left != right
        left, right = np.maximum(left, right)[is_distinct], np.minimum(left, right)[is_distinct]
        np.minimum.at(parents, left, right)


def _compress_paths(parents: IndexArray, vertices: IndexArray) -> IndexArray:
    """Attach `vertices` directly to their roots, and return those."""
    pending = vertices
    while len(pending):
        current = parents[pending]
        grandparents = parents[current]
        is_moved = grandparents != current
        pending = pending[is_moved]
        parents[pending] = grandparents[is_moved]
    return parents[vertices]
