"""Records which pipeline stages have yet to run for which sources."""

from collections.abc import Iterable
from typing import NamedTuple

from connectionlens.model.stage import StageName
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database


class PendingSources(NamedTuple):
    #: New or changed sources.
    source_ids: list[int]
    #: Sources that were removed or superseded.
    deleted_source_ids: list[int]
    #: For the sources in which only the status of some field values changed, the ids of those.
    changed_values: dict[int, list[int]]


def invalidate_sources(db: Database, stages: Iterable[StageName], source_ids: Iterable[int]) -> None:
    """Mark `stages` as pending for `source_ids`. Call it in the transaction that changes those sources."""
    if (names := list(stages)) and (ids := set(source_ids)):
        db.execute(
            """INSERT INTO pending_stage SELECT stage, id FROM unnest(%s::text[]) stage, unnest(%s::integer[]) id
               ON CONFLICT (stage, source_id) DO UPDATE SET field_value_ids = NULL
               WHERE pending_stage.field_value_ids IS NOT NULL""",
            [names, format_array(ids)],
        )


def invalidate_values(db: Database, stages: Iterable[StageName], field_value_ids: Iterable[int]) -> None:
    """Mark `stages` as pending for `field_value_ids` alone, unless they are pending for the whole source."""
    if (names := list(stages)) and (ids := list(field_value_ids)):
        db.execute(
            """INSERT INTO pending_stage AS p
               SELECT stage, source_id_of(id), array_agg(id) FROM unnest(%s::text[]) stage, unnest(%s::bigint[]) id
               GROUP BY 1, 2
               ON CONFLICT (stage, source_id) DO UPDATE
               SET field_value_ids = ARRAY(SELECT DISTINCT unnest(p.field_value_ids || excluded.field_value_ids))
               WHERE p.field_value_ids IS NOT NULL""",
            [names, format_array(ids)],
        )


def reset_sources(db: Database, source_ids: Iterable[int]) -> None:
    """Record that no stage has run for `source_ids` since their nodes were stored or deleted."""
    invalidate_sources(db, StageName, source_ids)


def get_pending_sources(db: Database, stage: StageName) -> PendingSources:
    rows = db.fetch_rows(
        """SELECT p.source_id, coalesce(s.node_count > 0, false), p.field_value_ids
           FROM pending_stage p LEFT JOIN source s ON s.id = p.source_id WHERE p.stage = %s ORDER BY 1""",
        [stage],
    )
    return PendingSources(
        [source_id for source_id, exists, _ in rows if exists],
        [source_id for source_id, exists, _ in rows if not exists],
        {source_id: value_ids for source_id, _, value_ids in rows if value_ids},
    )


def count_pending_sources(db: Database) -> dict[StageName, int]:
    """Return the number of sources that wait for each unfinished stage."""
    rows = db.fetch_rows("SELECT stage, count(*) FROM pending_stage GROUP BY 1")
    return {StageName(stage): source_count for stage, source_count in rows}


def mark_complete(db: Database, stage: StageName, source_ids: Iterable[int]) -> None:
    db.execute(
        "DELETE FROM pending_stage WHERE stage = %s AND source_id = ANY(%s::integer[])",
        [stage, format_array(source_ids)],
    )
