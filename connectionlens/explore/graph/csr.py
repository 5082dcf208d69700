"""A weighted graph in compressed sparse row (CSR) form, ordered for Steiner tree search."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from connectionlens.model.arrays import expand_ranges

Int64Array = NDArray[np.int64]
#: Vertex or edge indices. See `indices.select_index_dtype`.
IndexArray = NDArray[np.signedinteger[Any]]
Int32Array = NDArray[np.int32]
Float64Array = NDArray[np.float64]
BoolArray = NDArray[np.bool_]

#: The potential of a vertex that is entered by no edge, or only from a pendant subtree.
LEAF_POTENTIAL = -1
#: An arc's cost and flags are packed in 16 bits.
COST_MASK, STATED_BIT, WEAK_BIT = (1 << 14) - 1, 1 << 14, 1 << 15
#: The label of the largest component is 0. The others share the labels up to this one, which a patch uses.
MAX_COMPONENT_LABEL = 127


class EdgeList(NamedTuple):
    """Undirected edges as parallel arrays. Costs are positive integers."""

    left: IndexArray
    right: IndexArray
    costs: NDArray[np.uint16]
    is_stated: BoolArray
    #: A weak edge is traversed only to or from a terminal, unless the search allows weak edges.
    is_weak: BoolArray

    @classmethod
    def from_columns(
        cls,
        left: ArrayLike,
        right: ArrayLike,
        costs: ArrayLike,
        is_stated: ArrayLike,
        is_weak: ArrayLike = False,
    ) -> Self:
        """Convert the columns to their storage types. A scalar flag applies to every edge."""
        flags = (np.broadcast_to(flag, np.shape(left)) for flag in (is_stated, is_weak))
        return cls(np.asarray(left), np.asarray(right), np.asarray(costs, np.uint16), *flags)

    def pack_attributes(self) -> NDArray[np.uint16]:
        return self.costs | self.is_stated * np.uint16(STATED_BIT) | self.is_weak * np.uint16(WEAK_BIT)

    def select_edges(self, selection: BoolArray | Int64Array | slice) -> "EdgeList":
        return EdgeList._make(column[selection] for column in self)

    @classmethod
    def concatenate(cls, edge_lists: Sequence["EdgeList"]) -> Self:
        return cls(*map(np.concatenate, zip(*edge_lists, strict=True)))


class CsrGraph(NamedTuple):
    """The outgoing edges of CSR index `i` are those from `offsets[i]` to `offsets[i + 1]`, unless a patch moved them.

    No edge enters a pendant subtree, because a Steiner tree uses one only if it holds a terminal. This
    removes most of a document's fields from the search. Pendant vertices have the highest CSR indices, for
    memory locality.
    """

    #: Indexed by vertex: its CSR index, and the label of its connected component (-1 for a leaf-only vertex).
    csr_indices: IndexArray
    components: NDArray[np.int8]
    #: Indexed by vertex: its connected component without weak edges, and whether it has a weak edge.
    strong_components: NDArray[np.int8]
    has_weak_edge: BoolArray
    #: Indexed by CSR index.
    vertices: IndexArray
    offsets: IndexArray
    #: A lower bound on the cost of leaving a vertex. The potentials of an edge's endpoints sum to at most
    #: its cost.
    potentials: NDArray[np.int16]
    #: Indexed by edge. The heads are CSR indices, and the attributes come from `EdgeList.pack_attributes`.
    heads: IndexArray
    attributes: NDArray[np.uint16]
    #: The sorted CSR indices whose edges a patch moved, and their own offsets.
    moved_tails: IndexArray
    moved_offsets: IndexArray
    #: The vertices that gained edges after the components were labeled. Their components count as one.
    patched_vertices: IndexArray

    @property
    def vertex_count(self) -> int:
        return len(self.csr_indices)

    @property
    def csr_count(self) -> int:
        """The number of CSR indices. In a patched graph, those of dropped vertices are unused."""
        return len(self.potentials)

    def get_components(self, vertices: Int64Array, with_weak_edges: bool) -> IndexArray:
        """Return labels that differ only for vertices that no path connects. A leaf-only vertex has -1."""
        labels = self.components if with_weak_edges else self.strong_components
        merge_components(components := labels[vertices], labels[self.patched_vertices])
        return components

    def get_outgoing_edges(self, csr_indices: IndexArray) -> tuple[Int64Array, Int64Array]:
        """Return the outgoing edges of `csr_indices`, and for each edge the position of its tail in that array."""
        return expand_ranges(*self.get_edge_ranges(csr_indices))

    def get_edge_ranges(self, csr_indices: IndexArray) -> tuple[IndexArray, IndexArray]:
        starts, stops = self.offsets.take(csr_indices), self.offsets[1:].take(csr_indices)
        if len(self.moved_tails):
            rows = self.moved_tails.searchsorted(csr_indices)
            rows = rows[is_moved := self.moved_tails.take(rows, mode="clip") == csr_indices]
            starts[is_moved], stops[is_moved] = self.moved_offsets[rows], self.moved_offsets[rows + 1]
        return starts, stops

    def list_arcs(self, csr_indices: IndexArray) -> EdgeList:
        """Return the directed edges that leave `csr_indices`."""
        edges, tail_positions = self.get_outgoing_edges(csr_indices)
        attributes = self.attributes[edges]
        flags = (attributes & bit > 0 for bit in (STATED_BIT, WEAK_BIT))
        return EdgeList.from_columns(
            csr_indices[tail_positions], self.heads[edges], attributes & COST_MASK, *flags
        )


def merge_components(labels: NDArray[np.int8], merged_labels: NDArray[np.int8]) -> None:
    """Replace each of `merged_labels` in `labels` by the lowest of them."""
    for label in (distinct_labels := sorted(set(merged_labels.tolist())))[1:]:
        labels[labels == label] = distinct_labels[0]
