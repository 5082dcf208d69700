"""Reads and writes local entities, their mentions, blocking keys and similarity links."""

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from connectionlens.model.mention import NodeMention
from connectionlens.model.write_batch import get_id_range
from connectionlens.storage.copy_format import escape_text, format_array
from connectionlens.storage.database import Database
from connectionlens.storage.source_rows import select_source_rows

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MENTION_COLUMNS = "node_id, record_id, local_entity_id, start_offset, end_offset, confidence, surface_form"
_LOCAL_ENTITY_COLUMNS = "l.id, l.scope_node_id, l.type, l.attributes, l.entity_id, l.match_basis"
# Newly filled tables have no statistics. `OFFSET 0` forces an index lookup per key.
_BLOCK_MEMBERS = """unnest(%s::bigint[]) requested,
    LATERAL (SELECT local_entity_id FROM blocking_key WHERE key_hash = requested OFFSET 0) b"""
_ENTITY_MEMBERS = f"""unnest(%s::bigint[]) requested,
    LATERAL (SELECT {_LOCAL_ENTITY_COLUMNS} FROM local_entity l WHERE l.entity_id = requested OFFSET 0) l"""

_RANGE_MEMBERS = """unnest(%s::bigint[], %s::bigint[]) requested (first_id, last_id),
    LATERAL (SELECT * FROM {table} WHERE {column} BETWEEN first_id AND last_id OFFSET 0) l"""


class LocalEntityRow(NamedTuple):
    id: int
    scope_node_id: int
    type: str
    attributes: Any
    entity_id: int
    match_basis: str


def mark_sources_deleted(db: Database, source_ids: Iterable[int]) -> None:
    """Delete the mentions of `source_ids`, and tombstone their local entities for the resolution stage."""
    sql = f"SELECT DISTINCT source_id_of(id) FROM {select_source_rows('local_entity', 'id')} WHERE NOT is_deleted"
    for id_range in map(get_id_range, db.fetch_column(sql, [format_array(source_ids)])):
        db.execute("UPDATE local_entity SET is_deleted = true WHERE id BETWEEN %s AND %s", id_range)
        db.execute("DELETE FROM mention_span WHERE node_id BETWEEN %s AND %s", id_range)


def list_deleted_ids(db: Database) -> list[int]:
    """Return the ids of the tombstoned local entities."""
    return db.fetch_column("SELECT id FROM local_entity WHERE is_deleted")


def delete_local_entities(db: Database, ids: Iterable[int]) -> None:
    db.execute("DELETE FROM local_entity WHERE id = ANY(%s::bigint[])", [format_array(ids)])


def read_ranges_as_json(db: Database, id_ranges: Sequence[tuple[int, int]]) -> tuple[str, str]:
    """Return the live local entities and the `NodeMention`s with a local entity id in the inclusive `id_ranges`.

    A local entity is given as its id, scope, type and serialized attributes.
    """
    parameters = [format_array(bounds) for bounds in zip(*id_ranges, strict=True)]
    entities = _RANGE_MEMBERS.format(table="local_entity", column="id")
    mentions = _RANGE_MEMBERS.format(table="mention_span", column="local_entity_id")
    return (
        db.fetch_json_rows(
            "id, scope_node_id, type, attributes::text", f"{entities} WHERE NOT is_deleted", parameters
        ),
        db.fetch_json_rows(_MENTION_COLUMNS, mentions, parameters),
    )


def read_ids_as_json(db: Database, ids: Iterable[int]) -> str:
    """Return the `LocalEntityRow`s with `ids`."""
    members = (
        "unnest(%s::bigint[]) requested, LATERAL (SELECT * FROM local_entity WHERE id = requested OFFSET 0) l"
    )
    return db.fetch_json_rows(_LOCAL_ENTITY_COLUMNS, members, [format_array(ids)])


def read_entities_as_json(db: Database, entity_ids: Iterable[int]) -> str:
    """Return the `LocalEntityRow`s of `entity_ids`."""
    return db.fetch_json_rows(_LOCAL_ENTITY_COLUMNS, _ENTITY_MEMBERS, [format_array(entity_ids)])


def has_local_entities(db: Database) -> bool:
    return bool(db.fetch_value("SELECT EXISTS (SELECT FROM local_entity)"))


def get_local_entities_in_blocks(db: Database, key_hashes: Iterable[int]) -> list[LocalEntityRow]:
    return db.fetch_as(
        LocalEntityRow,
        f"""SELECT l.* FROM (SELECT DISTINCT local_entity_id FROM {_BLOCK_MEMBERS}) member, LATERAL (
                SELECT {_LOCAL_ENTITY_COLUMNS} FROM local_entity l WHERE l.id = member.local_entity_id OFFSET 0) l""",
        [format_array(key_hashes)],
    )


def list_block_members(db: Database, key_hashes: Iterable[int]) -> list[int]:
    """Return the ids of the local entities in the blocks `key_hashes`, with duplicates."""
    sql = f"SELECT ARRAY(SELECT local_entity_id FROM {_BLOCK_MEMBERS})"
    return list(db.fetch_value(sql, [format_array(key_hashes)]))


def find_existing_blocks(db: Database, key_hashes: Iterable[int]) -> set[int]:
    """Return those of `key_hashes` that some local entity has."""
    sql = """SELECT requested FROM unnest(%s::bigint[]) requested
             WHERE EXISTS (SELECT FROM blocking_key WHERE key_hash = requested OFFSET 0)"""
    return set(db.fetch_column(sql, [format_array(key_hashes)]))


