"""The worker tasks that cluster a partition of local entities, and that link the blocks which span partitions."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import NamedTuple

from connectionlens.model.write_batch import compute_content_id
from connectionlens.parallel.garbage_collection import raise_gc_threshold
from connectionlens.pipeline.member_store import (
    Int64Array,
    MemberBatch,
    deserialize_local_entities,
    pack_members,
    unpack_members,
)
from connectionlens.resolution.clustering import Constraint
from connectionlens.resolution.local_entity import LocalEntity
from connectionlens.resolution.resolver import Resolver
from connectionlens.resolution.successors import find_successors
from connectionlens.storage.copy_format import encode_rows
from connectionlens.storage.entities import encode_entities
from connectionlens.storage.local_entities import encode_local_entities

#: A `Constraint` with the ids of its local entities.
IdConstraint = tuple[bool, list[list[int]]]
#: The number of items of `local_entity.attributes` in format 3.
_FORMAT_3_DETAIL_COUNT = 3


class ResolverSettings(NamedTuple):
    checksums: dict[int, str]
    constraints: list[IdConstraint]


class ClusteringTask(NamedTuple):
    settings: ResolverSettings
    #: The serialized members in each `MemberState`.
    members: list[list[bytes]]
    #: The blocks that have members outside the partition, which a `LinkTask` processes.
    deferred_key_hashes: Int64Array


class ClusteringResult(NamedTuple):
    """Rows to insert, in the text format of COPY, and the changes to stored rows."""

    entity_data: bytes
    local_entity_data: bytes
    link_data: bytes
    reassignments: list[tuple[int, int, str]]
    successors: dict[int, int]


class LinkTask(NamedTuple):
    settings: ResolverSettings
    key_hashes: set[int]
    #: The rows of all local entities of the entities in those blocks.
    rows_json: str


@raise_gc_threshold()
def pack_stored_rows(rows_json: str) -> tuple[MemberBatch, bool]:
    """Return the members, and whether one is of format 3, whose stored keys differ from its present ones."""
    rows = json.loads(rows_json)
    has_format_3_row = any(len(row[3]) == _FORMAT_3_DETAIL_COUNT for row in rows)
    return pack_members(deserialize_local_entities(rows)), has_format_3_row


@raise_gc_threshold()
def cluster_partition(task: ClusteringTask) -> ClusteringResult:
    added, affected, removed = map(unpack_members, task.members)
    previous = {member: (member.entity_id, member.match_basis) for member in affected}
    members = [*affected, *added]
    resolver = Resolver(
        members, task.settings.checksums, _build_constraints(task.settings.constraints, members)
    )
    deferred_hashes = set(task.deferred_key_hashes.tolist())
    key_hashes = {key: compute_content_id(key) for key, block in resolver.blocks.items() if len(block) > 1}
    previous_ids = {member: entity_id for member, (entity_id, _) in previous.items()}
    return ClusteringResult(
        encode_entities(resolver.build_entities()),
        encode_local_entities(starmap(_serialize_local_entity, added.items())),
        _encode_links(resolver, {key: id_ for key, id_ in key_hashes.items() if id_ not in deferred_hashes}),
        [
            (member.id, member.entity_id, member.match_basis)
            for member in affected
            if (member.entity_id, member.match_basis) != previous[member]
        ],
        find_successors(previous_ids, list(removed), list(added)),
    )


@raise_gc_threshold()
def link_blocks(task: LinkTask) -> bytes:
    """Return the similarity links of the task's blocks, in the text format of COPY."""
    members = deserialize_local_entities(json.loads(task.rows_json))
    constraints = _build_constraints(task.settings.constraints, members)
    resolver = Resolver.from_resolved(members, task.settings.checksums, constraints)
    key_hashes = {key: compute_content_id(key) for key, block in resolver.blocks.items() if len(block) > 1}
    return _encode_links(resolver, {key: id_ for key, id_ in key_hashes.items() if id_ in task.key_hashes})


def _encode_links(resolver: Resolver, key_hashes: Mapping[str, int]) -> bytes:
    return encode_rows((key_hashes[key], *link) for key, link in resolver.find_links(key_hashes))


def _build_constraints(
    constraints: Sequence[IdConstraint], members: Iterable[LocalEntity]
) -> list[Constraint]:
    members_by_id = {member.id: member for member in members} if constraints else {}
    return [
        Constraint(
            must_link, [[members_by_id[id_] for id_ in ids if id_ in members_by_id] for ids in partitions]
        )
        for must_link, partitions in constraints
    ]


def _serialize_local_entity(member: LocalEntity, details: str) -> tuple[int, int, str, str, int, str, int]:
    name = member.name
    name_key_hash = compute_content_id(name.key if member.matches_by_name else "")
    return (
        member.id,
        member.scope_node_id,
        name.type,
        details,
        member.entity_id,
        member.match_basis,
        name_key_hash,
    )
