"""The input of entity resolution: the nodes, spans and attribute values of partitions, and the user's decisions."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.arrays import sort_distinct
from connectionlens.model.mention import NodePosition
from connectionlens.model.subject import SUBJECT_ID_BIT
from connectionlens.storage.binary_copy import Columns, read_columns
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.source_partitions import (
    SourcePartition,
    list_node_id_ranges,
    read_partition_nodes,
)

_MAX_DIGEST_NODES = 400
#: The number of characters fetched on each side of a name.
_CONTEXT_LENGTH = 40
_MAX_ATTRIBUTE_LENGTH = 1000
_HAS_CONTEXT = "s.type IN ('person', 'organization', 'location')"
#: The fields of `ValueSpan` from `type` on.
_SPAN_COLUMNS = f"""s.type, s.start_offset, s.end_offset, s.confidence, s.surface_form, v.extraction_mode = s.type,
    octet_length(v.body),
    CASE WHEN {_HAS_CONTEXT} THEN substr(v.body, start_offset - {_CONTEXT_LENGTH - 1}, {_CONTEXT_LENGTH}) ELSE '' END,
    CASE WHEN {_HAS_CONTEXT} THEN substr(v.body, end_offset + 1, {_CONTEXT_LENGTH}) ELSE '' END"""
# Newly filled tables have no statistics. `OFFSET 0` forces an index scan per range.
_VALUES_IN_RANGES = """unnest(%s::bigint[], %s::bigint[]) r (min_id, max_id),
    LATERAL (SELECT * FROM {} WHERE id BETWEEN min_id AND max_id AND {} OFFSET 0) v"""


class PartitionContent(NamedTuple):
    """What the mentions of some partitions are built from, apart from subjects."""

    nodes: Columns
    #: The kind of each field that has a record.
    record_kinds: dict[int, str]
    #: Each row starts with the id and the superseded node indices of a field value, followed by `_SPAN_COLUMNS`.
    spans_json: str
    #: Likewise, followed by the attribute type and the text.
    attributes_json: str


class SourceRow(NamedTuple):
    id: int
    name: str
    checksum: str


class EntityDecisionRow(NamedTuple):
    action: str
    payload: dict[str, Any]


def list_sources(db: Database) -> list[SourceRow]:
    return db.fetch_as(SourceRow, "SELECT id, name, checksum FROM source ORDER BY id")


def read_partition_content(db: Database, partitions: Sequence[SourcePartition]) -> PartitionContent:
    nodes = read_partition_nodes(db, partitions)
    record_field_ids = np.unique(nodes["field_id"][nodes["id"] == nodes["record_id"]]).tolist()
    record_kinds = db.fetch_rows(
        "SELECT id, kind FROM field WHERE id = ANY(%s::bigint[])", [format_array(record_field_ids)]
    )
    # A value has the id of its first node, so only those that first occur in another partition need a lookup.
    id_ranges = list_node_id_ranges(partitions)
    value_ids = sort_distinct(nodes["field_value_id"])
    earlier_ids = value_ids[nodes["id"].take(nodes["id"].searchsorted(value_ids), mode="clip") != value_ids]
    id_ranges += ((id_, id_) for id_ in earlier_ids.tolist())
    bounds = list(map(format_array, zip(*id_ranges, strict=True)))
    spans_json = db.fetch_json_rows(
        f"v.id, v.superseded_node_indices, {_SPAN_COLUMNS}",
        _VALUES_IN_RANGES.format("extractable_value", "true")
        + ", LATERAL (SELECT * FROM entity_span WHERE extraction_id = v.extraction_id OFFSET 0) s",
        bounds,
    )
    attributes_json = db.fetch_json_rows(
        f"id, superseded_node_indices, attribute_type, left(body, {_MAX_ATTRIBUTE_LENGTH})",
        _VALUES_IN_RANGES.format("field_value", "attribute_type <> '' AND status = 'real'"),
        bounds,
    )
    return PartitionContent(nodes, dict(record_kinds), spans_json, attributes_json)


def list_subject_ids(
    db: Database, partitions: Sequence[SourcePartition]
) -> dict[SourcePartition, NDArray[np.int64]]:
    """Return the sorted ids of the subjects in each of `partitions`, and of the local entities of former subjects."""
    source_ids = format_array({partition.source_id for partition in partitions})
    id_range = f"id >= first_node_id(source_id) + {SUBJECT_ID_BIT} AND id < first_node_id(source_id + 1)"
    query = f"""SELECT coalesce(s.record_id, s.scope_node_id), s.id FROM unnest('{source_ids}'::bigint[]) source_id,
                LATERAL (SELECT * FROM (SELECT id, record_id FROM subject WHERE {id_range}) s FULL JOIN (
                    SELECT id, scope_node_id FROM local_entity WHERE {id_range}) l USING (id)) s"""
    record_ids, ids = read_columns(db, query, record_id="i8", id="i8").values()
    order = record_ids.argsort()
    record_ids, ids = record_ids[order], ids[order]
    return {
        partition: np.sort(ids[slice(*record_ids.searchsorted((partition.start_id, partition.stop_id)))])
        for partition in partitions
    }


def get_node_positions(db: Database, node_ids: Iterable[int]) -> dict[int, NodePosition]:
    """Return the position of each of `node_ids`."""
    sql = """SELECT n.id, n.field_id, n.parent_id, (SELECT parent_id FROM get_node(n.parent_id)), n.record_id,
                    (SELECT kind FROM field WHERE id = r.field_id), r.parent_id
             FROM unnest(%s::bigint[]) requested, get_node(requested) n, get_node(n.record_id) r"""
    ids = list(node_ids)
    return {row.node_id: row for row in db.fetch_as(NodePosition, sql, [format_array(ids)])} if ids else {}


def compute_record_digest(db: Database, scope_node_id: int) -> str:
    """Return a position-independent digest of a record's values, or an empty string for a file's root node."""
    digest = db.fetch_value(
        """SELECT md5(string_agg((SELECT text_id FROM field_value WHERE id = n.field_value_id)::text, ' '
                                 ORDER BY n.id))
           FROM get_nodes(%(scope)s, %(scope)s + %(max_nodes)s) n
           WHERE n.record_id = %(scope)s
             AND n.field_value_id <> 0 AND (SELECT parent_id <> id FROM get_node(%(scope)s))""",
        {"scope": scope_node_id, "max_nodes": _MAX_DIGEST_NODES},
    )
    return str(digest or "")


def get_entity_decisions(db: Database) -> list[EntityDecisionRow]:
    """Return the active merge and split decisions, oldest first."""
    return db.fetch_as(
        EntityDecisionRow,
        "SELECT action, payload FROM decision WHERE action IN ('merge', 'split') AND NOT is_undone ORDER BY id",
    )
