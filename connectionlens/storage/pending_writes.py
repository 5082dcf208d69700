"""Makes the write of a worker's task happen at most once, and only while its command holds the write lock."""

import secrets

from connectionlens.storage.database import Database


def add_pending_write(db: Database) -> int:
    """Return the id of a new pending write. It is random, so that no other graph has it."""
    write_id = secrets.randbits(63)
    with db.transaction():
        db.execute("SET LOCAL synchronous_commit = off; INSERT INTO pending_write VALUES (%s)", [write_id])
    return write_id


def is_pending(db: Database, write_id: int) -> bool:
    return bool(db.fetch_value("SELECT 1 FROM pending_write WHERE id = %s", [write_id]))


def claim_write(db: Database, write_id: int) -> bool:
    """Return whether the current transaction may perform the write. It waits for one that claimed it earlier."""
    # The command's next commit flushes the log, and nothing refers to this write before that.
    sql = "SET LOCAL synchronous_commit = off; DELETE FROM pending_write WHERE id = %s"
    return bool(db.execute(sql, [write_id]))


def cancel_pending_writes(db: Database) -> None:
    """Wait for the transactions that have claimed a write, and prevent all other writes."""
    db.execute("DELETE FROM pending_write")
