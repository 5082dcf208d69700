"""The log of review decisions."""

import json
from collections.abc import Mapping
from typing import Any

from connectionlens.model.results import Decision
from connectionlens.storage.database import Database

_COLUMNS = """id, action, summary, to_char(created_at, 'YYYY-MM-DD"T"HH24:MI:SSOF'), is_undone"""


def add_decision(db: Database, action: str, payload: Mapping[str, object], summary: str) -> Decision:
    return db.fetch_as(
        Decision,
        f"INSERT INTO decision (action, payload, summary) VALUES (%s, %s, %s) RETURNING {_COLUMNS}",
        [action, json.dumps(payload), summary],
    )[0]


def list_decisions(db: Database) -> list[Decision]:
    return db.fetch_as(Decision, f"SELECT {_COLUMNS} FROM decision ORDER BY id")


def undo_decision(db: Database, decision_id: int | None) -> Decision | None:
    """Mark `decision_id` (default: the latest active decision) as undone. Return None if it is not active."""
    undone = db.fetch_as(
        Decision,
        f"""UPDATE decision SET is_undone = true
            WHERE id = (SELECT max(id) FROM decision WHERE NOT is_undone AND id = coalesce(%s, id))
            RETURNING {_COLUMNS}""",
        [decision_id],
    )
    return undone[0] if undone else None


def get_payload(db: Database, decision_id: int) -> dict[str, Any]:
    return dict(db.fetch_value("SELECT payload FROM decision WHERE id = %s", [decision_id]))
