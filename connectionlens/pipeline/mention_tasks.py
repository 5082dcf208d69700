"""The worker task that builds the mentions and local entities of partitions, as a difference from the stored ones."""

import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from connectionlens.model.entity import EntityType
from connectionlens.model.mention import AttributeValue, NodeMention, NodePosition, ValueSpan
from connectionlens.model.subject import SUBJECT_ID_BIT, RecordSubject
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.parallel.garbage_collection import raise_gc_threshold
from connectionlens.pipeline.member_store import MemberBatch, pack_members
from connectionlens.resolution.local_entity import LocalEntity
from connectionlens.resolution.mention_builder import MentionBuilder
from connectionlens.resolution.subjects import correct_subjects
from connectionlens.resolution.unchanged_scopes import skip_unchanged_scopes
from connectionlens.storage.binary_copy import Columns
from connectionlens.storage.local_entities import encode_mentions
from connectionlens.storage.resolution_input import PartitionContent
from connectionlens.storage.source_partitions import SourcePartition, find_partition_indices


class MentionTask(NamedTuple):
    partitions: list[SourcePartition]
    content: PartitionContent
    #: The subjects of each partition, and the positions of the names of all.
    subjects: list[list[RecordSubject]]
    name_positions: dict[int, NodePosition]
    #: See `local_entities.read_ranges_as_json`.
    stored_entities_json: str
    stored_mentions_json: str
    #: See `StageContext.changed_values`.
    changed_values: dict[int, list[int]]


class MentionResult(NamedTuple):
    """The difference from the stored rows. A changed local entity is both removed and added."""

    added: MemberBatch
    removed_ids: list[int]
    #: The arguments of `local_entities.replace_mentions`.
    stale_ids: list[int]
    mention_data: bytes
    #: The nodes whose mentions changed, or refer to a changed local entity.
    changed_node_ids: set[int]


class _FieldValue(NamedTuple):
    superseded_indices: list[int]
    span_rows: list[list[Any]]
    attribute_type: str = ""
    attribute_text: str = ""


def get_local_id_range(partition: SourcePartition) -> range:
    """Return the ids that `partition` has for its local entities other than subjects."""
    root_id = partition.source_id << SOURCE_SHIFT
    start, stop = (
        root_id + (id_ - root_id) * SUBJECT_ID_BIT // (partition.source_stop_id - root_id)
        for id_ in (partition.start_id, partition.stop_id)
    )
    return range(start, stop)


@raise_gc_threshold()
def build_mentions(task: MentionTask) -> MentionResult:
    values = _decode_values(task.content)
    value_ids = np.fromiter(values, np.int64, len(values))
    nodes: Columns = task.content.nodes | {
        "has_value": np.isin(task.content.nodes["field_value_id"], value_ids)
    }
    partition_indices = find_partition_indices(task.partitions, nodes["record_id"])
    order = np.lexsort((nodes["id"], partition_indices))
    groups = np.split(order, partition_indices[order].searchsorted(range(1, len(task.partitions))))
    members: list[LocalEntity] = []
    mentions: list[NodeMention] = []
    stored_rows = {row[0]: row[1:] for row in json.loads(task.stored_entities_json)}
    reused_ids: set[int] = set()
    for partition, rows, subjects in zip(task.partitions, groups, task.subjects, strict=True):
        partition_nodes = {name: column[rows] for name, column in nodes.items()}
        positions = _find_value_positions(partition_nodes, task.content.record_kinds, values)
        builder = MentionBuilder(positions, task.name_positions)
        spans, attribute_values = _list_spans_and_attributes(positions, values)
        if (changed_ids := task.changed_values.get(partition.source_id)) and not subjects:
            changed_scopes = _list_possible_scopes(partition_nodes, changed_ids)
            scopes = skip_unchanged_scopes(positions, spans, attribute_values, changed_scopes)
            reused_ids.update(
                id_
                for id_, (scope, entity_type, _) in stored_rows.items()
                if scope in scopes and entity_type == EntityType.PERSON
            )
        built = builder.build_local_entities(
            partition.source_id, spans, list(correct_subjects(subjects)), attribute_values
        )
        mentions += _list_mentions(builder, positions, _assign_stable_ids(partition, built, reused_ids))
        members += built
    stored_rows = {id_: row for id_, row in stored_rows.items() if id_ not in reused_ids}
    stored_mentions = {
        NodeMention._make(row) for row in json.loads(task.stored_mentions_json) if row[2] not in reused_ids
    }
    return _compare_with_stored(stored_rows, stored_mentions, members, mentions)


def _list_possible_scopes(nodes: Columns, value_ids: list[int]) -> set[int]:
    """Return the records of the `nodes` that have one of `value_ids`, and the parents of those records."""
    record_ids = nodes["record_id"][np.isin(nodes["field_value_id"], value_ids)]
    return {*record_ids.tolist(), *nodes["parent_id"][nodes["id"].searchsorted(record_ids)].tolist()}


def _decode_values(content: PartitionContent) -> dict[int, _FieldValue]:
    values = {
        value_id: _FieldValue(superseded_indices, [], attribute_type, text)
        for value_id, superseded_indices, attribute_type, text in json.loads(content.attributes_json)
    }
    # The key is the field value, the start offset and the type. Overlapping id ranges repeat rows.
    rows = {(row[0], row[3], row[2]): row for row in json.loads(content.spans_json)}
    for _, row in sorted(rows.items()):
        if row[0] not in values:
            values[row[0]] = _FieldValue(row[1], [])
        values[row[0]].span_rows.append(row[2:])
    return values


