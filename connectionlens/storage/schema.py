"""The storage format version, the migrations that upgrade a graph to it, and the graph's revision.

A migration is a numbered SQL file. A released migration is never edited.
"""

from pathlib import Path

from connectionlens.model.errors import StorageError
from connectionlens.storage.database import SCHEMA, Database
from connectionlens.storage.index_segments import index_sources

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def get_version(db: Database) -> int:
    """Return the number of migrations applied to the graph."""
    return db.fetch_value("SELECT number FROM version") if db.has_table("version") else 0


def check_version_supported(version: int, subject: str) -> None:
    """Raise `StorageError` if `version` is newer than this release. `subject` is "graph" or "backup"."""
    if version > len(MIGRATIONS):
        raise StorageError(
            f"This {subject} was written by a newer ConnectionLens (format {version}; this release reads up to "
            f"{len(MIGRATIONS)}). Upgrade ConnectionLens to open it. Nothing was changed."
        )


def migrate(db: Database, target_version: int | None = None) -> None:
    """Create the schema or upgrade it to `target_version` (default: the latest), in one transaction."""
    target_version = len(MIGRATIONS) if target_version is None else target_version
    version = get_version(db)
    check_version_supported(version, "graph")
    if version >= target_version:
        return
    with db.acquire_write_lock(), db.transaction():
        if not (version := get_version(db)):
            # A role that was granted an existing schema may lack the privilege to create one.
            if not db.fetch_value("SELECT to_regnamespace(%s)", [SCHEMA]):
                db.execute(f"CREATE SCHEMA {SCHEMA}")
            db.execute("CREATE TABLE version (number integer NOT NULL); INSERT INTO version VALUES (0)")
        for migration in MIGRATIONS[version:target_version]:
            db.execute(migration.read_text("utf-8"))
            if migration.stem.endswith("_compact_storage"):
                _fill_compact_storage(db)
        db.execute("UPDATE version SET number = %s", [target_version])


def _fill_compact_storage(db: Database) -> None:
    """Encode the node blocks and the full-text index, which SQL cannot do."""
    if source_ids := db.fetch_column("SELECT id FROM source WHERE node_count > 0"):
        from connectionlens.storage.node_blocks import migrate_nodes

        migrate_nodes(db)
        index_sources(db, source_ids)
    db.execute("DROP TABLE legacy_node")


def bump_revision(db: Database) -> None:
    """Assign a new revision. Call it in the transaction that changes the graph."""
    db.execute("UPDATE graph_state SET revision = gen_random_uuid()")


def get_revision(db: Database) -> str:
    """Return the identifier of the graph's current state."""
    return str(db.fetch_value("SELECT revision FROM graph_state"))
