"""Group Steiner tree search: the minimum-cost trees that contain one vertex of each terminal group.

A *state* is a CSR index, with a subset of the groups in its low bits. Its label is the cost of the best known tree that
joins the vertex to those groups. As in the Dreyfus-Wagner algorithm, a tree either extends along an edge
or merges with another at their common root. Each array operation expands a whole frontier of states.

Every tree has a center from which no branch costs more than half of the total. Once the frontier has
passed radius `r`, every tree of cost up to `2r` is known, so the first tree yielded is optimal. Later
trees are the best ones rooted at each other vertex.

In a large search, a state also waits until `2r` reaches a lower bound on the trees that contain it, as in A*. So
three groups each explore about a third of the tree's cost, and a group in a small component stops the others.
"""

import mmap
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.explore.graph.csr import (
    COST_MASK,
    STATED_BIT,
    WEAK_BIT,
    BoolArray,
    CsrGraph,
    IndexArray,
    Int32Array,
    Int64Array,
)
from connectionlens.explore.graph.indices import contains_each, select_index_dtype
from connectionlens.model.arrays import sort_distinct

#: Labels are stored minus this offset, so that zeroed memory reads as unreached.
_LABEL_OFFSET = 1 << 30
_TERMINAL = -1
#: Added to the radius of a pendant state, which must expand at once because no other group can reach it.
_PENDANT_RADIUS = -(1 << 29)
#: The cost range of one frontier. A wider range needs fewer iterations but more label corrections.
_FRONTIER_WIDTH = 50
_MAX_FRONTIER_STATES = 200_000
#: With a shorter queue, lower bounds cost more than they save.
_MIN_BOUNDED_STATES = 1000
#: The number of complete states that may still be traced after the deadline.
_MAX_TRACES_AFTER_DEADLINE = 1000
_EMPTY = np.zeros(0, np.int64)


class TerminalGroup(NamedTuple):
    """The vertices that match one query term, and the initial cost of each."""

    vertices: Int64Array
    costs: Int64Array


class SteinerTree(NamedTuple):
    cost: int
    edges: list[tuple[int, int]]
    #: The terminal vertex of each group.
    matches: list[int]


class SearchLimits(NamedTuple):
    #: Trees that cost this much more than the optimum are not searched for.
    max_cost_gap: int
    #: A `time.monotonic` timestamp.
    deadline: float = float("inf")
    excluded: BoolArray | None = None
    stated_only: bool = False
    #: If false, a weak edge is traversed only to or from a terminal.
    allow_weak: bool = True
    #: Returns an additional cost for each edge, given the tail and head vertices.
    penalty: Callable[[IndexArray, IndexArray], Int64Array] | None = None


class SearchBuffers:
    """A label and a predecessor per state, in an anonymous mapping whose pages are allocated on first write."""

    def __init__(self, state_count: int) -> None:
        self.labels: Int32Array = _map_zeros(state_count, np.dtype(np.int32))
        #: The previous CSR index; `_TERMINAL`; or, after a merge, `_TERMINAL` minus the group set of one
        #: subtree.
        self.predecessors: IndexArray = _map_zeros(state_count, select_index_dtype(state_count))


