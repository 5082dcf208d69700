"""Select the best distinct trees between terminal groups, the meaningful ones before the weak ones."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from connectionlens.explore.graph.csr import IndexArray, Int64Array
from connectionlens.explore.graph.steiner import (
    GroupSteinerSearch,
    SearchBuffers,
    SearchLimits,
    SteinerTree,
    TerminalGroup,
)
from connectionlens.explore.snapshot import Snapshot
from connectionlens.explore.strength import Weakness, WeaknessKind, find_weakness

#: Stop a search after this many consecutive trees that are not selected.
_MAX_CONSECUTIVE_SKIPS = 2000
#: Cost grows with fan-out, so meaningful trees end within this gap of the first tree whose fan-out is too high.
_FAN_OUT_COST_GAP = 60
#: The cost added per record when the search must minimize the record count first.
_RECORD_PENALTY = 5000
_MAX_RESTARTS = 10
#: Buffers are pooled only for this many groups. Their size doubles with each further group.
_POOLED_GROUP_COUNT = 2

#: Returns None for an acceptable tree. For a rejected tree, returns the vertices to exclude in the next search.
RejectionCheck = Callable[[SteinerTree], list[int] | None]


class RatedTree(NamedTuple):
    tree: SteinerTree
    weakness: Weakness | None


class Selection(NamedTuple):
    """Both lists are in ascending cost. Together they have at most `k` trees."""

    meaningful: list[RatedTree]
    weak: list[RatedTree]
    rejected_count: int
    #: False if the deadline cut the search short.
    is_complete: bool


class AnswerSignature(NamedTuple):
    """The features by which two trees are compared, ignoring which sibling node each passes through."""

    #: The terminal entities, and the entities and shared values that join the tree's records.
    terminals: frozenset[int]
    intermediates: frozenset[int]
    records: frozenset[int]
    #: The record and field of each node adjacent to an intermediate vertex.
    boundary_fields: frozenset[tuple[int, int]]
    #: The terminals, the intermediates, and the entities that linked records describe.
    route: frozenset[int] = frozenset()

    @classmethod
    def from_tree(cls, snapshot: Snapshot, tree: SteinerTree) -> Self:
        records, fields = snapshot.vertices.records.data, snapshot.vertices.fields.data
        vertices = {vertex for edge in tree.edges for vertex in edge}.union(tree.matches)
        shared_vertices = frozenset(vertex for vertex in vertices if records[vertex] < 0)
        intermediates = shared_vertices.difference(tree.matches)
        adjacent_nodes = {end for edge in tree.edges if not intermediates.isdisjoint(edge) for end in edge}
        links = [link for edge in tree.edges if (link := snapshot.find_link(*edge)) is not None]
        return cls(
            shared_vertices - intermediates,
            intermediates,
            frozenset(records[vertex] for vertex in vertices - shared_vertices),
            frozenset(
                (records[node], fields[node] if node < snapshot.first_entity else -1)
                for node in adjacent_nodes - shared_vertices
            ),
            shared_vertices.union(snapshot.links.subjects[links].tolist()) if links else shared_vertices,
        )

    def is_duplicate_of(self, earlier: Self) -> bool:
        """Return whether this tree has the route of `earlier`, or its records plus a detour or a sibling."""
        has_same_route = (self.terminals, self.route) == (
            earlier.terminals,
            earlier.route,
        ) and -1 not in self.route
        # Each record that joins the terminals directly is an answer. A longer way between them adds nothing.
        if self == earlier or (has_same_route and (self.route != self.terminals or len(self.records) > 2)):
            return True
        is_nested = earlier.intermediates <= self.intermediates or self.intermediates <= earlier.intermediates
        return (
            bool(earlier.records)
            and earlier.records <= self.records
            and (is_nested or earlier.boundary_fields <= self.boundary_fields)
        )


class TreeSelector:
    """Accumulates the trees of several searches between the same terminal groups. Use an instance once."""

    def __init__(
        self,
        snapshot: Snapshot,
        groups: Sequence[TerminalGroup],
        k: int,
        max_records: int | None = None,
        check_rejection: RejectionCheck = lambda _: None,
        common_word_terms: Collection[int] = (),
    ) -> None:
        self._snapshot, self._groups, self._k, self._max_records = snapshot, groups, k, max_records
        self._check_rejection, self._common_word_terms = check_rejection, common_word_terms
        self._meaningful: dict[AnswerSignature, RatedTree] = {}
        self._weak: dict[AnswerSignature, RatedTree] = {}
        self._rejected: set[AnswerSignature] = set()
        self._rejected_vertices: set[int] = set()
        self._has_timed_out = False

    def select_trees(self, limits: SearchLimits, include_weak: bool) -> Selection:
        """Search without weak edges. Then search with them, if there is room for weak trees among the best `k`."""
        self._search_with_retries(limits._replace(allow_weak=False))
        is_complete = not self._has_timed_out
        free_count = self._k - len(self._meaningful)
        needs_weak_search = free_count > (0 if include_weak else len(self._list_weak_trees()))
        if is_complete and needs_weak_search and self._snapshot.graph.has_weak_edge.any():
            self._search_with_retries(limits)
            is_complete = not (include_weak and self._has_timed_out)
        meaningful = _sort_by_cost(list(self._meaningful.values()))[: self._k]
        weak = self._list_weak_trees()[: self._k - len(meaningful)]
        return Selection(meaningful, weak, len(self._rejected), is_complete)

    def _search_with_retries(self, limits: SearchLimits) -> None:
        for _ in range(_MAX_RESTARTS):
            # The labels along a rejected tree can hide other trees, so search again without its vertices.
            rejected_count = len(self._rejected_vertices)
            self._run_search(limits)
            if len(self._rejected_vertices) == rejected_count or len(self._meaningful) >= self._k:
                break
            excluded = np.zeros(self._snapshot.graph.vertex_count, np.bool_)
            excluded[list(self._rejected_vertices)] = True
            limits = limits._replace(
                excluded=excluded if limits.excluded is None else excluded | limits.excluded
            )
        has_answer = self._meaningful or (limits.allow_weak and self._weak)
        if self._max_records is not None and not has_answer and not self._has_timed_out:
            # All low-cost trees exceed `max_records`, but a smaller tree with a higher cost may exist.
            self._run_search(limits._replace(penalty=self._compute_penalty, max_cost_gap=3 * _RECORD_PENALTY))

    def _run_search(self, limits: SearchLimits) -> None:
        skip_count = new_weak_count = 0
        seen_trees: set[Hashable] = set()
        with self._open_search(limits) as search:
            for tree in search:
                # The search yields one tree again for each of its vertices at which the branches met.
                key, rated = (*tree.matches, frozenset(chain(*tree.edges))), None
                if key not in seen_trees:
                    seen_trees.add(key)
                    rated = self._add_tree(self._remove_penalty(tree) if limits.penalty else tree)
                skip_count = 0 if rated and not rated.weakness else skip_count + 1
                if rated and rated.weakness:
                    new_weak_count += limits.allow_weak
                    if rated.weakness.kind is WeaknessKind.HIGH_FAN_OUT and not limits.allow_weak:
                        search.lower_max_cost(tree.cost + _FAN_OUT_COST_GAP)
                if len(self._meaningful) + new_weak_count >= self._k or skip_count > _MAX_CONSECUTIVE_SKIPS:
                    break
            self._has_timed_out |= search.timed_out

    def _add_tree(self, tree: SteinerTree) -> RatedTree | None:
        """Store `tree` and return it, unless it is oversized, a duplicate or rejected."""
        signature = AnswerSignature.from_tree(self._snapshot, tree)
        is_oversized = self._max_records is not None and len(signature.records) > self._max_records
        if (
            is_oversized
            or signature in self._rejected
            or any(map(signature.is_duplicate_of, self._meaningful))
        ):
            return None
        weakness = find_weakness(self._snapshot, tree, self._common_word_terms)
        if weakness and any(map(signature.is_duplicate_of, self._weak)):
            return None
        if (rejected_vertices := self._check_rejection(tree)) is not None:
            self._rejected_vertices.update(rejected_vertices)
            if not any(map(signature.is_duplicate_of, self._rejected)):
                self._rejected.add(signature)
            return None
        rated = (self._weak if weakness else self._meaningful)[signature] = RatedTree(tree, weakness)
        return rated

    def _list_weak_trees(self) -> list[RatedTree]:
        """Return the weak trees that do not duplicate a meaningful tree that was found after them."""
        return _sort_by_cost(
            [
                rated
                for key, rated in self._weak.items()
                if not any(map(key.is_duplicate_of, self._meaningful))
            ]
        )

    @contextmanager
    def _open_search(self, limits: SearchLimits) -> Iterator[GroupSteinerSearch]:
        graph = self._snapshot.graph
        pool = self._snapshot.buffer_pool if len(self._groups) == _POOLED_GROUP_COUNT else []
        try:
            buffers = pool.pop()
        except IndexError:
            buffers = SearchBuffers(graph.csr_count << len(self._groups))
        yield (search := GroupSteinerSearch(graph, self._groups, limits, buffers))
        if pool is self._snapshot.buffer_pool:
            search.reset_buffers()
            pool.append(buffers)

    def _compute_penalty(self, tails: IndexArray, heads: IndexArray) -> Int64Array:
        """Charge `_RECORD_PENALTY` for each edge that enters or leaves a record."""
        tail_records, head_records = (
            self._snapshot.vertices.records[tails],
            self._snapshot.vertices.records[heads],
        )
        record_end_counts = (tail_records >= 0).astype(np.int64) + (head_records >= 0)
        return np.asarray((tail_records != head_records) * record_end_counts * _RECORD_PENALTY)

    def _remove_penalty(self, tree: SteinerTree) -> SteinerTree:
        tails, heads = np.array(tree.edges, np.int64).reshape(-1, 2).T
        return tree._replace(cost=tree.cost - int(self._compute_penalty(tails, heads).sum()))


def _sort_by_cost(rated_trees: list[RatedTree]) -> list[RatedTree]:
    return sorted(rated_trees, key=lambda rated: rated.tree)