def _find_value_positions(
    nodes: Columns, record_kinds: Mapping[int, str], values: Mapping[int, _FieldValue]
) -> dict[int, list[NodePosition]]:
    """Return the positions of the current `nodes`, which are sorted by id, of each of `values`."""
    ids, parent_ids = nodes["id"], nodes["parent_id"]
    rows = np.flatnonzero(nodes["has_value"])
    records = ids.searchsorted(nodes["record_id"][rows])
    # The parent of a record may be in another partition. No other node of the record has it as a grandparent.
    grandparent_ids = np.where(
        rows == records, -1, parent_ids.take(ids.searchsorted(parent_ids[rows]), mode="clip")
    )
    columns = (
        *(nodes[name][rows].tolist() for name in ("id", "field_id", "parent_id")),
        grandparent_ids.tolist(),
        ids[records].tolist(),
        map(record_kinds.__getitem__, nodes["field_id"][records].tolist()),
        parent_ids[records].tolist(),
    )
    positions: defaultdict[int, list[NodePosition]] = defaultdict(list)
    for value_id, position in zip(
        nodes["field_value_id"][rows].tolist(),
        map(NodePosition._make, zip(*columns, strict=True)),
        strict=True,
    ):
        positions[value_id].append(position)
    for value_id, value_positions in positions.items():
        if superseded_indices := values[value_id].superseded_indices:
            superseded_ids = {
                (value_id >> SOURCE_SHIFT << SOURCE_SHIFT) + index for index in superseded_indices
            }
            value_positions[:] = (item for item in value_positions if item.node_id not in superseded_ids)
    return positions


def _list_spans_and_attributes(
    positions: Mapping[int, list[NodePosition]], values: Mapping[int, _FieldValue]
) -> tuple[list[ValueSpan], list[AttributeValue]]:
    spans: list[ValueSpan] = []
    attribute_values: list[AttributeValue] = []
    for value_id in sorted(positions):
        _, span_rows, attribute_type, text = values[value_id]
        value_positions = positions[value_id]
        for row in span_rows if value_positions else ():
            spans.append(ValueSpan(value_id, len(value_positions), *row))
        if attribute_type:
            attribute_values += [
                AttributeValue(position, attribute_type, text) for position in value_positions
            ]
    return spans, attribute_values


def _assign_stable_ids(
    partition: SourcePartition, members: Iterable[LocalEntity], reserved_ids: Collection[int]
) -> dict[int, int]:
    """Derive each id from the member's scope or name, so that a change elsewhere keeps it. Map old ids to new."""
    id_range = get_local_id_range(partition)
    capacity, root_id = len(id_range), partition.source_id << SOURCE_SHIFT
    new_ids: dict[int, int] = {}
    used_offsets: set[int] = set()
    last_offsets: dict[int, int] = {}
    for member in members:
        if member.id & SUBJECT_ID_BIT:
            new_ids[member.id] = member.id
            continue
        if member.scope_node_id == root_id:
            preferred = zlib.crc32(member.name.key.encode()) % capacity
        else:
            preferred = (
                (member.scope_node_id - partition.start_id) * capacity // partition.node_count % capacity
            )
        if len(used_offsets) + len(reserved_ids) >= capacity:
            raise OverflowError(f"More than {capacity} local entities in {partition}")
        offset = last_offsets.get(preferred, preferred)
        while offset in used_offsets or id_range.start + offset in reserved_ids:
            offset = (offset + 1) % capacity
        used_offsets.add(offset)
        last_offsets[preferred] = offset
        new_ids[member.id] = id_range.start + offset
        member.id = id_range.start + offset
    return new_ids


def _list_mentions(
    builder: MentionBuilder, positions: Mapping[int, list[NodePosition]], new_ids: Mapping[int, int]
) -> Iterator[NodeMention]:
    for node_id, record_id, local_id, start, end, confidence, text in builder.node_mentions:
        yield NodeMention(node_id, record_id, new_ids[local_id], start, end, confidence, text)
    for span, local_id in builder.value_mentions:
        details = new_ids[local_id], span.start, span.end, span.confidence, span.text
        for position in positions[span.field_value_id]:
            yield NodeMention(position.node_id, position.record_id, *details)


def _compare_with_stored(
    stored_rows: dict[int, list[Any]],
    stored_mentions: set[NodeMention],
    members: list[LocalEntity],
    mentions: list[NodeMention],
) -> MentionResult:
    added = []
    for member in members:
        row = stored_rows.get(member.id)
        if row and row == [member.scope_node_id, member.name.type, member.serialize_details()]:
            del stored_rows[member.id]
        else:
            added.append(member)
    changed = stored_mentions.symmetric_difference(mentions) if stored_mentions else set()
    stale_ids = {mention.local_entity_id for mention in changed}
    added_ids = {member.id for member in added}
    changed_node_ids = {mention.node_id for mention in changed}
    changed_node_ids.update(mention.node_id for mention in mentions if mention.local_entity_id in added_ids)
    if stored_mentions:
        mentions = [mention for mention in mentions if mention.local_entity_id in stale_ids]
    return MentionResult(
        pack_members(added), list(stored_rows), list(stale_ids), encode_mentions(mentions), changed_node_ids
    )
