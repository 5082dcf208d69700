"""Lists the spellings of entities by hash, so that an index can find the new ones without reading the others."""

from collections.abc import Iterable

from connectionlens.model.entity import EntityType
from connectionlens.storage.binary_copy import Columns, read_columns
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

_HASH = "hashtextextended(spelling, hashtext(type))"


def read_spelling_hashes(
    db: Database, types: Iterable[EntityType], entity_ids: Iterable[int] | None
) -> Columns:
    """Return the columns `entity_id` and `hash`, for each spelling of `entity_ids`, or of all, with `types`."""
    query = f"""SELECT id, {_HASH} FROM entity, unnest(spellings) spelling WHERE type = ANY('{{{",".join(types)}}}')
                AND {"true" if entity_ids is None else f"id = ANY('{format_array(entity_ids)}')"}"""
    return read_columns(db, query, entity_id="i8", hash="i8")


def estimate_entity_count(db: Database) -> int:
    """Return the planner's estimate of the number of entities."""
    return int(db.fetch_value("SELECT greatest(reltuples, 0) FROM pg_class WHERE oid = 'entity'::regclass"))


def get_spellings(db: Database, entity_ids: Iterable[int]) -> dict[int, tuple[str, str]]:
    """Return the spellings of `entity_ids`, each with its entity's type, by hash."""
    rows = db.fetch_rows(
        f"SELECT {_HASH}, spelling, type FROM entity, unnest(spellings) spelling WHERE id = ANY(%s::bigint[])",
        [format_array(entity_ids)],
    )
    return {spelling_hash: (spelling, entity_type) for spelling_hash, spelling, entity_type in rows}
