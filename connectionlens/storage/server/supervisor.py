"""Runs an embedded server while it has clients, and stops it even if the clients were killed.

Three file locks in the server directory track liveness; the kernel releases those of a dead process. Clients share
`clients`, the server's processes hold `running`, and `turn` serializes startup and shutdown. This file runs as a
script, so it imports only the standard library.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO


def acquire_lock(directory: Path, name: str, mode: int = fcntl.LOCK_EX, create: bool = True) -> IO[bytes]:
    """Block until lock `name` is acquired. Closing the returned file releases it."""
    file = (directory / f"{name}.lock").open("ab" if create else "r+b")
    try:
        fcntl.flock(file, mode)
    except BaseException:
        file.close()
        raise
    return file


def is_lock_held(directory: Path, name: str, create: bool = True) -> bool:
    try:
        acquire_lock(directory, name, fcntl.LOCK_EX | fcntl.LOCK_NB, create).close()
    except BlockingIOError:
        return True
    return False


def request_shutdown(directory: Path) -> None:
    with suppress(FileNotFoundError, ProcessLookupError, IndexError):
        os.kill(int((directory / "data" / "postmaster.pid").read_bytes().split()[0]), signal.SIGINT)


def _supervise_server(directory: Path, socket_directory: str, running_fd: int, command: list[str]) -> None:
    server = subprocess.Popen(command, pass_fds=[running_fd])
    os.close(running_fd)
    while server.poll() is None:
        with suppress(subprocess.TimeoutExpired):
            server.wait(0.5)
            break
        try:
            # The last client may be deleting the directory by now, and a new lock file would make that fail.
            with acquire_lock(directory, "turn", create=False):
                if not is_lock_held(directory, "clients", create=False):
                    server.send_signal(signal.SIGINT)
                    server.wait()
        except OSError:  # The graph directory was deleted.
            server.send_signal(signal.SIGQUIT)
    shutil.rmtree(socket_directory, ignore_errors=True)


if __name__ == "__main__" and not os.fork():
    _supervise_server(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4:])
