"""A pool of worker processes with one socket each, so that a worker's death always surfaces as end-of-file.

The standard pool and loky's share one result pipe whose write end stays open in the parent. If a worker is killed
while it sends a result, as by the OOM killer, they wait forever for the rest of the message.
"""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection, Pipe
from typing import TypeVar

from connectionlens.import_path import exclude_working_directory

T = TypeVar("T")
R = TypeVar("R")

_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
)
_PARENT_POLL_SECONDS = 0.5


class ProcessPool:
    """Starts up to `size` fresh interpreters on demand. They neither fork this process nor rerun its script."""

    def __init__(self, size: int) -> None:
        # Each thread owns one process and blocks on its socket.
        self._threads = ThreadPoolExecutor(size)
        self._thread_state = threading.local()
        self._workers: list[tuple[subprocess.Popen[bytes], Connection]] = []
        self._start_lock = threading.Lock()
        self._is_closed = False

    def submit(self, function: Callable[[T], R], item: T) -> Future[R]:
        """Schedule `function(item)`. The future raises `BrokenExecutor` if the worker dies."""
        return self._threads.submit(self._call_worker, function, item)

    def close(self) -> None:
        """Kill the workers and cancel the remaining tasks."""
        with self._start_lock:
            self._is_closed = True
        for process, _ in self._workers:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process, connection in self._workers:
            connection.close()
            process.wait()

    def _call_worker(self, function: Callable[[T], R], item: T) -> R:
        if not hasattr(self._thread_state, "connection"):
            self._thread_state.connection = self._start_worker()
        result: R
        try:
            self._thread_state.connection.send((function, item))
            result, error = self._thread_state.connection.recv()
        except (EOFError, OSError) as connection_error:
            raise BrokenExecutor from connection_error
        if error:
            raise error
        return result

    def _start_worker(self) -> Connection:
        search_path = os.pathsep.join(
            exclude_working_directory([os.path.realpath(entry) for entry in sys.path])
        )
        with self._start_lock:
            if self._is_closed:
                raise BrokenExecutor
            connection, worker_connection = Pipe()
            with worker_connection:
                # -P keeps the working directory off the search path. A new process group does not get Ctrl-C.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, str(worker_connection.fileno()), str(os.getpid())],
                    stdin=subprocess.DEVNULL,
                    env={**os.environ, **_SINGLE_THREAD_ENVIRONMENT, "PYTHONPATH": search_path},
                    pass_fds=[worker_connection.fileno()],
                    process_group=0,
                )
            self._workers.append((process, connection))
        return connection


def _serve_tasks(connection: Connection) -> None:
    while True:
        function, item = connection.recv()
        try:
            response: tuple[object, Exception | None] = (function(item), None)
        except Exception as error:  # noqa: BLE001 (the parent raises it again)
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            response = (None, error)
        connection.send(response)


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    # A background process group would otherwise stop when a library writes to a terminal with `tostop` set.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=[int(sys.argv[2])], daemon=True).start()
    try:
        _serve_tasks(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        os._exit(0)
