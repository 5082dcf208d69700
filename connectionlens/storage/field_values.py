"""Reads the values of given fields, and the nodes that have them."""

from collections.abc import Iterable
from typing import NamedTuple

from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.fields import SOURCE_FIELD_VALUES


class FieldValueRow(NamedTuple):
    id: int
    field_id: int
    detected_status: str
    text: str


class ValueNodeRow(NamedTuple):
    field_value_id: int
    parent_id: int
    record_id: int


def list_field_values(
    db: Database, source_ids: Iterable[int], field_ids: Iterable[int]
) -> list[FieldValueRow]:
    """Return the distinct values of `field_ids` in `source_ids`."""
    return db.fetch_as(
        FieldValueRow,
        f"""SELECT v.id, v.field_id, v.detected_status, v.body
            FROM {SOURCE_FIELD_VALUES} WHERE v.field_id = ANY(%(field_ids)s::bigint[])""",
        {"source_ids": format_array(source_ids), "field_ids": format_array(field_ids)},
    )


def list_value_nodes(db: Database, field_value_ids: Iterable[int]) -> list[ValueNodeRow]:
    """Return the nodes of current records that have one of `field_value_ids`, in document order."""
    return db.fetch_as(
        ValueNodeRow,
        """SELECT v.id, n.parent_id, n.record_id
           FROM unnest(%s::bigint[]) requested (id),
                LATERAL (SELECT id, source_id, node_indices FROM field_value WHERE id = requested.id OFFSET 0) v,
                unnest(v.node_indices) node_index,
                get_node(first_node_id(v.source_id) + node_index) n
           ORDER BY n.id""",
        [format_array(field_value_ids)],
    )


def find_descendants(db: Database, node_ids: Iterable[int], ancestor_ids: Iterable[int]) -> set[int]:
    """Return the `node_ids` that are at or below one of `ancestor_ids` within their record."""
    return set(
        db.fetch_column(
            """WITH RECURSIVE ancestor (node_id, id) AS (
                   SELECT id, id FROM unnest(%s::bigint[]) id
                   UNION ALL
                   SELECT a.node_id, n.parent_id FROM ancestor a, get_node(a.id) n WHERE n.id <> n.record_id
               )
               SELECT node_id FROM ancestor WHERE id = ANY(%s::bigint[])""",
            [format_array(node_ids), format_array(ancestor_ids)],
        )
    )
