"""Connections to a graph's database, one per thread."""

import hashlib
import io
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import quote
from uuid import uuid4

import psycopg2
import psycopg2.errors
from psycopg2.extensions import TRANSACTION_STATUS_IDLE, connection, cursor

from connectionlens.model.errors import StorageError, UsageError
from connectionlens.storage import binaries
from connectionlens.storage.copy_format import encode_rows
from connectionlens.storage.server import embedded

SCHEMA = "connectionlens"
Parameters = Sequence[object] | Mapping[str, object] | None
Row = TypeVar("Row")

_WRITE_LOCK_KEY = 0x4C454E53
_LOCK_POLL_SECONDS = 0.1
# Each read of a COPY stream takes the GIL from the parser thread, so the buffer is large.
_COPY_BUFFER_BYTES = 8 << 20
# A load runs long statements and long transactions, so server-wide timeouts are disabled for the session.
# With keepalives, the server releases the locks of a failed machine after two minutes instead of two hours.
_CONFIGURE_SESSION = f"""
    SET statement_timeout = 0; SET lock_timeout = 0;
    SET idle_in_transaction_session_timeout = 0; SET idle_session_timeout = 0;
    SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6;
    SET search_path = {SCHEMA}; SET jit = off; SET standard_conforming_strings = on"""
_TRANSACTION_TIMEOUT_VERSION = 170_000


def is_url(address: str) -> bool:
    return address.startswith(("postgresql://", "postgres://"))


