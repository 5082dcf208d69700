"""The registry of sources and their paths."""

import json
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import PurePath
from typing import Any, NamedTuple

from connectionlens.model.results import Source
from connectionlens.model.write_batch import ParseSummary
from connectionlens.storage import local_entities, maintenance, pending_writes, stage_status
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

#: The tables whose rows belong to one source, each with its indexed node id column.
_SOURCE_TABLES = {
    "node_block": "first_id",
    "field_value_row": "id",
    "record_identifier": "record_id",
    "node_link_row": "origin",
    "relation_mention": "node_id",
    "match_proposal": "left_node_id",
    "source_partition": "start_id",
    "source_profile": "root_id",
    "key_link": "origin_id",
    "dangling_reference": "root_id",
    "field_role": "root_id",
    "subject": "id",
    "subject_value": "subject_id",
    "record_relation": "node_id",
}
#: Replacing a source triggers garbage collection in a graph below this size, plus this multiple of the source's size.
_MAX_GC_SCAN_NODES, _GC_SCAN_RATIO = 200_000, 20
_INTERRUPTED_LOAD_ERROR = "not read, because the load was interrupted; load it again"


class PathState(StrEnum):
    CURRENT = "current"
    SUPERSEDED = "superseded"
    FAILED = "failed"
    #: Given to a load that has not stored it yet.
    QUEUED = "queued"


class StoredSource(NamedTuple):
    id: int
    checksum: str
    settings: dict[str, object]
    warnings: list[str]


class NewSource(NamedTuple):
    id: int
    checksum: str
    settings: Mapping[str, object]
    summary: ParseSummary
    node_count: int


class SourceGroup(NamedTuple):
    """Sources that were loaded with the same settings and preset."""

    settings: dict[str, Any]
    preset: str
    source_ids: list[int]


class IncompletePathCounts(NamedTuple):
    queued: int
    failed: int
    partial: int


class _PathRow(NamedTuple):
    path: str
    state: str
    error: str | None
    loaded_at: str
    node_count: int | None
    warnings: list[str]
    format: str | None
    preset: str | None
    checksum: str | None
    models: list[str]
    encoding: str | None


def list_current_sources(db: Database) -> list[StoredSource]:
    return db.fetch_as(
        StoredSource, "SELECT id, checksum, settings, warnings FROM source WHERE node_count > 0"
    )


def get_current_paths(db: Database) -> dict[str, int]:
    """Return the source id of each current path."""
    return dict(db.fetch_rows("SELECT path, source_id FROM source_path WHERE state = 'current'"))


def list_source_ids(db: Database) -> list[int]:
    """Return the sources that have nodes, which excludes superseded files."""
    return db.fetch_column("SELECT id FROM source WHERE node_count > 0")


def list_paths(db: Database) -> list[str]:
    """Return the distinct paths in any state."""
    return db.fetch_column("SELECT DISTINCT path FROM source_path")


def is_loaded(db: Database, paths: list[str]) -> bool:
    return bool(db.fetch_value("SELECT 1 FROM source_path WHERE path = ANY(%s)", [paths]))


def group_sources_by_settings(db: Database, source_ids: Iterable[int]) -> list[SourceGroup]:
    return db.fetch_as(
        SourceGroup,
        """SELECT settings, preset, array_agg(id ORDER BY id) FROM source WHERE id = ANY(%s::integer[])
           GROUP BY 1, 2""",
        [format_array(source_ids)],
    )


def batch_sources(
    db: Database, source_ids: Iterable[int], max_node_count: int = 2_000_000
) -> list[list[int]]:
    """Split `source_ids` into batches of up to `max_node_count` nodes. A larger source is a batch of its own."""
    batches: list[list[int]] = []
    capacity = 0
    for source_id, node_count in db.fetch_rows(
        "SELECT id, node_count FROM source WHERE id = ANY(%s::integer[]) ORDER BY id",
        [format_array(source_ids)],
    ):
        if node_count > capacity:
            batches.append([])
            capacity = max_node_count
        batches[-1].append(source_id)
        capacity -= node_count
    return batches


def delete_source_rows(db: Database, table: str, source_ids: Iterable[int]) -> int:
    """Delete the rows of `source_ids` from `table`, whose rows belong to one source each. Return their count."""
    column = _SOURCE_TABLES[table]
    return db.execute(
        f"""DELETE FROM {table} t USING unnest(%s::bigint[]) s (id)
            WHERE t.{column} >= first_node_id(s.id) AND t.{column} < first_node_id(s.id + 1)""",
        [format_array(source_ids)],
    )


def reserve_source_ids(db: Database, count: int) -> list[int]:
    return db.fetch_column("SELECT nextval('source_id_seq') FROM generate_series(1, %s)", [count])


