"""Writes entities and their redirects, and looks them up by token, id or type."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from connectionlens.storage.copy_format import escape_text, format_array, format_text_array
from connectionlens.storage.database import Database
from connectionlens.storage.source_rows import select_source_rows
from connectionlens.text.normalization import tokenize
from connectionlens.text.search_tokens import MAX_TOKEN_LENGTH

_SELECT_ENTITIES = "SELECT id, type, name, mentions, joins, spellings FROM entity"
#: A tsvector is limited to 1 MB.
_MAX_INDEXED_LENGTH = 200_000
_ORDER_BY = "ORDER BY mentions DESC, name, id"


class EntityRow(NamedTuple):
    """An entity with all its surface forms."""

    id: int
    type: str
    name: str
    mentions: int
    joins: bool
    spellings: list[str]


def find_by_tokens(
    db: Database, text: str, prefix: bool = False, limit: int | None = None
) -> list[EntityRow]:
    """Return the entities whose surface forms contain every token of `text`, by descending mention count.

    With `prefix`, the last token matches as a prefix.
    """
    query = " & ".join(token[:MAX_TOKEN_LENGTH] for token in tokenize(text))
    if not query:
        return []
    sql = f"{_SELECT_ENTITIES} WHERE tokens @@ %s::tsquery {_ORDER_BY} LIMIT %s"
    return db.fetch_as(EntityRow, sql, [f"{query}:*" if prefix else query, limit])


def find_by_ids(db: Database, ids: Iterable[int]) -> list[EntityRow]:
    """Return the entities with one of `ids` or their successors, by descending mention count."""
    current_ids = format_array(get_successor_ids(db, ids).values())
    return db.fetch_as(
        EntityRow, f"{_SELECT_ENTITIES} WHERE id = ANY(%s::bigint[]) {_ORDER_BY}", [current_ids]
    )


def get_successor_ids(db: Database, ids: Iterable[int]) -> dict[int, int]:
    """Map each of `ids` to itself, or to the entity that replaced it. An id with neither is omitted."""
    return dict(
        db.fetch_rows(
            """SELECT id, id FROM entity WHERE id = ANY(%(ids)s::bigint[])
               UNION ALL SELECT old_id, entity_id FROM entity_redirect WHERE old_id = ANY(%(ids)s::bigint[])""",
            {"ids": format_array(ids)},
        )
    )


def find_successors(db: Database, ids: Iterable[int]) -> dict[int, EntityRow]:
    """Map each of `ids` to its entity, or to the entity that replaced it. An id with neither is omitted."""
    successor_ids = get_successor_ids(db, ids)
    rows_by_id = {row.id: row for row in find_by_ids(db, successor_ids.values())}
    return {old_id: rows_by_id[new_id] for old_id, new_id in successor_ids.items()}


def find_by_types(db: Database, types: Iterable[str]) -> list[EntityRow]:
    """Return the entities with one of `types`, by descending mention count."""
    return db.fetch_as(EntityRow, f"{_SELECT_ENTITIES} WHERE type = ANY(%s) {_ORDER_BY}", [list(types)])


def list_source_entity_ids(db: Database, source_ids: Iterable[int]) -> list[int]:
    """Return the sorted ids of the entities that `source_ids` mention."""
    sql = f"SELECT DISTINCT entity_id FROM {select_source_rows('local_entity', 'id')} ORDER BY 1"
    return db.fetch_column(sql, [format_array(source_ids)])


def delete_entities(db: Database, entity_ids: Iterable[int]) -> None:
    db.execute("DELETE FROM entity WHERE id = ANY(%s::bigint[])", [format_array(entity_ids)])


def encode_entities(rows: Iterable[tuple[int, str, str, int, bool, list[str]]]) -> bytes:
    """Encode `rows`, which have the fields of `EntityRow`, for `add_entities`."""
    return "".join(
        [
            f"{id_}\t{entity_type}\t{escape_text(name)}\t{mention_count}\t{is_linkable}\t"
            f"{escape_text(format_text_array(spellings))}\t{escape_text(_build_tokens(spellings))}\n"
            for id_, entity_type, name, mention_count, is_linkable, spellings in rows
        ]
    ).encode()


def add_entities(db: Database, data: bytes) -> None:
    db.copy_encoded_rows("entity", data)


def _build_tokens(spellings: list[str]) -> str:
    tokens = tokenize(" ".join(spellings)[:_MAX_INDEXED_LENGTH])
    return " ".join({token[:MAX_TOKEN_LENGTH] for token in tokens})


def add_redirects(db: Database, successors: Mapping[int, int]) -> None:
    """Redirect each key of `successors` that is no longer an entity, and the ids redirected to it, to its value."""
    changed = {old_id: new_id for old_id, new_id in successors.items() if old_id != new_id}
    if changed:
        db.execute(
            """WITH retired AS (
                   SELECT * FROM unnest(%s::bigint[], %s::bigint[]) r (old_id, entity_id)
                   WHERE NOT EXISTS (SELECT FROM entity WHERE id = r.old_id))
               INSERT INTO entity_redirect
               SELECT * FROM retired
               UNION ALL
               SELECT earlier.old_id, retired.entity_id FROM entity_redirect earlier
               JOIN retired ON retired.old_id = earlier.entity_id
               WHERE earlier.old_id NOT IN (SELECT old_id FROM retired)
               ON CONFLICT (old_id) DO UPDATE SET entity_id = excluded.entity_id""",
            [format_array(changed), format_array(changed.values())],
        )


def prune_redirects(db: Database) -> None:
    """Delete the redirects whose id is an entity again, and those whose successor was removed."""
    db.execute(
        """DELETE FROM entity_redirect r
           WHERE (SELECT true FROM entity WHERE id = r.old_id)
              OR (SELECT true FROM entity WHERE id = r.entity_id) IS NULL"""
    )


def find_scopes_at_location(db: Database, entity_id: int, location: str) -> list[int]:
    """Return the scopes of the mentions of `entity_id` at `location`: a node, a record or a record identifier."""
    return db.fetch_column(
        """SELECT DISTINCT l.scope_node_id FROM local_entity l JOIN mention_span m ON m.local_entity_id = l.id
           WHERE l.entity_id = %s AND %s IN (location(m.node_id), location(m.record_id),
                 (SELECT identifier FROM record_identifier WHERE record_id = m.record_id))""",
        [entity_id, location],
    )


def get_first_mention_locations(db: Database, entity_ids: Iterable[int]) -> dict[int, str]:
    """Return "source, location" of the first mention of each of `entity_ids`."""
    return dict(
        db.fetch_rows(
            """SELECT requested,
                      coalesce((SELECT name FROM source WHERE id = source_id_of(node)) || ', ' || location(node), '')
               FROM unnest(%s::bigint[]) requested,
                    LATERAL (SELECT min(node) AS node FROM mention WHERE entity = requested) first_mention""",
            [format_array(entity_ids)],
        )
    )
