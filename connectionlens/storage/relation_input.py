"""The input of the relation stage, and the relations that it and the subject stage store."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from connectionlens.model.relation import (
    FieldMention,
    FieldText,
    RecordRelation,
    RelationDetails,
    RelationType,
)
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.source_partitions import (
    SourcePartition,
    read_partition_nodes,
    select_partition_rows,
)
from connectionlens.storage.sources import delete_source_rows

_DETAILS_INDEX = RecordRelation._fields.index("details")
_NODES = """unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::bigint[], %s::bigint[])
    n (record_id, parent_id, id, field_id, field_value_id)"""


class ValueNode(NamedTuple):
    record_id: int
    parent_id: int
    id: int
    field_id: int
    field_value_id: int


class TieRow(NamedTuple):
    """A row of `relation_mention`. The offsets give the quotation in the value of the node."""

    node_id: int
    record_id: int
    person_local_id: int
    organization_local_id: int
    organization_name: str
    tie_relation: str
    year: int | None
    start_offset: int
    end_offset: int
    is_ambiguous: bool
    confidence: float
    type: RelationType
    is_reversed: bool
    details: RelationDetails


def list_tie_record_nodes(
    db: Database,
    partitions: Sequence[SourcePartition],
    tie_field_ids: Iterable[int],
    field_ids: Iterable[int],
) -> list[ValueNode]:
    """Return the values of `field_ids` in the records that mention an organization in one of `tie_field_ids`."""
    nodes = read_partition_nodes(db, partitions)
    record_ids = db.fetch_column(
        """SELECT DISTINCT m.record_id FROM unnest(%s::bigint[]) requested, LATERAL (
               SELECT record_id FROM mention_span WHERE node_id = requested
                 AND (SELECT type FROM local_entity WHERE id = local_entity_id) = 'organization' LIMIT 1) m""",
        [format_array(nodes["id"][np.isin(nodes["field_id"], list(tie_field_ids))].tolist())],
    )
    rows = np.flatnonzero(np.isin(nodes["record_id"], record_ids) & (nodes["field_value_id"] != 0))
    rows = rows[np.isin(nodes["field_id"][rows], list(field_ids))]
    return list(map(ValueNode, *(nodes[name][rows].tolist() for name in ValueNode._fields)))


def get_field_mentions(
    db: Database, nodes: Sequence[ValueNode], field_ids: Container[int]
) -> list[FieldMention]:
    """Return the persons and organizations in those `nodes` that have one of `field_ids`."""
    return db.fetch_as(
        FieldMention,
        f"""SELECT n.record_id, n.parent_id, n.id, n.field_id, m.*
            FROM {_NODES}, LATERAL (
                SELECT (SELECT type FROM local_entity WHERE id = local_entity_id), local_entity_id,
                       start_offset, end_offset, confidence, surface_form
                FROM mention_span WHERE node_id = n.id OFFSET 0) m
            WHERE m.type IN ('person', 'organization') ORDER BY n.id, m.start_offset""",
        _format_nodes(nodes, field_ids),
    )


def get_field_texts(
    db: Database, nodes: Sequence[ValueNode], field_ids: Container[int], include_nulls: bool = False
) -> list[FieldText]:
    """Return the texts of those `nodes` that have one of `field_ids`."""
    return db.fetch_as(
        FieldText,
        f"""SELECT n.record_id, n.parent_id, n.id, n.field_id, v.body FROM {_NODES}, LATERAL (
                SELECT body FROM field_value
                WHERE id = n.field_value_id AND (status IN ('real', 'redacted') OR %s) OFFSET 0) v
            ORDER BY n.id""",
        [*_format_nodes(nodes, field_ids), include_nulls],
    )


def _format_nodes(nodes: Sequence[ValueNode], field_ids: Container[int]) -> list[str]:
    selected = [node for node in nodes if node.field_id in field_ids]
    return [format_array(node[index] for node in selected) for index in range(len(ValueNode._fields))]


def delete_ties(db: Database, partitions: Sequence[SourcePartition]) -> set[int]:
    """Delete the ties in the records of `partitions`, and return the ids of their nodes."""
    rows = select_partition_rows(partitions, "relation_mention", "node_id", "ctid AS row_id, record_id")
    sql = f"DELETE FROM relation_mention WHERE ctid = ANY(ARRAY(SELECT row_id FROM {rows})) RETURNING node_id"
    return set(db.fetch_column(sql))


def add_ties(db: Database, ties: Iterable[TieRow]) -> None:
    db.copy_rows("relation_mention", ((*columns, *details) for *columns, details in ties))


def replace_record_relations(
    db: Database, source_ids: Sequence[int], relations: Iterable[RecordRelation]
) -> None:
    delete_source_rows(db, "record_relation", source_ids)
    db.copy_rows(
        "record_relation",
        (
            (*relation[:_DETAILS_INDEX], *relation.details, *relation[_DETAILS_INDEX + 1 :])
            for relation in relations
        ),
    )
