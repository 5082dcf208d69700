"""Stores cases, with their items, step verdicts and notes."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

_SELECT_ITEMS = "SELECT case_id, number, kind, content, has_removed_source, created_at FROM case_item"


class CaseRow(NamedTuple):
    id: int
    name: str
    item_count: int
    note_count: int
    created_at: datetime


class ItemRow(NamedTuple):
    case_id: int
    number: int
    kind: str
    content: dict[str, Any]
    has_removed_source: bool
    created_at: datetime


class NoteRow(NamedTuple):
    id: int
    item_number: int | None
    step_number: int | None
    body: str
    created_at: datetime


def list_cases(db: Database) -> list[CaseRow]:
    return db.fetch_as(
        CaseRow,
        """SELECT id, name, (SELECT count(*) FROM case_item WHERE case_id = c.id),
                  (SELECT count(*) FROM case_note WHERE case_id = c.id), created_at
           FROM investigation_case c ORDER BY name""",
    )


def create_case(db: Database, name: str) -> None:
    """Create the case `name` unless it exists."""
    db.execute("INSERT INTO investigation_case (name) VALUES (%s) ON CONFLICT DO NOTHING", [name])


def delete_case(db: Database, case_id: int) -> None:
    db.execute("DELETE FROM investigation_case WHERE id = %s", [case_id])


def lock_sources(db: Database, checksums: Iterable[str]) -> dict[str, int | None]:
    """Block the removal of these sources until the transaction ends. See `get_source_ids` for the result."""
    db.execute(
        "SELECT FROM source WHERE checksum = ANY(%s::text[]) FOR KEY SHARE", [values := list(checksums)]
    )
    return get_source_ids(db, values)


def get_source_ids(db: Database, checksums: Iterable[str]) -> dict[str, int | None]:
    """Map each checksum to its source's id, or to None if it is superseded. Removed sources are omitted."""
    rows = db.fetch_rows(
        "SELECT checksum, CASE WHEN node_count > 0 THEN id END FROM source WHERE checksum = ANY(%s::text[])",
        [list(checksums)],
    )
    return dict(rows)


def get_locations(db: Database, node_ids: Iterable[int]) -> dict[int, str]:
    rows = db.fetch_rows(
        "SELECT id, location(id) FROM unnest(%s::bigint[]) requested, get_node(requested)",
        [format_array(node_ids)],
    )
    return dict(rows)


def list_items(db: Database, case_id: int) -> list[ItemRow]:
    return db.fetch_as(ItemRow, f"{_SELECT_ITEMS} WHERE case_id = %s ORDER BY number", [case_id])


def list_items_with_missing_source(db: Database) -> list[ItemRow]:
    return db.fetch_as(
        ItemRow,
        f"{_SELECT_ITEMS} WHERE EXISTS (SELECT FROM unnest(checksums) c WHERE c NOT IN (SELECT checksum FROM source))",
    )


def insert_item(db: Database, case_id: int, kind: str, content: object, checksums: Iterable[str]) -> int:
    """Append an item to the case, and return its number."""
    number: int = db.fetch_value(
        """WITH counter AS (
               UPDATE investigation_case SET last_item_number = last_item_number + 1 WHERE id = %s
               RETURNING id, last_item_number
           )
           INSERT INTO case_item (case_id, number, kind, content, checksums)
           SELECT id, last_item_number, %s, %s, %s::text[] FROM counter RETURNING number""",
        [case_id, kind, json.dumps(content), list(checksums)],
    )
    return number


def replace_erased_content(db: Database, item: ItemRow, content: object, checksums: Iterable[str]) -> None:
    db.execute(
        """UPDATE case_item SET content = %s, checksums = %s::text[], has_removed_source = true
           WHERE case_id = %s AND number = %s""",
        [json.dumps(content), list(checksums), item.case_id, item.number],
    )


def delete_item(db: Database, case_id: int, number: int) -> bool:
    return bool(db.execute("DELETE FROM case_item WHERE case_id = %s AND number = %s", [case_id, number]))


def get_verdicts(db: Database, case_id: int) -> dict[tuple[int, int], str]:
    """Return the verdicts by item number and step number."""
    rows = db.fetch_rows(
        "SELECT item_number, step_number, verdict FROM case_step WHERE case_id = %s", [case_id]
    )
    return {(item_number, step_number): verdict for item_number, step_number, verdict in rows}


def insert_steps(db: Database, case_id: int, item_number: int, signatures: Iterable[object]) -> None:
    db.copy_rows(
        "case_step (case_id, item_number, step_number, verdict, signature)",
        (
            (case_id, item_number, step_number, "unchecked", json.dumps(signature))
            for step_number, signature in enumerate(signatures, 1)
        ),
    )


def set_verdict(db: Database, case_id: int, item_number: int, step_number: int, verdict: str) -> None:
    db.execute(
        "UPDATE case_step SET verdict = %s WHERE case_id = %s AND item_number = %s AND step_number = %s",
        [verdict, case_id, item_number, step_number],
    )


def list_signatures(db: Database, verdict: str) -> list[dict[str, Any]]:
    """Return the signatures of the steps that have `verdict`, in all cases."""
    return db.fetch_column("SELECT signature FROM case_step WHERE verdict = %s", [verdict])


def list_notes(db: Database, case_id: int) -> list[NoteRow]:
    return db.fetch_as(
        NoteRow,
        "SELECT id, item_number, step_number, body, created_at FROM case_note WHERE case_id = %s ORDER BY id",
        [case_id],
    )


def insert_note(
    db: Database, case_id: int, item_number: int | None, step_number: int | None, body: str
) -> None:
    db.execute(
        "INSERT INTO case_note (case_id, item_number, step_number, body) VALUES (%s, %s, %s, %s)",
        [case_id, item_number, step_number, body],
    )


def delete_note(db: Database, case_id: int, note_id: int) -> bool:
    return bool(db.execute("DELETE FROM case_note WHERE case_id = %s AND id = %s", [case_id, note_id]))
