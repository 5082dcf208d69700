"""Constrained agglomerative clustering of local entities.

Two clusters merge only if nothing in one contradicts anything in the other, so a chain of pairwise matches
cannot merge unrelated entities.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, product
from typing import NamedTuple

from connectionlens.names.person import PersonName, are_names_compatible
from connectionlens.resolution.attributes import AttributeSet
from connectionlens.resolution.local_entity import LocalEntity, MatchBasis


class Constraint(NamedTuple):
    """A user's decision: all `partitions` are one entity if `must_link`, else no two of them are.

    With a single partition, it marks the name as linkable or as generic.
    """

    must_link: bool
    partitions: Sequence[Sequence[LocalEntity]]


def collect_person_names(local_entities: Iterable[LocalEntity]) -> set[PersonName]:
    """Return the parsed person names of `local_entities`, without aliases and labels."""
    return {
        member.name.parts
        for member in local_entities
        if isinstance(member.name.parts, PersonName) and member.matches_by_name
    }


class Cluster:
    """Local entities that are one entity."""

    __slots__ = ("attributes", "members", "partitions", "person_names")

    def __init__(self, members: list[LocalEntity]) -> None:
        self.members = members
        self.attributes = AttributeSet([attribute for member in members for attribute in member.attributes])
        self.person_names = collect_person_names(members)
        #: By the index of each cannot-link constraint, the partitions that have a member in this cluster.
        self.partitions: dict[int, frozenset[int]] = {}

    def merge_from(self, other: "Cluster") -> None:
        self.members += other.members
        self.attributes.merge_from(other.attributes)
        self.person_names |= other.person_names
        for constraint_index, partition_indices in other.partitions.items():
            self.assign_partitions(constraint_index, partition_indices)

    def assign_partitions(self, constraint_index: int, partition_indices: frozenset[int]) -> None:
        self.partitions[constraint_index] = partition_indices.union(self.partitions.get(constraint_index, ()))

    def is_split_from(self, other: "Cluster") -> bool:
        """Return whether a cannot-link constraint separates the clusters."""
        return any(
            indices.isdisjoint(other.partitions.get(key, indices)) for key, indices in self.partitions.items()
        )

    def conflicts_with(self, other: "Cluster") -> bool:
        """Return whether a constraint, an attribute or a person name rules out a merge."""
        if self.is_split_from(other) or self.attributes.contradicts(other.attributes):
            return True
        pairs = product(self.person_names - other.person_names, other.person_names - self.person_names)
        return not all(are_names_compatible(*pair) for pair in pairs)


class Clustering:
    """The current clusters. A local entity gets one on its first comparison, which saves most of the memory."""

    def __init__(self) -> None:
        self.clusters: dict[LocalEntity, Cluster] = {}

    def get_cluster(self, local_entity: LocalEntity) -> Cluster:
        return self.clusters.get(local_entity) or self.clusters.setdefault(
            local_entity, Cluster([local_entity])
        )

    def get_clusters(self, local_entities: Iterable[LocalEntity]) -> list[Cluster]:
        """Return the distinct clusters of `local_entities`, in order of first occurrence."""
        return list(dict.fromkeys(map(self.get_cluster, local_entities)))

    def merge_compatible(
        self, local_entities: Iterable[LocalEntity], basis: MatchBasis, force: bool = False
    ) -> None:
        """Merge `local_entities` into as few clusters as conflicts allow. With `force`, only constraints count."""
        has_conflict = Cluster.is_split_from if force else Cluster.conflicts_with
        merged: list[Cluster] = []
        for cluster in self.get_clusters(local_entities):
            index = next(
                (index for index, other in enumerate(merged) if not has_conflict(cluster, other)), None
            )
            if index is None:
                merged.append(cluster)
                continue
            for operand in (cluster, merged[index]):
                if len(operand.members) == 1:
                    set_match_basis(operand.members, basis)
            merged[index] = self._merge_clusters(cluster, merged[index])

    def apply_constraints(self, constraints: Sequence[Constraint]) -> None:
        """Apply `constraints`, which are listed oldest first. A newer one overrides an older one."""
        for constraint_index, (must_link, partitions) in enumerate(reversed(constraints)):
            if len(partitions) == 1:
                set_match_basis(partitions[0], MatchBasis.DECISION if must_link else MatchBasis.GENERIC)
            if sum(map(bool, partitions)) < 2:
                continue
            if must_link:
                self._apply_must_link(*chain.from_iterable(partitions))
                continue
            for partition_index, partition in enumerate(partitions):
                for cluster in self.get_clusters(partition):
                    cluster.assign_partitions(constraint_index, frozenset([partition_index]))

    def _apply_must_link(self, first: LocalEntity, *others: LocalEntity) -> None:
        for other in others:
            left, right = self.get_cluster(first), self.get_cluster(other)
            if not left.is_split_from(right):
                set_match_basis((first, other), MatchBasis.DECISION)
                if left is not right:
                    self._merge_clusters(left, right)

    def _merge_clusters(self, left: Cluster, right: Cluster) -> Cluster:
        smaller, larger = (left, right) if len(left.members) <= len(right.members) else (right, left)
        larger.merge_from(smaller)
        self.clusters.update(dict.fromkeys(smaller.members, larger))
        return larger


def set_match_basis(local_entities: Iterable[LocalEntity], basis: MatchBasis) -> None:
    """Set the match basis of those `local_entities` that still have the default one."""
    for local_entity in local_entities:
        if local_entity.match_basis == MatchBasis.NAME:
            local_entity.match_basis = basis
