"""Backup and restore: a zip archive of the tables in COPY's text format, which every PostgreSQL version reads."""

import json
import zipfile
import zlib
from pathlib import Path

from connectionlens.model.atomic_write import write_atomically
from connectionlens.model.errors import InputError, StorageError
from connectionlens.storage import extractions, schema
from connectionlens.storage.database import SCHEMA, Database
from connectionlens.storage.maintenance import analyze_tables, list_tables

_MANIFEST_NAME = "connectionlens.json"
#: A graph is empty if these tables are.
_USER_TABLES = ("source_path", "decision", "watchlist", "investigation_case")
#: Its rows are omitted. They can be hashes of removed names, and would let a restored graph, which reuses the ids of
#: removed sources, patch a cached snapshot that still has those ids.
_CHANGE_LOG_TABLE = "snapshot_change"


def write_backup(db: Database, file: Path) -> None:
    """Write a consistent snapshot of the graph to `file`, atomically and with mode 0600."""
    with write_atomically(file) as temp_file, db.transaction(snapshot=True):
        temp_file.touch(0o600)
        with zipfile.ZipFile(temp_file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_MANIFEST_NAME, json.dumps({"format": schema.get_version(db)}))
            for table in list_tables(db):
                with archive.open(table, "w", force_zip64=True) as member:
                    if table != _CHANGE_LOG_TABLE:
                        db.copy_out(f"SELECT {_get_column_list(db, table)} FROM {table}", member)


def restore_backup(db: Database, file: Path) -> None:
    """Restore `file`, a backup of this or an earlier format, into an empty graph in one transaction."""
    try:
        with zipfile.ZipFile(file) as archive, db.acquire_write_lock(), db.transaction():
            if corrupt_member := archive.testzip():
                raise ValueError(f"table {corrupt_member} is corrupt")
            backup_version = int(json.loads(archive.read(_MANIFEST_NAME))["format"])
            schema.check_version_supported(backup_version, "backup")
            if db.fetch_value(
                f"SELECT {' OR '.join(f'EXISTS (SELECT FROM {table})' for table in _USER_TABLES)}"
            ):
                raise StorageError("The target graph is not empty. Pass --db with a new graph.")
            if backup_version < schema.get_version(db):
                db.execute(f"DROP SCHEMA {SCHEMA} CASCADE")
                schema.migrate(db, backup_version)
            db.execute(f"TRUNCATE {', '.join(list_tables(db))}")
            for table in list_tables(db):
                with archive.open(table) as member:
                    db.copy_in(f"{table} ({_get_column_list(db, table)})", member)
            _advance_sequences(db)
            schema.migrate(db)
            extractions.mark_models_restored(db)
            schema.bump_revision(db)
    except (OSError, zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise InputError(f"{file} is not a valid ConnectionLens backup: {error}") from error
    analyze_tables(db)


def _advance_sequences(db: Database) -> None:
    """Set the sequence of each identity column to the column's maximum."""
    for table, column in db.fetch_rows(
        """SELECT table_name, column_name FROM information_schema.columns
           WHERE table_schema = %s AND is_identity = 'YES'""",
        [SCHEMA],
    ):
        db.execute(
            f"SELECT setval(pg_get_serial_sequence(%s, %s), max({column})) FROM {table}", [table, column]
        )


def _get_column_list(db: Database, table: str) -> str:
    """Return the comma-separated columns of `table`, excluding generated columns."""
    return str(
        db.fetch_value(
            """SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
               WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''""",
            [table],
        )
    )