def _map_zeros(length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    mapping = mmap.mmap(-1, (length + 1) * dtype.itemsize, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    return np.frombuffer(mapping, dtype, length)


class GroupSteinerSearch:
    """An iterable of trees in ascending cost. After iteration, `timed_out` tells whether some may be missing."""

    def __init__(
        self, graph: CsrGraph, groups: Sequence[TerminalGroup], limits: SearchLimits, buffers: SearchBuffers
    ) -> None:
        self._graph, self._groups, self._limits = graph, groups, limits
        self._labels, self._predecessors = buffers.labels, buffers.predecessors
        self._group_count, self._all_groups = len(groups), (1 << len(groups)) - 1
        self._merge_table = _build_merge_table(len(groups))
        #: Each queued state has its radius, and the frontier radius at which to examine it, which is no lower.
        self._queued_states = self._complete_states = _EMPTY
        self._radii = self._priorities = np.zeros(0, np.int32)
        self._new_entries: list[tuple[Int64Array, Int32Array]] = []
        #: The lowest label of each group set.
        self._best_labels = np.zeros(1 << len(groups), np.int32)
        self._dirty_states: list[Int64Array] = []
        self._terminals = np.concatenate([group.vertices for group in groups])
        self._terminal_indices = np.unique(graph.csr_indices[self._terminals])
        self._max_cost = _LABEL_OFFSET
        self.timed_out = False

    def __iter__(self) -> Iterator[SteinerTree]:
        self._seed_terminals()
        is_first, frontier_radius = True, 0
        while True:
            self._enqueue_new_entries()
            radius = int(self._priorities.min()) if len(self._radii) else _LABEL_OFFSET
            self.timed_out = 2 * radius <= self._max_cost and time.monotonic() > self._limits.deadline
            final_cost = self._max_cost if self.timed_out else min(2 * radius - 1, self._max_cost)
            for tree in self._iter_final_trees(final_cost):
                self.lower_max_cost(tree.cost + self._limits.max_cost_gap)
                is_first = False
                if tree.cost > self._max_cost:
                    return
                yield tree
            if self.timed_out or 2 * radius > self._max_cost:
                return
            target_cost = self._max_cost
            if is_first and len(self._complete_states):
                target_cost = int(self._labels[self._complete_states].min()) + _LABEL_OFFSET
            # New states are queued at their radius, far below their bound. They must not pull the frontier back.
            min_radius = frontier_radius if len(self._radii) >= _MIN_BOUNDED_STATES else _PENDANT_RADIUS
            frontier_radius = min(max(radius + _FRONTIER_WIDTH, min_radius), target_cost // 2)
            self._expand_frontier(frontier_radius)

    def lower_max_cost(self, max_cost: int) -> None:
        """End the iteration before the first tree that costs more than `max_cost`."""
        self._max_cost = min(self._max_cost, max_cost)

    def reset_buffers(self) -> None:
        """Zero the labels that this search wrote."""
        self._labels[np.concatenate([_EMPTY, *self._dirty_states])] = 0

    def _seed_terminals(self) -> None:
        graph, excluded, vertices = self._graph, self._limits.excluded, self._terminals
        costs = np.concatenate([group.costs for group in self._groups])
        group_sets = np.repeat(
            1 << np.arange(len(self._groups)), [len(group.vertices) for group in self._groups]
        )
        uses_weak_edges = self._limits.allow_weak or graph.has_weak_edge[vertices].any()
        components = graph.get_components(vertices, bool(uses_weak_edges))
        reached = [set(components[group_sets == 1 << bit].tolist()) for bit in range(len(self._groups))]
        is_reachable = np.ones(len(vertices), np.bool_) if excluded is None else ~excluded[vertices]
        if component_sets := [component_set for component_set in reached if -1 not in component_set]:
            is_reachable &= np.isin(components, [-1, *set.intersection(*component_sets)])
        if len(np.unique(group_sets[is_reachable])) == len(self._groups):
            states = (graph.csr_indices[vertices].astype(np.int64) << self._group_count | group_sets)[
                is_reachable
            ]
            self._relax_states(states, costs[is_reachable] - _LABEL_OFFSET, np.full(len(states), _TERMINAL))

    def _enqueue_new_entries(self) -> None:
        if self._new_entries:
            states, radii = zip(*self._new_entries, strict=True)
            self._queued_states = np.concatenate((self._queued_states, *states))
            self._radii = np.concatenate((self._radii, *radii))
            self._priorities = np.concatenate((self._priorities, *radii))
            self._new_entries.clear()

    def _expand_frontier(self, radius: int) -> None:
        graph, limits, states = self._graph, self._limits, self._dequeue_states(radius)
        csr_indices = states >> self._group_count
        edges, tail_positions = graph.get_outgoing_edges(csr_indices)
        heads, attributes = graph.heads.take(edges), graph.attributes.take(edges)
        labels = self._labels.take(states).take(tail_positions) + (attributes & COST_MASK)
        tails = csr_indices.take(tail_positions)
        if limits.penalty:
            labels += limits.penalty(graph.vertices[tails], graph.vertices[heads])
        # A label of zero improves no state.
        if limits.stated_only:
            labels[attributes & STATED_BIT == 0] = 0
        if not limits.allow_weak and len(weak := (attributes >= WEAK_BIT).nonzero()[0]):
            is_usable = contains_each(tails[weak], self._terminal_indices)
            labels[weak[~is_usable & ~contains_each(heads[weak], self._terminal_indices)]] = 0
        if limits.excluded is not None:
            labels[limits.excluded[graph.vertices[heads]]] = 0
        group_sets = (states & self._all_groups).take(tail_positions)
        self._relax_states(heads.astype(np.int64) << self._group_count | group_sets, labels, tails)

    def _dequeue_states(self, radius: int) -> Int64Array:
        """Remove and return the states that are due at `radius`."""
        due_indices = (self._priorities <= radius).nonzero()[0][:_MAX_FRONTIER_STATES]
        # Every frontier of a long queue is bounded, or the small ones would flood the graph between the large ones.
        if len(self._radii) >= _MIN_BOUNDED_STATES:
            priorities = self._compute_lower_bounds(self._queued_states.take(due_indices)) >> 1
            self._priorities[due_indices] = priorities
            due_indices = due_indices.compress(priorities <= radius)
        states, radii = self._queued_states.take(due_indices), self._radii.take(due_indices)
        if len(due_indices):
            is_deferred = np.ones(len(self._radii), np.bool_)
            is_deferred[due_indices] = False
            rows = is_deferred.nonzero()[0]
            self._queued_states, self._radii = self._queued_states.take(rows), self._radii.take(rows)
            self._priorities = self._priorities.take(rows)
        # Skip stale queue entries: a state whose label improved was queued again.
        return states.compress(self._compute_radii(states) == radii)

    def _compute_lower_bounds(self, states: Int64Array) -> Int64Array:
        """Return, for each of `states`, a lower bound on the cost of a complete tree that extends it."""
        group_sets = states & self._all_groups
        first_states = states - group_sets
        # A group's label is final if it is below the lowest radius among that group's queued states.
        min_radii = np.full(self._all_groups, _LABEL_OFFSET, np.int32)
        np.minimum.at(min_radii, self._queued_states & self._all_groups, self._radii)
        explored_radii = {
            1 << index: max(0, min_radii.item(1 << index)) for index in range(self._group_count)
        }
        distances = {
            bit: np.minimum(self._labels[bit:].take(first_states) + _LABEL_OFFSET, radius, dtype=np.int64)
            for bit, radius in explored_radii.items()
        }
        remainders = np.zeros(len(states), np.int64)
        for bit, distance in distances.items():
            np.maximum(remainders, distance * (group_sets & bit == 0), out=remainders)
        for left, right in combinations(distances, 2) if self._group_count > 2 else ():
            pair_label = int(self._best_labels[left | right]) + _LABEL_OFFSET
            pair_distance = min(pair_label, explored_radii[left] + explored_radii[right])
            # A tree costs at least half of a tour through any three of its vertices.
            half_tours = (distances[left] + distances[right] + pair_distance) >> 1
            np.maximum(remainders, half_tours * (group_sets & (left | right) == 0), out=remainders)
        # No other group enters a pendant subtree, so it has no distances.
        is_inner = self._graph.potentials.take(states >> self._group_count) >= 0
        return np.asarray((remainders + self._labels.take(states) + _LABEL_OFFSET) * is_inner)

    def _compute_radii(self, states: Int64Array) -> Int32Array:
        """Return the frontier radius at which each of `states` must be expanded."""
        potentials = self._graph.potentials.take(states >> self._group_count)
        radii: Int32Array = self._labels.take(states) + _LABEL_OFFSET + potentials
        radii[potentials < 0] += _PENDANT_RADIUS
        return radii

    def _relax_states(self, states: Int64Array, labels: IndexArray, predecessors: Int64Array) -> None:
        """Store the `labels` that improve `states`, then repeat with the states obtained by merging them."""
        while len(rows := (labels < self._labels.take(states)).nonzero()[0]):
            states, labels = states.take(rows), labels.take(rows).astype(np.int32, copy=False)
            np.minimum.at(self._labels, states, labels)
            is_best = self._labels.take(states) == labels
            states, predecessors = states.compress(is_best), predecessors.take(rows.compress(is_best))
            self._dirty_states.append(states)
            self._predecessors[states] = predecessors
            is_best = self._predecessors.take(states) == predecessors
            if (is_complete := states & self._all_groups == self._all_groups).any():
                self._complete_states = np.concatenate((self._complete_states, states[is_best & is_complete]))
                is_best &= ~is_complete
            states, predecessors = states.compress(is_best), predecessors.compress(is_best)
            group_sets = states & self._all_groups
            self._new_entries.append((states, self._compute_radii(states)))
            if self._group_count > 2:
                np.minimum.at(self._best_labels, group_sets, self._labels.take(states))

            partner_states = (
                self._merge_table.take(group_sets, axis=0) + (states - group_sets)[:, None]
            ).ravel()
            if not len(cells := (self._labels.take(partner_states) < 0).nonzero()[0]):
                return
            rows, partner_states = cells // self._merge_table.shape[1], partner_states.take(cells)
            predecessors = predecessors.take(rows)
            # Two subtrees that arrive by the same edge have a cheaper merge at that edge's tail.
            is_distinct = (predecessors != self._predecessors.take(partner_states)) | (predecessors < 0)
            states, partner_states = (
                states.take(rows.compress(is_distinct)),
                partner_states.compress(is_distinct),
            )
            labels = self._labels.take(states) + _LABEL_OFFSET + self._labels.take(partner_states)
            states, predecessors = states | partner_states, _TERMINAL - (states & self._all_groups)

    def _iter_final_trees(self, max_cost: int) -> Iterator[SteinerTree]:
        """Yield the complete trees with cost at most `max_cost` that have not been yielded yet."""
        if not len(self._complete_states):
            return
        is_final = self._labels[self._complete_states] <= max_cost - _LABEL_OFFSET
        states, self._complete_states = (
            sort_distinct(self._complete_states[is_final]),
            self._complete_states[~is_final],
        )
        for count, state in enumerate(states[self._labels[states].argsort(kind="stable")].tolist()):
            if count > _MAX_TRACES_AFTER_DEADLINE and time.monotonic() > self._limits.deadline:
                self.timed_out = True
                return
            if tree := self._trace_tree(state):
                yield tree

    def _trace_tree(self, root: int) -> SteinerTree | None:
        """Reconstruct the tree of the state `root`. Return None if two branches share a vertex."""
        shift, predecessors, vertices = self._group_count, self._predecessors.data, self._graph.vertices.data
        edges, matches = [], [0] * len(self._groups)
        visited, branches = {root >> shift}, [(root & self._all_groups, root >> shift)]
        while branches:
            groups, csr_index = branches.pop()
            while (predecessor := predecessors[csr_index << shift | groups]) >= 0:
                if predecessor in visited:
                    return None
                visited.add(predecessor)
                edges.append((vertices[predecessor], vertices[csr_index]))
                csr_index = predecessor
            if subset := _TERMINAL - predecessor:
                branches += (subset, csr_index), (groups - subset, csr_index)
            else:
                matches[groups.bit_length() - 1] = vertices[csr_index]
        return SteinerTree(int(self._labels[root]) + _LABEL_OFFSET, edges, matches)


@cache
def _build_merge_table(group_count: int) -> Int64Array:
    """Return, for each group set, the disjoint sets that it can merge with, padded with zeros."""
    table = np.zeros((1 << group_count, (1 << group_count - 1) - 1), np.int64)
    for group_set in range(1, 1 << group_count):
        disjoint = [candidate for candidate in range(1, 1 << group_count) if not group_set & candidate]
        table[group_set, : len(disjoint)] = disjoint
    return table
