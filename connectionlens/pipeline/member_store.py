"""Keeps the local entities to recluster in a temporary file, and partitions them by their blocking keys."""

import json
import os
import pickle
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import repeat
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.arrays import sort_distinct
from connectionlens.model.write_batch import compute_content_id
from connectionlens.names.parser import ParsedName, parse_name
from connectionlens.names.person import PersonName
from connectionlens.resolution.attributes import Attribute
from connectionlens.resolution.blocking import get_link_keys, get_merge_keys
from connectionlens.resolution.local_entity import LocalEntity, NameRole
from connectionlens.resolution.resolver import MAX_BLOCK_SIZE_BY_TYPE
from connectionlens.storage.local_entities import LocalEntityRow

Int64Array = NDArray[np.int64]

#: One clustering task has about this many local entities, or one component if that is larger.
PARTITION_MEMBER_COUNT = 20_000


class MemberState(IntEnum):
    ADDED = 0
    #: Stored, and connected by merge keys to a member that is added or removed.
    AFFECTED = 1
    REMOVED = 2


class MemberBatch(NamedTuple):
    """Serialized local entities, with the columns that partitioning needs."""

    data: bytes
    #: Per member: its size in `data`, its id, its stored entity id or 0, and its number of keys.
    sizes: NDArray[np.int32]
    ids: Int64Array
    entity_ids: Int64Array
    key_counts: NDArray[np.int32]
    #: Per key of each member.
    key_hashes: Int64Array
    is_merge_key: NDArray[np.bool_]
    #: The number of entities above which the block yields no link, or 0 if there is none.
    max_block_sizes: NDArray[np.uint16]


def deserialize_local_entities(rows: Iterable[LocalEntityRow]) -> list[LocalEntity]:
    """Convert stored `rows` to local entities. A row of format 3 has no name role."""
    return [
        LocalEntity(
            local_id,
            scope_node_id,
            parse_name(entity_type, text),
            spellings,
            tuple(map(Attribute._make, attributes)),
            NameRole(role[0]) if role else NameRole.MENTION,
            entity_id,
            match_basis,
        )
        for local_id, scope_node_id, entity_type, (text, spellings, attributes, *role), entity_id, match_basis in rows
    ]  # fmt: skip


def pack_members(members: Sequence[LocalEntity]) -> MemberBatch:
    pickles, key_counts = [], []
    keys: list[str] = []
    is_merge_key: list[bool] = []
    for member in members:
        name, details = member.name, member.serialize_details()
        # Named tuples and enums pickle several times as slowly as plain values.
        parts = tuple(name.parts) if isinstance(name.parts, PersonName) else name.parts
        row = member.id, member.scope_node_id, member.entity_id, str(member.match_basis)
        pickles.append(pickle.dumps((*row, details, (str(name.type), *name[1:-1]), parts)))
        kinds = dict.fromkeys(get_link_keys(member), False) | dict.fromkeys(get_merge_keys(member), True)
        key_counts.append(len(kinds))
        keys += kinds
        is_merge_key += kinds.values()
    return MemberBatch(
        b"".join(pickles),
        np.array(list(map(len, pickles)), np.int32),
        np.array([member.id for member in members], np.int64),
        np.array([member.entity_id for member in members], np.int64),
        np.array(key_counts, np.int32),
        np.array(list(map(compute_content_id, keys)), np.int64),
        np.array(is_merge_key, np.bool_),
        np.array([MAX_BLOCK_SIZE_BY_TYPE.get(key.partition(":")[0], 0) for key in keys], np.uint16),
    )


def unpack_members(pickles: Iterable[bytes]) -> dict[LocalEntity, str]:
    """Return the members in `pickles`, each with the result of its `serialize_details`."""
    rows = list(map(pickle.loads, pickles))
    roles, attribute_type, members = tuple(NameRole), repeat(Attribute), {}
    decoded_details = json.loads(f"[{','.join([row[4] for row in rows])}]")
    for row, (_, spellings, pairs, role) in zip(rows, decoded_details, strict=True):
        local_id, scope_node_id, entity_id, match_basis, details, name_fields, parts = row
        name = ParsedName._make((*name_fields, PersonName._make(parts) if type(parts) is tuple else parts))
        attributes = tuple(map(tuple.__new__, attribute_type, pairs))
        member = LocalEntity(
            local_id, scope_node_id, name, spellings, attributes, roles[role], entity_id, match_basis
        )
        members[member] = details
    return members