def add_sources(db: Database, new_sources: Sequence[NewSource]) -> None:
    """Register `new_sources` with all stages pending. Each replaces a stored source with the same checksum."""
    rows_json = json.dumps(
        [
            {
                "id": source.id,
                "checksum": source.checksum,
                "settings": source.settings,
                "format": source.summary.format,
                "preset": source.summary.preset,
                "node_count": source.node_count,
                "warnings": source.summary.problems,
                "encoding": source.summary.encoding,
            }
            for source in new_sources
        ]
    )
    replacements = db.fetch_rows(
        """UPDATE source s SET checksum = s.id FROM json_populate_recordset(NULL::source, %s) n
           WHERE n.checksum = s.checksum AND s.checksum = ANY(%s) RETURNING n.id, s.id""",
        [rows_json, [source.checksum for source in new_sources]],
    )
    db.execute(
        """INSERT INTO source (id, checksum, name, format, settings, preset, node_count, warnings, encoding)
           SELECT id, checksum, '', format, settings, preset, node_count, warnings, encoding
           FROM json_populate_recordset(NULL::source, %s)""",
        [rows_json],
    )
    for new_id, old_id in replacements:
        db.execute("UPDATE source_path SET source_id = %s WHERE source_id = %s", [new_id, old_id])
    _reconcile_sources(db, [old_id for _, old_id in replacements])
    stage_status.reset_sources(db, [source.id for source in new_sources])


def queue_paths(db: Database, paths: Iterable[str]) -> None:
    """Record that a load is about to read `paths`, so that an interruption leaves a trace."""
    db.copy_rows("source_path (path, state)", ((path, PathState.QUEUED) for path in paths))


def dequeue_paths(db: Database, roots: Sequence[str]) -> None:
    """Delete the queued paths that are in `roots` or below one of them."""
    root_set = set(map(PurePath, roots))
    queued_paths = db.fetch_column("SELECT path FROM source_path WHERE state = 'queued'")
    covered_paths = [path for path in queued_paths if root_set & {PurePath(path), *PurePath(path).parents}]
    db.execute("DELETE FROM source_path WHERE state = 'queued' AND path = ANY(%s)", [covered_paths])


def assign_paths(db: Database, source_ids_by_path: Mapping[str, int | None]) -> list[str]:
    """Point each path to its source id, or to no source for None. Return the paths whose source was superseded."""
    if not source_ids_by_path:
        return []
    assignments = "unnest(%(paths)s::text[], %(source_ids)s::integer[]) AS a (path, source_id)"
    parameters = {"paths": list(source_ids_by_path), "source_ids": list(source_ids_by_path.values())}
    db.execute(
        f"""DELETE FROM source_path p USING {assignments}
            WHERE p.path = ANY(%(paths)s) AND p.path = a.path
              AND (state IN ('failed', 'queued') OR p.source_id = a.source_id)""",
        parameters,
    )
    superseded = dict(
        db.fetch_rows(
            """UPDATE source_path SET state = 'superseded' WHERE path = ANY(%(paths)s) AND state = 'current'
               RETURNING path, source_id""",
            parameters,
        )
    )
    db.execute(
        f"""INSERT INTO source_path (path, state, source_id)
            SELECT path, 'current', source_id FROM {assignments} WHERE source_id IS NOT NULL""",
        parameters,
    )
    _reconcile_sources(db, [*filter(None, source_ids_by_path.values()), *superseded.values()])
    return list(superseded)


def record_failures(db: Database, errors_by_path: Mapping[str, str]) -> None:
    """Mark paths as failed. An earlier version of a path stays in the graph."""
    if errors_by_path:
        db.execute(
            "DELETE FROM source_path WHERE state IN ('failed', 'queued') AND path = ANY(%s)",
            [list(errors_by_path)],
        )
        rows = ((path, PathState.FAILED, error) for path, error in errors_by_path.items())
        db.copy_rows("source_path (path, state, error)", rows)


def delete_paths(db: Database, paths: Sequence[str], only_superseded: bool) -> list[str]:
    """Delete `paths`, and the sources that have no other path. Schedule a purge and return the deleted paths."""
    rows = db.fetch_rows(
        """DELETE FROM source_path WHERE path = ANY(%s) AND (state = 'superseded' OR NOT %s)
           RETURNING path, source_id""",
        [list(paths), only_superseded],
    )
    _reconcile_sources(db, [source_id for _, source_id in rows if source_id])
    deleted_paths = sorted({path for path, _ in rows})
    db.copy_rows("removed_path", ([path] for path in deleted_paths))
    db.execute("UPDATE graph_state SET gc_pending = true, purge_pending = true")
    return deleted_paths


def list_removed_paths(db: Database) -> list[str]:
    """Return the deleted paths whose purge is unfinished."""
    return db.fetch_column("SELECT DISTINCT path FROM removed_path")