class Database:
    """The graph at `address`: a directory with an embedded server, or a server URL."""

    def __init__(
        self, address: str, allow_foreign: bool = True, connect_timeout_seconds: int | None = None
    ) -> None:
        self._address, self._connect_timeout_seconds = address, connect_timeout_seconds
        self._thread_state = threading.local()
        self._connections: dict[threading.Thread, connection] = {}
        self._connect_lock = threading.Lock()
        #: The graph directory. None for a server URL.
        self.directory = None if is_url(address) else Path(address).expanduser().resolve()
        self._server = embedded.EmbeddedServer(self.directory, allow_foreign) if self.directory else None

    @property
    def cache_directory(self) -> Path:
        """A private directory for files derived from the graph. The purge after a removal empties it."""
        if self.directory:
            directory = self.directory / "server" / "cache"
        else:
            from platformdirs import user_cache_path

            cache_root = os.environ.get("CONNECTIONLENS_GRAPH_CACHE") or user_cache_path(SCHEMA) / "graphs"
            directory = Path(cache_root, hashlib.sha256(self._address.encode()).hexdigest())
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return directory

    @property
    def url(self) -> str:
        """The URL at which another process reaches the graph while this object is open."""
        if not self._server:
            return self._address
        return (
            f"postgresql://{embedded.USER}@:5432/postgres?host={quote(self._server.get_socket_directory())}"
        )

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = %s"
        return bool(self.fetch_value(sql, [SCHEMA, name]))

    def get_max_connections(self) -> int:
        return int(self.fetch_value("SHOW max_connections"))

    def check_disk_space(self) -> None:
        """Raise `StorageError` if the disk is full. A failed WAL write shows only as a closed connection."""
        if self._server and self._server.is_disk_full():
            raise StorageError(embedded.DISK_FULL_MESSAGE)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()
        if self._server:
            self._server.close()

    def execute(self, sql: str, parameters: Parameters = None) -> int:
        """Run `sql` and return the number of affected rows."""
        with self._open_cursor() as cur:
            cur.execute(sql, parameters)
            return cur.rowcount

    def fetch_rows(self, sql: str, parameters: Parameters = None) -> list[tuple[Any, ...]]:
        with self._open_cursor() as cur:
            cur.execute(sql, parameters)
            return cur.fetchall()

    def fetch_as(self, row_type: Callable[..., Row], sql: str, parameters: Parameters = None) -> list[Row]:
        """Return one `row_type` per result row, with the columns as positional arguments."""
        return list(starmap(row_type, self.fetch_rows(sql, parameters)))

    def stream_rows(self, sql: str, parameters: Parameters = None) -> Iterator[tuple[Any, ...]]:
        """Yield the result rows through a server-side cursor. Requires an open transaction."""
        name = f"rows_{uuid4().hex}"
        self.execute(f"SET LOCAL cursor_tuple_fraction = 1; DECLARE {name} CURSOR FOR {sql}", parameters)
        while rows := self.fetch_rows(f"FETCH 20000 FROM {name}"):
            yield from rows
        self.execute(f"CLOSE {name}")

    def fetch_column(self, sql: str, parameters: Parameters = None) -> list[Any]:
        """Return the first column of each result row."""
        return [row[0] for row in self.fetch_rows(sql, parameters)]

    def fetch_value(self, sql: str, parameters: Parameters = None) -> Any:
        """Return the first column of the first result row, or None if the result is empty."""
        return next(iter(self.fetch_column(sql, parameters)), None)

    def fetch_json_rows(self, columns: str, from_clause: str, parameters: Parameters = None) -> str:
        """Return the result rows as a JSON array of arrays, so that a worker decodes them and this process does not."""
        sql = f"SELECT coalesce(json_agg(json_build_array({columns})), '[]')::text FROM {from_clause}"
        return str(self.fetch_value(sql, parameters))

    def copy_rows(self, target: str, rows: Iterable[Iterable[object]]) -> None:
        """Insert `rows` into `target`, a table name with an optional column list: `node_link (origin, target)`."""
        self.copy_encoded_rows(target, encode_rows(rows))

    def copy_encoded_rows(self, target: str, data: bytes) -> None:
        """Insert `data`, which is in the text format of COPY, into `target`."""
        if data:
            self.copy_in(target, io.BytesIO(data))

    def copy_in(self, target: str, data: IO[bytes], copy_format: str = "text") -> None:
        """Insert `data`, which is already encoded in `copy_format`, into `target`."""
        with self._open_cursor() as cur:
            cur.copy_expert(f"COPY {target} FROM STDIN (FORMAT {copy_format})", data, _COPY_BUFFER_BYTES)

    def copy_out(self, query: str, output: IO[bytes], copy_format: str = "text") -> None:
        with self._open_cursor() as cur:
            cur.copy_expert(f"COPY ({query}) TO STDOUT (FORMAT {copy_format})", output)

    @contextmanager
    def transaction(self, snapshot: bool = False) -> Iterator[None]:
        """Run the block in a transaction, REPEATABLE READ if `snapshot`. A nested call joins the outer one."""
        if self._get_connection().info.transaction_status != TRANSACTION_STATUS_IDLE:
            yield
            return
        self.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if snapshot else "BEGIN")
        with self._pin_connection(cleanup_sql="ROLLBACK"):
            yield
            self.execute("COMMIT")

    @contextmanager
    def acquire_write_lock(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Hold the graph's exclusive write lock, which does not block readers. Call `on_wait` if it is taken."""
        try_lock = f"SELECT pg_try_advisory_lock({_WRITE_LOCK_KEY})"
        # Polling, because Ctrl-C cannot interrupt a blocked query.
        if not self.fetch_value(try_lock):
            on_wait()
            while not self.fetch_value(try_lock):
                time.sleep(_LOCK_POLL_SECONDS)
        unlock = f"SELECT pg_advisory_unlock({_WRITE_LOCK_KEY})"
        with self._pin_connection(cleanup_sql=unlock):
            yield
            self.execute(unlock)

    def is_write_locked(self) -> bool:
        """Return whether any session holds the graph's write lock."""
        return bool(
            self.fetch_value(
                """SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = %s AND granted
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""",
                [_WRITE_LOCK_KEY],
            )
        )

    @contextmanager
    def _pin_connection(self, cleanup_sql: str) -> Iterator[None]:
        """Disable reconnection, which would lose a transaction or lock. Run `cleanup_sql` on an exception."""
        conn, was_pinned = self._get_connection(), getattr(self._thread_state, "is_pinned", False)
        self._thread_state.is_pinned = True
        try:
            yield
        except BaseException:
            try:
                with conn.cursor() as cur:
                    cur.execute(cleanup_sql)
            except psycopg2.Error:
                # Closing the connection also rolls back and unlocks, and the original exception propagates.
                conn.close()
            raise
        finally:
            self._thread_state.is_pinned = was_pinned

    @contextmanager
    def _open_cursor(self) -> Iterator[cursor]:
        """Yield a cursor, and translate psycopg2 errors that the user can act on."""
        try:
            with self._get_connection().cursor() as cur:
                yield cur
        except (ValueError, psycopg2.errors.NumericValueOutOfRange) as error:
            # psycopg2 raises ValueError for a NUL character or a surrogate.
            raise UsageError(f"Invalid text or number: {str(error).splitlines()[0]}") from error
        except psycopg2.errors.DiskFull as error:
            raise StorageError(embedded.DISK_FULL_MESSAGE) from error
        except psycopg2.errors.InsufficientPrivilege as error:
            raise StorageError(f"Insufficient database privileges: {error.diag.message_primary}.") from error
        except (psycopg2.OperationalError, psycopg2.InterfaceError, psycopg2.DatabaseError) as error:
            if error.pgcode and not isinstance(error, psycopg2.OperationalError):
                raise
            self.check_disk_space()
            raise StorageError(
                f"Database error: {str(error).strip().splitlines()[0]}\n"
                "Committed work is kept. Rerun the command to resume."
            ) from error

    def _get_connection(self) -> connection:
        thread = threading.current_thread()
        conn = self._connections.get(thread)
        if conn is None or (conn.closed and not getattr(self._thread_state, "is_pinned", False)):
            with self._connect_lock:
                for dead_thread in [owner for owner in self._connections if not owner.is_alive()]:
                    self._connections.pop(dead_thread).close()
                conn = self._connections[thread] = self._open_connection()
        return conn

    def _open_connection(self) -> connection:
        try:
            conn = psycopg2.connect(self.url, connect_timeout=self._connect_timeout_seconds)
        except psycopg2.ProgrammingError:
            # libpq's message would include the password.
            raise UsageError("Invalid database URL; expected postgresql://user@host:5432/database.") from None
        except psycopg2.OperationalError as error:
            raise StorageError(f"Cannot connect to the database: {str(error).strip()}") from error
        major_version = conn.server_version // 10_000
        encoding = conn.info.parameter_status("server_encoding")
        if major_version < binaries.MIN_MAJOR_VERSION or encoding != "UTF8":
            conn.close()
            raise StorageError(
                f"Expected PostgreSQL {binaries.MIN_MAJOR_VERSION} or later with a UTF8 database; "
                f"got version {major_version} with encoding {encoding}."
            )
        conn.autocommit = True
        with conn.cursor() as cur:
            cur.execute(_CONFIGURE_SESSION)
            if conn.server_version >= _TRANSACTION_TIMEOUT_VERSION:
                cur.execute("SET transaction_timeout = 0")
        conn.set_client_encoding("UTF8")
        return conn