def list_shared_blocks(db: Database, key_hashes: Iterable[int]) -> list[tuple[int, list[int]]]:
    """Return each of the blocks `key_hashes` that has several entities, with their ids."""
    return db.fetch_rows(
        """SELECT * FROM unnest(%s::bigint[]) requested, LATERAL (
               SELECT array_agg(DISTINCT l.entity_id) AS entity_ids
               FROM blocking_key, LATERAL (SELECT entity_id FROM local_entity WHERE id = local_entity_id OFFSET 0) l
               WHERE key_hash = requested) block
           WHERE cardinality(entity_ids) > 1""",
        [format_array(key_hashes)],
    )


def get_local_entities_by_entity(db: Database, entity_ids: Iterable[int]) -> list[LocalEntityRow]:
    return db.fetch_as(LocalEntityRow, f"SELECT l.* FROM {_ENTITY_MEMBERS}", [format_array(entity_ids)])


def encode_local_entities(rows: Iterable[tuple[int, int, str, str, int, str, int]]) -> bytes:
    """Encode `rows` for `add_local_entities`. Their attributes are JSON, in which only a backslash needs escaping."""
    lines = "".join(["%d\t%d\t%s\t%s\t%d\t%s\t%d\n" % row for row in rows])  # noqa: UP031 (faster)
    return lines.replace("\\", "\\\\").encode()


def add_local_entities(db: Database, data: bytes) -> None:
    db.copy_encoded_rows(
        "local_entity (id, scope_node_id, type, attributes, entity_id, match_basis, name_key)", data
    )


def add_blocking_keys(db: Database, key_hashes: "NDArray[np.int64]", ids: "NDArray[np.int64]") -> None:
    from connectionlens.storage.binary_copy import write_columns

    write_columns(db, "blocking_key", key_hash=key_hashes, local_entity_id=ids)


def delete_blocking_keys(db: Database, key_hashes: Iterable[int], ids: Iterable[int]) -> int:
    """Delete the rows of the local entities `ids` from the blocks `key_hashes`, and return their number."""
    return db.execute(
        """DELETE FROM blocking_key WHERE key_hash = ANY(%s::bigint[])
             AND local_entity_id IN (SELECT unnest(%s::bigint[]))""",
        [format_array(key_hashes), format_array(ids)],
    )


def delete_orphan_blocking_keys(db: Database) -> None:
    """Scan for the rows of deleted local entities whose keys an earlier release computed."""
    db.execute(
        "DELETE FROM blocking_key WHERE NOT EXISTS (SELECT FROM local_entity WHERE id = local_entity_id)"
    )


def reassign_local_entities(db: Database, changes: Collection[tuple[int, int, str]]) -> None:
    """Apply `changes`, each a (local entity id, entity id, match basis)."""
    if changes:
        ids, entity_ids, match_bases = zip(*changes, strict=True)
        db.execute(
            """UPDATE local_entity l SET entity_id = new.entity_id, match_basis = new.match_basis
               FROM unnest(%s::bigint[], %s::bigint[], %s::text[]) new (id, entity_id, match_basis)
               WHERE l.id = new.id""",
            [format_array(ids), format_array(entity_ids), list(match_bases)],
        )


def delete_similarity_links(db: Database, key_hashes: Iterable[int], entity_ids: Iterable[int]) -> None:
    """Delete the links in the blocks `key_hashes`, and those of `entity_ids` in any block."""
    db.execute(
        """DELETE FROM similarity_link WHERE key_hash = ANY(%(key_hashes)s::bigint[]);
           DELETE FROM similarity_link WHERE origin = ANY(%(ids)s::bigint[]);
           DELETE FROM similarity_link WHERE target = ANY(%(ids)s::bigint[])""",
        {"key_hashes": format_array(key_hashes), "ids": format_array(entity_ids)},
    )


def add_similarity_links(db: Database, data: bytes) -> None:
    db.copy_encoded_rows("similarity_link (key_hash, origin, target, label, confidence, reasons)", data)


def encode_mentions(mentions: Iterable[NodeMention]) -> bytes:
    """Encode `mentions` for `replace_mentions`."""
    return "".join(
        [
            f"{node_id}\t{record_id}\t{local_id}\t{start}\t{end}\t{confidence}\t{escape_text(text)}\n"
            for node_id, record_id, local_id, start, end, confidence, text in mentions
        ]
    ).encode()


def replace_mentions(db: Database, local_entity_ids: Collection[int], data: bytes) -> None:
    """Delete the mentions of `local_entity_ids`, and insert `data`."""
    if local_entity_ids:
        sql = "DELETE FROM mention_span WHERE local_entity_id = ANY(%s::bigint[])"
        db.execute(sql, [format_array(local_entity_ids)])
    db.copy_encoded_rows(f"mention_span ({_MENTION_COLUMNS})", data)


def get_attributes_by_entity(db: Database, entity_ids: Iterable[int]) -> dict[int, list[tuple[str, str]]]:
    """Return the (kind, value) attributes of the local entities of each of `entity_ids`."""
    attributes: dict[int, list[tuple[str, str]]] = {}
    for row in get_local_entities_by_entity(db, entity_ids):
        _name, _spellings, pairs, *_role = row.attributes
        attributes.setdefault(row.entity_id, []).extend(map(tuple, pairs))
    return attributes