def _reconcile_sources(db: Database, source_ids: list[int]) -> None:
    """Rename `source_ids` after their first path, and delete what no path refers to.

    A source without a current path loses its nodes. A source without any path is deleted with its blob.
    """
    if not source_ids:
        return
    parameters = {"ids": format_array(source_ids)}
    db.execute(
        """UPDATE source s SET name = p.path
           FROM (SELECT DISTINCT ON (source_id) source_id, path FROM source_path
                 WHERE source_id = ANY(%(ids)s::integer[])
                 ORDER BY source_id, state <> 'current', path COLLATE "C") p
           WHERE s.id = ANY(%(ids)s::integer[]) AND p.source_id = s.id AND p.path <> s.name""",
        parameters,
    )
    obsolete_node_counts = dict(
        db.fetch_rows(
            """UPDATE source s SET node_count = 0, pending_reason = NULL FROM source old
               WHERE s.id = ANY(%(ids)s::integer[]) AND old.id = s.id AND s.node_count > 0
                 AND NOT EXISTS (SELECT FROM source_path WHERE source_id = s.id AND state = 'current' OFFSET 0)
               RETURNING s.id, old.node_count""",
            parameters,
        )
    )
    if obsolete_node_counts:
        _clear_sources(db, list(obsolete_node_counts))
        # Garbage collection scans the graph, so it waits for a removal or for a change of comparable size.
        graph_node_count = db.fetch_value("SELECT coalesce(sum(node_count), 0) FROM source")
        if graph_node_count < _MAX_GC_SCAN_NODES + _GC_SCAN_RATIO * sum(obsolete_node_counts.values()):
            maintenance.schedule_garbage_collection(db)
    db.execute(
        """WITH deleted AS (
               DELETE FROM source s WHERE id = ANY(%(ids)s::integer[])
                 AND NOT EXISTS (SELECT FROM source_path WHERE source_id = s.id OFFSET 0)
               RETURNING id
           )
           DELETE FROM source_blob WHERE source_id = ANY(ARRAY(SELECT id FROM deleted))""",
        parameters,
    )


def discard_unregistered_rows(db: Database) -> None:
    """Cancel the tasks of an interrupted load, and delete the rows that it wrote for sources it did not register."""
    with db.transaction():
        pending_writes.cancel_pending_writes(db)
        # A task that writes any row of a source also writes nodes of it.
        source_ids = db.fetch_column(
            """SELECT DISTINCT source_id_of(first_id) FROM node_block
               WHERE first_id >= first_node_id((SELECT coalesce(max(id), 0) + 1 FROM source))"""
        )
        discard_rows(db, source_ids)


def discard_rows(db: Database, source_ids: list[int]) -> None:
    """Delete the rows of `source_ids`, which were never registered."""
    if source_ids and _delete_content_rows(db, source_ids):
        db.execute("DELETE FROM source_blob WHERE source_id = ANY(%s::integer[])", [format_array(source_ids)])
        maintenance.schedule_garbage_collection(db)


def _delete_content_rows(db: Database, source_ids: list[int]) -> int:
    db.execute("DELETE FROM field_sample WHERE source_id = ANY(%s::integer[])", [format_array(source_ids)])
    return sum(delete_source_rows(db, table, source_ids) for table in _SOURCE_TABLES)


def _clear_sources(db: Database, source_ids: list[int]) -> None:
    local_entities.mark_sources_deleted(db, source_ids)
    _delete_content_rows(db, source_ids)
    stage_status.reset_sources(db, source_ids)


def list_sources(db: Database, superseded: bool) -> list[Source]:
    """Return one row per path, including earlier versions if `superseded`.

    A queued path is omitted while a load is running, and listed as failed otherwise.
    """
    hidden_states = [PathState.SUPERSEDED] * (not superseded) + [PathState.QUEUED] * db.is_write_locked()
    rows = db.fetch_as(
        _PathRow,
        """SELECT p.path, p.state, p.error, to_char(p.loaded_at, 'YYYY-MM-DD"T"HH24:MI:SSOF'), s.node_count,
                  array_remove(s.warnings || s.pending_reason, NULL), s.format, nullif(s.preset, ''), s.checksum,
                  coalesce(s.models, '{}'), nullif(s.encoding, '')
           FROM source_path p LEFT JOIN source s ON s.id = p.source_id
           WHERE p.state <> ALL(%s::text[]) ORDER BY p.path COLLATE "C", p.loaded_at DESC""",
        [hidden_states],
    )
    return list(map(_build_source, rows))


def _build_source(row: _PathRow) -> Source:
    status, node_count, problem = row.state, 0, row.error or "; ".join(row.warnings) or None
    if row.state == PathState.CURRENT:
        status, node_count = "partial" if row.warnings else "loaded", row.node_count or 0
    elif row.state == PathState.QUEUED:
        status, problem = PathState.FAILED.value, _INTERRUPTED_LOAD_ERROR
    return Source(
        row.path,
        status,
        node_count,
        problem,
        row.format,
        row.preset,
        row.checksum,
        row.models,
        row.loaded_at,
        row.encoding,
    )


def count_incomplete_paths(db: Database) -> IncompletePathCounts:
    return db.fetch_as(
        IncompletePathCounts,
        """SELECT count(*) FILTER (WHERE p.state = 'queued'), count(*) FILTER (WHERE p.state = 'failed'),
                  count(*) FILTER (WHERE p.state = 'current' AND s.warnings <> '{}')
           FROM source_path p LEFT JOIN source s ON s.id = p.source_id""",
    )[0]
