"""Decide whether a tree is a meaningful connection, or a weak one that unrelated names would have too."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

import numpy as np

from connectionlens.explore.graph.cooccurrence import expand_ancestors
from connectionlens.explore.graph.edge_weights import MIN_SIMILARITY
from connectionlens.explore.graph.steiner import SteinerTree
from connectionlens.explore.snapshot import Snapshot
from connectionlens.model.entity import EntityType

#: The fan-out of a tree is the product of the number of ways to continue at each intermediate vertex. It
#: estimates how many other names the same kind of route reaches. Above this limit, the route is coincidence.
_MAX_FAN_OUT = 250
#: A party that typed relations lead to is a real intermediary at any degree. In a chain of such parties,
#: the largest counts as at most this.
_INTERMEDIARY_FAN_OUT = 10


class WeaknessKind(Enum):
    LOCATION = auto()
    GENERIC_VALUE = auto()
    LOOSE_SIMILARITY = auto()
    COMMON_WORD = auto()
    HIGH_FAN_OUT = auto()


class Weakness(NamedTuple):
    kind: WeaknessKind
    #: The vertex that is responsible.
    vertex: int


class _Branching(NamedTuple):
    fan_out: int
    vertex: int
    is_intermediary: bool = False


def find_weakness(
    snapshot: Snapshot, tree: SteinerTree, common_word_terms: Collection[int]
) -> Weakness | None:
    """Return the reason why `tree` is not a meaningful connection, or None if it is one.

    `common_word_terms` indexes the terms whose keyword matches probably do not mean their entity.
    """
    for term_index in common_word_terms:
        if not snapshot.is_shared_vertex(vertex := tree.matches[term_index]):
            return Weakness(WeaknessKind.COMMON_WORD, vertex)
    return _TreeInspector(snapshot, tree).find_weakness()


class _TreeInspector:
    def __init__(self, snapshot: Snapshot, tree: SteinerTree) -> None:
        self._snapshot, self._tree = snapshot, tree
        self._neighbors: defaultdict[int, list[int]] = defaultdict(list)
        for left, right in tree.edges:
            self._neighbors[left].append(right)
            self._neighbors[right].append(left)
        self._shared_vertices = list(filter(snapshot.is_shared_vertex, self._neighbors))
        self._intermediates = [vertex for vertex in self._shared_vertices if vertex not in tree.matches]
        #: The links in the tree, as indices into the snapshot's link arrays, by target record.
        self._incoming_links: defaultdict[int, list[int]] = defaultdict(list)
        for left, right in tree.edges:
            if (link := snapshot.find_link(left, right)) is not None:
                self._incoming_links[int(snapshot.vertices.records[snapshot.links.targets[link]])].append(
                    link
                )

    def find_weakness(self) -> Weakness | None:
        for vertex in self._shared_vertices:
            if kind := self._classify_vertex(vertex):
                return Weakness(kind, vertex)
        for links in self._incoming_links.values():
            if len(links) > 1 and (kind := self._classify_shared_target(links)):
                return Weakness(kind, int(self._snapshot.links.targets[links[0]]))
        return self._check_fan_out()

    def _classify_vertex(self, vertex: int) -> WeaknessKind | None:
        snapshot, neighbors = self._snapshot, self._neighbors[vertex]
        for other in filter(snapshot.is_shared_vertex, neighbors):
            if snapshot.get_similarity(vertex, other) < MIN_SIMILARITY:
                return WeaknessKind.LOOSE_SIMILARITY
        if vertex in self._tree.matches:
            return None
        relations = [
            other - snapshot.first_relation for other in neighbors if other >= snapshot.first_relation
        ]
        entity_type, is_related_only = snapshot.get_entity_type(vertex), len(relations) == len(neighbors)
        if entity_type == EntityType.LOCATION and not is_related_only:
            return WeaknessKind.LOCATION
        if (
            entity_type == EntityType.LOCATION
            and snapshot.is_region(vertex)
            and not self._is_about_location()
        ):
            return WeaknessKind.LOCATION
        is_generic, objects = snapshot.relations.is_generic, snapshot.relations.objects
        if sum(is_generic.item(index) and objects.item(index) == vertex for index in relations) > 1:
            return WeaknessKind.GENERIC_VALUE
        edges = [
            snapshot.find_mention_edge(node, vertex) for node in neighbors if node < snapshot.first_entity
        ]
        # A frequent identifier or IRI still leads from a record to the one record that describes it.
        allowed_count = entity_type in (None, EntityType.URI)
        generic_count = sum(map(snapshot.mentions.is_generic.item, edges))
        return WeaknessKind.GENERIC_VALUE if generic_count > allowed_count else None

    def _classify_shared_target(self, links: list[int]) -> WeaknessKind | None:
        """Classify a record that several `links` of the tree point to, such as a row of a lookup table."""
        snapshot = self._snapshot
        has_one_field = len(set(snapshot.vertices.fields[snapshot.links.origins[links]].tolist())) == 1
        if snapshot.is_region(int(snapshot.links.subjects[links[0]])):
            return WeaknessKind.LOCATION if has_one_field or not self._is_about_location() else None
        return WeaknessKind.GENERIC_VALUE if snapshot.links.is_generic[links].all() else None

    def _is_about_location(self) -> bool:
        return EntityType.LOCATION in map(self._snapshot.get_entity_type, self._tree.matches)

    def _is_party(self, vertex: int) -> bool:
        return self._snapshot.get_entity_type(vertex) in (EntityType.PERSON, EntityType.ORGANIZATION)

    def _check_fan_out(self) -> Weakness | None:
        branchings = sorted([*self._measure_intermediates(), *self._measure_link_targets()], reverse=True)
        if not branchings:
            return None
        if all(branching.is_intermediary for branching in branchings):
            branchings[0] = branchings[0]._replace(fan_out=min(branchings[0].fan_out, _INTERMEDIARY_FAN_OUT))
        max_fan_out = _MAX_FAN_OUT ** (len(self._tree.matches) - 1)
        fan_out, largest = 1, branchings[0]
        for branching in chain(branchings, self._iter_crossings()):
            fan_out, largest = fan_out * branching.fan_out, max(largest, branching)
            if fan_out > max_fan_out:
                return Weakness(WeaknessKind.HIGH_FAN_OUT, largest.vertex)
        return None

    def _measure_intermediates(self) -> list[_Branching]:
        """Measure each intermediate. Two that a similarity link joins count once, as the larger."""
        branchings = {vertex: self._measure_intermediate(vertex) for vertex in self._intermediates}
        return [
            branching
            for vertex, branching in branchings.items()
            if all(branchings.get(other, branching) <= branching for other in self._neighbors[vertex])
        ]

    def _measure_intermediate(self, vertex: int) -> _Branching:
        snapshot, index = self._snapshot, vertex - self._snapshot.first_entity
        is_relation = [other >= snapshot.first_relation for other in self._neighbors[vertex]]
        fan_out = int(snapshot.mentions.counterpart_counts[index]) - 1
        if not all(is_relation):
            fan_out = max(fan_out, int(snapshot.mentions.record_counts[index]))
        return _Branching(max(1, fan_out), vertex, any(is_relation) and self._is_party(vertex))

    def _measure_link_targets(self) -> list[_Branching]:
        snapshot, branchings = self._snapshot, []
        for first_link, *other_links in self._incoming_links.values():
            if other_links:
                target, subject = (
                    int(snapshot.links.targets[first_link]),
                    int(snapshot.links.subjects[first_link]),
                )
                branchings.append(
                    _Branching(len(snapshot.get_incoming_links(target)), target, self._is_party(subject))
                )
        return branchings

    def _iter_crossings(self) -> Iterator[_Branching]:
        """Measure each way through a record by the number of other names that are as near as the one it leads to."""
        snapshot, parents = self._snapshot, self._snapshot.vertices.parents.data
        for node, neighbors in self._neighbors.items():
            if node >= snapshot.first_entity or parents[node] in neighbors:
                continue
            # `node` is the topmost node of the tree in its record.
            child_count = sum(other < snapshot.first_entity and parents[other] == node for other in neighbors)
            if child_count == 0:
                edges, _ = snapshot.get_mention_edges(np.array([node]))
                edges = edges[~snapshot.mentions.is_generic[edges]]
            elif child_count > 1:
                edges, _ = snapshot.get_party_mentions(snapshot.vertices.records[[node]])
                edges, ancestors = expand_ancestors(snapshot, edges)
                edges = edges[ancestors == node]
            else:
                continue
            yield _Branching(max(1, len(set(snapshot.vertices.mention_targets[edges].tolist())) - 1), node)
