"""Planner statistics, garbage collection, and the purge of deleted rows from disk."""

import json
import shutil
import time
from collections.abc import Callable, Mapping

from connectionlens.storage.database import SCHEMA, Database

#: The largest tables. They hold no document text, so a purge does not rewrite them.
_TABLES_WITHOUT_TEXT = ("node_block", "blocking_key")
_PURGE_POLL_SECONDS = 0.2


def list_tables(db: Database) -> list[str]:
    """Return the graph's tables in creation order, so that a referenced table precedes its referrers."""
    return db.fetch_column(
        "SELECT relname FROM pg_class WHERE relnamespace = %s::regnamespace AND relkind = 'r' ORDER BY oid",
        [SCHEMA],
    )


def analyze_tables(db: Database) -> None:
    """ANALYZE the tables that doubled in size. An embedded server rarely runs long enough for autovacuum."""
    grown_tables = db.fetch_column(
        """SELECT relname FROM pg_class WHERE relnamespace = %s::regnamespace AND relkind = 'r'
           AND pg_relation_size(oid) > 2 * (relpages + 4)::bigint * current_setting('block_size')::integer""",
        [SCHEMA],
    )
    if grown_tables:
        _analyze_tables(db, grown_tables)


def _analyze_tables(db: Database, tables: list[str]) -> None:
    # A tenth of the default sample suffices for these queries, and takes a tenth of the time.
    db.execute(
        f"SET default_statistics_target = 10; ANALYZE {', '.join(tables)}; RESET default_statistics_target"
    )


def merge_pending_index_entries(db: Database) -> None:
    """Flush the pending list of each GIN index, which every lookup would otherwise scan."""
    db.execute(
        """SELECT gin_clean_pending_list(oid::regclass) FROM pg_class WHERE relnamespace = %s::regnamespace
           AND relkind = 'i' AND relam = (SELECT oid FROM pg_am WHERE amname = 'gin')""",
        [SCHEMA],
    )


def schedule_garbage_collection(db: Database) -> None:
    db.execute("UPDATE graph_state SET gc_pending = true WHERE NOT gc_pending")


def collect_garbage(db: Database) -> None:
    """Delete the extractions and fields that no source refers to."""
    if db.fetch_value("SELECT gc_pending FROM graph_state"):
        db.execute(
            """WITH deleted AS (
                   DELETE FROM extraction e WHERE NOT EXISTS (SELECT FROM field_value_row WHERE extraction_id = e.id)
                   RETURNING id
               )
               DELETE FROM entity_span WHERE extraction_id IN (SELECT id FROM deleted);
               DELETE FROM field
               WHERE id IN (SELECT id FROM field EXCEPT SELECT DISTINCT unnest(field_ids) FROM node_block);
               UPDATE graph_state SET gc_pending = false"""
        )


def is_purge_pending(db: Database) -> bool:
    return bool(db.fetch_value("SELECT purge_pending FROM graph_state"))


def purge_deleted_rows(db: Database, timeout_seconds: float, on_wait: Callable[[], None]) -> bool:
    """Erase deleted text from table files, statistics, the WAL and the cache.

    Return False, with the purge still pending, if an older snapshot is still open after `timeout_seconds`.
    """
    if not _wait_for_older_snapshots(db, timeout_seconds, on_wait):
        return False
    shutil.rmtree(db.cache_directory)
    # The log has hashes of removed names. It starts again at the current revision.
    db.execute("TRUNCATE snapshot_change; UPDATE graph_state SET revision = revision")
    tables = [table for table in list_tables(db) if table != "removed_path"]
    db.execute(f"VACUUM FULL {', '.join(table for table in tables if table not in _TABLES_WITHOUT_TEXT)}")
    db.execute(f"VACUUM {', '.join(_TABLES_WITHOUT_TEXT)}")
    if db.directory:
        # Statistics hold sampled values, and only a superuser can rewrite them.
        db.execute("DELETE FROM pg_statistic")
        _analyze_tables(db, tables)
        _wait_for_older_snapshots(db, timeout_seconds, on_wait)
        db.execute("VACUUM FULL pg_statistic")
        db.execute("SELECT pg_switch_wal(); CHECKPOINT")
    else:
        _analyze_tables(db, tables)
    db.execute("TRUNCATE removed_path; UPDATE graph_state SET purge_pending = false")
    return True


def _wait_for_older_snapshots(db: Database, timeout_seconds: float, on_wait: Callable[[], None]) -> bool:
    """Return whether VACUUM FULL can drop every row deleted so far, waiting up to `timeout_seconds`.

    The sessions of other roles, prepared transactions and replication slots all retain deleted rows, and not all
    are visible in `pg_stat_activity`. A probe row covers every case.
    """
    deadline = time.monotonic() + timeout_seconds
    db.execute("TRUNCATE purge_probe; INSERT INTO purge_probe VALUES (0)")
    db.execute("DELETE FROM purge_probe")
    while True:
        db.execute("VACUUM FULL purge_probe")
        if not db.fetch_value("SELECT pg_relation_size('purge_probe')"):
            return True
        if time.monotonic() >= deadline:
            return False
        on_wait()
        time.sleep(_PURGE_POLL_SECONDS)


def record_stage_seconds(db: Database, seconds_by_stage: Mapping[str, float]) -> None:
    rounded = {stage: round(seconds, 3) for stage, seconds in seconds_by_stage.items()}
    db.execute("UPDATE graph_state SET stage_seconds = %s", [json.dumps(rounded)])
