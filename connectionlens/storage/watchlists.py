"""Stores watchlists, and the matches of their names in each source."""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from connectionlens.model.screening import ListEntry
from connectionlens.model.write_batch import get_source_id
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.source_rows import SELECTED_VALUES, select_source_rows

_WATCHLIST_COLUMNS = "id, name, name_count, created_at"


class WatchlistRow(NamedTuple):
    id: int
    name: str
    name_count: int
    created_at: datetime


class NewMatch(NamedTuple):
    """The columns of `watchlist_match` that screening determines."""

    name: str
    row_number: int
    checksum: str
    target_id: int
    entity_type: str | None
    matched_text: str
    reason: str
    score: float


class MatchRow(NamedTuple):
    id: int
    name: str
    row_number: int
    checksum: str
    target_id: int
    entity_type: str | None
    #: None once the source has been removed.
    matched_text: str | None
    reason: str
    score: float
    is_dismissed: bool
    created_at: datetime
    #: True until the first load after the match was listed.
    is_new: bool
    #: None if no source has `checksum`.
    source_path: str | None
    is_source_current: bool


class SourceVersion(NamedTuple):
    id: int
    checksum: str
    path: str


def list_watchlists(db: Database) -> list[WatchlistRow]:
    return db.fetch_as(WatchlistRow, f"SELECT {_WATCHLIST_COLUMNS} FROM watchlist ORDER BY name")


def get_entries(db: Database, watchlist_id: int) -> list[ListEntry]:
    rows = db.fetch_value("SELECT entries FROM watchlist WHERE id = %s", [watchlist_id])
    return [
        ListEntry(name, birth_date, country, tuple(identifiers))
        for name, birth_date, country, identifiers in rows
    ]


def get_filter(db: Database, watchlist_id: int, version: str) -> str | None:
    """Return the cached entry filter, or None if it was not built by `version`."""
    entry_filter: str | None = db.fetch_value(
        "SELECT entry_filter FROM watchlist WHERE id = %s AND filter_version = %s", [watchlist_id, version]
    )
    return entry_filter


def save_filter(db: Database, watchlist_id: int, version: str, entry_filter: str) -> None:
    db.execute(
        "UPDATE watchlist SET entry_filter = %s, filter_version = %s WHERE id = %s",
        [entry_filter, version, watchlist_id],
    )


def save_watchlist(db: Database, name: str, entries: Sequence[ListEntry]) -> WatchlistRow:
    """Create the watchlist `name` or replace its entries. Delete the matches of names that are no longer listed."""
    names = [entry.name for entry in entries if entry.name.strip()]
    (row,) = db.fetch_as(
        WatchlistRow,
        f"""INSERT INTO watchlist (name, name_count, entries) VALUES (%s, %s, %s)
            ON CONFLICT (name) DO UPDATE SET name_count = excluded.name_count, entries = excluded.entries,
                                             filter_version = NULL
            RETURNING {_WATCHLIST_COLUMNS}""",
        [name, len(names), json.dumps(entries)],
    )
    db.execute(
        "DELETE FROM watchlist_match WHERE watchlist_id = %s AND name NOT IN (SELECT unnest(%s::text[]))",
        [row.id, names],
    )
    return row


def delete_watchlist(db: Database, watchlist_id: int) -> None:
    db.execute("DELETE FROM watchlist WHERE id = %s", [watchlist_id])


def list_current_sources(db: Database) -> list[SourceVersion]:
    return db.fetch_as(SourceVersion, "SELECT id, checksum, name FROM source WHERE node_count > 0")


def get_source_ids_by_entity(db: Database, entity_ids: Iterable[int]) -> dict[int, list[int]]:
    """Return the sources that mention each of `entity_ids`."""
    rows = db.fetch_rows(
        """SELECT entity_id, array_agg(DISTINCT source_id_of(id)) FROM local_entity
           WHERE entity_id = ANY(%s::bigint[]) AND NOT is_deleted GROUP BY 1""",
        [format_array(entity_ids)],
    )
    return dict(rows)


def list_value_texts(db: Database, field_value_ids: Iterable[int]) -> list[str]:
    return db.fetch_column(f"SELECT DISTINCT body FROM {SELECTED_VALUES}", [format_array(field_value_ids)])


def list_record_entity_ids(db: Database, field_value_ids: Collection[int]) -> list[int]:
    """Return the entities that are mentioned in the records that have one of `field_value_ids`."""
    return db.fetch_column(
        f"""SELECT DISTINCT entity_id FROM local_entity WHERE id = ANY(ARRAY(
                SELECT local_entity_id FROM {select_source_rows("mention_span", "node_id")}
                WHERE record_id IN (SELECT n.record_id FROM {SELECTED_VALUES}, unnest(node_indices) node_index,
                                    get_node(first_node_id(source_id) + node_index) n)))""",
        [format_array(set(map(get_source_id, field_value_ids))), format_array(field_value_ids)],
    )


