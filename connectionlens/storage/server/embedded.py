"""The embedded PostgreSQL server of a graph directory. It listens on a Unix socket that only its owner can open."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NoReturn

from connectionlens.model.errors import StorageError
from connectionlens.storage import binaries
from connectionlens.storage.server import supervisor

USER = "lens"
DISK_FULL_MESSAGE = "The disk is full. Free some space and rerun the command to resume."
_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "unix_socket_permissions": "0700",
    # Fits the hash-keyed indexes of about ten million values. Only the pages in use are resident.
    "shared_buffers": "512MB",
    "work_mem": "64MB",
    "maintenance_work_mem": "256MB",
    "random_page_cost": "1.1",
    # Parallel queries need /dev/shm, which is small in containers.
    "max_parallel_workers_per_gather": "0",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_wal_size": "4GB",
    "wal_buffers": "16MB",
    "wal_init_zero": "off",
    # A recycled WAL segment or a logged statement would retain the text of a removed source.
    "wal_recycle": "off",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}
_ENVIRONMENT = {"LC_ALL": "C", "PATH": os.environ.get("PATH", os.defpath)}
#: PostgreSQL requires these directories even when they are empty. Zip and sync tools drop empty directories.
_REQUIRED_DIRECTORIES = (
    *("pg_commit_ts", "pg_dynshmem", "pg_logical/mappings", "pg_logical/snapshots", "pg_notify"),
    *("pg_replslot", "pg_serial", "pg_snapshots", "pg_stat", "pg_stat_tmp", "pg_tblspc", "pg_twophase"),
    *("pg_wal/archive_status", "pg_multixact/members", "pg_multixact/offsets", "pg_subtrans"),
)
#: The size of a WAL segment.
_MIN_FREE_BYTES = 16 << 20


def contains_graph(directory: Path) -> bool:
    return (directory.expanduser() / "server" / "data").is_dir()


class EmbeddedServer:
    """A client's handle on a directory's server, which is created and started on demand.

    The server stops when its last handle is closed. With `allow_foreign=False`, a server that was created or last
    started at another path is refused.
    """

    def __init__(self, graph_directory: Path, allow_foreign: bool = True) -> None:
        self._allow_foreign = allow_foreign
        self._server_directory = graph_directory / "server"
        self._data_directory = self._server_directory / "data"
        self._sync_process: subprocess.Popen[bytes] | None = None
        try:
            graph_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._server_directory.mkdir(mode=0o700, exist_ok=True)
            self._client_lock = supervisor.acquire_lock(self._server_directory, "clients", fcntl.LOCK_SH)
        except OSError as error:
            raise StorageError(f"Cannot store a graph in {graph_directory}: {error.strerror}.") from error

    def get_socket_directory(self) -> str:
        """Return the server's socket directory once it accepts connections. Start it if it is not running."""
        try:
            with supervisor.acquire_lock(self._server_directory, "turn"):
                if not (socket_directory := self._wait_until_ready()):
                    self._start_server()
                    socket_directory = self._wait_until_ready()
                if not socket_directory:
                    self._raise_startup_error((self._server_directory / "log").read_text(errors="replace"))
                return socket_directory
        except OSError as error:
            self._raise_startup_error(str(error))

    def is_disk_full(self) -> bool:
        directory = self._server_directory
        return directory.is_dir() and shutil.disk_usage(directory).free < _MIN_FREE_BYTES

    def close(self) -> None:
        if self._sync_process:
            self._sync_process.wait()
        self._client_lock.close()
        if (directory := self._server_directory).is_dir():
            with supervisor.acquire_lock(directory, "turn"):
                is_running = supervisor.is_lock_held(directory, "running")
                if is_running and not supervisor.is_lock_held(directory, "clients"):
                    supervisor.request_shutdown(directory)
                    supervisor.acquire_lock(directory, "running").close()

    def _raise_startup_error(self, log: str) -> NoReturn:
        # initdb deletes its files after a failure, so only its output shows that the disk was full.
        if self.is_disk_full() or "No space left on device" in log:
            raise StorageError(DISK_FULL_MESSAGE)
        raise StorageError(
            f"PostgreSQL failed to start in {self._server_directory.parent}:\n{log[-1500:].strip()}"
        )

    def _wait_until_ready(self) -> str | None:
        """Return the socket directory, or None if no server is running."""
        while supervisor.is_lock_held(self._server_directory, "running"):
            try:
                # Line 1 of the file is the server's pid, line 5 its socket directory and line 8 its state.
                lines = os.fsdecode((self._data_directory / "postmaster.pid").read_bytes()).split("\n")
                if lines[7].strip() == "ready" and Path(lines[4]).is_dir():
                    os.kill(int(lines[0]), 0)
                    return lines[4]
            except (FileNotFoundError, ProcessLookupError, IndexError):
                pass
            time.sleep(0.002)
        return None

    def _start_server(self) -> None:
        data_directory = self._data_directory
        if data_directory.exists():
            if not self._allow_foreign:
                self._check_not_foreign()
            bin_directory = binaries.find_bin_directory(int((data_directory / "PG_VERSION").read_text()))
            self._repair_data_directory()
        else:
            bin_directory = binaries.find_bin_directory(None)
            self._create_data_directory(bin_directory)
        # A socket path is limited to about 100 bytes, which the graph directory or $TMPDIR may exceed.
        socket_directory = tempfile.mkdtemp(prefix="lens-", dir="/tmp")
        os.chown(socket_directory, data_directory.stat().st_uid, -1)
        command = [
            *binaries.get_run_as_owner_prefix(data_directory),
            *(bin_directory / "postgres", "-D", data_directory, "-k", socket_directory),
            *(f"--{name}={value}" for name, value in _SETTINGS.items()),
        ]
        with (
            supervisor.acquire_lock(self._server_directory, "running") as running_lock,
            (self._server_directory / "log").open("wb") as log,
        ):
            script = [supervisor.__file__, self._server_directory, socket_directory, running_lock.fileno()]
            subprocess.run(
                [sys.executable, "-I", "-S", *map(str, script + command)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env=_ENVIRONMENT,
                pass_fds=[running_lock.fileno()],
                start_new_session=True,
            )

    def _check_not_foreign(self) -> None:
        """Raise `StorageError` for a data directory that may have arrived among the documents.

        Its configuration and triggers could run programs. PostgreSQL records its path in `postmaster.opts`.
        """
        quoted_path = os.fsencode(f'"{self._data_directory}"')
        records = (self._server_directory / "created_at_path", self._data_directory / "postmaster.opts")
        if not any(record.is_file() and quoted_path in record.read_bytes() for record in records):
            graph_directory = self._server_directory.parent
            raise StorageError(
                f"The graph in {graph_directory} was moved or copied from another path, and opening a graph can "
                f"run programs. If it is your own, open it once with `--db {graph_directory.name}`. If it came "
                "with the documents, pass another directory to --db."
            )

    def _repair_data_directory(self) -> None:
        """Undo the effects of copying the data directory: a foreign pid file, a lost mode, missing directories."""
        (self._data_directory / "postmaster.pid").unlink(missing_ok=True)
        self._data_directory.chmod(0o700)
        for name in _REQUIRED_DIRECTORIES:
            (self._data_directory / name).mkdir(mode=0o700, parents=True, exist_ok=True)

    def _create_data_directory(self, bin_directory: Path) -> None:
        """Run initdb in a temporary directory and rename it, so that an interruption leaves no partial cluster."""
        for abandoned_directory in self._server_directory.glob("new-*"):
            shutil.rmtree(abandoned_directory, ignore_errors=True)
        temp_directory = Path(tempfile.mkdtemp(prefix="new-", dir=self._server_directory))
        binaries.set_server_ownership(temp_directory)
        initdb = [*binaries.get_run_as_owner_prefix(temp_directory), str(bin_directory / "initdb")]
        options = ["--no-sync", f"--username={USER}", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        result = subprocess.run(
            [*initdb, *options, "--pgdata", temp_directory],
            capture_output=True,
            text=True,
            errors="replace",
            cwd="/",
            env=_ENVIRONMENT,
        )
        if result.returncode:
            self._raise_startup_error(result.stderr)
        # `postmaster.opts` does not exist until the first start, which an interruption can prevent.
        (self._server_directory / "created_at_path").write_bytes(os.fsencode(f'"{self._data_directory}"'))
        temp_directory.rename(self._data_directory)
        # Syncing about a thousand files takes longer than creating them, so it overlaps the first load.
        self._sync_process = subprocess.Popen(
            [*initdb, "--sync-only", "--pgdata", self._data_directory],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=_ENVIRONMENT,
        )
