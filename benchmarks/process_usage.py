"""Measures the CPU time and memory of a command together with the PostgreSQL server that it uses."""

import resource
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

import connectionlens
from benchmarks.measure import run_lens

_SAMPLE_INTERVAL_SECONDS = 0.5


class Usage(NamedTuple):
    wall_seconds: float
    #: User and system time of the command and its local workers.
    client_cpu_seconds: float
    server_cpu_seconds: float
    #: The peak sum of the proportional set sizes of the command, its local or Dask workers and the server.
    peak_megabytes: float

    @property
    def cpu_seconds(self) -> float:
        return self.client_cpu_seconds + self.server_cpu_seconds


def measure_command(graph: Path, *arguments: object, by_url: bool = False) -> Usage:
    """Run `connectionlens` with `arguments` on `graph`, whose server is started beforehand.

    With `by_url`, the command sees that server as a `postgresql://` graph.
    """
    with connectionlens.open(graph) as lens:
        lens.create()
        server = psutil.Process(int((graph / "server/data/postmaster.pid").read_text().split()[0]))
        memory_samples, is_finished = [0], threading.Event()

        def sample_memory() -> None:
            while not is_finished.wait(_SAMPLE_INTERVAL_SECONDS):
                commands = psutil.Process().children(recursive=True)
                memory_samples.append(sum(map(_get_memory_bytes, {*commands, server, *server.children()})))

        client_start, server_start = _get_children_cpu_seconds(), get_tree_cpu_seconds(server)
        threading.Thread(target=sample_memory, daemon=True).start()
        wall_seconds = run_lens(*arguments, "--db", lens._db.url if by_url else graph).seconds
        is_finished.set()
        client_seconds = _get_children_cpu_seconds() - client_start
        time.sleep(0.2)  # The postmaster has yet to reap the command's backends.
        return Usage(
            wall_seconds,
            client_seconds,
            get_tree_cpu_seconds(server) - server_start,
            max(memory_samples) / 1e6,
        )


def _get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def get_tree_cpu_seconds(process: psutil.Process) -> float:
    return sum(sum(member.cpu_times()[:4]) for member in (process, *process.children()))


def _get_memory_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_full_info().pss
    return 0