def list_lost_match_names(db: Database, watchlist_id: int, source_ids: Iterable[int]) -> list[str]:
    """Return the names that matched an entity in one of `source_ids`, which that source no longer mentions."""
    return db.fetch_column(
        """SELECT DISTINCT m.name FROM watchlist_match m JOIN source s USING (checksum)
           LEFT JOIN entity_redirect r ON r.old_id = m.target_id
           WHERE watchlist_id = %s AND s.id = ANY(%s::integer[]) AND entity_type IS NOT NULL AND NOT EXISTS (
               SELECT FROM local_entity l WHERE l.entity_id = coalesce(r.entity_id, m.target_id)
                  AND source_id_of(l.id) = s.id AND NOT is_deleted OFFSET 0)""",
        [watchlist_id, format_array(source_ids)],
    )


def list_matches(db: Database, watchlist_id: int, names: Iterable[str] | None = None) -> list[MatchRow]:
    """Return the matches of all listed names, or of `names`."""
    return db.fetch_as(
        MatchRow,
        """SELECT m.id, m.name, row_number, checksum, target_id, entity_type, matched_text, reason, score,
                  is_dismissed, created_at,
                  coalesce(viewed_at >= (SELECT max(loaded_at) FROM source_path), true),
                  s.name, coalesce(s.node_count > 0, false)
           FROM watchlist_match m LEFT JOIN source s USING (checksum)
           WHERE watchlist_id = %(id)s AND (%(names)s::text[] IS NULL OR m.name = ANY(%(names)s)) ORDER BY m.id""",
        {"id": watchlist_id, "names": None if names is None else list(names)},
    )


def list_matched_names(db: Database, match_ids: Iterable[int]) -> list[str]:
    sql = "SELECT DISTINCT name FROM watchlist_match WHERE id = ANY(%s::bigint[])"
    return db.fetch_column(sql, [format_array(id_ for id_ in match_ids if 0 <= id_ < 1 << 63)])


def insert_matches(db: Database, watchlist_id: int, matches: Iterable[NewMatch]) -> None:
    db.copy_rows(
        f"watchlist_match (watchlist_id, {', '.join(NewMatch._fields)})",
        ((watchlist_id, *match) for match in matches),
    )


def update_matches(db: Database, matches_by_id: dict[int, NewMatch]) -> None:
    """Overwrite the screening columns of existing rows, keeping their timestamps and dismissal."""
    assignments = ", ".join(f"{column} = n.{column}" for column in NewMatch._fields)
    db.execute(
        f"""UPDATE watchlist_match m SET {assignments}
            FROM json_populate_recordset(NULL::watchlist_match, %s) n WHERE n.id = m.id""",
        [json.dumps([{"id": match_id, **match._asdict()} for match_id, match in matches_by_id.items()])],
    )


def delete_other_matches(
    db: Database,
    watchlist_id: int,
    checksums: Iterable[str],
    kept_ids: Iterable[int],
    names: Iterable[str] | None,
) -> None:
    """Delete the matches of `names`, or of all names, in the sources `checksums`, except `kept_ids`.

    A dismissed match is kept too, since it may return after an undo or an extraction.
    """
    db.execute(
        """DELETE FROM watchlist_match WHERE watchlist_id = %s AND checksum = ANY(%s::text[]) AND NOT is_dismissed
           AND id NOT IN (SELECT unnest(%s::integer[])) AND (%s OR name = ANY(%s::text[]))""",
        [watchlist_id, list(checksums), format_array(kept_ids), names is None, list(names or ())],
    )


def set_dismissed(db: Database, match_ids: Iterable[int], is_dismissed: bool) -> None:
    db.execute(
        "UPDATE watchlist_match SET is_dismissed = %s WHERE id = ANY(%s::integer[])",
        [is_dismissed, format_array(match_ids)],
    )


def mark_viewed(db: Database, match_ids: Iterable[int]) -> None:
    """Record that `match_ids` were listed. Rows that a running load has locked are skipped, and so stay new."""
    db.execute(
        """UPDATE watchlist_match SET viewed_at = now() WHERE id IN (
               SELECT id FROM watchlist_match WHERE id = ANY(%s::integer[]) AND viewed_at IS NULL
               FOR UPDATE SKIP LOCKED
           )""",
        [format_array(match_ids)],
    )


def expire_viewed_matches(db: Database) -> None:
    """Keep the matches that are no longer new from becoming new again when the latest load is removed."""
    db.execute(
        """UPDATE watchlist_match SET viewed_at = 'epoch'
           WHERE viewed_at > 'epoch' AND viewed_at < (SELECT max(loaded_at) FROM source_path)"""
    )


def erase_removed_matches(db: Database) -> None:
    """Erase the text that matches copied from sources that no longer exist."""
    db.execute(
        """UPDATE watchlist_match SET matched_text = NULL, reason = ''
           WHERE matched_text IS NOT NULL AND checksum NOT IN (SELECT checksum FROM source)"""
    )
