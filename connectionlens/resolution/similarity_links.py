"""Inferred links between the entities of one block that are similar but were not merged."""

from collections.abc import Iterator
from typing import NamedTuple

from connectionlens.names.organization import OrganizationName
from connectionlens.names.person import PersonName
from connectionlens.resolution.attributes import AttributeKind
from connectionlens.resolution.blocking import BlockType, get_block_type
from connectionlens.resolution.link_types import BlockMember, LinkLabel, ScoredPair
from connectionlens.resolution.local_entity import NameRole
from connectionlens.resolution.organization_links import (
    link_acronyms,
    link_brand_members,
    link_spelling_variants,
)
from connectionlens.resolution.person_links import MAX_NAME_ONLY_BLOCK_SIZE, link_persons


class SimilarityLink(NamedTuple):
    """A row of `similarity_link`, without its block."""

    origin: int
    target: int
    label: str
    confidence: float
    reasons: str


def find_similarity_links(key: str, members: list[BlockMember]) -> Iterator[SimilarityLink]:
    """Yield the links between the `members` of the block `key`, which are in a content-defined order."""
    for origin, target, label, confidence, reasons in _score_pairs(key, members):
        if not origin.cluster.is_split_from(target.cluster):
            ids = origin.local_entity.entity_id, target.local_entity.entity_id
            origin_id, target_id = ids if label is LinkLabel.SUBSIDIARY else sorted(ids)
            yield SimilarityLink(origin_id, target_id, label, confidence, reasons)


def _score_pairs(key: str, members: list[BlockMember]) -> Iterator[ScoredPair]:
    block_type = get_block_type(key)
    named = [member for member in members if member.local_entity.matches_by_name]
    if block_type in (BlockType.PERSON, BlockType.ORGANIZATION):
        named = [member for member in named if member.name.blocking_key == key]
        if len(members) <= MAX_NAME_ONLY_BLOCK_SIZE:
            yield from _link_aliases(named, [member for member in members if member not in named])
    if block_type == BlockType.BRAND:
        pairs = link_brand_members(named)
    elif block_type == BlockType.ACRONYM:
        pairs = link_acronyms(key.partition(":")[2], named)
    elif block_type in (BlockType.ORGANIZATION, BlockType.PHONETIC):
        pairs = link_spelling_variants(named, have_same_fingerprint=block_type == BlockType.ORGANIZATION)
    else:
        yield from link_persons([member for member in named if isinstance(member.name.parts, PersonName)])
        return
    yield from (
        pair for pair in pairs if pair.label is not LinkLabel.SAME_ENTITY or not _are_distinct(*pair[:2])
    )


def _are_distinct(left: BlockMember, right: BlockMember) -> bool:
    attributes, other_attributes = left.cluster.attributes, right.cluster.attributes
    return attributes.contradicts(other_attributes) or attributes.differs_in(
        AttributeKind.COUNTRY, other_attributes
    )


def _link_aliases(named: list[BlockMember], others: list[BlockMember]) -> Iterator[ScoredPair]:
    """Link each entity that has the block's name as an alias to those that have it as their name."""
    alias_holders = [
        member for member in others if member.local_entity.role in (NameRole.STATED, NameRole.ALIAS)
    ]
    for member in named:
        parts = member.name.parts
        is_common = isinstance(parts, PersonName) and parts.is_common
        is_acronym = isinstance(parts, OrganizationName) and member.name.is_source_local
        # An alias that several entities use identifies none of them.
        if len(alias_holders) != 1 or not member.name.is_linkable or _are_distinct(member, alias_holders[0]):
            continue
        birth_date = member.cluster.attributes.find_shared_birth_date(alias_holders[0].cluster.attributes)
        if birth_date:
            reasons = f"the name of one is an alias of the other; both born {birth_date}"
            yield ScoredPair(member, alias_holders[0], LinkLabel.SAME_ENTITY, 0.85, reasons)
        elif not is_common and not is_acronym:
            yield ScoredPair(
                member,
                alias_holders[0],
                LinkLabel.SAME_ENTITY,
                0.7,
                "the name of one is an alias of the other",
            )