class MemberTable(NamedTuple):
    """The columns of all batches of a `MemberStore`."""

    states: NDArray[np.int8]
    #: The bounds of each member in the file, with one more element than there are members.
    offsets: Int64Array
    ids: Int64Array
    entity_ids: Int64Array
    #: Per key of each member. `key_members` is the member's index.
    key_members: NDArray[np.int32]
    key_hashes: Int64Array
    is_merge_key: NDArray[np.bool_]
    max_block_sizes: NDArray[np.uint16]


class MemberStore:
    """Writes members to `file`, and keeps about 80 bytes of each in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._batches: list[tuple[MemberState, MemberBatch]] = []
        self.member_count = 0

    def add_batch(self, batch: MemberBatch, state: MemberState) -> None:
        self._file.write(batch.data)
        self._batches.append((state, batch._replace(data=b"")))
        self.member_count += len(batch.ids)

    def list_merge_keys(self) -> Int64Array:
        """Return the distinct merge key hashes of the members."""
        arrays = [batch.key_hashes[batch.is_merge_key] for _, batch in self._batches]
        return sort_distinct(np.concatenate([np.zeros(0, np.int64), *arrays]))

    def build_table(self) -> MemberTable:
        """Return the columns of the members. No batch can be added afterwards."""
        self._file.flush()
        batches = [(MemberState.ADDED, pack_members([])), *self._batches]
        self._batches.clear()
        states = np.concatenate([np.full(len(batch.ids), state, np.int8) for state, batch in batches])
        sizes, ids, entity_ids, key_counts, *key_columns = map(
            np.concatenate, zip(*(batch[1:] for _, batch in batches), strict=True)
        )
        key_members = np.arange(len(ids), dtype=np.int32).repeat(key_counts)
        offsets = np.r_[0, sizes.cumsum(dtype=np.int64)]
        return MemberTable(states, offsets, ids, entity_ids, key_members, *key_columns)

    def read_members(self, table: MemberTable, indices: Int64Array) -> list[bytes]:
        """Return the argument of `unpack_members` for the members with `indices`."""
        starts = table.offsets[indices]
        sizes = table.offsets[indices + 1] - starts
        return list(map(os.pread, repeat(self._file.fileno()), sizes.tolist(), starts.tolist()))


def partition_members(table: MemberTable, key_groups: Collection[Int64Array]) -> NDArray[np.int32]:
    """Return the partition number of each member. Members that merge keys or `key_groups` connect share one.

    Components are ordered by a link key, so that most link blocks fall within one partition too.
    """
    member_count = len(table.ids)
    if member_count <= PARTITION_MEMBER_COUNT:
        return np.zeros(member_count, np.int32)
    components = _label_components(table, key_groups)
    link_keys = np.full(components.max() + 1, np.iinfo(np.int64).max)
    is_link_key = ~table.is_merge_key
    np.minimum.at(link_keys, components[table.key_members[is_link_key]], table.key_hashes[is_link_key])
    order = link_keys.argsort(kind="stable")
    sizes = np.bincount(components)[order]
    partitions = np.empty(len(order), np.int32)
    partitions[order] = (sizes.cumsum() - sizes) // PARTITION_MEMBER_COUNT
    return partitions[components]


def _label_components(table: MemberTable, key_groups: Collection[Int64Array]) -> NDArray[np.int32]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    key_hashes, members = table.key_hashes[table.is_merge_key], table.key_members[table.is_merge_key]
    order = key_hashes.argsort()
    key_hashes, members = key_hashes[order], members[order]
    has_same_key = key_hashes[1:] == key_hashes[:-1]
    left, right = [members[1:][has_same_key]], [members[:-1][has_same_key]]
    for group in key_groups:
        positions = key_hashes.searchsorted(group)
        group_members = members[positions[key_hashes.take(positions, mode="clip") == group]]
        left.append(group_members[1:])
        right.append(group_members[:-1])
    edges = np.concatenate(left), np.concatenate(right)
    matrix = coo_array((np.ones(len(edges[0]), np.float32), edges), shape=(len(table.ids),) * 2)
    return np.asarray(connected_components(matrix, directed=False)[1], np.int32)


def split_array(values: Int64Array, max_length: int) -> Iterator[Int64Array]:
    return (values[start : start + max_length] for start in range(0, len(values), max_length))
