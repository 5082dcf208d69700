"""Reads and extends the log of what changed in the graph since an earlier revision."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

#: As in the trigger function, a larger change empties the log.
_MAX_LOGGED_ROWS = 20_000


class ChangeKind(StrEnum):
    """The kinds of row in `snapshot_change`. Triggers write all but `NODE`."""

    REVISION = "revision"
    #: A source was added or deleted, or a stage ran for it.
    SOURCE = "source"
    #: The edges of a node may have changed.
    NODE = "node"
    #: An entity's row or similarity links may have changed.
    ENTITY = "entity"
    #: A local entity with this entity id and name key was deleted.
    NAME = "name"
    #: A local entity with this name key left this entity.
    REASSIGNMENT = "reassignment"


class Changes(NamedTuple):
    #: The node count of each changed source. It is 0 for a deleted one.
    node_counts: dict[int, int]
    node_ids: set[int]
    entity_ids: set[int]
    #: The entities that lost mentions to another entity.
    reassigned_entity_ids: set[int]
    #: The (name key, entity id) pairs that may no longer exist.
    dropped_names: set[tuple[int, int]]


def log_nodes(db: Database, node_ids: Collection[int]) -> None:
    """Record that the edges of `node_ids` changed, for a change that is not pending for their whole source."""
    if len(node_ids) >= _MAX_LOGGED_ROWS:
        db.execute("DELETE FROM snapshot_change")
    elif node_ids:
        db.execute(
            """INSERT INTO snapshot_change
               SELECT generation, %s, unnest(%s::bigint[]), 0
               FROM (SELECT generation FROM snapshot_change ORDER BY generation DESC LIMIT 1) latest""",
            [ChangeKind.NODE, format_array(node_ids)],
        )


def log_field_values(db: Database, field_value_ids: Collection[int]) -> None:
    sql = """SELECT first_node_id(source_id) + unnest(node_indices) FROM field_value
             WHERE id = ANY(%s::bigint[]) LIMIT %s"""
    log_nodes(db, db.fetch_column(sql, [format_array(field_value_ids), _MAX_LOGGED_ROWS]))


def read_changes(db: Database, revision: str) -> Changes | None:
    """Return the changes since `revision`, or None if the log does not reach back to it."""
    generation = db.fetch_value(
        "SELECT min(generation) FROM snapshot_change WHERE revision::text = %s", [revision]
    )
    if generation is None:
        return None
    rows = db.fetch_rows(
        "SELECT DISTINCT kind, id, name_key FROM snapshot_change WHERE generation >= %s", [generation]
    )

    def select_ids(*kinds: ChangeKind) -> set[int]:
        return {id_ for kind, id_, _ in rows if kind in kinds}

    node_counts = db.fetch_rows(
        "SELECT id, coalesce(node_count, 0) FROM unnest(%s::integer[]) id LEFT JOIN source USING (id)",
        [format_array(select_ids(ChangeKind.SOURCE))],
    )
    return Changes(
        dict(node_counts),
        select_ids(ChangeKind.NODE),
        select_ids(ChangeKind.ENTITY, ChangeKind.NAME, ChangeKind.REASSIGNMENT),
        select_ids(ChangeKind.REASSIGNMENT),
        {
            (name_key, id_)
            for kind, id_, name_key in rows
            if kind in (ChangeKind.NAME, ChangeKind.REASSIGNMENT)
        },
    )


def list_source_names(db: Database, source_ids: Collection[int]) -> list[tuple[int, int]]:
    """Return the (name key, entity id) of each local entity in `source_ids`."""
    return db.fetch_rows(
        """SELECT l.* FROM unnest(%s::bigint[]) s (id), LATERAL (
               SELECT name_key, entity_id FROM local_entity
               WHERE id >= first_node_id(s.id) AND id < first_node_id(s.id + 1) OFFSET 0) l""",
        [format_array(source_ids)],
    )


def list_node_names(db: Database, node_ids: Collection[int]) -> list[tuple[int, int]]:
    """Return the (name key, entity id) of each local entity that `node_ids` mention."""
    return db.fetch_rows(
        """SELECT name_key, entity_id FROM local_entity
           WHERE id = ANY(ARRAY(SELECT local_entity_id FROM mention_span WHERE node_id = ANY(%s::bigint[])))""",
        [format_array(node_ids)],
    )


def list_joining_names(db: Database, name_keys: Collection[int]) -> set[tuple[int, int]]:
    """Return the (name key, entity id) pairs at which whole values with one of `name_keys` join."""
    sql = "SELECT name_key, entity_id FROM entity_key WHERE name_key = ANY(%s::bigint[])"
    return set(db.fetch_rows(sql, [format_array(name_keys)]))


def list_joining_nodes(db: Database, join_keys: Collection[int]) -> list[int]:
    """Return the ids of the nodes whose value has one of `join_keys`."""
    return db.fetch_column(
        "SELECT first_node_id(source_id) + unnest(node_indices) FROM field_value WHERE join_key = ANY(%s::bigint[])",
        [format_array(join_keys)],
    )
