"""Resolves the source and field filters of a query to ids."""

from collections.abc import Sequence

from connectionlens.storage.database import Database
from connectionlens.storage.fields import get_fields
from connectionlens.storage.source_lookup import match_path_fragment, match_source_ids


def resolve_source_ids(db: Database, names: Sequence[str]) -> set[int] | None:
    """Return the sources that any of `names` selects, or None if `names` is empty."""
    return match_source_ids(db, names) if names else None


def resolve_field_ids(db: Database, names: Sequence[str]) -> set[int] | None:
    """Return the fields whose path or name any of `names` selects, or None if `names` is empty."""
    if not names:
        return None
    fields = get_fields(db)
    labels = {label for field in fields.values() for label in (field.path, field.name)}
    matches = {label for name in names for label in match_path_fragment("field", name, labels)}
    return {field_id for field_id, field in fields.items() if field.path in matches or field.name in matches}
