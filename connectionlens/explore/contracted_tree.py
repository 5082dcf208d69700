"""A Steiner tree in presentation order, with the nodes inside each record contracted to one vertex."""

from collections import defaultdict
from collections.abc import Iterator

from connectionlens.explore.graph.steiner import SteinerTree
from connectionlens.explore.snapshot import Snapshot


class ContractedTree:
    """Each connected set of nodes in a record is represented by its topmost node, the *root*."""

    def __init__(self, snapshot: Snapshot, tree: SteinerTree) -> None:
        self.matches = tree.matches
        parents = snapshot.vertices.parents.data
        directed_edges = [pair for left, right in tree.edges for pair in ((left, right), (right, left))]
        self._parents = {
            tail: head
            for tail, head in directed_edges
            if tail < snapshot.first_entity and parents[tail] == head
        }
        #: The edges that leave each root, as (inner vertex, outer vertex), the edge from its predecessor first.
        self.boundary_edges: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for tail, head in directed_edges:
            if self.get_root(tail) != self.get_root(head):
                self.boundary_edges[self.get_root(tail)].append((tail, head))
        #: The predecessor of each root, in depth-first order from the first match.
        self.predecessors: dict[int, int | None] = {}
        stack: list[tuple[int, int | None]] = [(self.get_root(tree.matches[0]), None)]
        while stack:
            root, predecessor = stack.pop()
            self.predecessors[root] = predecessor
            edges = self.boundary_edges[root]
            incoming = [edge for edge in edges if self.get_root(edge[1]) == predecessor]
            outgoing = [edge for edge in edges if edge not in incoming]
            self.boundary_edges[root] = incoming + outgoing
            stack += ((self.get_root(head), root) for _, head in reversed(outgoing))

    def get_root(self, vertex: int) -> int:
        while vertex in self._parents:
            vertex = self._parents[vertex]
        return vertex

    def iter_boundary_edges(self) -> Iterator[tuple[int, int]]:
        """Yield each edge between two roots, once in each direction."""
        for edges in self.boundary_edges.values():
            yield from edges
