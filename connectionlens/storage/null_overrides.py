"""Applies `null` and `keep` decisions, which override the detector's status of a value."""

from collections import defaultdict
from typing import NamedTuple

from connectionlens.model.column import NullStatus
from connectionlens.storage import snapshot_changes
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.source_rows import SELECTED_VALUES
from connectionlens.storage.text_index import find_field_value_ids, match_all, match_token
from connectionlens.text.normalization import tokenize
from connectionlens.text.search_tokens import NO_WORDS_TOKEN, transliterate

STATUS_BY_ACTION = {"null": NullStatus.NULL, "keep": NullStatus.REAL}
_MAX_LOOKUP_TOKENS = 8


class _NullDecision(NamedTuple):
    action: str
    value: str
    #: A field's path or name. None for all fields.
    field: str | None
    is_undone: bool


class ActiveDecision(NamedTuple):
    value: str
    #: A field's path or name. None for all fields.
    field: str | None
    is_null: bool


class _FieldValueRow(NamedTuple):
    id: int
    field_path: str
    field_name: str


def collapse_whitespace(text: str) -> str:
    """Return `text` as it is displayed and typed, which is the form that decisions store."""
    return " ".join(text.split())


def find_fields_with_value(db: Database, value: str) -> dict[str, str]:
    """Return the name, by path, of each field that contains `value`."""
    return {row.field_path: row.field_name for row in _find_field_values(db, value)}


def list_active_decisions(db: Database) -> list[ActiveDecision]:
    """Return the `null` and `keep` decisions that are not undone, oldest first."""
    return db.fetch_as(
        ActiveDecision,
        """SELECT payload->>'value', payload->>'field', action = 'null' FROM decision
           WHERE action = ANY(%s) AND NOT is_undone ORDER BY id""",
        [list(STATUS_BY_ACTION)],
    )


def apply_overrides(db: Database, value: str | None = None) -> set[int]:
    """Apply the latest active decision on `value` (default: on every value) to the matching field values.

    Return the ids of the field values whose status changed.
    """
    decisions_by_value: defaultdict[str, list[_NullDecision]] = defaultdict(list)
    for decision in db.fetch_as(
        _NullDecision,
        """SELECT action, payload->>'value', payload->>'field', is_undone FROM decision
           WHERE action = ANY(%s) AND payload->>'value' = coalesce(%s, payload->>'value') ORDER BY id DESC""",
        [list(STATUS_BY_ACTION), value],
    ):
        decisions_by_value[decision.value].append(decision)
    overrides = {
        row.id: _get_override(row, decisions)
        for decided_value, decisions in decisions_by_value.items()
        for row in _find_field_values(db, decided_value)
    }
    if not overrides:
        return set()
    rows = db.fetch_rows(
        """UPDATE field_value v SET override_status = new.status
           FROM unnest(%s::bigint[], %s::text[]) new (id, status), field_value old
           WHERE v.id = new.id AND old.id = new.id AND v.override_status IS DISTINCT FROM new.status
           RETURNING v.id, v.status <> old.status""",
        [format_array(overrides), list(overrides.values())],
    )
    changed_ids = {field_value_id for field_value_id, status_changed in rows if status_changed}
    snapshot_changes.log_field_values(db, changed_ids)
    return changed_ids


def _get_override(row: _FieldValueRow, decisions: list[_NullDecision]) -> NullStatus | None:
    """Return the status set by the first of `decisions` that is active and covers the field of `row`."""
    for decision in decisions:
        if not decision.is_undone and decision.field in (None, row.field_path, row.field_name):
            return STATUS_BY_ACTION[decision.action]
    return None


def _find_field_values(db: Database, value: str) -> list[_FieldValueRow]:
    """Return the field values whose text equals `value` after `collapse_whitespace`."""
    tokens = tokenize(transliterate(value))[:_MAX_LOOKUP_TOKENS] or [NO_WORDS_TOKEN]
    (candidate_ids,) = find_field_value_ids(db, match_all(map(match_token, tokens)))
    rows = db.fetch_rows(
        f"""SELECT v.id, f.path, f.name, v.body FROM {SELECTED_VALUES} JOIN field f ON f.id = v.field_id
            WHERE strpos(body, %s) BETWEEN 1 AND 1 + length(body) - %s ORDER BY f.path""",
        [format_array(candidate_ids), value.partition(" ")[0], len(value)],
    )
    return [_FieldValueRow(*columns) for *columns, body in rows if collapse_whitespace(body) == value]
