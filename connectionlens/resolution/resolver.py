"""Resolve a set of local entities into entities and similarity links, in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from connectionlens.model.entity import EntityType
from connectionlens.model.write_batch import SOURCE_SHIFT, compute_content_id
from connectionlens.resolution.blocking import BlockType, get_block_type, get_link_keys, get_merge_keys
from connectionlens.resolution.clustering import Cluster, Constraint
from connectionlens.resolution.link_types import BlockMember
from connectionlens.resolution.local_entity import LocalEntity, MatchBasis, NameRole, group_by, rank_spelling
from connectionlens.resolution.merge_rules import MAX_BLOCK_SIZE, cluster_local_entities
from connectionlens.resolution.similarity_links import SimilarityLink, find_similarity_links

#: A block of these types with more entities yields no link, so it need not be read.
MAX_BLOCK_SIZE_BY_TYPE: dict[str, int] = {BlockType.INITIAL: MAX_BLOCK_SIZE}
_LOCAL_INDEX_MASK = (1 << SOURCE_SHIFT) - 1


class ResolvedEntity(NamedTuple):
    """A row of the `entity` table."""

    id: int
    type: str
    name: str
    mention_count: int
    is_linkable: bool
    #: By descending frequency.
    spellings: list[str]


class Resolver:
    """Clusters `local_entities`, which must include every local entity that shares a merge key with one of them.

    `checksums` maps source ids to checksums. They order the local entities, because ids depend on load order.
    """

    def __init__(
        self,
        local_entities: Iterable[LocalEntity],
        checksums: Mapping[int, str],
        constraints: Sequence[Constraint],
    ) -> None:
        self._checksums = checksums
        ordered = sorted(local_entities, key=self._get_sort_key)
        #: The members of each merge key and link key.
        self.blocks: defaultdict[str, list[LocalEntity]] = defaultdict(list)
        for local_entity in ordered:
            local_entity.match_basis = MatchBasis.NAME
            self._add_to_blocks(local_entity, get_merge_keys(local_entity))
        self._clusters = cluster_local_entities(
            self.blocks,
            [
                Constraint(must_link, [sorted(partition, key=self._get_sort_key) for partition in partitions])
                for must_link, partitions in constraints
            ],
        )
        self._members = self._assign_entity_ids(ordered)
        for local_entity in ordered:
            self._add_to_blocks(local_entity, get_link_keys(local_entity))

    @classmethod
    def from_resolved(
        cls,
        local_entities: Iterable[LocalEntity],
        checksums: Mapping[int, str],
        constraints: Sequence[Constraint],
    ) -> Self:
        """Return a resolver for `find_links` over whole entities, whose `local_entities` keep their entity ids."""
        resolver = cls([], checksums, [])
        ordered = sorted(local_entities, key=resolver._get_sort_key)
        resolver._members = group_by(ordered, lambda member: member.entity_id)
        for member in ordered:
            resolver._add_to_blocks(member, (*get_merge_keys(member), *get_link_keys(member)))
        for constraint_index, (must_link, partitions) in enumerate(constraints):
            for partition_index, partition in enumerate(() if must_link else partitions):
                for member in partition:
                    cluster = resolver._get_cluster(resolver._members[member.entity_id])
                    cluster.assign_partitions(constraint_index, frozenset([partition_index]))
        return resolver

    def build_entities(self) -> Iterator[ResolvedEntity]:
        return (_build_entity(entity_id, members) for entity_id, members in self._members.items())

    def find_links(self, keys: Iterable[str]) -> Iterator[tuple[str, SimilarityLink]]:
        """Yield the links in the blocks `keys`, all of whose members this resolver must have."""
        for key in keys:
            if len(block := self.blocks[key]) < 2:
                continue
            entity_count = len({member.entity_id for member in block})
            if not 1 < entity_count <= MAX_BLOCK_SIZE_BY_TYPE.get(get_block_type(key), entity_count):
                continue
            # Each entity is represented by its first member, preferably one whose own name has the key.
            block.sort(key=self._get_sort_key)
            ranked = sorted(
                block, key=lambda member: (not member.matches_by_name, member.name.blocking_key != key)
            )
            representatives = {member.entity_id: member for member in reversed(ranked)}
            members = [
                BlockMember(member, self._get_cluster(self._members[member.entity_id]))
                for member in sorted(representatives.values(), key=self._get_sort_key)
            ]
            yield from ((key, link) for link in find_similarity_links(key, members))

    def _add_to_blocks(self, local_entity: LocalEntity, keys: Iterable[str]) -> None:
        for key in dict.fromkeys(keys):
            self.blocks[key].append(local_entity)

    def _get_cluster(self, members: list[LocalEntity]) -> Cluster:
        return self._clusters.get(members[0]) or self._clusters.setdefault(members[0], Cluster(members))

    def _get_sort_key(self, local_entity: LocalEntity) -> tuple[str, str, int]:
        local_id = local_entity.id
        return local_entity.name.key, self._checksums[local_id >> SOURCE_SHIFT], local_id & _LOCAL_INDEX_MASK

    def _assign_entity_ids(self, ordered: list[LocalEntity]) -> dict[int, list[LocalEntity]]:
        """Derive each entity id from a name key and, for homonyms, a position. Return the members by id."""
        clusters = list(group_by(ordered, lambda member: self._clusters.get(member, member)).values())
        representatives = [min(members, key=_rank_for_display) for members in clusters]
        homonym_counts = Counter(member.name.key for member in representatives)
        members_by_entity = {}
        for members, representative in zip(clusters, representatives, strict=True):
            key = representative.name.key
            seed = key if homonym_counts[key] == 1 else str(self._get_sort_key(representative))
            # A command line would parse a negative id as an option.
            entity_id = compute_content_id(seed) % (1 << 63)
            members_by_entity[entity_id] = members
            for member in members:
                member.entity_id = entity_id
        return members_by_entity


def _rank_for_display(member: LocalEntity) -> tuple[bool, int]:
    return member.name.type == EntityType.EMAIL, member.role


def _build_entity(entity_id: int, members: list[LocalEntity]) -> ResolvedEntity:
    first = members[0]
    is_plain = first.role is NameRole.MENTION and first.match_basis == MatchBasis.NAME
    if is_plain and len(members) == 1 == len(first.spellings):
        name = first.name
        return ResolvedEntity(
            entity_id, name.type, name.text, first.spellings[name.text], name.is_linkable, [name.text]
        )
    spellings: Counter[str] = Counter()
    for member in members:
        spellings.update(member.spellings)
    best_rank = min(map(_rank_for_display, members))
    candidates = [member for member in members if _rank_for_display(member) == best_rank]
    # A decision can merge names of different types.
    primary = max(candidates, key=lambda member: (member.name.is_linkable, sum(member.spellings.values())))
    if primary.role is NameRole.MENTION and primary.name.type != EntityType.PERSON:
        display_names = {text for member in candidates for text in member.spellings}
    else:
        # A short form or an alias may be the most frequent spelling.
        display_names = {
            member.name.text for member in candidates if member.name.is_linkable == primary.name.is_linkable
        }
    display_name = _select_display_name(display_names, spellings)
    by_frequency = sorted(spellings, key=lambda text: (-spellings[text], text)) or [display_name]
    is_linkable = _is_linkable(members, spellings)
    return ResolvedEntity(
        entity_id, primary.name.type, display_name, spellings.total(), is_linkable, by_frequency
    )


def _is_linkable(members: list[LocalEntity], spellings: Counter[str]) -> bool:
    bases = {member.match_basis for member in members}
    if MatchBasis.GENERIC in bases:
        return False
    # An attribute or a decision identifies an entity whose name does not.
    if bases != {MatchBasis.NAME} or any(map(_is_stated_entity, members)):
        return True
    return max(
        (member.name for member in members), key=lambda name: rank_spelling(name, spellings)
    ).is_linkable


def _is_stated_entity(member: LocalEntity) -> bool:
    if member.role is NameRole.STATED and member.name.type in (EntityType.PERSON, EntityType.ORGANIZATION):
        # Without an identifier, a remark or a job title in place of the name may stand for several parties.
        return member.is_identified
    return member.role is not NameRole.MENTION and (member.is_identified or not member.matches_by_name)


def _select_display_name(texts: Iterable[str], counts: Counter[str]) -> str:
    """Prefer mixed case (unless the name may be an acronym), then natural order, then frequency."""

    def rank_text(text: str) -> tuple[bool, bool, int, bool, str]:
        is_single_case = text.islower() or (text.isupper() and len(text) > 5)
        return is_single_case, "," in text, -counts[text], text.isascii(), text

    return min(texts, key=rank_text)
