"""A graph's address and its database connection."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from connectionlens.model.errors import IncompleteGraphWarning, StorageError, UsageError
from connectionlens.model.results import CoverageWarning, ProgressCallback, ProgressEvent

if TYPE_CHECKING:
    from connectionlens.pipeline.runner import Pipeline
    from connectionlens.storage.database import Database


def ignore_progress(_: ProgressEvent) -> None:
    """The default progress callback."""


class Session:
    """Connects on first use, so that an operation on a table file starts no server. Thread-safe."""

    def __init__(self, db: str | Path | None = None) -> None:
        explicit_address = db or os.environ.get("CONNECTIONLENS_DB")
        self._address = str(explicit_address or "lens-data")
        self._is_address_explicit = bool(explicit_address)
        self._database: Database | None = None
        self._open_lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect. The embedded server stops unless it has another client."""
        with self._open_lock:
            if self._database:
                self._database.close()
            self._database = None

    def create(self) -> None:
        """Create an empty graph if none exists. `load` does this itself."""
        self._open_database(create=True)

    @property
    def address(self) -> str:
        """The argument with which another process can `open` this graph. A URL may contain a password."""
        return self._address

    def inbox(self) -> Path:
        """Return a private directory, next to the graph, for uploads and downloads."""
        db = self._db
        if db.directory:
            directory = db.directory / "uploads"
        else:
            directory = db.cache_directory.with_name(f"{db.cache_directory.name}-uploads")
        directory.mkdir(mode=0o700, exist_ok=True)
        return directory

    def gaps(self) -> list[CoverageWarning]:
        """Return the unfinished stages and unread files. An empty result is conclusive only if this list is empty."""
        from connectionlens.api.completeness import list_gaps

        return list_gaps(self._db)

    @contextmanager
    def _read_transaction(self, operation: str = "") -> Iterator["Database"]:
        """Open a snapshot transaction for a query, and issue an `IncompleteGraphWarning` for each gap.

        A gap that refers the user to `operation`, the calling query, is skipped.
        """
        from connectionlens.api.completeness import describe_gap

        db = self._db
        with db.transaction(snapshot=True):
            for gap in self.gaps():
                if gap.operation != operation:
                    warnings.warn(describe_gap(gap), IncompleteGraphWarning, stacklevel=4)
            yield db

    def _open_pipeline(
        self,
        progress: ProgressCallback = ignore_progress,
        jobs: int | None = 1,
        cluster: str | None = None,
        insecure_cluster: bool = False,
        create: bool = False,
    ) -> "AbstractContextManager[Pipeline]":
        from connectionlens.parallel.executor import WorkerPool
        from connectionlens.pipeline.runner import open_pipeline

        workers = WorkerPool(jobs, cluster, insecure_cluster)
        return open_pipeline(lambda: self._open_database(create), workers, progress)

    def _resolve_output_path(self, file: str | Path) -> Path:
        """Return `file` as a path. Raise `UsageError` if writing it would overwrite a source."""
        from connectionlens.storage import sources

        path = Path(file).expanduser()
        if path.exists() and sources.is_loaded(self._db, [str(path.absolute()), str(path.resolve())]):
            raise UsageError(f"{file} is a source of this graph. Write to another file.")
        return path

    @property
    def _has_graph(self) -> bool:
        """Whether the address is a URL or a directory with a graph. It does not connect."""
        if self._database or "://" in self._address:
            return True
        if not Path(self._address).exists():
            return False
        from connectionlens.storage.server import embedded

        return embedded.contains_graph(Path(self._address))

    @property
    def _db(self) -> "Database":
        return self._database or self._open_database(create=False)

    def _open_database(self, create: bool) -> "Database":
        from connectionlens.storage import schema
        from connectionlens.storage.database import Database, is_url
        from connectionlens.storage.server import embedded

        with self._open_lock:
            if not self._database:
                # An empty graph created at a mistyped path would answer every query with no result.
                if not (create or is_url(self._address) or embedded.contains_graph(Path(self._address))):
                    raise StorageError(
                        f"There is no graph in {self._address}. Create one with `connectionlens load FILES`, "
                        "or pass its location with --db."
                    )
                database = Database(self._address, allow_foreign=self._is_address_explicit)
                try:
                    schema.migrate(database)
                except BaseException:
                    database.close()
                    raise
                self._database = database
            return self._database
